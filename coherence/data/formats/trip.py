"""TRIP (Storks et al. 2021): two stories, with the sentences that conflict in the implausible one."""

from pydantic import BaseModel, TypeAdapter

from coherence.data.cells import decoded, need, validated
from coherence.data.formats.base import (
    Conventions,
    Fields,
    Format,
    with_rest,
)


class _Story(BaseModel):
    sentences: list[str]


_STORIES = TypeAdapter(list[_Story])


def _convert(fields: Fields, conventions: Conventions) -> Fields:
    example = {
        "task": "choice",
        "id": need(fields, "example_id"),
        "stories": [story.sentences for story in validated("stories", need(fields, "stories"), _STORIES)],
        "label": fields.get("pair_plausible_story"),
        "evidence": decoded(fields.get("pair_confl_pairs")) or None,
    }
    return with_rest(example, fields, *_KEYS, "pair_confl_pairs")


_KEYS = {"example_id", "stories", "pair_plausible_story"}
FORMAT = Format("TRIP", [_KEYS], {*_KEYS, "pair_confl_pairs"}, _convert)
