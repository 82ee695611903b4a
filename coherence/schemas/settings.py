"""Every option of a run. The run records them, so that it can be repeated."""

from string import Formatter
from typing import Annotated, Any, Literal, Self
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
from coherence.schemas.labels import read_classes, read_names, spell

DEFAULT_TEMPLATE = "Speaker{speaker}: {text}"


def split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(split_commas)]


def _as_pairs(value: Any) -> Any:
    return [f"{given}={name}" for given, name in value.items()] if isinstance(value, dict) else value


def _read_data_labels(entries: tuple[str, ...]) -> tuple[str, ...]:
    if not any("=" in entry for entry in entries):
        return read_classes(entries)
    pairs = [[side.strip() for side in entry.rsplit("=", 1)] for entry in entries]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("takes either names in order, or pairs such as SUPPORTS=entailment, and not both")
    read_names(tuple(given for given, _ in pairs))
    read_classes(tuple({spell(name): None for _, name in pairs}))
    return tuple(f"{given}={spell(name)}" for given, name in pairs)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From a user's options, with a mistake reported in their terms."""
        try:
            return cls(**options)
        except ValidationError as error:
            raise CoherenceError("bad option " + "; ".join(explain(error))) from None


class Settings(Options):
    """How the data is read, how the model is run, and how the figures are computed."""

    ways: Literal[2, 3] | None = Field(None, description="Read entailment data as two-way or three-way.")
    data_labels: Annotated[Names, AfterValidator(_read_data_labels), BeforeValidator(_as_pairs)] | None = (
        Field(
            None, description="The names of a file's labels 0, 1, ...; or pairs such as SUPPORTS=entailment."
        )
    )
    columns: str | None = Field(None, description="What the columns of any other table hold.")
    language: str = Field("en", description="The language in which a plain file's premises are split.")

    template: str = Field(DEFAULT_TEMPLATE, description="How a unit is written in a span's text.")
    all_spans: bool = Field(False, description="Also predict the spans of examples with no annotation.")
    max_spans: int | None = Field(None, ge=2, description="Score a sample of an example's spans.")
    window: int | None = Field(None, ge=1, description="Read longer spans in windows of so many words.")

    labels: Annotated[Names, AfterValidator(read_names)] | None = Field(
        None, description="The classes of the model's outputs, in order."
    )
    revision: str | None = Field(None, description="The checkpoint's branch, tag or commit on the hub.")
    trust_remote_code: bool = False
    truncate: bool = Field(False, description="Cut a text that is too long instead of refusing it.")
    max_length: int | None = Field(None, ge=8, description="A limit in tokens, lower than the model's.")
    device: str | None = None
    batch_tokens: int | None = Field(None, ge=1, description="The most tokens in one batch.")
    exact: bool = Field(False, description="Use only the stock forward pass, in fp32.")
    cache: bool = Field(True, description="Reuse and store predictions.")
    distributed: bool = Field(False, description="Share the spans among the processes of a launcher.")

    prompt: Text | None = Field(None, description="What a language model is asked.")
    label_words: dict[str, Text] | None = Field(None, description="By class, the word that stands for it.")
    chat: bool = Field(True, description="Put the prompt in the checkpoint's chat template, if it has one.")
    server: str | None = Field(None, description="The address of an OpenAI-compatible server.")
    concurrency: int = Field(8, ge=1, le=256, description="The most requests to a server at a time.")
    answer_tokens: int = Field(16, ge=1, description="The most tokens in a server's answer.")
    timeout: float = Field(
        120, gt=0, allow_inf_nan=False, description="Seconds to wait for a server's answer."
    )
    parameters: dict[str, JsonValue] | None = Field(
        None, description="More fields for each request to a server. Null leaves out one of ours."
    )
    api_key_env: str | None = Field(
        None, description="The variable that holds a server's key. Null: OPENAI_API_KEY. Empty: no key."
    )

    protocol: Literal["stated", "emnlp2021"] = "stated"
    threshold: Probability | None = Field(None, description="A fixed ρ for choice. Null: cross-validated.")
    by: Names = Field((), description="Fields of the data to break the figures down by.")
    seed: int = Field(0, ge=0, description="Seeds the bootstrap, and the sample of spans.")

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
