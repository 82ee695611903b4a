"""Where a run's predictions came from, as `run.json` stores it."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field

from coherence.schemas.fields import Stored


class Truncation(Stored):
    """What a checkpoint's tokenizer did to the spans."""

    limit: int | None = Field(description="The most tokens that an input could have.")
    cut: int = Field(ge=0, description="The number of spans that were cut.")
    longest: int = Field(ge=0, description="The tokens in the longest input, before any cut.")


class PathTried(Stored):
    """A fast path, in one precision."""

    name: str
    dtype: str
    dropped: str | None = Field(None, description="Why it was not used. Null: it was.")


class Source(Stored):
    """Where the predictions came from."""

    kind: Literal["checkpoint", "server", "predictions", "callable"]
    name: str
    served: str | None = Field(None, description="The name under which a server answered.")
    revision: str | None = Field(None, description="The hub's commit, or a SHA-256 of the local files.")
    base: str | None = Field(None, description="For an adapter, the checkpoint that it was applied to.")
    base_revision: str | None = None
    classes: list[str] | None = None
    prompt: str | None = Field(None, description="A language model's prompt, with its chat template.")
    label_words: dict[str, str] | None = None
    device: str | None = None
    dtype: str | None = Field(None, description="Two types joined by + where there was a second pass.")
    error_bound: float | None = Field(
        None, description="How far a difference of two logits from the first pass may be from fp32's."
    )
    settled_at: float | None = Field(None, description="A fixed ρ near which the second pass also looked.")
    path: str | None = Field(None, description="stock, or the fast path that was taken.")
    paths: list[PathTried] = Field([], description="Every fast path that was tried, in order.")
    parameters: dict[str, Any] | None = Field(None, description="What a server was sent with each prompt.")
    computed: int | None = Field(None, description="Spans given to the model. The rest were reused.")
    unparsed: int = Field(0, description="Written replies that gave no answer, which count as wrong.")
    truncation: Truncation | None = Field(None, description="Null: unknown.")
    packages: dict[str, str] = Field({}, description="The versions of the packages that ran the model.")
    warnings: list[str] = Field(default_factory=list)

    def with_warnings(self, more: Iterable[str]) -> Self:
        return self.model_copy(update={"warnings": [*self.warnings, *more]})
