"""What a format is, and what formats share."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from coherence.data.cells import text_or_units
from coherence.data.evidence import distinct
from coherence.data.formats.columns import Columns
from coherence.data.ids import IdCells
from coherence.data.offsets import Counting
from coherence.data.units import Part, Splitter, without_markup
from coherence.errors import CoherenceError, count, some
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions, UnitKind
from coherence.schemas.examples import Example
from coherence.tasks.base import TASKS

Fields: TypeAlias = dict[str, Any]

ID_COLUMNS = ("idx", "index", "pairid", "uid")
"""Those of SuperGLUE, GLUE, HANS and CommitmentBank."""
_ENGLISH = frozenset(["the", "of", "and", "to", "that", "what", "which", "who", "where", "when", "how", "is"])
_COMMON_KEYS = frozenset(Example.model_fields) | {"units", "stories", "hypothesis", "query", "default_label"}
LOG_KEYS = ("passage_ids", "gold_ids")
"""Those of a question from a retrieval log."""


class Conventions(NamedTuple):
    """What is settled once, from a whole file, before any of its records is converted."""

    options: ReadingOptions
    splitter: Splitter = Splitter(None)
    counting: Counting = Counting()
    blanks: Collection[str | None] = ()
    """The evidence cells that mean `[]` beside a label that takes no evidence."""
    passage_ids: IdCells = IdCells()
    gold_ids: IdCells = IdCells()
    document: Callable[[str], Any] = lambda name: None
    """Looks up a text that lies beside the file."""
    matching: str | None = None
    """The scorer whose rule compares the answers, where the file is a release of its benchmark."""
    units: str | None = None
    """The kind of unit, if no splitter makes them. It is for the summary, as are those below."""
    columns: str | None = None
    other_columns: Sequence[str] = ()
    remarks: Sequence[str] = ()
    hints: Sequence[str] = ()


class Converted(NamedTuple):
    """An example, with remarks on what of its record was left out. Equal remarks are counted together."""

    fields: Fields
    remarks: Sequence[str] = ()


class RowNumber(str):
    """The id of a row that has none. It changes if rows are added or removed."""


def with_ids(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    """With no ids, take a dataset's own column if it tells the rows apart, or else number them from 1."""
    if any("id" in record.fields for record in records):
        return records
    spelling = {key.casefold(): key for key in records[0].fields}
    columns = ([fields.get(spelling[key]) for _, fields in records] for key in ID_COLUMNS if key in spelling)
    usable = (ids for ids in columns if len(set(map(str, ids)) - {"", "None"}) == len(ids))
    pairs = zip(records, next(usable, None) or map(RowNumber, range(1, len(records) + 1)), strict=True)
    return [Record(place, fields | {"id": name}) for (place, fields), name in pairs]


@dataclass(frozen=True)
class Format:
    """Its steps run in the order expand, gather, conventions, convert. None changes what it is given."""

    name: str
    identifying_keys: Sequence[set[str]]
    """A record with all the keys of one of these sets is in this format."""
    keys: Collection[str]
    """The keys that it gives a meaning to, in whatever letter case they come."""
    convert: Callable[[Fields, Conventions], Fields | Converted]
    """A record as one of our examples. Raises ValueError."""
    gather: Callable[[Path, list[Record], ReadingOptions], list[Record]] = lambda _, records, __: records
    """The records, with anything that depends on the whole file, such as ids."""
    conventions: Callable[[Path, list[Record], ReadingOptions], Conventions] = lambda _, __, o: Conventions(o)
    expand: Callable[[Fields], Iterable[Fields]] = lambda fields: [fields]
    """Makes a record of each example in a nested one. Raises ValueError."""
    recognises: Callable[[Fields], bool] = lambda fields: False
    """For a file whose keys do not tell its format: whether a record is in it."""
    takes_columns: Callable[[Columns, Fields], bool] = lambda columns, fields: False
    """Given a first record: whether it reads `columns=` itself, where any other file is read as a table."""
    has_paragraphs: bool = False
    """Whether it takes `context=`."""
    beside: str | None = None
    """What it needs from the file's folder, without which it cannot be read from memory."""


