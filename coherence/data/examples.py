"""Read a dataset in any known format, with all of its problems."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coherence.data.formats import format_of, native, paragraphs
from coherence.data.formats.base import Format
from coherence.data.formats.columns import Columns, format_for
from coherence.data.frames import without_gaps
from coherence.data.labels import relabelled, warn_if_unused
from coherence.data.records import Place, Problem, Record, problems_of, refuse, respell
from coherence.data.sources import is_in_memory, lacks_columns, name_of, read_source, unknown_format
from coherence.errors import CoherenceError, count
from coherence.options.settings import Settings
from coherence.schemas.examples import Example
from coherence.tasks import parse_example, task_for
from coherence.tasks.spans import MAX_UNITS, too_many_spans


@dataclass
class Inspection:
    """A file's valid examples, where each is in the file, and the problems with the rest."""

    format: str
    examples: list[Example] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_examples(data: Any, settings: Settings | None = None) -> list[Example]:
    """The examples of a file, a named dataset or data in memory. Any problem is an error."""
    inspection = inspect(data, settings or Settings())
    refuse(name_of(data), inspection.problems, "; `coherence validate` lists them all")
    return inspection.examples


def annotation_counts(examples: Sequence[Example]) -> dict[str, int]:
    annotated = sum(example.annotated for example in examples)
    unlabelled = sum(example.label is None for example in examples)
    label_only = len(examples) - annotated - unlabelled
    return {"annotated": annotated, "label_only": label_only, "unlabelled": unlabelled}


def describe_counts(examples: Sequence[Example]) -> str:
    return ", ".join(
        f"{n:,} {kind.replace('_', ' ')}" for kind, n in annotation_counts(examples).items() if n
    )


def describe(examples: Sequence[Example]) -> str:
    """For instance, "3 choice examples (2 annotated, 1 unlabelled)"."""
    return f"{count(len(examples), f'{examples[0].task} example')} ({describe_counts(examples)})"


def inspect(data: Any, settings: Settings) -> Inspection:
    """Read data of any format into examples, and collect every problem. All reading goes through here."""
    problems: list[Problem] = []
    columns = Columns(settings.columns) if settings.columns else None
    path, records, is_frame = read_source(data, columns, settings.encoding, problems)
    file_format = _format_of(path, records, columns)
    _check_options(path, file_format, settings)
    if file_format.beside and is_in_memory(data):
        raise CoherenceError(f"{file_format.name} needs {file_format.beside} beside its file, so give a path")
    if is_frame:
        records = [Record(place, without_gaps(fields)) for place, fields in records]
    records = _expanded(records, file_format, problems)
    if not records and not problems:
        raise CoherenceError(f"{name_of(data)} holds no examples")
    if records:
        file_format.prepare(path, records, settings)

    inspection = Inspection(file_format.name, problems=problems)
    first_seen: dict[str, Place] = {}
    for record in records:
        try:
            record = Record(record.place, file_format.convert(dict(record.fields), settings))
            inspection.examples.append(parse_example(relabelled(record.fields, settings.data_labels)))
            inspection.places.append(record.place)
        except ValueError as error:
            problems += problems_of(record, error)
        if (name := record.fields.get("id")) not in (None, ""):
            if earlier := first_seen.get(str(name)):
                problems.append(Problem(record.place, f"duplicate id, first used at {earlier}", str(name)))
            first_seen.setdefault(str(name), record.place)
    problems += _mixtures(inspection)
    if not problems:
        warn_if_unused(name_of(data), inspection.examples, settings.data_labels)
    problems.sort(key=lambda problem: problem.place)
    return inspection


def inspect_for_scoring(data: Any, settings: Settings) -> Inspection:
    """`inspect`, with a problem added for each annotated example that has too many spans."""
    inspection = inspect(data, settings)
    for place, example in zip(inspection.places, inspection.examples, strict=True):
        if example.annotated and example.size > MAX_UNITS:
            spans = len(task_for([example]).spans(example))
            if fault := too_many_spans(example, spans, settings.max_spans):
                inspection.problems.append(Problem(place, fault, example.id))
    inspection.problems.sort(key=lambda problem: problem.place)
    return inspection


def _expanded(records: list[Record], file_format: Format, problems: list[Problem]) -> list[Record]:
    """One record for each example. Those of one nested record share its place."""
    expanded = []
    for record in records:
        try:
            inner = file_format.expand(respell(record.fields, file_format.keys))
            expanded += [Record(record.place, fields) for fields in inner]
        except ValueError as error:
            problems += problems_of(record, error)
    if len(records) == 1 and len(expanded) > 1:  # the file is one object, so its line says nothing
        return [Record(Place(n, "item"), fields) for n, (_, fields) in enumerate(expanded, start=1)]
    return expanded


def _check_options(path: Path, file_format: Format, settings: Settings) -> None:
    for option in paragraphs.OPTIONS:
        if getattr(settings, option) and option not in file_format.options:
            raise CoherenceError(
                f"--{option} applies to HotpotQA, 2WikiMultihopQA and MuSiQue, which have paragraphs, and "
                f"{path} is in the {file_format.name} format"
            )


def _format_of(path: Path, records: list[Record], columns: Columns | None) -> Format:
    if columns and any(not columns.missing(record.fields) for record in records):
        return format_for(columns)
    file_format = next(filter(None, (format_of(record.fields) for record in records)), None)
    # Our own files need no --columns, so one may be given beside a table that does.
    if columns and records and file_format is not native.FORMAT:
        raise lacks_columns(path, columns, list(records[0].fields))
    if file_format is None and records and not any("task" in record.fields for record in records):
        raise unknown_format(path, f"its first record has the keys {', '.join(records[0].fields)}")
    return file_format or native.FORMAT


def _mixtures(inspection: Inspection) -> list[Problem]:
    """A file holds one task and one set of labels. The examples of the rarer kind are the problems."""
    tasks: dict[str, list[int]] = {}
    label_sets: dict[str, list[int]] = {}
    for index, example in enumerate(inspection.examples):
        tasks.setdefault(f"the task {example.task}", []).append(index)
        for name in example.label_sets():
            label_sets.setdefault(name, []).append(index)

    problems, places = [], inspection.places
    for kinds in filter(None, (tasks, label_sets)):
        usual = max(kinds, key=lambda kind: len(kinds[kind]))
        elsewhere = f"but {places[kinds.pop(usual)[0]]} has {usual}; a file cannot mix them"
        for kind, members in kinds.items():
            for i in members:
                problems.append(Problem(places[i], f"has {kind}, {elsewhere}", inspection.examples[i].id))
    return problems
