"""How a model is run: a checkpoint, a language model, a server or a function."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from coherence.options.base import FLOAT_TYPES, Affects, Names, Options, also_spelt, option
from coherence.schemas.fields import Text
from coherence.schemas.labels import read_names

_SPEED, _SIGNATURE, _FIGURES, _CHECKPOINT, _SERVER, _LOADING = Affects
_LOCAL, _REMOTE, _EITHER = ("checkpoint",), ("server",), ("checkpoint", "server")


class LoadingOptions(Options):
    """Those that training and probing take too."""

    topic = "Running a checkpoint"

    truncate: bool = option(
        False, "Cut texts that are too long for it.", _LOADING | _SIGNATURE, only_for=_LOCAL
    )
    max_length: int | None = option(
        None,
        "A limit in tokens, lower than its own.",
        _LOADING | _SIGNATURE,
        only_for=_LOCAL,
        value="N",
        ge=8,
    )
    device: str | None = option(
        None, "cuda, cuda:N, cuda:all, mps or cpu.", _SPEED, value="NAME", unset="the first found"
    )
    batch_tokens: int | None = option(None, "The most tokens in one batch.", _SPEED, value="N", ge=1)
    revision: str | None = option(
        None, "Its branch, tag or commit on the hub.", _LOADING | _SERVER, only_for=_EITHER
    )
    trust_remote_code: bool = option(False, "Run code that comes with it, or that it fetches.", _CHECKPOINT)
    allow_unused_weights: bool = option(
        False, "Run it though its architecture leaves out some of its weights.", _CHECKPOINT, only_for=_LOCAL
    )


class CheckpointOptions(Options):
    topic = "Running a checkpoint"

    labels: Annotated[Names, AfterValidator(read_names)] | None = option(
        None,
        "The classes of its outputs, in the order of its model card.",
        _CHECKPOINT,
        only_for=("checkpoint", "callable"),
        value="NAMES",
    )
    hypothesis_first: bool = option(
        False, "Give it the hypothesis first, as a reranker takes its query.", _CHECKPOINT, only_for=_LOCAL
    )
    hypothesis_template: Text | None = option(
        None, "Classify with an NLI model, as in 'This is about {}.'", _CHECKPOINT, only_for=_LOCAL
    )
    dtype: Annotated[Literal["float32", "bfloat16", "float16"], also_spelt(FLOAT_TYPES)] | None = option(
        None,
        "Load and run it in this type alone.",
        _CHECKPOINT,
        only_for=_LOCAL,
        unset="the labels are those of float32",
    )
    adapter: Literal["merged", "unmerged"] | None = option(
        None,
        "Whether the weights in an adapter's own folder already hold it.",
        _CHECKPOINT,
        only_for=_LOCAL,
        unset="found from its base",
    )
    exact: bool = option(False, "Use only the eager forward pass, in float32.", _CHECKPOINT)
    cache: bool = option(True, "Reuse and store predictions.", _SPEED)
    distributed: bool = option(
        False, "Share the work among the processes of a launcher.", _SPEED, internal=True
    )


class PromptOptions(Options):
    topic = "Language models"

    prompt: Text | None = option(
        None,
        "With {premise} and {hypothesis}, {text} and {query}, or {context} and {question}.",
        _CHECKPOINT | _SERVER,
        only_for=_EITHER,
    )
    label_words: dict[str, Text] | None = option(
        None,
        "The word for a class, as in entailment=True.",
        _CHECKPOINT | _SERVER,
        only_for=_EITHER,
        value="CLASS=WORD",
        repeated=True,
    )
    chat: bool = option(True, "Use the checkpoint's chat template, if it has one.", _CHECKPOINT)
    ask: bool = option(
        False, "Ask it which story is more plausible, as a server is.", _CHECKPOINT, only_for=_EITHER
    )
    answer_tokens: int = option(
        16,
        "The most tokens in a written reply.",
        _CHECKPOINT | _SERVER,
        value="N",
        unset="16, and more for a reply that is cut off",
        ge=1,
    )


def _check_server(server: str) -> str:
    parts = urlsplit(server)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address such as http://localhost:8000/v1")
    if "@" in parts.netloc or parts.query:
        raise ValueError("is recorded in the run, so it takes no password or query; see `api_key_env=`")
    return server.rstrip("/")


def _check_parameters(parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if fixed := {"model", "messages", "stream", "n"}.intersection(parameters):
        raise ValueError(f"cannot set {min(fixed)}")
    return parameters


class ServerOptions(Options):
    topic = "Servers"

    server: Annotated[str, AfterValidator(_check_server)] | None = option(
        None, "An OpenAI-compatible server that has the model.", _SERVER, only_for=_REMOTE, value="URL"
    )
    concurrency: int = option(8, "The most requests at a time.", _SPEED, value="N", ge=1, le=256)
    timeout: float = option(
        120, "Seconds to wait for an answer.", _SPEED, value="SECONDS", gt=0, allow_inf_nan=False
    )
    parameters: Annotated[dict[str, JsonValue], AfterValidator(_check_parameters)] | None = option(
        None,
        "Send this too, as in reasoning_effort=low; null drops one of ours.",
        _SERVER,
        only_for=_REMOTE,
        value="NAME=JSON",
        repeated=True,
    )
    api_key_env: str | None = option(
        None,
        "The variable that holds its key; '' sends none.",
        _SPEED,
        value="NAME",
        unset="OPENAI_API_KEY, for OpenAI or OPENAI_BASE_URL only",
    )
    allow_http: bool = option(
        False, "Send the key to another machine over plain HTTP.", _SPEED, only_for=_REMOTE
    )
    served_as: Text | None = option(
        None, "The name under which it answers, if that is another.", _SERVER, only_for=_REMOTE, value="NAME"
    )


class OutsideOptions(Options):
    """For a model that we cannot see into: a function, a server or a file of predictions."""

    topic = "Figures"

    truncation: Annotated[int, Field(ge=1)] | Literal["none"] | None = option(
        None,
        "Declare where an outside model cut its inputs, so that the run compares with a checkpoint's.",
        _SIGNATURE | _FIGURES,
        only_for=("callable", "predictions", "server"),
        value="N|none",
    )
    batch_size: int | None = option(
        None,
        "The most spans in one call of a function.",
        _SPEED,
        only_for=("callable",),
        unset="all",
        internal=True,
        ge=1,
    )
