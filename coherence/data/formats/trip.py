"""TRIP (Storks et al. 2021): two stories, with the sentences that conflict in the implausible one."""

from pydantic import BaseModel, TypeAdapter

from coherence.data.formats.base import Fields, Format, take, with_rest
from coherence.data.nested import decoded, validated
from coherence.options.settings import Settings


class _Story(BaseModel):
    sentences: list[str]


_STORIES = TypeAdapter(list[_Story])


def _convert(fields: Fields, settings: Settings) -> Fields:
    example = {
        "task": "choice",
        "id": take(fields, "example_id"),
        "stories": [story.sentences for story in validated("stories", take(fields, "stories"), _STORIES)],
        "label": fields.pop("pair_plausible_story", None),
        "evidence": decoded(fields.pop("pair_confl_pairs", None)) or None,
    }
    return with_rest(example, fields)


_KEYS = {"example_id", "stories", "pair_plausible_story"}
FORMAT = Format("TRIP", [_KEYS], {*_KEYS, "pair_confl_pairs"}, _convert)
