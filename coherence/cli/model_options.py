"""The options of a model, for every command that runs one."""

import json
import logging
import os
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from coherence.cli.options import C, given, in_panel, takes
from coherence.errors import CoherenceError

_checkpoint, _language, _server = (
    partial(in_panel, panel) for panel in ("Running a checkpoint", "Language models", "Servers")
)


class _Flags(NamedTuple):
    labels: Annotated[
        str | None,
        _checkpoint("The classes of its outputs, in the order of its model card.", metavar="NAMES"),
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
    timeout: Annotated[float | None, _server("Seconds to wait for an answer.", show_default="120")] = None
    parameter: Annotated[
        list[str] | None,
        _server(
            "Send this too, as in reasoning_effort=low; null drops one of ours. Repeatable.",
            metavar="NAME=JSON",
        ),
    ] = None
    api_key_env: Annotated[
        str | None,
        _server(
            "The variable that holds its key; '' sends none.", metavar="NAME", show_default="OPENAI_API_KEY"
        ),
    ] = None


takes_model_options = takes(_Flags)
"""`model_settings(flags)` reads them."""
LOADING = ("truncate", "max_length", "device", "batch_tokens", "revision", "trust_remote_code")


def takes_only(*names: str) -> Callable[[C], C]:
    """Some of the options, which are fields of `Settings` as they are."""
    return takes(_Flags, only=names)


def join_launch(chosen: dict[str, Any]) -> bool:
    """Under `torchrun` or `accelerate launch`, share the work. The first process speaks for all."""
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return True
    chosen["distributed"] = True
    if os.environ["RANK"] != "0":
        logging.getLogger("coherence").setLevel(logging.ERROR)
    return os.environ["RANK"] == "0"


def model_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags as fields of `Settings`."""
    flags = dict(flags)
    pairs = [pair.partition("=") for pair in flags.pop("label_word") or ()]
    words = {name.strip(): word.strip() for name, equals, word in pairs if equals}
    if len(words) < len(pairs):
        raise CoherenceError("--label-word takes CLASS=WORD, once for each class, as in entailment=True")
    positive = {"cache": not flags.pop("no_cache"), "chat": not flags.pop("no_chat")}
    parameters = dict(map(_parameter, flags.pop("parameter") or ()))
    return given(**flags, **positive, label_words=words or None, parameters=parameters or None)


def _parameter(pair: str) -> tuple[str, Any]:
    name, equals, value = map(str.strip, pair.partition("="))
    if not (name and equals):
        raise CoherenceError("--parameter takes NAME=JSON, as in seed=1 or reasoning_effort=low")
    try:
        return name, json.loads(value)
    except ValueError:
        if value.startswith(("{", "[")):
            raise CoherenceError(f"--parameter {name}: its value is not JSON") from None
        return name, value
