"""The JSON, JSON-MIN and CSV files that Label Studio's Export button gives for a project of ours."""

from pathlib import Path

from coherence.data.formats.base import Format
from coherence.data.formats.label_studio.codec import ANSWER, COLUMNS, KEY, LABEL, NOTE
from coherence.data.formats.label_studio.export import ExportedTask, collect, from_row, from_task
from coherence.errors import CoherenceError, count, warn
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions


def _read(path: Path, record: Record) -> ExportedTask:
    fields = record.fields
    try:
        return from_task(fields, {}) if "data" in fields else from_row(fields)
    except KeyError as error:
        reason = f"{error.args[0]} is missing"
    except ValueError as error:
        reason = str(error)
    except (AttributeError, TypeError):
        reason = "is not as Label Studio writes it"
    raise CoherenceError(f"{path}, {record.place}: {reason}; export the project again")


def _gather(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    """Turn the records, one for each task or annotation, into one for each example."""
    tasks = [_read(path, record) for record in records]
    collected = collect(tasks)
    if not collected.records:
        raise CoherenceError(
            f"{path} is from Label Studio, but `coherence studio push` made none of its tasks"
        )
    for warning in collected.warnings():
        warn(warning)
    if collected.skips or collected.drafts:
        warn(f"not used: {count(collected.skips.total(), 'skip')} and {count(collected.drafts, 'draft')}")
    pairs = zip(tasks, records, strict=True)
    places = {name: record.place for task, record in pairs if task.payload for name in task.payload.ids}
    return [Record(places[fields["id"]], fields) for fields in collected.records]


FORMAT = Format(
    "Label Studio export",
    [{KEY}, {"data", "annotations", "project"}],
    {KEY, "id", "data", "annotations", "annotator", "annotation_id", LABEL, ANSWER, NOTE, *COLUMNS},
    lambda fields, conventions: fields,
    _gather,
)
