"""Every option of a run, with what it affects. The run records them, so that it can be repeated."""

from enum import Flag, auto
from string import Formatter
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    field_validator,
)

from coherence.errors import CoherenceError
from coherence.schemas.fields import Probability, Text, explain
from coherence.schemas.labels import read_names, spell

DEFAULT_TEMPLATE = "Speaker{speaker}: {text}"


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(split_commas)]


def _as_pairs(value: Any) -> Any:
    return [f"{label}={name}" for label, name in value.items()] if isinstance(value, dict) else value


def _read_data_labels(entries: tuple[str, ...]) -> tuple[str, ...]:
    """Whether the names suit the task is checked once the data is read."""
    if not all(entries):
        raise ValueError("has an empty name")
    if not any("=" in entry for entry in entries):
        return read_names(entries)
    pairs = [[side.strip() for side in entry.rsplit("=", 1)] for entry in entries]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("takes either names in order, or pairs such as SUPPORTS=entailment, and not both")
    read_names(tuple(label for label, _ in pairs))
    return tuple(f"{label}={spell(name)}" for label, name in pairs)


class OptionSet(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Validate a user's options, and report a mistake as a `CoherenceError`."""
        try:
            return cls(**options)
        except ValidationError as error:
            raise CoherenceError("bad option " + "; ".join(explain(error))) from None


class Affects(Flag):
    """What an option can change. The cache, `rescore` and a resumed training all rely on this."""

    SPEED = auto()
    """Changes no result, so a training may resume with another value."""
    SIGNATURE = auto()
    """Changes what is measured, so the figures may not be comparable."""
    FIGURES = auto()
    """Changes only how figures are computed from predictions, so `rescore` accepts it."""
    CHECKPOINT = auto()
    """Changes a checkpoint's output, so it is part of the cache key."""
    SERVER = auto()
    """Changes a server's output, so it is part of the cache key."""
    LOADING = auto()
    """Changes the weights or the truncation. The cache key has those, and not the option itself."""


class _Effects(NamedTuple):
    affects: Affects
    only_for: tuple[str, ...]
    """If not empty, the kinds of model that accept it. Any other raises an error."""


def _option(
    default: Any, affects: Affects, description: str, only_for: tuple[str, ...] = (), **limits: Any
) -> Any:
    field = Field(default, description=description, **limits)
    field.metadata.append(_Effects(affects, only_for))
    return field


_SPEED, _SIGNATURE, _FIGURES, _CHECKPOINT, _SERVER, _LOADING = Affects
_LOCAL, _REMOTE, _EITHER = ("checkpoint",), ("server",), ("checkpoint", "server")
_DataLabels = Annotated[Names, AfterValidator(_read_data_labels), BeforeValidator(_as_pairs)]


class Settings(OptionSet):
    """How the data is read, how the model is run, and how the figures are computed."""

    ways: Literal[2, 3] | None = _option(
        None, _SIGNATURE | _FIGURES, "Read entailment data as two-way or three-way."
    )
    data_labels: _DataLabels | None = _option(
        None, _SIGNATURE, "The names of a file's labels 0, 1, ...; or pairs such as SUPPORTS=entailment."
    )
    classes: Names = _option((), Affects(0), "The classes of the whole data, if the chosen rows lack some.")
    subset: bool = _option(False, Affects(0), "Whether the examples are some chosen rows of the data.")
    columns: str | None = _option(None, _SIGNATURE, "What the columns of any other table hold.")
    language: str = _option("en", _SIGNATURE, "The language in which a plain file's premises are split.")
    encoding: str | None = _option(None, _SIGNATURE, "The encoding of a text file. Null: UTF-8.")
    context: Literal["all", "supporting"] | None = _option(
        None, _SIGNATURE, "Which paragraphs of a multi-hop question are kept. Null: all."
    )
    units: Literal["sentences", "paragraphs"] | None = _option(
        None, _SIGNATURE, "The units of a multi-hop question. Null: those in which its evidence is marked."
    )
    template: str = _option(DEFAULT_TEMPLATE, _SIGNATURE, "How a unit is written in a span's text.")
    all_spans: bool = _option(False, Affects(0), "Also predict the spans of examples with no annotation.")
    max_spans: int | None = _option(None, _SIGNATURE, "Score a sample of an example's spans.", ge=2)
    window: int | None = _option(None, _SIGNATURE, "Read longer spans in windows of so many words.", ge=1)

    labels: Annotated[Names, AfterValidator(read_names)] | None = _option(
        None, _CHECKPOINT, "The classes of the model's outputs, in order.", ("checkpoint", "callable")
    )
    hypothesis_first: bool = _option(
        False,
        _CHECKPOINT,
        "Give a head the hypothesis and then the premise, as a reranker takes them.",
        _LOCAL,
    )
    hypothesis_template: Text | None = _option(
        None, _CHECKPOINT, "Classify with an NLI checkpoint. {} stands for a class.", _LOCAL
    )
    revision: str | None = _option(None, _LOADING | _SERVER, "The branch, tag or commit on the hub.", _EITHER)
    trust_remote_code: bool = _option(False, _CHECKPOINT, "Run code that comes with the checkpoint.")
    truncate: bool = _option(False, _LOADING | _SIGNATURE, "Cut a text that is too long.", _LOCAL)
    max_length: int | None = _option(None, _LOADING | _SIGNATURE, "A lower limit in tokens.", _LOCAL, ge=8)
    truncation: Annotated[int, Field(ge=1)] | Literal["none"] | None = _option(
        None,
        _SIGNATURE | _FIGURES,
        "The length in tokens at which an outside model cut some spans, or none. Null: unknown.",
        ("callable", "predictions", "server"),
    )
    dtype: Literal["float32", "bfloat16", "float16"] | None = _option(
        None,
        _CHECKPOINT,
        "The one type in which to load and run it. Null: the labels are those of fp32.",
        _LOCAL,
    )
    batch_size: int | None = _option(
        None, _SPEED, "The most spans in one call of a function. Null: all of them.", ("callable",), ge=1
    )
    device: str | None = _option(None, _SPEED, "cuda, cuda:N, cuda:all, mps or cpu. Null: the first found.")
    batch_tokens: int | None = _option(None, _SPEED, "The most tokens in one batch.", ge=1)
    exact: bool = _option(False, _CHECKPOINT, "Use only the eager forward pass, in fp32.")
    cache: bool = _option(True, _SPEED, "Reuse and store predictions.")
    distributed: bool = _option(False, _SPEED, "Share the spans among the processes of a launcher.")

    prompt: Text | None = _option(None, _CHECKPOINT | _SERVER, "What a language model is asked.", _EITHER)
    label_words: dict[str, Text] | None = _option(
        None, _CHECKPOINT | _SERVER, "By class, the word that stands for it.", _EITHER
    )
    chat: bool = _option(
        True, _CHECKPOINT, "Put the prompt in the checkpoint's chat template, if it has one."
    )
    ask: bool = _option(False, _CHECKPOINT, "Ask a language model which story is more plausible.", _EITHER)
    server: str | None = _option(None, _SERVER, "The address of an OpenAI-compatible server.", _REMOTE)
    concurrency: int = _option(8, _SPEED, "The most requests to a server at a time.", ge=1, le=256)
    answer_tokens: int = _option(16, _CHECKPOINT | _SERVER, "The most tokens in a written answer.", ge=1)
    timeout: float = _option(120, _SPEED, "Seconds to wait for a server's answer.", gt=0, allow_inf_nan=False)
    parameters: dict[str, JsonValue] | None = _option(
        None, _SERVER, "More fields for each request to a server. Null leaves out one of ours.", _REMOTE
    )
    api_key_env: str | None = _option(
        None, _SPEED, "The variable that holds a server's key. Null: OPENAI_API_KEY. Empty: no key."
    )

    protocol: Literal["stated", "emnlp2021"] = _option(
        "stated", _SIGNATURE | _FIGURES, "How figures are computed."
    )
    threshold: Probability | None = _option(
        None, _SIGNATURE | _FIGURES, "For choice, a fixed ρ. For two-way entailment, its least probability."
    )
    match: Literal["exact", "f1"] | None = _option(
        None, _SIGNATURE | _FIGURES, "When the answer to a question is right. Null: exact."
    )
    by: Names = _option((), _FIGURES, "Fields of the data to break the figures down by.")
    seed: int = _option(0, _SIGNATURE | _FIGURES, "Seeds the bootstrap, and the sample of spans.", ge=0)

    @classmethod
    def _effects(cls) -> dict[str, _Effects]:
        fields = cls.model_fields.items()
        return {name: next(m for m in field.metadata if isinstance(m, _Effects)) for name, field in fields}

    @classmethod
    def affecting(cls, what: Affects) -> list[str]:
        return [name for name, effects in cls._effects().items() if what in effects.affects]

    def values_affecting(self, what: Affects) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(self.affecting(what)))

    def misplaced(self, kind: str) -> dict[str, tuple[str, ...]]:
        """The options that are set but do not apply to this kind of model, with the kinds that take them."""
        kinds = {name: effects.only_for for name, effects in self._effects().items() if getattr(self, name)}
        return {name: allowed for name, allowed in kinds.items() if allowed and kind not in allowed}

    def updated(self, **options: Any) -> Self:
        return self.of(**self.model_dump(exclude_unset=True) | options)

    @field_validator("template")
    @classmethod
    def _check_template(cls, template: str) -> str:
        fields = {part[1:] for part in Formatter().parse(template) if part[1] is not None}
        if fields - {("speaker", "", None)} != {("text", "", None)}:
            raise ValueError("must hold {text}, may hold {speaker}, and takes no other field")
        return template

    @field_validator("server")
    @classmethod
    def _check_server(cls, server: str | None) -> str | None:
        if server is None:
            return None
        parts = urlsplit(server)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an address such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("is recorded in the run, so it takes no password or query; set OPENAI_API_KEY")
        return server.rstrip("/")

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if fixed := {"model", "messages", "stream", "n"}.intersection(parameters or ()):
            raise ValueError(f"cannot set {min(fixed)}")
        return parameters
