"""Retrieval logs: a row has a question, the passages that were retrieved, their ids, and the gold ids."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from coherence.data import cells
from coherence.data.evidence import combined, is_blank
from coherence.data.formats.base import Conventions, Converted, Fields
from coherence.data.formats.columns import Columns
from coherence.data.ids import IdCells, loosely
from coherence.data.labels import means_no_answer
from coherence.data.units import Splitter, unit_text
from coherence.errors import CoherenceError, count
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions

NOTHING_RETRIEVED = "(No passage was retrieved.)"
"""A text needs a unit. This one's id is ""."""


class _Hit(NamedTuple):
    id: str
    text: str

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text.split())


def conventions(columns: Columns, path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    if options.units not in (None, "whole"):
        raise CoherenceError(
            f'`units="{options.units}"` cannot apply to {path}: ids name whole passages, and do not say '
            "which part of one is evidence. Leave it out, or give `quotes=` in `columns=` in place of the ids"
        )
    rows: list[tuple[Any, ...]] = []
    for place, fields in records:
        with suppress(ValueError):  # reported when the record is converted
            own = (_cell(fields, columns.column(role)) for role in ("passage_ids", "gold_ids"))
            rows.append((place, len(_passages(columns, fields)), *own))
    places, counts, listed, gold = ([row[n] for row in rows] for n in range(4))
    of_passages = IdCells.of_passages(listed, counts, gold)
    retrieved = list(map(of_passages.if_valid, listed))
    of_gold = IdCells.of_gold(gold, {name for ids in retrieved for name in ids if name}, of_passages)
    _refuse_a_row_for_each_passage(columns, path, records)
    pairs = [
        (place, ids, wanted)
        for place, ids, number, cell in zip(places, retrieved, counts, gold, strict=True)
        if any(wanted := of_gold.if_valid(cell)) and len(ids) == number
    ]
    is_whole = len(rows) == len(records) and list(map(len, retrieved)) == counts
    if pairs and is_whole and all({*map(loosely, a)}.isdisjoint(map(loosely, b)) for _, a, b in pairs):
        place, ids, wanted = max(pairs, key=lambda row: bool(row[1]))
        raise CoherenceError(
            f"no gold id of {path} is among its row's passage ids, so the columns are probably wrong: "
            f"{place} has the gold ids {wanted!r:.60}, and the passage ids {ids!r:.60}; check `columns=`"
        )
    ways = {"Passage": of_passages, "Gold": of_gold}
    return Conventions(
        options,
        Splitter(options.units),
        blanks=() if all(map(is_blank, gold)) else ("", None),
        passage_ids=of_passages,
        gold_ids=of_gold,
        units="passages",
        remarks=[
            f"{name} ids are separated by {way.separator}" for name, way in ways.items() if way.separator
        ],
    )


def _refuse_a_row_for_each_passage(columns: Columns, path: Path, records: list[Record]) -> None:
    """Read as questions with one passage each, most of such rows would be misses."""
    if any(cells.items_in(fields.get(columns.text[0])) is not None for _, fields in records):
        return
    first: dict[str, Record] = {}
    question, name = columns.roles["question"][0], columns.roles["passage_ids"][0]
    for record in records:
        asked = str([record.fields.get(column or "") for column in (question, columns.column("gold_ids"))])
        if (earlier := first.setdefault(asked, record)).fields.get(name) != record.fields.get(name):
            raise CoherenceError(
                f"{path} seems to have a row for each passage, as {earlier.place} and {record.place} have "
                "one question; give each question one row, with a list of passages and a list of their ids"
            )


def _cell(fields: Fields, column: str | None) -> Any:
    """None where the row has nothing there. A hit that lacks the key is a fault, and no empty retrieval."""
    if column is None or column in fields:
        return fields.get(column or "")
    steps, fault = cells.steps_of(column), ""
    for length in range(len(steps), 0, -1):
        try:
            parent = cells.decoded(cells.look_up(fields, ".".join(steps[:length])))
        except LookupError as error:
            fault = fault or error.args[0]
            continue
        if not (is_blank(parent) or isinstance(parent, dict)):
            raise ValueError(f"{column}: is missing, as {fault}")
        break
    return None


def _passages(columns: Columns, fields: Fields) -> list[str]:
    """Several columns, such as titles and texts, are joined passage by passage."""

    def texts(column: str) -> list[str]:
        if is_blank(cell := _cell(fields, column)):
            return []
        items = cells.items_in(cell)
        part, found = cells.text_or_units({column: cell if items is None else items}, column), []
        for item in part if isinstance(part, list) else [part]:
            text = cells.number_as_text(item.get("text", item) if isinstance(item, dict) else item)
            if not isinstance(text, str | None):
                raise ValueError(f"{column}: must be a list of texts, and has {item!r:.60}")
            found.append(unit_text(text).strip())
        return found

    parts = list(map(texts, columns.text))
    if len(set(map(len, parts))) > 1:
        raise ValueError(f"the lists {', '.join(columns.text)} must be equally long")
    return [": ".join(filter(None, own)) for own in zip(*parts, strict=True)]


def _ids(fields: Fields, column: str | None, way: IdCells) -> list[str]:
    cell = _cell(fields, column)
    try:
        return way(cell)
    except ValueError as error:
        raise ValueError(f"{column}: {error}") from None


def passages(columns: Columns, fields: Fields, conventions: Conventions) -> Converted:
    """An example's `units`, `passage_ids` and `gold_ids`."""
    id_column, gold_column = columns.column("passage_ids"), columns.column("gold_ids")
    texts, ids = _passages(columns, fields), _ids(fields, id_column, conventions.passage_ids)
    gold = list(dict.fromkeys(filter(None, _ids(fields, gold_column, conventions.gold_ids))))
    if len(ids) != len(texts):
        raise ValueError(
            f"has {count(len(texts), 'passage')} in {'+'.join(columns.text)} and {count(len(ids), 'id')} in "
            f"{id_column}; give a list of passages, and a list with the id of each"
        )
    hits = [_Hit(name, text) for name, text in zip(ids, texts, strict=True) if text]
    if nameless := next((hit for hit in hits if not hit.id), None):
        raise ValueError(f"{id_column}: the passage {nameless.text!r:.40} has no id")
    is_text = cells.items_in(_cell(fields, gold_column)) is None
    others = {loosely(name): name for name in ids if name and name not in gold}
    for name in (name for name in gold if all(name != hit.id for hit in hits)):
        if name in ids:
            raise ValueError(f"{columns.text[-1]}: the gold passage {name!r:.40} has no text")
        if similar := others.get(loosely(name)):
            raise ValueError(
                f"{gold_column}: {name!r:.60} is no passage's id, but {similar!r:.60} is; spell them alike "
                "if they are one passage, or else rename one"
            )
        if is_text and conventions.gold_ids.could_be_several(name, ids):
            raise ValueError(
                f"{gold_column}: {name!r:.60} could be one id that was not retrieved, or ids that were; "
                'write it as a list, such as ["a", "b"]'
            )
    units = _joined(hits, gold) or [_Hit("", NOTHING_RETRIEVED)]
    remarks = {
        "Nothing was retrieved, so the text is a placeholder": not hits,
        "Left out: passages with no text": len(hits) < len(texts),
        "Joined into one unit: different passages with one gold id": len(units) < len(hits),
    }
    example = {"units": [hit.text for hit in units], "passage_ids": [hit.id for hit in units]}
    return Converted(
        example | ({"gold_ids": gold} if gold_column else {}), [text for text in remarks if remarks[text]]
    )


def _joined(hits: list[_Hit], gold: Sequence[str]) -> list[_Hit]:
    """Any passage with a gold id may hold its evidence, so they and their copies become one unit."""
    for name in gold:
        own = {hit.words: hit.text for hit in hits if hit.id == name}
        if len(own) > 1:
            is_part = [hit.id == name or (hit.words in own and hit.id not in gold) for hit in hits]
            rest = [hit for hit, part in zip(hits, is_part, strict=True) if not part]
            at = is_part.index(True)
            hits = [*rest[:at], _Hit(name, " ".join(own.values())), *rest[at:]]
    return hits


def evidence(example: Fields, conventions: Conventions) -> Converted:
    """The gold passages together. A model cannot tell copies apart, so any copy will do, whatever its id."""
    gold, answers = example.get("gold_ids"), example.get("answers")
    if gold is None or answers is None:
        return Converted({})
    if all(means_no_answer(answer, example["units"]) for answer in answers):
        remarks = ["Not evidence: the gold ids of an unanswerable question"] * bool(gold)
        return Converted({"evidence": []} if conventions.blanks else {}, remarks)
    if not gold:
        return Converted({}, ["Label only: no gold ids"])
    hits = list(map(_Hit, example["passage_ids"], example["units"]))
    words = {hit.id: hit.words for hit in hits if hit.id in gold}
    if len(words) < len(gold):
        return Converted({"evidence": []}, ["Retrieval miss: a gold passage was not retrieved"])
    alternatives = combined(
        [[[i] for i, hit in enumerate(hits) if hit.words == words[name]] for name in gold]
    )
    remarks = ["Alternatives: identical copies of a gold passage"] * (len(alternatives) > 1)
    return Converted({"evidence": sorted(alternatives)}, remarks)
