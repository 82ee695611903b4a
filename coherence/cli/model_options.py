"""The options of a model, for every command that runs one."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from typer import Option

from coherence.cli.options import given
from coherence.errors import CoherenceError

C = TypeVar("C", bound=Callable[..., None])


def _in(panel: str) -> Callable[..., Any]:
    return lambda help, *names, **more: Option(*names, help=help, rich_help_panel=panel, **more)


_checkpoint, _language, _server = _in("Running a checkpoint"), _in("Language models"), _in("Servers")


class _Flags(NamedTuple):
    labels: Annotated[
        str | None,
        _checkpoint("Its outputs in order, such as contradiction,entailment,neutral.", metavar="NAMES"),
    ] = None
    truncate: Annotated[bool, _checkpoint("Cut texts that are too long for it.", "--truncate")] = False
    max_length: Annotated[int | None, _checkpoint("A limit in tokens, lower than its own.")] = None
    device: Annotated[
        str | None, _checkpoint("cuda, cuda:N, mps or cpu.", show_default="the first found")
    ] = None
    batch_tokens: Annotated[int | None, _checkpoint("The most tokens in one batch.")] = None
    revision: Annotated[str | None, _checkpoint("Its branch, tag or commit on the hub.")] = None
    trust_remote_code: Annotated[bool, _checkpoint("Run code that comes with it.", "--trust-remote-code")] = (
        False
    )
    exact: Annotated[bool, _checkpoint("Use only the stock forward pass, in fp32.", "--exact")] = False
    no_cache: Annotated[bool, _checkpoint("Neither reuse nor store predictions.", "--no-cache")] = False
    prompt: Annotated[
        str | None, _language("With {premise} and {hypothesis}, or {text} and {query}.", metavar="TEXT")
    ] = None
    label_word: Annotated[
        list[str] | None,
        _language("The word for a class, as in entailment=True. Repeatable.", metavar="CLASS=WORD"),
    ] = None
    no_chat: Annotated[bool, _language("Do not use the checkpoint's chat template.", "--no-chat")] = False
    server: Annotated[str | None, _server("An OpenAI-compatible server that has --model.", metavar="URL")] = (
        None
    )
    concurrency: Annotated[int | None, _server("The most requests at a time.", show_default="8")] = None
    answer_tokens: Annotated[int | None, _server("The most tokens in an answer.", show_default="16")] = None


def takes_model_options(command: C) -> C:
    """Add the options to a command that ends with `**flags`. `model_settings(flags)` reads them."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    shared = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(_Flags).parameters.values()]
    command.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__ |= _Flags.__annotations__
    return command


def model_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags as fields of `Settings`."""
    flags = dict(flags)
    pairs = [pair.partition("=") for pair in flags.pop("label_word") or ()]
    words = {name.strip(): word.strip() for name, equals, word in pairs if equals}
    if len(words) < len(pairs):
        raise CoherenceError("--label-word takes CLASS=WORD, once for each class, as in entailment=True")
    positive = {"cache": not flags.pop("no_cache"), "chat": not flags.pop("no_chat")}
    return given(**flags, **positive, label_words=words or None)
