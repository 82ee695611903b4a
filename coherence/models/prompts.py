"""What a language model is asked, and which word stands for each class. The task has the defaults."""

from collections.abc import Collection
from string import Formatter
from typing import Any, NamedTuple

from coherence.errors import CoherenceError, some
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.tasks.base import Task


class Prompt(NamedTuple):
    task: Task[Any]
    text: str
    words: dict[str, str]
    """By class."""

    def fill(self, request: Request) -> str:
        return self.text.format_map(self.task.prompt_values(request))


def checked(
    text: str, required: Collection[str], optional: Collection[str] = (), flag: str = "--prompt"
) -> str:
    try:
        parts = {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:
        parts = {(None, None, None)}
    if parts - {(name, "", None) for name in optional} != {(name, "", None) for name in required}:
        fields = " and ".join(f"{{{name}}}" for name in required) or "no field"
        more = "".join(f", and may hold {{{name}}}" for name in optional)
        raise CoherenceError(f"{flag} must hold {fields} here{more}; write {{{{ and }}}} for other braces")
    return text


def users_prompt(task: Task[Any], text: str) -> str:
    fields = (task.example_type.text_name, *task.example_type.question_names)
    return checked(text, [name for name in fields if name not in task.prompt_defaults], task.prompt_defaults)


def label_words(task: Task[Any], settings: Settings) -> dict[str, str]:
    try:
        words = task.label_words(settings.label_words or {}, settings.labels)
    except ValueError as error:
        raise CoherenceError(f"--label-word: {error}") from None
    if len({word.casefold() for word in words.values()}) < len(words):
        raise CoherenceError(
            f"two classes have the same word: {some(list(words.values()))}; see --label-word"
        )
    return words


def label_prompt(task: Task[Any], settings: Settings) -> Prompt:
    """A prompt that is answered with one word."""
    words = label_words(task, settings)
    if settings.prompt is not None:
        return Prompt(task, users_prompt(task, settings.prompt), words)
    escaped = [word.replace("{", "{{").replace("}", "}}") for word in words.values()]
    listed = " or ".join([", ".join(escaped[:-1]), *escaped[-1:]])
    return Prompt(task, task.default_prompt(words).replace("<words>", listed), words)


def hypothesis_prompt(task: Task[Any], settings: Settings) -> Prompt:
    """The hypothesis that stands for each class in zero-shot classification."""
    if not task.has_open_classes:
        raise CoherenceError(f"--hypothesis-template is for classification, and this is {task.kind} data")
    text = str(settings.hypothesis_template).replace("{}", "{label}")
    checked(text, ["label"], task.example_type.question_names, "--hypothesis-template")
    return Prompt(task, text, label_words(task, settings))
