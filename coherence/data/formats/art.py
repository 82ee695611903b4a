"""ART (Bhagavatula et al. 2020), as annotated by Storks and Chai."""

from collections.abc import Sequence

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.formats.ce import conflict_pair
from coherence.options.settings import Settings
from coherence.schemas.labels import as_digits, is_unlabelled

_SENTENCES = ("observation_1", "hypothesis_1", "hypothesis_2", "observation_2")


def story_pair(fields: Fields, id_key: str, sentence_keys: Sequence[str]) -> Fields:
    """Two stories that share their first and last sentence, with the label counted from 1."""
    start, middle1, middle2, end = (take(fields, key) for key in sentence_keys)
    label = fields.pop("label", None)
    if not is_unlabelled(label) and as_digits(label) not in ("1", "2"):
        raise ValueError(f"label: must be 1 or 2, not {label!r:.40}")
    return {
        "task": "choice",
        "id": take(fields, id_key),
        "stories": [[start, middle1, end], [start, middle2, end]],
        "label": None if is_unlabelled(label) else int(as_digits(label)) - 1,
    }


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = story_pair(fields, "id", _SENTENCES)
    if (pair := fields.pop("conflict_pair", None)) is not None:
        ending_plausible = fields.get("23_plausible")
        if not isinstance(ending_plausible, bool | None):
            raise ValueError(f"23_plausible: must be true, false or null, not {ending_plausible!r:.40}")
        example["evidence"] = [sorted(set(conflict_pair(pair)))]
        if pair == [0, 1] and ending_plausible is False:
            example["evidence"].append([1, 2])
    return with_rest(example, fields)


_KEYS = {*_SENTENCES, "id", "label", "conflict_pair", "23_plausible"}
FORMAT = Format("ART", [set(_SENTENCES)], _KEYS, _convert)