def parts_in(records: Iterable[Record], columns: Sequence[str]) -> Iterator[Part]:
    for _, fields in records:
        with suppress(ValueError):  # reported when the record is converted
            yield from (text_or_units(fields, column) for column in columns)


def splitting(
    *columns: str, usual: UnitKind | None = None
) -> Callable[[Path, list[Record], ReadingOptions], Conventions]:
    """The `conventions` of a format whose texts are in these columns."""

    def conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
        parts = list(parts_in(records, columns))
        splitter, texts = Splitter.chosen(parts, options, usual), {p for p in parts if isinstance(p, str)}
        has_markup = splitter.reads_markup and any(without_markup(text) != text for text in texts)
        remarks = ["HTML's line breaks and block tags are read as line breaks"] * has_markup
        units = (unit for part in parts if isinstance(part, list) for unit in part if isinstance(unit, dict))
        if keys := sorted(
            {repr(key) for unit in units if "speaker" not in unit for key in unit} - {"'text'"}
        ):
            remarks.append(f"Not used, in units that have no speaker: {some(keys)}")
        if others := splitter.without_turns(texts):
            if others == len(texts):
                raise CoherenceError(
                    f'no text of {path} has turns with tags such as "A:"; for a turn on each line, pass '
                    '`units="lines"`'
                )
            remarks.append(f"Split into sentences: {count(others, 'text')} without turns")
        return Conventions(options, splitter, remarks=remarks)

    return conventions


def english_scorer(name: str, texts: Iterable[Any], options: ReadingOptions) -> str | None:
    """Translations share a benchmark's layout, and its scorer suits only English."""
    words = [word for text in islice(texts, 1000) for word in re.findall(r"[^\W\d]+", str(text).casefold())]
    letters = "".join(words)
    is_latin = 2 * len(letters.encode("ascii", "ignore")) >= len(letters)
    has_its_words = len(words) < 100 or 20 * sum(word in _ENGLISH for word in words) > len(words)
    return name if options.language.startswith("en") and is_latin and has_its_words else None


def our_keys(task: object) -> frozenset[str]:
    """The keys that mean something in an example of this task. Those of questions are free in the others."""
    if (task_type := TASKS.get(str(task).strip().casefold())) is None:
        return _COMMON_KEYS
    own = {field.alias or key for key, field in task_type.example_type.model_fields.items()}
    return _COMMON_KEYS.union(own, LOG_KEYS if "question" in own else ())


def without(fields: Fields, *keys: str) -> Fields:
    return {key: value for key, value in fields.items() if key not in keys}


def renamed(fields: Fields, **aliases: str) -> Fields:
    """Each key that the record lacks is taken from its alias."""
    found = {key: alias for key, alias in aliases.items() if key not in fields and alias in fields}
    return without(fields, *found.values()) | {key: fields[alias] for key, alias in found.items()}


def with_rest(example: Fields, fields: Fields, *used: str) -> Fields:
    """Keep a record's other keys. One that means something else to us gets the prefix `source_`."""
    ours, rest = our_keys(example.get("task")) | example.keys(), without(fields, *used)
    return example | {
        f"source_{key}" if key.strip().casefold() in ours else key: v for key, v in rest.items()
    }


def document_fields(units: Any, evidence: Any) -> Fields:
    """Blank units are dropped, and the evidence is renumbered. `source_units` then has the old numbers."""
    if not (isinstance(units, list) and all(isinstance(unit, str) for unit in units)):
        raise ValueError(f"the document must be a list of sentences, not {units!r:.40}")
    kept = [index for index, unit in enumerate(units) if unit.strip()]
    fields: Fields = {"units": [units[index].strip() for index in kept]}
    if len(kept) < len(units):
        fields["source_units"] = kept
    if evidence is None:
        return fields
    if not isinstance(evidence, list) or not all(
        isinstance(group, list) and all(type(index) is int and 0 <= index < len(units) for index in group)
        for group in evidence
    ):
        raise ValueError(f"evidence must be sets of indices from 0 to {len(units) - 1}, not {evidence!r:.40}")
    number = {old: new for new, old in enumerate(kept)}
    renumbered = distinct([number[index] for index in group if index in number] for group in evidence)
    return fields | {"evidence": list(filter(None, renumbered))}
