"""What a language model is asked, and which word stands for each class. The adapter has the defaults."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from string import Formatter
from typing import Any, NamedTuple

from jinja2 import TemplateError

from coherence.errors import CoherenceError, some
from coherence.models.outputs import adapter_for
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.tasks.base import Task

_MESSAGE, _ANSWER = "COHERENCE_MESSAGE", "COHERENCE_ANSWER"
_THOUGHT_MARK = re.compile(
    r"[<\[]?[^\s<>\[\]]*(?:think|thought|reasoning|analysis)[^\s<>\[\]]*[>\]]?", re.IGNORECASE
)
_FIXED_DAY = datetime(2025, 1, 1)
"""Some chat templates print today's date, and a figure must not depend on it."""


class Prompt(NamedTuple):
    task: Task[Any]
    text: str
    words: dict[str, str]
    """By class."""

    def fill(self, request: Request) -> str:
        return self.text.format_map(adapter_for(self.task).prompt_values(request))


def checked(
    text: str, required: Collection[str], optional: Collection[str] = (), option: str = "prompt"
) -> str:
    try:
        parts = {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:
        parts = {(None, None, None)}
    if parts - {(name, "", None) for name in optional} != {(name, "", None) for name in required}:
        fields = " and ".join(f"{{{name}}}" for name in required) or "no field"
        more = "".join(f", and may hold {{{name}}}" for name in optional)
        raise CoherenceError(
            f"`{option}=` must hold {fields} here{more}; write {{{{ and }}}} for other braces"
        )
    return text


def users_prompt(task: Task[Any], text: str) -> str:
    fields = (task.example_type.text_name, *task.example_type.question_names)
    return checked(
        text,
        [name for name in fields if name not in adapter_for(task).prompt_defaults],
        adapter_for(task).prompt_defaults,
    )


def label_words(task: Task[Any], settings: Settings) -> dict[str, str]:
    try:
        words = adapter_for(task).label_words(settings.label_words or {}, settings.labels)
    except ValueError as error:
        raise CoherenceError(f"`label_words=`: {error}") from None
    if len({word.casefold() for word in words.values()}) < len(words):
        raise CoherenceError(
            f"two classes have the same word: {some(list(words.values()))}; see `label_words=`"
        )
    return words


def label_prompt(task: Task[Any], settings: Settings) -> Prompt:
    """A prompt that is answered with one word."""
    words = label_words(task, settings)
    if settings.prompt is not None:
        return Prompt(task, users_prompt(task, settings.prompt), words)
    escaped = [word.replace("{", "{{").replace("}", "}}") for word in words.values()]
    listed = " or ".join([", ".join(escaped[:-1]), *escaped[-1:]])
    return Prompt(task, adapter_for(task).default_prompt(words).replace("<words>", listed), words)


def hypothesis_prompt(task: Task[Any], settings: Settings) -> Prompt:
    """The hypothesis that stands for each class in zero-shot classification."""
    if not task.output.is_open:
        raise CoherenceError(f"`hypothesis_template=` is for classification, and this is {task.kind} data")
    text = str(settings.hypothesis_template).replace("{}", "{label}")
    checked(text, ["label"], task.example_type.question_names, "hypothesis_template")
    return Prompt(task, text, label_words(task, settings))


def in_chat_template(prompt: str, tokenizer: Any) -> str:
    """The prompt as one message of the chat template, up to the answer. Both are format strings."""
    message = {"role": "user", "content": _MESSAGE}
    options = {"tokenize": False, "enable_thinking": False, "strftime_now": _FIXED_DAY.strftime}
    frame: str = tokenizer.apply_chat_template([message], add_generation_prompt=True, **options)
    if frame.count(_MESSAGE) != 1:
        raise CoherenceError("this model's chat template does not show a plain message; pass `chat=False`")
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
        "answer; pass `chat=False`, or put the model behind a `server=`"
    )
