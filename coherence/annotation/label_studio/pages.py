"""What an annotator sees of an example. The layout is in `schemas/label-studio/`."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Generic

from coherence.annotation.annotations import is_default
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Options as LabelOptions
from coherence.data.formats.label_studio.results import COLUMNS, DEFAULT
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example, Turn, speaker_and_text, text_of
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NOT_ENTAILMENT
from coherence.tasks.base import TASKS, E, FreeText, Options, Task
from coherence.tasks.choice import ChoiceExample
from coherence.tasks.spans import MAX_UNITS

_KEYS = "1234567890qwertyiopasdfghjklzxcvbnm"  # u is Label Studio's own
_JUMP_KEYS = "bcgijkopqtuvwxyz"  # with Alt, the other letters and the digits are taken, some by the browser
_MODIFIERS = ("", "shift+", "alt+shift+")
_CLASSES_WITH_KEYS = 10
_YELLOW = "differs-"
_NO_DRAFTS = "Submit before you leave: Label Studio saves no more drafts of this example."


def layout(name: str) -> str:
    """A file of `schemas/label-studio/`, which lies inside an installed package and beside a checkout."""
    package = Path(__file__).parents[2]
    installed = package / "_label_studio"
    folder = installed if installed.is_dir() else package.parent / "schemas" / "label-studio"
    return (folder / name).read_text(encoding="utf-8")


def as_text(text: str) -> str:
    """HTML that reads as typed. Label Studio would take `$5` for a variable."""
    return html.escape(text).replace("$", "&#36;")


def _unit(unit: str | Turn, classes: str = "") -> str:
    speaker, text = speaker_and_text(unit)
    name = "" if speaker is None else f"<b>Speaker<bdi>{as_text(speaker)}</bdi></b>"
    return f'<span class="unit{classes}">{name}<span dir="auto">{as_text(text)}</span></span>'


class Page(ABC, Generic[E]):
    def __init__(self, task: Task[E]) -> None:
        self.task = task

    def config(self, *, has_old_tasks: bool = False) -> str:
        """Tasks of release 0.1 do not mark their yellow sentences, so there any tick must do."""
        name, prefix = str(self.task.labelling_page), "" if has_old_tasks else _YELLOW
        config = layout("page.xml").replace("<Controls/>", layout(f"{name}.xml").strip())
        config = config.format(
            page=name, no_drafts=_NO_DRAFTS, yellow=",".join(f"{prefix}{i}" for i in range(MAX_UNITS))
        )
        return config.replace("<Style/>", f"<Style>\n{layout('page.css')}</Style>")

    @abstractmethod
    def labels(self, example: E) -> LabelOptions:
        """The label behind each option."""

    def stored(self, label: Any) -> Any:
        """A label as a file has it."""
        return label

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
        keys = [key for key in _KEYS if all(key != option.get("hotkey") for option in options)]
        data = {
            "coherence_id": example.id,
            "coherence_text": self.summary(example),
            "coherence_question": self.question(example),
            "coherence_notice": f"<div>{notice}</div>",
            "coherence_label": options,
        }
        rows = self.rows(example)
        for column, modifier in zip(COLUMNS, _MODIFIERS, strict=True):
            data[f"coherence_{column}"] = _checkboxes(rows, keys, modifier)
        return data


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
    def labels(self, example: Example) -> LabelOptions:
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

    def labels(self, example: Example) -> LabelOptions:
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

    def labels(self, example: Example) -> LabelOptions:
        return {DEFAULT: []}

    def stored(self, label: Any) -> list[str]:
        return list(dict.fromkeys(label.texts))

    def caption(self, label: Any) -> str:
        return f"<bdi>{as_text(label)}</bdi>" if label.texts else "No answer"

    def options(self, example: Example) -> list[Fields]:
        return [{"value": DEFAULT, "html": "No answer", "hotkey": "n"}]


class _OptionPage(Page[ChoiceExample]):
    def labels(self, example: ChoiceExample) -> LabelOptions:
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
        by_unit = zip(
            zip(*example.stories, strict=True), zip(*example.normalised_stories(), strict=True), strict=True
        )
        return [
            "".join(_unit(unit, " differs" if read.count(read[0]) < len(read) else "") for unit in units)
            for units, read in by_unit
        ]

    def summary(self, example: ChoiceExample) -> str:
        return text_of(example.stories[0][0])

    def data(self, example: ChoiceExample, notice: str) -> Fields:
        """The page finds a yellow sentence by its value, and submits its alias, the index."""
        data = super().data(example, notice)
        for index, units in enumerate(zip(*example.normalised_stories(), strict=True)):
            for column in COLUMNS if units.count(units[0]) < len(units) else ():
                data[f"coherence_{column}"][index] |= {"value": f"{_YELLOW}{index}", "alias": str(index)}
        return data


def _kinds_with_a_page() -> dict[str, str]:
    return {
        kind: task.labelling_page for kind, task in sorted(TASKS.items(), reverse=True) if task.labelling_page
    }


def page_for(task: Task[Any]) -> Page[Any]:
    if task.labelling_page is None:
        kinds = ", ".join(_kinds_with_a_page())
        raise CoherenceError(f"there is no labelling page for {task.kind} data, only for {kinds}")
    if isinstance(task.output, Options):
        return _OptionPage(task)
    if isinstance(task.output, FreeText):
        return _AnswerPage(task)
    return (_OpenClassPage if task.has_open_classes else _TextPage)(task)


def task_of(config: str) -> str | None:
    """The task whose page a project has, if it has one of ours."""
    pages = _kinds_with_a_page().items()
    return next((kind for kind, page in pages if f'className="coherence {page}"' in config), None)
