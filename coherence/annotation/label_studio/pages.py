"""What an annotator sees of an example. The layout is in `schemas/label-studio/`."""

import html
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Generic

from coherence.annotation.judgements import is_default
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.codec import COLUMNS, DEFAULT, LABEL, LabelsByOption
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example, Turn, speaker_and_text, text_of
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NOT_ENTAILMENT, Label
from coherence.tasks.base import E, Task
from coherence.tasks.choice import ChoiceExample
from coherence.tasks.qa import References

MOST_UNITS = 500
"""The rows of the grid in `page.css`."""
_KEYS = "1234567890qwertyiopasdfghjklzxcvbnm"  # u is Label Studio's own
_JUMP_KEYS = "bcgijkopqtuvwxyz"  # with Alt, the other letters and the digits are taken, some by the browser
_MODIFIERS = ("", "shift+", "alt+shift+")
_CLASSES_WITH_KEYS = 10


def layout(name: str) -> Path:
    """A file of `schemas/label-studio/`, which lies inside an installed package and beside a checkout."""
    package = Path(__file__).parents[2]
    installed = package / "_label_studio"
    return (installed if installed.is_dir() else package.parent / "schemas" / "label-studio") / name


def as_text(text: str) -> str:
    """HTML that reads as typed. Label Studio would take `$5` for a variable."""
    return html.escape(text).replace("$", "&#36;")


def _unit(unit: str | Turn, classes: str = "") -> str:
    speaker, text = speaker_and_text(unit)
    name = "" if speaker is None else f"<b>Speaker<bdi>{as_text(speaker)}</bdi></b>"
    return f'<span class="unit{classes}">{name}<span dir="auto">{as_text(text)}</span></span>'


def _when(state: str, control: str, inner: str, values: Iterable[str] = (), classes: str = "") -> str:
    """A part of a config that applies while a control, or one of these values of it, is in that state."""
    listed = f' whenChoiceValue="{joined}"' if (joined := ",".join(values)) else ""
    condition = f'visibleWhen="choice-{state}" whenTagName="{control}"{listed}'
    return f'<View className="{classes}" {condition}>{inner}</View>'


def _guard(name: str, message: str, column: str, values: Iterable[str] = ()) -> str:
    """Refuses a submission while the column lacks a tick, by requiring a field that nobody can fill in.

    The checkboxes are the text, so they are always shown, and cannot themselves be required only at times.
    """
    field = f'<TextArea name="{name}" toName="question" required="true" requiredMessage="{message}"/>'
    return _when("unselected", column, field, values, "guard incomplete")


class Page(ABC, Generic[E]):
    def __init__(self, task: Task[E]) -> None:
        self.task = task

    def config(self, pages: Iterable[Fields] = ()) -> str:
        """The labelling config of a project whose tasks have these pages."""
        page, controls, style = (
            layout(name).read_text(encoding="utf-8")
            for name in ("page.xml", f"{self.task.kind}.xml", "page.css")
        )
        config = page.format(page=self.task.kind).replace("<Controls/>", controls.strip())
        config = config.replace("<Guards/>", "\n".join(self.guards(pages)))
        return config.replace("<Style/>", f"<Style>\n{style}</Style>")

    def guards(self, pages: Iterable[Fields]) -> Iterator[str]:
        """The rules for ticks. They must refuse just what `Payload.decode` does."""
        guard = _guard("guard", "Tick the lines that are the evidence.", COLUMNS[0])
        for column in COLUMNS[1:]:
            guard = _when("unselected", column, guard)
        yield guard

    def check(self, example: E) -> None:
        """Refuse an example that the page cannot ask about."""
        if example.size > MOST_UNITS:
            raise CoherenceError(
                f"example {example.id!r} has {example.size:,} units, and a page shows at most {MOST_UNITS}; "
                "split it, or use larger units"
            )

    @abstractmethod
    def labels(self, example: E) -> LabelsByOption:
        """The label behind each option."""

    def stored(self, label: Any) -> Any:
        """A label as a file has it."""
        return label

    def label_of(self, answer: Label) -> Label:
        """A model's answer as a label."""
        return answer

    def options(self, example: E) -> list[Fields]:
        return [
            {"value": option, "html": self.caption(label), "hotkey": option[0].lower()}
            for option, label in self.labels(example).items()
        ]

    @abstractmethod
    def caption(self, label: Any) -> str:
        """A label in the page's words."""

    @abstractmethod
    def question(self, example: E) -> str:
        """The HTML above the text."""

    @abstractmethod
    def rows(self, example: E) -> list[str]:
        """The HTML of each unit."""

    @abstractmethod
    def summary(self, example: E) -> str:
        """Plain text by which to find the example in Label Studio's table."""

    def data(self, example: E, notice: str) -> Fields:
        """The task's keys. All have a prefix: an export overwrites a key that is named like its own."""
        options = self.options(example)
        data = {
            "coherence_id": example.id,
            "coherence_text": self.summary(example),
            "coherence_question": self.question(example),
            "coherence_notice": f"<div>{notice}</div>",
            "coherence_label": options,
        }
        return data | self.checkboxes(example, options)

    def checkboxes(self, example: E, options: Sequence[Fields]) -> Fields:
        """The page's three columns. They take the keys that the label's options leave free."""
        keys = [key for key in _KEYS if all(key != option.get("hotkey") for option in options)]
        rows, columns = self.rows(example), zip(COLUMNS, _MODIFIERS, strict=True)
        return {f"coherence_{column}": _checkboxes(rows, keys, modifier) for column, modifier in columns}


