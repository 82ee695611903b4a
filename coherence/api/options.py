"""The keyword arguments that several functions share. `Settings` describes each, and has its default."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from coherence.errors import CoherenceError, some
from coherence.schemas.settings import Settings


class ReadingOptions(TypedDict, total=False):
    ways: Literal[2, 3] | None
    data_labels: str | Sequence[str] | Mapping[Any, str] | None
    columns: str | None
    language: str
    encoding: str | None
    context: Literal["all", "supporting"] | None
    units: Literal["sentences", "paragraphs"] | None


class TextOptions(ReadingOptions, total=False):
    template: str
    seed: int


class SpanOptions(TextOptions, total=False):
    all_spans: bool
    max_spans: int | None
    window: int | None


class LoadingOptions(TypedDict, total=False):
    revision: str | None
    trust_remote_code: bool
    truncate: bool
    max_length: int | None
    device: str | None
    batch_tokens: int | None


class ProbeOptions(TextOptions, LoadingOptions, total=False):
    pass


class TrainingOptions(ProbeOptions, total=False):
    labels: str | Sequence[str] | None
    threshold: float | None
    match: Literal["exact", "f1"] | None
    distributed: bool


class ModelOptions(TrainingOptions, SpanOptions, total=False):
    hypothesis_first: bool
    hypothesis_template: str | None
    truncation: int | Literal["none"] | None
    dtype: Literal["float32", "bfloat16", "float16"] | None
    batch_size: int | None
    ask: bool
    exact: bool
    cache: bool
    prompt: str | None
    label_words: Mapping[str, str] | None
    chat: bool
    server: str | None
    concurrency: int
    answer_tokens: int
    timeout: float
    parameters: Mapping[str, Any] | None
    api_key_env: str | None


class FigureOptions(TypedDict, total=False):
    protocol: Literal["stated", "emnlp2021"]
    threshold: float | None
    match: Literal["exact", "f1"] | None
    ways: Literal[2, 3] | None
    truncation: int | Literal["none"] | None
    by: str | Sequence[str]
    seed: int


class ScoreOptions(ModelOptions, FigureOptions, total=False):
    pass


def settings_from(options: Mapping[str, Any], kind: Any) -> Settings:
    """An option that this function does not take is refused, and not passed over."""
    if unknown := options.keys() - kind.__annotations__:
        raise CoherenceError(
            f"bad option {min(unknown)}: this function takes {some(sorted(kind.__annotations__), 40)}"
        )
    return Settings.of(**options)


def listed(value: str | Sequence[str]) -> Sequence[str]:
    """One text stands for a list of one, and not for its letters."""
    return [value] if isinstance(value, str) else value
