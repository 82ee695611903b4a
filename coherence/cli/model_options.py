"""The options of a model, for every command that runs one."""

import logging
import os
from functools import partial
from typing import Annotated, Any, NamedTuple

from coherence.cli.options import in_panel

_checkpoint, _language, _server = (
    partial(in_panel, panel) for panel in ("Running a checkpoint", "Language models", "Servers")
)


class ModelFlags(NamedTuple):
    labels: Annotated[
        str | None,
        _checkpoint("The classes of its outputs, in the order of its model card.", metavar="NAMES"),
    ] = None
    hypothesis_first: Annotated[
        bool,
        _checkpoint("Give it the hypothesis first, as a reranker takes its query.", "--hypothesis-first"),
    ] = False
    hypothesis_template: Annotated[
        str | None, _checkpoint("Classify with an NLI model, as in 'This is about {}.'", metavar="TEXT")
    ] = None
    dtype: Annotated[
        str | None, _checkpoint("Load and run it in bfloat16, float16 or float32 alone.", metavar="TYPE")
    ] = None
    truncate: Annotated[bool, _checkpoint("Cut texts that are too long for it.", "--truncate")] = False
    max_length: Annotated[int | None, _checkpoint("A limit in tokens, lower than its own.")] = None
    device: Annotated[
        str | None, _checkpoint("cuda, cuda:N, cuda:all, mps or cpu.", show_default="the first found")
    ] = None
    batch_tokens: Annotated[int | None, _checkpoint("The most tokens in one batch.")] = None
    revision: Annotated[str | None, _checkpoint("Its branch, tag or commit on the hub.")] = None
    trust_remote_code: Annotated[bool, _checkpoint("Run code that comes with it.", "--trust-remote-code")] = (
        False
    )
    exact: Annotated[bool, _checkpoint("Use only the eager forward pass, in fp32.", "--exact")] = False
    no_cache: Annotated[bool, _checkpoint("Neither reuse nor store predictions.", "--no-cache")] = False
    prompt: Annotated[
        str | None,
        _language(
            "With {premise} and {hypothesis}, {text} and {query}, or {context} and {question}.",
            metavar="TEXT",
        ),
    ] = None
    label_word: Annotated[
        list[str] | None,
        _language("The word for a class, as in entailment=True. Repeatable.", metavar="CLASS=WORD"),
    ] = None
    no_chat: Annotated[bool, _language("Do not use the checkpoint's chat template.", "--no-chat")] = False
    ask: Annotated[bool, _language("Ask it which story is more plausible, as a server is.", "--ask")] = False
    server: Annotated[str | None, _server("An OpenAI-compatible server that has --model.", metavar="URL")] = (
        None
    )
    concurrency: Annotated[int | None, _server("The most requests at a time.", show_default="8")] = None
    answer_tokens: Annotated[
        int | None, _language("The most tokens in a written answer.", show_default="16")
    ] = None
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


LOADING = ("truncate", "max_length", "device", "batch_tokens", "revision", "trust_remote_code")
"""The flags that training and probing take too."""


def join_launch(chosen: dict[str, Any]) -> bool:
    """Under `torchrun` or `accelerate launch`, share the work. True for the process that prints."""
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return True
    chosen["distributed"] = True
    if os.environ["RANK"] != "0":
        logging.getLogger("coherence").setLevel(logging.ERROR)
    return os.environ["RANK"] == "0"
