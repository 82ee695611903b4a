"""All the options of a run. It records them, so that it can be repeated."""

from typing import Any

from coherence.options.answers import AnswerOptions
from coherence.options.base import About, Affects, Names, option
from coherence.options.models import (
    CheckpointOptions,
    LoadingOptions,
    OutsideOptions,
    PromptOptions,
    ServerOptions,
)
from coherence.options.reading import ReadingOptions
from coherence.options.scoring import MetricOptions, ProtocolOptions


class Settings(
    OutsideOptions,
    ServerOptions,
    PromptOptions,
    CheckpointOptions,
    LoadingOptions,
    AnswerOptions,
    MetricOptions,
    ProtocolOptions,
    ReadingOptions,
):
    """How the data is read, how the model is run, and how the figures are computed."""

    classes: Names = option((), "The classes of the whole data, if the chosen rows lack some.", internal=True)
    subset: bool = option(False, "Whether the examples are some chosen rows of the data.", internal=True)

    @classmethod
    def affecting(cls, what: Affects) -> list[str]:
        return [name for name, field in cls.model_fields.items() if what in About.of(field).affects]

    def values_affecting(self, what: Affects) -> dict[str, Any]:
        """By name, so that the order of the declarations cannot change a cache key."""
        return dict(sorted(self.model_dump(mode="json", include=set(self.affecting(what))).items()))

    def misplaced(self, kind: str) -> dict[str, tuple[str, ...]]:
        """The options that are set but do not apply to this kind of model, with the kinds that take them."""
        kinds = {name: About.of(field).only_for for name, field in type(self).model_fields.items()}
        return {
            name: only for name, only in kinds.items() if getattr(self, name) and only and kind not in only
        }
