"""Put a prompt in a checkpoint's chat template, so that what the model writes next is its answer."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from coherence.errors import CoherenceError

_MESSAGE, _ANSWER = "COHERENCE_MESSAGE", "COHERENCE_ANSWER"
_THOUGHT_MARK = re.compile(
    r"[<\[]?[^\s<>\[\]]*(?:think|thought|reasoning|analysis)[^\s<>\[\]]*[>\]]?", re.IGNORECASE
)
_FIXED_DAY = datetime(2025, 1, 1)
"""Some chat templates print today's date, and a figure must not depend on it."""


def in_chat_template(prompt: str, tokenizer: Any) -> str:
    """The prompt as one message, up to where the answer starts. Both are format strings."""
    message = {"role": "user", "content": _MESSAGE}
    options = {"tokenize": False, "enable_thinking": False, "strftime_now": _FIXED_DAY.strftime}
    frame: str = tokenizer.apply_chat_template([message], add_generation_prompt=True, **options)
    if frame.count(_MESSAGE) != 1:
        raise CoherenceError("this model's chat template does not show a plain message; pass --no-chat")
    with suppress(TemplateError):
        # Some models write more before an answer, such as the name of a channel or an empty thought.
        whole = tokenizer.apply_chat_template([message, {"role": "assistant", "content": _ANSWER}], **options)
        before, answer, _ = whole.partition(_ANSWER)
        if answer and before.startswith(frame) and before[len(frame) :].strip():
            frame = before
    frame += _end_of_thought(frame.partition(_MESSAGE)[2])
    return frame.replace("{", "{{").replace("}", "}}").replace(_MESSAGE, prompt)


def _end_of_thought(start: str) -> str:
    """What closes a block of thinking that the template leaves open. In it, a label word is no answer."""
    marks = list(_THOUGHT_MARK.finditer(start))
    if not marks or re.search(r"/|end|no_?think", marks[-1][0], re.IGNORECASE):
        return ""
    if tag := re.fullmatch(r"([<\[])([\w:]+[>\]])", marks[-1][0]):
        return "\n" * (not start.endswith("\n")) + f"{tag[1]}/{tag[2]}\n\n"
    if re.sub(r"<\|message\|>|\s", "", start[marks[-1].end() :]):
        return ""  # some other mark follows, which ends it
    raise CoherenceError(
        f"this model's chat template ends inside its thinking ({marks[-1][0]}), where a label word is no "
        "answer; pass --no-chat, or put the model behind a --server"
    )
