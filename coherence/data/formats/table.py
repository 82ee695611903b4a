"""Any table or JSON whose columns have roles: those of `columns=`, or those that their usual names give.

SuperGLUE's CB and RTE, TERRa, the CommitmentBank features, HANS, SNLI and GLUE's MNLI and RTE are all
premise, hypothesis and label.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from coherence.data import cells
from coherence.data.evidence import has_pieces, is_blank, pieces_in, read_evidence
from coherence.data.formats import native, retrieval, squad, stories
from coherence.data.formats.base import (
    Conventions,
    Converted,
    Fields,
    Format,
    renamed,
    splitting,
    with_ids,
    with_rest,
    without,
)
from coherence.data.formats.columns import Columns
from coherence.data.labels import means_no_answer, named_label
from coherence.data.offsets import Offsets, Range, choose_counting
from coherence.data.turns import possible_speakers
from coherence.data.units import Passage, Splitter, unit_text
from coherence.errors import CoherenceError
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import CLASSES, DEFAULT_LABELS, is_unlabelled, label_key, spell

_LABEL_COLUMN = re.compile("label|gold|class|answer|target|verdict|relation", re.IGNORECASE)
_OF_MULTIPLE_CHOICE = ("label", "correct", "gold", "answer_idx", "answer_index")
_ENOUGH_TO_TELL = 5


def format_for(columns: Columns) -> Format:
    keys = columns.used | {"id", "evidence", columns.label_role}
    return Format(
        "--columns",
        [],
        keys,
        partial(_convert_log if columns.is_log else _convert, columns),
        partial(_gather, columns),
        partial(_conventions, columns),
    )


def _gather(columns: Columns, path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    if columns.numbered and options.header is None:
        _refuse_possible_header(columns, path, records)
    if columns.numbered and options.header and not (records := records[1:]):
        raise CoherenceError(f"{path} holds no examples")
    for name in sorted(columns.used):
        if len(cells.steps_of(name)) > 1 and not any(name in fields for _, fields in records):
            records = _with_nested_field(name, path, records)
    if (column := columns.column("id")) and column != "id":
        records = [Record(at, renamed(row, source_id="id") | {"id": row.get(column)}) for at, row in records]
    return with_ids(path, records, options)


def _refuse_possible_header(columns: Columns, path: Path, records: list[Record]) -> None:
    """A header or a title has only names, and its label is no other row's."""

    def has_only_names(fields: Fields) -> bool:
        texts = filter(None, (str(fields.get(column)) for column in columns.used))
        return all(len(t.split()) < 6 and re.search(r"[^\W\d]", t) and t[-1] not in ".!" for t in texts)

    first, *rest = (fields for _, fields in records)
    if columns.has_labels and columns.task != "qa":
        is_like_the_rest = label_key(str(first.get(columns.label))) in {
            label_key(str(row.get(columns.label))) for row in rest
        }
    else:
        is_like_the_rest = 2 * sum(map(has_only_names, rest)) > len(rest)
    if rest and has_only_names(first) and not is_like_the_rest:
        raise CoherenceError(
            f"the first row of {path}, {list(first.values())!r:.80}, may be a header; pass `header=True` to "
            "skip it, or `header=False` if it is an example"
        )


def _with_nested_field(name: str, path: Path, records: list[Record]) -> list[Record]:
    """Give a field such as `meta.claim` a key of its own."""
    found, faults = [], []
    for place, fields in records:
        try:
            found.append(Record(place, fields | {name: cells.look_up(fields, name)}))
        except LookupError as error:
            found.append(Record(place, fields))
            faults.append(error.args[0])
    if len(faults) == len(records):
        raise CoherenceError(f"`columns=` names {name!r}, which {path} lacks: {faults[0]}")
    return found


