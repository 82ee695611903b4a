"""From a file to its examples: open it, tell its format, settle its conventions, and convert each record."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from coherence.data.cells import respell
from coherence.data.containers import (
    Contents,
    contents_of,
    is_in_memory,
    lacks_columns,
    name_of,
    unknown_format,
)
from coherence.data.formats import format_of, native, table
from coherence.data.formats.base import Conventions, Converted, Fields, Format, RowNumber
from coherence.data.formats.columns import Columns
from coherence.data.labels import hints_on_labels, means_no_answer, relabelled
from coherence.data.units import is_long
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.io.files import inputs
from coherence.io.frames import EXACT, without_gaps
from coherence.io.records import Place, Problem, Record, problems_of, refuse, sort_out
from coherence.io.workbooks import ERRORS
from coherence.options.reading import ReadingOptions
from coherence.schemas.examples import Example, text_of
from coherence.schemas.reading import Reading, Remark, UnitCounts
from coherence.tasks import parse_example

_IDS_KEPT = 20


class Inspection(NamedTuple):
    """A file's valid examples, where each is in the file, and the problems with the rest."""

    name: str
    format: str
    examples: list[Example]
    places: list[Place]
    problems: list[Problem]
    reading: Reading | None
    """None if no example is valid."""
    hints: list[str]
    """On options that seem to be missing or mistaken."""
    is_news: bool
    """Whether the user has yet to be told how it was read."""

    def checked(self) -> "Inspection":
        for hint in self.hints if self.problems else ():  # it may name their cause
            warn(hint)
        refuse(self.name, self.problems, "; `coherence validate` lists them all")
        return self

    def announced(self) -> "Inspection":
        if self.reading and self.is_news:
            first, *rest = self.reading.lines()
            note(("\n  " if rest[1:] else ". ").join([f"{self.name}: {first}", *rest]))
        for hint in self.hints if self.is_news else ():
            warn(hint)
        return self


class _Parsed(NamedTuple):
    place: Place
    example: Example
    remarks: Sequence[str]


def read_examples(data: Any, options: ReadingOptions | None = None) -> list[Example]:
    """For what the package has stored: nothing is printed, and a gold answer stays as it is written."""
    return inspect(data, options or ReadingOptions(), as_stored=True).checked().examples


def inspect(data: Any, options: ReadingOptions, *, as_stored: bool = False) -> Inspection:
    """Read data of any format, and collect every problem. All reading goes through here."""
    name, columns = name_of(data), Columns(options.columns) if options.columns else None
    contents = contents_of(data, columns, options)
    path, file_format = contents.path, _format_of(contents, columns)
    if file_format.beside and is_in_memory(data):
        raise CoherenceError(f"{file_format.name} needs {file_format.beside} beside its file, so give a path")
    records, problems = _expanded(contents, file_format)
    if not records and not problems:
        raise CoherenceError(f"{name} holds no examples")
    conventions = Conventions(options)
    if records:
        records = file_format.gather(path, records, options)
        conventions = file_format.conventions(path, records, options)
        _check_options(path, file_format, conventions)

    def convert(fields: Fields) -> Converted:
        converted = file_format.convert(fields, conventions)
        converted = converted if isinstance(converted, Converted) else Converted(converted)
        return converted if as_stored else _without_words_for_no_answer(_completed(converted, conventions))

    parsed, faulty = _parsed(records, convert, options)
    examples, places = [one.example for one in parsed], [one.place for one in parsed]
    problems = sorted([*problems, *faulty, *_mixtures(parsed)], key=lambda problem: problem.place)
    reading = _reading(contents, file_format, conventions, records, parsed) if parsed else None
    hints = [*conventions.hints, *hints_on_labels(name, examples, options.data_labels)]
    is_news = file_format is not native.FORMAT if is_in_memory(data) else inputs().count(path) < 2
    return Inspection(name, file_format.name, examples, places, problems, reading, hints, is_news)


def annotation_counts(examples: Sequence[Example]) -> dict[str, int]:
    annotated = sum(example.annotated for example in examples)
    unlabelled = sum(example.label is None for example in examples)
    label_only = len(examples) - annotated - unlabelled
    return {"annotated": annotated, "label_only": label_only, "unlabelled": unlabelled}


def _format_of(contents: Contents, columns: Columns | None) -> Format:
    path, rows = contents.path, [record.fields for record in contents.records]
    file_format = format_of(rows)
    if columns and file_format and file_format.takes_columns(columns, rows[0]):
        return file_format
    if columns and any(not columns.missing(fields) for fields in rows):
        return table.format_for(columns)
    # Our own files need no columns named, so one may be given beside a table that does.
    if columns and rows and file_format is not native.FORMAT:
        raise lacks_columns(path, columns, list(rows[0]))
    if file_format is None and rows and not any("task" in fields for fields in rows):
        raise unknown_format(path, f"its first record has the keys {some(list(rows[0]), 20)}")
    return file_format or native.FORMAT


def _expanded(contents: Contents, file_format: Format) -> tuple[list[Record], list[Problem]]:
    """One record for each example. Those of one nested record share its place."""

    def rows() -> Iterator[Record | Problem]:
        yield from contents.problems
        for record in contents.records:
            try:
                fields = without_gaps(record.fields) if contents.is_frame else record.fields
                fields = respell(fields, file_format.keys)
                for key in file_format.keys if contents.is_table else ():
                    if fields.get(key) in ERRORS:
                        raise ValueError(
                            f"{key} is {fields[key]!r}, a formula's error; correct it, or clear it"
                        )
                yield from [Record(record.place, inner) for inner in file_format.expand(fields)]
            except ValueError as error:
                yield from problems_of(record, error)

    records, problems = sort_out(contents.path, rows())
    if len(contents.records) == 1 and len(records) > 1:  # the file is one object, so its line says nothing
        return [Record(Place(n, "item"), fields) for n, (_, fields) in enumerate(records, start=1)], problems
    return records, problems


