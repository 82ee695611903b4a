"""ART as released (αNLI): `dev.jsonl`, with its labels in `dev-labels.lst` beside it."""

from pathlib import Path

from coherence.data.compression import plain_stem
from coherence.data.formats.art import story_pair
from coherence.data.formats.base import Fields, Format, with_rest
from coherence.data.records import Record
from coherence.errors import CoherenceError, count, warn
from coherence.io.files import reading
from coherence.options.settings import Settings

_SENTENCES = ("obs1", "hyp1", "hyp2", "obs2")


def _add_labels(path: Path, records: list[Record], settings: Settings) -> None:
    if any("label" in record.fields for record in records):
        return
    labels_path = path.with_name(f"{plain_stem(path)}-labels.lst")
    if not labels_path.exists():
        warn(f"{path} is read without labels: there is no {labels_path.name} beside it")
        return
    with reading(labels_path) as file:
        labels = file.read().split()
    if len(labels) != len(records):
        raise CoherenceError(
            f"{labels_path} has {count(len(labels), 'label')}, "
            f"but {path} has {count(len(records), 'readable example')}; they must match line for line"
        )
    for record, label in zip(records, labels, strict=True):
        record.fields["label"] = label


def _convert(fields: Fields, settings: Settings) -> Fields:
    return with_rest(story_pair(fields, "id" if "id" in fields else "story_id", _SENTENCES), fields)


FORMAT = Format("αNLI", [set(_SENTENCES)], {*_SENTENCES, "id", "story_id", "label"}, _convert, _add_labels)
