"""The JSON, JSON-MIN and CSV files of Label Studio's Export button: for our projects, and for users' own."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from coherence.data.cells import steps_of
from coherence.data.formats.base import Conventions, Fields, Format
from coherence.data.formats.columns import Columns
from coherence.data.formats.label_studio import roles
from coherence.data.formats.label_studio.codec import ANSWER, COLUMNS, KEY, LABEL, NOTE
from coherence.data.formats.label_studio.custom import as_merged, read_project
from coherence.data.formats.label_studio.export import Collected, collect, from_row, from_task
from coherence.data.formats.label_studio.layout import CustomTask, Layout
from coherence.errors import CoherenceError, count, warn
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions

T = TypeVar("T")


class _Examples(list[Record]):
    """With the conventions, which had to be settled before annotations could be told from one another."""

    def __init__(self, records: Iterable[Record], conventions: Conventions) -> None:
        super().__init__(records)
        self.conventions = conventions


def each_task(source: Path | str, records: Iterable[Record], read: Callable[[Record], T]) -> list[T]:
    tasks = []
    for record in records:
        try:
            tasks.append(read(record))
            continue
        except KeyError as error:
            reason = f"{error.args[0]} is missing"
        except ValueError as error:
            reason = str(error)
        except (AttributeError, TypeError):
            reason = "is not as Label Studio writes it"
        raise CoherenceError(f"{source}, {record.place}: {reason}; export the project again")
    return tasks


def was_pushed(task: Fields) -> bool:
    return KEY in task or (isinstance(task.get("data"), dict) and KEY in task["data"])


def _is_row(fields: Fields) -> bool:
    return "annotations" not in fields or "data" not in fields


def _gather(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    """Turn the records, one for each task or annotation, into one for each example."""
    if not any(was_pushed(fields) for _, fields in records):
        return _of_custom_project(path, records, options)
    tasks = each_task(
        path, records, lambda r: from_row(r.fields) if _is_row(r.fields) else from_task(r.fields, {})
    )
    collected = collect(tasks)
    if not collected.records:
        raise CoherenceError(f"{path}: the key {KEY} is damaged in all its tasks; export the project again")
    _warn(collected)
    pairs = zip(tasks, records, strict=True)
    places = {name: record.place for task, record in pairs if task.payload for name in task.payload.ids}
    return _Examples((Record(places[one["id"]], one) for one in collected.records), Conventions(options))


def _of_custom_project(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    results = None
    if _is_row(records[0].fields):
        tasks = CustomTask.joined(each_task(path, records, CustomTask.of_row))
    else:
        tasks = each_task(path, records, lambda record: CustomTask.of(record, {}))
        results = [p for _, task in records for one in task["annotations"] for p in one.get("result") or ()]
    layout = Layout.of_export(str(path), tasks, results)
    project = read_project(str(path), tasks, layout, options, renames_labels=False)
    collected, conventions = project.collected, project.conventions
    _warn(collected)
    if _has_rivals(collected):
        examples: Sequence[Fields] = collected.records
        remark = "Some tasks were annotated more than once: `coherence merge` makes their labels and evidence"
        conventions = conventions._replace(remarks=[*conventions.remarks, remark])
    else:
        examples = [as_merged(record, options) for record in collected.records]
    return _Examples((Record(project.places[one["id"]], one) for one in examples), conventions)


def _has_rivals(collected: Collected) -> bool:
    """Whether any example has two answers, even if one is invalid. One login may be several people's."""
    answered = [*(name for name, _ in collected.used), *(one.id for one in collected.invalid)]
    return bool(collected.repeats) or len(set(answered)) < len(answered)


def _warn(collected: Collected) -> None:
    for warning in collected.warnings():
        warn(warning)
    if collected.skips or collected.drafts:
        warn(f"not used: {count(collected.skips.total(), 'skip')} and {count(collected.drafts, 'draft')}")


def _takes_columns(columns: Columns, fields: Fields) -> bool:
    """Paths such as `data.text` and `annotations[0].result` read the file as any other table."""
    if was_pushed(fields):
        return False
    if _is_row(fields):
        return roles.takes(columns) and "evidence" not in columns.roles and len(steps_of(columns.label)) == 1
    return bool(columns.missing(fields))


FORMAT = Format(
    "Label Studio export",
    [{KEY}, {"data", "annotations"}, {"id", "annotator", "annotation_id", "lead_time"}],
    {KEY, "id", "data", "annotations", "annotator", "annotation_id", LABEL, ANSWER, NOTE, *COLUMNS},
    lambda fields, conventions: fields,
    _gather,
    lambda path, records, options: records.conventions,  # type: ignore[attr-defined]
    takes_columns=_takes_columns,
)