def _conventions(columns: Columns, path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    rows = [fields for _, fields in records]
    present = list({key: None for fields in rows for key in fields})
    read = {*columns.used, *(cells.steps_of(name)[0] for name in columns.used), "id", columns.label}
    roles = [role for role in str(columns).split(",") if role != "evidence=evidence" or "evidence" in present]
    if not columns.has_labels and columns.label in present:
        roles.append(f"{columns.label}={columns.label}")
    if columns.task == "choice":
        stories.check_labels(columns, path, records, options)
        conventions = Conventions(options)
    elif columns.is_log:
        conventions = retrieval.conventions(columns, path, records, options)
    else:
        conventions = splitting(*columns.text)(path, records, options)
    splitter, column, role = conventions.splitter, columns.evidence, columns.evidence_role
    marked = (
        [(record, pieces_in(record.fields.get(column), role)) for record in records]
        if column and columns.text
        else []
    )
    if not options.units:
        _refuse_ambiguous_indices(columns, path, marked, splitter)
    elif options.units == "words":
        _refuse_indices_of_sentences(columns, path, marked, splitter)
    offsets = (
        Offsets(place, passage, piece)
        for (place, fields), pieces in marked
        for piece in pieces
        if isinstance(piece, Range) and (passage := _passage_if_valid(columns, fields, splitter))
    )
    counting = choose_counting(path, offsets, options.offsets)
    return conventions._replace(
        counting=counting,
        blanks=_blanks([fields.get(column) for fields in rows], role) if column else conventions.blanks,
        columns=",".join(roles),
        other_columns=[key for key in present if key.casefold() not in read],
        remarks=[*conventions.remarks, *counting.remarks],
        hints=list(_hints(columns, path, rows, ",".join(roles))),
    )


def _passage(columns: Columns, fields: Fields, splitter: Splitter) -> Passage:
    return splitter.passage([cells.text_or_units(fields, column) for column in columns.text])


def _passage_if_valid(columns: Columns, fields: Fields, splitter: Splitter) -> Passage | None:
    with suppress(ValueError):  # reported when the record is converted
        return _passage(columns, fields, splitter)
    return None


def _refuse_ambiguous_indices(
    columns: Columns, path: Path, marked: Sequence[tuple[Record, Sequence[Any]]], splitter: Splitter
) -> None:
    """Indices do not say which units they count. Stop if they fit another split, and mark other text."""
    indexed = [
        (record, indices, own)
        for record, pieces in marked
        if (indices := [piece for piece in pieces if isinstance(piece, int) and piece >= 0])
        and (own := _passage_if_valid(columns, record.fields, splitter))
    ]
    rivals = [Splitter("sentences-0.1", splitter.language)] if splitter.units else []
    texts = (part for _, _, own in indexed for part in own.parts if isinstance(part, str))
    if splitter.units == "sentences" and any(map(possible_speakers, texts)):
        rivals.append(Splitter("turns", splitter.language))
    for rival in rivals:
        both = [(record, indices, own, rival.passage(own.parts)) for record, indices, own in indexed]
        if any(max(indices) >= len(other.units) for _, indices, _, other in both):
            continue
        for record, indices, own, other in both:
            for index in indices:
                ours, theirs = (
                    f"{unit_text(p.units[index])!r:.50}" if index < len(p.units) else "no unit"
                    for p in (own, other)
                )
                if own.words_of(index) != other.words_of(index):
                    raise CoherenceError(
                        f"{path}, {record.place}: the evidence index {index} is {ours} with "
                        f'`units="{splitter.units}"`, and {theirs} with `units="{rival.units}"`; pass the '
                        "one that the indices count"
                    )


def _refuse_indices_of_sentences(
    columns: Columns, path: Path, marked: Sequence[tuple[Record, Sequence[Any]]], words: Splitter
) -> None:
    """Indices that count words would not all be lower than the number of sentences, or of a list's items."""
    telling = 0
    for record, pieces in marked:
        indices = [piece for piece in pieces if isinstance(piece, int)]
        if indices and (own := _passage_if_valid(columns, record.fields, words)):
            larger = len(Splitter("sentences", words.language).passage(own.parts).units)
            if max(indices) >= larger:
                return
            telling += 2 * larger <= len(own.units)
    if telling >= _ENOUGH_TO_TELL:
        raise CoherenceError(
            f'the evidence indices of {path} seem to count sentences, and with `units="words"` they would '
            "mark the first words of each text; leave that out, or give the evidence as quotes or offsets"
        )


def _blanks(evidence: list[Any], role: str) -> tuple[str | None, ...]:
    """A column with nothing in it is still to be annotated.

    A null among lists of indices means the same, as in our own format. Elsewhere it is a frame's blank.
    """
    filled = [cell for cell in evidence if not is_blank(cell)]
    are_indices = all(isinstance(cell, list) and not has_pieces(cell, role) for cell in filled)
    return () if not filled else ("",) if are_indices and role == "evidence" else ("", None)


def _hints(columns: Columns, path: Path, rows: list[Fields], roles: str) -> Iterator[str]:
    has_evidence = columns.evidence or columns.is_log or "evidence" in columns.used
    if not has_evidence and any("evidence" in row for row in rows):
        yield f"{path} is read without its column 'evidence'; to use it, add evidence=evidence to `columns=`"
    if not any(columns.label in fields for fields in rows):
        for key, value in rows[0].items():
            if _LABEL_COLUMN.search(key) or (isinstance(value, str) and spell(value) in CLASSES):
                option = f'`columns="{roles},{columns.label}={key}"`'
                yield f"{path} is read without labels; if {key!r} holds them, pass {option}"
                return


def _convert(columns: Columns, fields: Fields, conventions: Conventions) -> Converted:
    def one_text(role: str) -> Any:
        column = columns.roles[role][0]
        return cells.one_text(column, fields.get(column) if role == "query" else cells.need(fields, column))

    example: Fields = {"task": columns.task, "id": fields.get("id")}
    remarks: Sequence[str] = ()
    if columns.task == "choice":
        example |= stories.choice(columns, fields, conventions.options)
        passages = native.passages_of(example)
    else:
        passages = [_passage(columns, fields, conventions.splitter)]
        example |= passages[0].fields
    if columns.task == "qa":
        gold, remarks = _answers(columns, fields, passages[0])
        example |= {"question": one_text("question"), **gold}
    elif columns.task != "choice":
        example |= {"hypothesis": one_text("hypothesis")} if "hypothesis" in columns.roles else {}
        example |= {"query": one_text("query") or None} if "query" in columns.roles else {}
        example["label"] = cells.one_label(columns.label, fields.get(columns.label))
    if columns.evidence:
        evidence, more = _evidence(columns, fields, example, passages, conventions)
        example, remarks = example | evidence, [*remarks, *more]
    return Converted(with_rest(example, fields, *columns.used, "id", columns.label), remarks)


def _convert_log(columns: Columns, fields: Fields, conventions: Conventions) -> Converted:
    passages, remarks = retrieval.passages(columns, fields, conventions)
    column = columns.roles["question"][0]
    question = cells.one_text(column, cells.need(fields, column))
    gold = _answers(columns, fields, Passage.of_units(passages["units"]))
    example = {"task": "qa", "id": fields.get("id"), **passages, "question": question}
    # An answer's offset would count in a passage that may not have been retrieved.
    example |= without(gold.fields, "evidence")
    evidence, more = retrieval.evidence(example, conventions)
    remarks = [*remarks, *(() if "answers" in example else gold.remarks), *more]
    return Converted(with_rest(example | evidence, fields, *columns.used, "id", columns.label), remarks)


def _evidence(
    columns: Columns, fields: Fields, example: Fields, passages: Sequence[Passage], conventions: Conventions
) -> Converted:
    """What an empty cell means depends on its own row's label, and on no other row."""
    cell, role = fields.get(columns.evidence or ""), columns.evidence_role
    if columns.task == "qa":
        label = example.get("answers")
        needs_none = label is not None and all(means_no_answer(answer, example["units"]) for answer in label)
    else:
        label = named_label(example["label"], conventions.options.data_labels)
        needs_none = columns.task == "entailment" and spell(str(label)) in DEFAULT_LABELS
    blank = "" if cell is not None and is_blank(cell) else cell
    if needs_none and (columns.evidence == columns.label or blank in conventions.blanks):
        return Converted({"evidence": []})
    if columns.evidence not in fields:
        return Converted({})
    evidence = read_evidence(cell, role, passages, conventions.counting)
    if (
        evidence == [] and role != "evidence" and not needs_none
    ):  # a tool's list, in which nothing is marked yet
        return Converted({"evidence": None})
    if evidence and is_unlabelled(label) and (columns.has_labels or columns.label in fields):
        return Converted({"source_evidence": evidence}, ["Left out: evidence beside no label"])
    return Converted({"evidence": evidence})


def _answers(columns: Columns, fields: Fields, passage: Passage) -> Converted:
    """From a text, a list of them, or SQuAD's objects, whose offsets give the evidence too."""

    def listed(cell: Any) -> list[Any]:
        return list(map(cells.number_as_text, cell if isinstance(cell, list) else [cell]))

    if is_blank(cell := fields.get(columns.label)):
        if str(fields.get("is_impossible")).casefold() in ("true", "1"):
            return Converted({"answers": []})
        remark = "Unlabelled: a blank answer, where [] would mean unanswerable"
        return Converted({}, [remark] * (columns.label in fields))
    if isinstance(cell, str) and cell != "[]" and any(cell in unit_text(unit) for unit in passage.units):
        cell = [cell]  # a text such as [1] may be the answer itself
    cell = cells.decoded(cell)
    if starts := columns.column("answer_start"):
        offsets = listed(cells.decoded(fields.get(starts))) if cell else []
        cell = {"text": listed(cell), "answer_start": [-1 if is_blank(at) else at for at in offsets]}
    answers = listed(cells.as_rows(cell))
    if any(isinstance(one, dict) and "answer_start" in one for one in [cell, *answers]):
        return squad.answers_and_evidence(columns.label, answers, passage)
    return Converted({"answers": [one.get("text", one) if isinstance(one, dict) else one for one in answers]})


def _snli_names(fields: Fields) -> list[Fields]:
    return [renamed(fields, premise="sentence1", hypothesis="sentence2", label="gold_label")]


def _no_multiple_choice(fields: Fields) -> list[Fields]:
    if key := next((key for key in fields if key.casefold() in _OF_MULTIPLE_CHOICE), None):
        raise ValueError(
            f"answers: beside {key!r} they could be options to choose from; if they are the right answers, "
            'pass `columns="context=context,question=question,answers=answers"`'
        )
    return [fields]


PAIRS = replace(
    format_for(Columns("premise=premise,hypothesis=hypothesis,evidence=evidence")),
    name="premise and hypothesis",
    identifying_keys=[{"premise", "hypothesis"}, {"sentence1", "sentence2"}],
    keys={"premise", "hypothesis", "label", "sentence1", "sentence2", "gold_label", "id", "idx", "evidence"},
    expand=_snli_names,
)
QUESTIONS = replace(
    format_for(Columns("context=context,question=question,answers=answers,evidence=evidence")),
    name="context, question and answers",
    expand=_no_multiple_choice,
)
"""SQuAD's keys, with answers that are plain texts."""
LOG = replace(
    format_for(
        Columns("context=context,question=question,answers=answers,passage_ids=passage_ids,gold_ids=gold_ids")
    ),
    name="retrieval log",
    identifying_keys=[{"context", "question", "answers", "passage_ids", "gold_ids"}],
)