def _checkboxes(rows: Sequence[str], keys: Sequence[str], modifier: str) -> list[Fields]:
    """Only the first column has the text. The others stand beside it."""
    if len(rows) > len(keys):
        rows = _with_jump_keys(rows, len(keys))
    boxes = [
        {"value": str(index), "html": " " if modifier else f"<i>{index + 1}</i>{row}"}
        for index, row in enumerate(rows)
    ]
    for box, key in zip(boxes, keys, strict=False):
        box["hotkey"] = modifier + key
    return boxes


def _with_jump_keys(rows: Sequence[str], first: int) -> list[str]:
    """From row `first`, which has no key, an access key leads to every few rows, and Tab to the others."""
    step, marked = max(5, ceil((len(rows) - first) / len(_JUMP_KEYS))), list(rows)
    for key, index in zip(_JUMP_KEYS, range(first, len(rows), step), strict=False):
        # The button ends the row above, so that Tab goes from it to this row's checkbox.
        marked[index - 1] += f'<button type="button" tabindex="-1" accesskey="{key}"></button>'
        marked[index] += f'<sup class="jump">[alt+{key}, tab]</sup>'
    return marked


class _TextPage(Page[Example]):
    def labels(self, example: Example) -> LabelsByOption:
        return {label: label for label in self.task.output.names}

    def caption(self, label: str) -> str:
        return {
            ENTAILMENT: "Entailed",
            NOT_ENTAILMENT: "Not entailed",
            NEUTRAL: "Neutral",
            CONTRADICTION: "Contradicted",
        }.get(label, as_text(label))

    def question(self, example: Example) -> str:
        asked = example.questions.items()
        return "".join(
            f'<small>{name.title()}</small><p dir="auto">{as_text(text)}</p>' for name, text in asked
        )

    def rows(self, example: Example) -> list[str]:
        return [_unit(unit) for unit in example.texts[0]]

    def summary(self, example: Example) -> str:
        return " ".join(example.questions.values()) or text_of(example.texts[0][0])


class _OpenClassPage(_TextPage):
    """The classes are the user's own, so their names can be neither option values nor hotkeys."""

    def labels(self, example: Example) -> LabelsByOption:
        names = enumerate(self.task.output.names, start=1)
        return {DEFAULT if is_default(example, name) else f"class-{number}": name for number, name in names}

    def caption(self, label: str) -> str:
        return f"<bdi>{as_text(label)}</bdi>"

    def options(self, example: Example) -> list[Fields]:
        labels = self.labels(example)
        options = [{"value": option, "html": self.caption(str(name))} for option, name in labels.items()]
        free = sorted(filter(str.isalpha, _KEYS))
        for option in options[:_CLASSES_WITH_KEYS]:
            letters = str(labels[option["value"]]).lower()
            option["hotkey"] = next((letter for letter in letters if letter in free), free[0])
            free.remove(option["hotkey"])
        return options

    def question(self, example: Example) -> str:
        return super().question(example) or "<p>Which label fits this text?</p>"


