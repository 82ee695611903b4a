"""What a language model is asked, and which word stands for each class."""

from collections.abc import Collection
from string import Formatter
from typing import NamedTuple

from coherence.errors import CoherenceError, some
from coherence.models.base import Line, Question
from coherence.schemas.labels import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    NOT_ENTAILMENT,
    THREE_WAY,
    TWO_WAY,
    label_key,
    read_classes,
    read_names,
)
from coherence.schemas.settings import Settings

# The span comes first, so that spans which start at the same unit share a prefix.
DEFAULTS = {
    "two-way": "{premise}\n\nDoes the text above show that this is true?\n{hypothesis}\nAnswer <words>.",
    "three-way": "{premise}\n\nGiven the text above, is this true?\n{hypothesis}\nAnswer <words>.",
    "classification": "{text}\n\n{query}\nAnswer <words>.",
    "no query": "Which label fits the text above?",
    "story": "Write a short story.",
    "stories": (
        "{stories}\n\nWhich story is more plausible? Answer with its number alone, "
        "or with Neither if they are equally plausible."
    ),
}
UNDECIDED = "Neither"
_WORDS = {ENTAILMENT: "Yes", NOT_ENTAILMENT: "No", CONTRADICTION: "No", NEUTRAL: "Maybe"}


class Prompt(NamedTuple):
    text: str
    words: dict[str, str]
    """By class."""

    def fill(self, line: Line) -> str:
        stories = "\n".join(f"Story {n}: {story}" for n, story in enumerate(line.get("stories", ()), start=1))
        return self.text.format_map({"query": DEFAULTS["no query"], **line, "stories": stories})


def checked(text: str, required: Collection[str], optional: Collection[str] = ()) -> str:
    try:
        parts = {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    except ValueError:
        parts = {(None, None, None)}
    if parts - {(name, "", None) for name in optional} != {(name, "", None) for name in required}:
        fields = " and ".join(f"{{{name}}}" for name in required) or "no field"
        more = "".join(f", and may hold {{{name}}}" for name in optional)
        raise CoherenceError(f"--prompt must hold {fields} here{more}; write {{{{ and }}}} for other braces")
    return text


def label_prompt(question: Question, settings: Settings) -> Prompt:
    """For entailment and classification."""
    words = _label_words(question, settings)
    if settings.prompt is not None:
        fields = (["premise", "hypothesis"], []) if question.task == "entailment" else (["text"], ["query"])
        return Prompt(checked(settings.prompt, *fields), words)
    kind = question.task if question.task != "entailment" else "two-way" if len(words) == 2 else "three-way"
    *others, last = (word.replace("{", "{{").replace("}", "}}") for word in words.values())
    return Prompt(DEFAULTS[kind].replace("<words>", f"{', '.join(others)} or {last}"), words)


def story_prompt(settings: Settings, default: str) -> str:
    """What stands before a story whose probability is read."""
    if settings.label_words or settings.labels:
        raise CoherenceError("--labels and --label-word name classes, and stories have none")
    return default if settings.prompt is None else checked(settings.prompt, ()).format()


def server_prompt(question: Question, settings: Settings) -> Prompt:
    """A chat server gives no probabilities for a text, so it is asked to choose a story by number."""
    if question.classes is not None:
        return label_prompt(question, settings)
    story_prompt(settings.model_copy(update={"prompt": None}), "")
    return Prompt(checked(settings.prompt or DEFAULTS["stories"], ["stories"]), {})


def _label_words(question: Question, settings: Settings) -> dict[str, str]:
    given, classes = settings.label_words or {}, question.classes or ()
    try:
        names = (read_classes if question.task == "entailment" else read_names)(tuple(given))
    except ValueError as error:
        raise CoherenceError(f"--label-word: {error}") from None
    if question.task != "entailment":
        own = {label_key(name): (name, word) for name, word in zip(names, given.values(), strict=True)}
        words = dict(({label_key(name): (name, name) for name in classes} | own).values())
    elif settings.labels:
        raise CoherenceError("--labels orders a classifier's outputs; a language model takes --label-word")
    else:
        three_way = classes == THREE_WAY or not set(names) <= set(TWO_WAY)
        order = (ENTAILMENT, CONTRADICTION, NEUTRAL) if three_way else TWO_WAY
        if strangers := [name for name in names if name not in order]:
            raise CoherenceError(f"--label-word: {strangers[0]} is not one of {some(order)}")
        words = {name: _WORDS[name] for name in order} | dict(zip(names, given.values(), strict=True))
    if len(words) < 2:
        raise CoherenceError(
            f"the data has only the class {some(classes)}; name the others with --label-word"
        )
    if len({word.casefold() for word in words.values()}) < len(words):
        raise CoherenceError(
            f"two classes have the same word: {some(list(words.values()))}; see --label-word"
        )
    return words
