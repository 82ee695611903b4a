"""ART (Bhagavatula et al. 2020): as annotated by Storks and Chai, and as released (αNLI)."""

from collections.abc import Sequence
from pathlib import Path

from coherence.data.cells import need
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    with_rest,
)
from coherence.data.formats.ce import conflict_pair
from coherence.errors import CoherenceError, count
from coherence.io.files import plain_stem, read_lines
from coherence.io.records import Record
from coherence.options.reading import ReadingOptions
from coherence.schemas.labels import as_digits, is_unlabelled

_SENTENCES = ("observation_1", "hypothesis_1", "hypothesis_2", "observation_2")
_RELEASED = ("obs1", "hyp1", "hyp2", "obs2")


def _story_pair(fields: Fields, id_key: str, sentence_keys: Sequence[str]) -> Fields:
    """Two stories that share their first and last sentence, with the label counted from 1."""
    start, middle1, middle2, end = (need(fields, key) for key in sentence_keys)
    label = fields.get("label")
    if not is_unlabelled(label) and as_digits(label) not in ("1", "2"):
        raise ValueError(f"label: must be 1 or 2, not {label!r:.40}")
    return {
        "task": "choice",
        "id": need(fields, id_key),
        "stories": [[start, middle1, end], [start, middle2, end]],
        "label": None if is_unlabelled(label) else int(as_digits(label)) - 1,
    }


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    example = _story_pair(fields, "id", _SENTENCES)
    if (pair := fields.get("conflict_pair")) is not None:
        ending_plausible = fields.get("23_plausible")
        if not isinstance(ending_plausible, bool | None):
            raise ValueError(f"23_plausible: must be true, false or null, not {ending_plausible!r:.40}")
        example["evidence"] = [sorted(set(conflict_pair(pair)))]
        if pair == [0, 1] and ending_plausible is False:
            example["evidence"].append([1, 2])
    return with_rest(example, fields, *_SENTENCES, "id", "label", "conflict_pair")


def _labels_beside(path: Path) -> Path:
    return path.with_name(f"{plain_stem(path)}-labels.lst")


def _with_labels(path: Path, records: list[Record], options: ReadingOptions) -> list[Record]:
    if any("label" in record.fields for record in records) or not _labels_beside(path).exists():
        return records
    labels = "".join(read_lines(_labels_beside(path))).split()
    if len(labels) != len(records):
        raise CoherenceError(
            f"{_labels_beside(path)} has {count(len(labels), 'label')}, "
            f"but {path} has {count(len(records), 'readable example')}; they must match line for line"
        )
    return [
        Record(place, fields | {"label": one}) for (place, fields), one in zip(records, labels, strict=True)
    ]


def _released_conventions(path: Path, records: list[Record], options: ReadingOptions) -> Conventions:
    remark = f"Unlabelled: there is no {_labels_beside(path).name} beside it"
    return Conventions(options, remarks=[] if any("label" in fields for _, fields in records) else [remark])


def _convert_released(fields: Fields, conventions: Conventions) -> Fields:
    id_key = "id" if "id" in fields else "story_id"
    return with_rest(_story_pair(fields, id_key, _RELEASED), fields, *_RELEASED, id_key, "label")


FORMATS = (
    Format("ART", [set(_SENTENCES)], {*_SENTENCES, "id", "label", "conflict_pair", "23_plausible"}, _convert),
    Format(
        "αNLI",
        [set(_RELEASED)],
        {*_RELEASED, "id", "story_id", "label"},
        _convert_released,
        _with_labels,
        _released_conventions,
    ),
)