class _AnswerPage(_TextPage):
    """The answer is typed. The one option says that there is none."""

    def labels(self, example: Example) -> LabelsByOption:
        return {DEFAULT: []}

    def stored(self, label: Any) -> list[str]:
        return list(dict.fromkeys(label.texts))

    def label_of(self, answer: Label) -> Label:
        return answer if isinstance(answer, References) else References([str(answer)])

    def caption(self, label: Any) -> str:
        return f"<bdi>{as_text(label)}</bdi>" if label.texts else "No answer"

    def options(self, example: Example) -> list[Fields]:
        return [{"value": DEFAULT, "html": "No answer", "hotkey": "n"}]


class _StoryPage(Page[ChoiceExample]):
    """Each alternative must reach a sentence of the chosen story that no other story has in that place.

    A guard can test only a checkbox's value, so that says whose sentences in the row are unique: `differs-3`
    if all are, and `differs-3-AC` if those of stories A and C are. The checkbox submits its alias, the index.
    """

    def check(self, example: ChoiceExample) -> None:
        super().check(example)
        possible = {letter for row in _unique_sentences(example) for letter in row}
        for letter, index in self.labels(example).items():
            if letter not in possible and example.label in (None, index):
                raise CoherenceError(
                    f"example {example.id!r}: story {letter} shares each of its sentences with another "
                    "story, so no evidence can show that it is the plausible one. Split the example into "
                    "pairs of stories, or leave it out"
                )

    def guards(self, pages: Iterable[Fields]) -> Iterator[str]:
        yield from super().guards(())
        pages = list(pages)
        letters = sorted({option["value"] for page in pages for option in page["coherence_label"]})
        values = sorted({box["value"] for page in pages for box in page["coherence_evidence"]})
        for column in COLUMNS:
            by_story = "".join(
                _when("selected", LABEL, self._guard(letter, column, values), [letter]) for letter in letters
            )
            in_every_story = (f"differs-{index}" for index in range(MOST_UNITS))
            yield _when("selected", column, _when("unselected", column, by_story, in_every_story))

    def _guard(self, letter: str, column: str, values: Sequence[str]) -> str:
        message = f"Each set of ticks needs a row that is highlighted in story {letter}."
        return _guard(
            f"guard_{column}_{letter}", message, column, [v for v in values if letter in v] or ["-"]
        )

    def labels(self, example: ChoiceExample) -> LabelsByOption:
        if len(example.stories) > len(ascii_uppercase):
            raise CoherenceError(
                f"example {example.id!r} has more than the 26 stories that the page can show"
            )
        return {ascii_uppercase[index]: index for index in range(len(example.stories))}

    def caption(self, label: int) -> str:
        return f"Story {ascii_uppercase[label]}"

    def question(self, example: ChoiceExample) -> str:
        return "<p>Which story is plausible?</p>"

    def rows(self, example: ChoiceExample) -> list[str]:
        return [
            "".join(
                _unit(story[index], " differs" * (letter in unique))
                for letter, story in zip(ascii_uppercase, example.stories, strict=False)
            )
            for index, unique in enumerate(_unique_sentences(example))
        ]

    def summary(self, example: ChoiceExample) -> str:
        return text_of(example.stories[0][0])

    def checkboxes(self, example: ChoiceExample, options: Sequence[Fields]) -> Fields:
        columns = super().checkboxes(example, options)
        for index, unique in enumerate(_unique_sentences(example)):
            value = f"differs-{index}" + f"-{unique}" * (len(unique) < len(example.stories))
            for boxes in columns.values() if unique else ():
                boxes[index] |= {"value": value, "alias": str(index)}
        return columns


def _unique_sentences(example: ChoiceExample) -> list[str]:
    """For each row, the letters of the stories whose sentence no other has."""
    return [
        "".join(letter for letter, unit in zip(ascii_uppercase, row, strict=False) if row.count(unit) == 1)
        for row in zip(*example.normalised_stories(), strict=True)
    ]


_PAGES: dict[str, type[Page[Any]]] = {
    "entailment": _TextPage,
    "choice": _StoryPage,
    "classification": _OpenClassPage,
    "qa": _AnswerPage,
}


def page_for(task: Task[Any]) -> Page[Any]:
    if task.kind not in _PAGES:
        raise CoherenceError(f"there is no labelling page for {task.kind} data, only for {', '.join(_PAGES)}")
    return _PAGES[task.kind](task)


def task_of(config: str) -> str | None:
    """The task whose page a project has, if it has one of ours."""
    return next((kind for kind in _PAGES if f'className="coherence {kind}"' in config), None)
