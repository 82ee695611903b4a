"""What an annotator sees of an example. The layout is in `schemas/label-studio/`."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Generic

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.results import COLUMNS
from coherence.errors import CoherenceError
from coherence.schemas.examples import Example, Turn, speaker_and_text, text_of
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NOT_ENTAILMENT
from coherence.tasks.base import TASKS, E, Options, Task
from coherence.tasks.choice import ChoiceExample

_KEYS = "1234567890qwertyiopasdfghjklzxcvbnm"  # u is Label Studio's own
_MODIFIERS = ("", "shift+", "alt+shift+")


def layout(name: str) -> str:
    """A file of `schemas/label-studio/`, which lies inside an installed package and beside a checkout."""
    package = Path(__file__).parents[1]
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

    def config(self) -> str:
        return layout(f"{self.task.labelling_page}.xml").replace(
            "<Style/>", f"<Style>\n{layout('page.css')}</Style>"
        )

    @abstractmethod
    def labels(self, example: E) -> dict[str, str | int]:
        """The label behind each option."""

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
        options = [
            {"value": option, "html": self.caption(label), "hotkey": option[0].lower()}
            for option, label in self.labels(example).items()
        ]
        keys = [key for key in _KEYS if all(key != option["hotkey"] for option in options)]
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
    boxes = [
        {"value": str(index), "html": " " if modifier else f"<i>{index + 1}</i>{row}"}
        for index, row in enumerate(rows)
    ]
    for box, key in zip(boxes, keys, strict=False):
        box["hotkey"] = modifier + key
    return boxes


class _ClassPage(Page[Example]):
    def labels(self, example: Example) -> dict[str, str | int]:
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
        return " ".join(example.questions.values())


class _OptionPage(Page[ChoiceExample]):
    def labels(self, example: ChoiceExample) -> dict[str, str | int]:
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


def _kinds_with_a_page() -> dict[str, str]:
    return {
        kind: task.labelling_page for kind, task in sorted(TASKS.items(), reverse=True) if task.labelling_page
    }


def page_for(task: Task[Any]) -> Page[Any]:
    if task.labelling_page is None:
        kinds = " and ".join(_kinds_with_a_page())
        raise CoherenceError(f"there is no labelling page for {task.kind} data, only for {kinds}")
    return (_OptionPage if isinstance(task.output, Options) else _ClassPage)(task)


def task_of(config: str) -> str | None:
    """The task whose page a project has, if it has one of ours."""
    pages = _kinds_with_a_page().items()
    return next((kind for kind, page in pages if f'className="coherence {page}"' in config), None)