def _check_options(path: Path, file_format: Format, conventions: Conventions) -> None:
    options, is_in = conventions.options, f"{path} is in the {file_format.name} format"
    if options.context and not file_format.has_paragraphs:
        raise CoherenceError(
            f"`context=` applies to HotpotQA, 2WikiMultihopQA and MuSiQue, which have paragraphs, and {is_in}"
        )
    if options.units and conventions.splitter.units is None and conventions.units != options.units:
        raise CoherenceError(
            f"`units=` applies to texts that are split, and {is_in}, which has its own units"
        )


def _parsed(
    records: Iterable[Record], convert: Callable[[Fields], Converted], options: ReadingOptions
) -> tuple[list[_Parsed], list[Problem]]:
    parsed, problems = [], []
    first_seen: dict[str, Place] = {}
    for place, fields in records:
        try:
            fields, remarks = convert(fields)
            parsed.append(_Parsed(place, parse_example(relabelled(fields, options.data_labels)), remarks))
        except ValueError as error:
            problems += problems_of(Record(place, fields), error)
        if (name := fields.get("id")) not in (None, ""):
            if earlier := first_seen.get(str(name)):
                problems.append(Problem(place, f"duplicate id, first used at {earlier}", str(name)))
            first_seen.setdefault(str(name), place)
    return parsed, problems


def _completed(converted: Converted, conventions: Conventions) -> Converted:
    fields, name = converted.fields, converted.fields.get("id")
    if isinstance(name, float) and name.is_integer() and abs(name) < EXACT:  # as pandas saves a whole number
        fields = fields | {"id": int(name)}
    return converted._replace(
        fields=fields | {"matching": conventions.matching} if conventions.matching else fields
    )


def _without_words_for_no_answer(converted: Converted) -> Converted:
    """Scored as a text, a gold "unanswerable" would make every abstention wrong."""
    fields, remarks = converted
    answers, evidence = fields.get("answers"), fields.get("evidence")
    if str(fields.get("task")).strip().casefold() != "qa" or not isinstance(answers, list):
        return converted
    kept = [answer for answer in answers if not means_no_answer(answer, fields.get("units"))]
    if kept == answers:
        return converted
    if evidence and not kept:
        raise ValueError(
            f"answers: {answers[0]!r:.40} says that there is none, yet it has evidence; remove one"
        )
    remark = (
        "Left out: words for no answer, beside real answers"
        if kept
        else "Read as unanswerable: words for no answer"
    )
    return Converted(fields | {"answers": kept}, [*remarks, remark])


def _mixtures(parsed: Sequence[_Parsed]) -> Iterator[Problem]:
    """A file holds one task and one set of labels. The examples of the rarer kind are the problems."""
    tasks: dict[str, list[_Parsed]] = {}
    label_sets: dict[str, list[_Parsed]] = {}
    for one in parsed:
        tasks.setdefault(f"the task {one.example.task}", []).append(one)
        for name in one.example.label_sets():
            label_sets.setdefault(name, []).append(one)
    for kinds in filter(None, (tasks, label_sets)):
        usual = max(kinds, key=lambda kind: len(kinds[kind]))
        elsewhere = f"but {kinds.pop(usual)[0].place} has {usual}; a file cannot mix them"
        for kind, members in kinds.items():
            yield from (Problem(one.place, f"has {kind}, {elsewhere}", one.example.id) for one in members)


def unsplit_ids(path: Path, conventions: Conventions, examples: Sequence[Example]) -> list[str]:
    """The ids of the long texts that stayed one unit. Where they are many, coherence is only accuracy."""
    chosen, named = conventions.splitter.units, conventions.options.units
    if chosen is None or named == "whole":
        return []
    unsplit = [one.id for one in examples if one.size == 1 and is_long(text_of(one.texts[0][0]))]
    if unsplit and len(unsplit) > len(examples) * (0.5 if named else 0.1):
        raise CoherenceError(
            f"{path} has {count(len(unsplit), 'long text')} of one unit, such as id {unsplit[0]!r}, and on "
            "those coherence would only be accuracy. Say what to split them into, as in "
            '`units="lines"` or `units="sentences"`; write each as a list, ["First", "Second"]; or pass '
            '`units="whole"` to accept it'
        )
    return unsplit


def _reading(
    contents: Contents,
    file_format: Format,
    conventions: Conventions,
    records: list[Record],
    parsed: Sequence[_Parsed],
) -> Reading:
    examples = [one.example for one in parsed]
    ids = {"One unit, though long": unsplit_ids(contents.path, conventions, examples)}
    for one in parsed:
        for remark in one.remarks:
            ids.setdefault(remark, []).append(one.example.id)
    sizes = [example.size for example in examples]
    return Reading(
        format=file_format.name,
        container=contents.container,
        task=examples[0].task,
        **annotation_counts(examples),
        numbered_rows=isinstance(records[0].fields.get("id"), RowNumber),
        columns=conventions.columns,
        other_columns=list(conventions.other_columns),
        units=conventions.units or conventions.splitter.units or "as the file gives them",
        units_per_text=UnitCounts(least=min(sizes), median=median(sizes), most=max(sizes)),
        remarks=[
            *(Remark(text=text) for text in (*contents.remarks, *conventions.remarks)),
            *(Remark(text=text, examples=len(own), ids=own[:_IDS_KEPT]) for text, own in ids.items() if own),
        ],
    )
