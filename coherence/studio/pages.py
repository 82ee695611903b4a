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
from coherence.schemas.examples import ChoiceExample, EntailmentExample, Turn, speaker_and_text, text_of
from coherence.schemas.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NOT_ENTAILMENT
from coherence.spans.task import E, Task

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
    name: str

    def __init__(self, task: Task[E]) -> None:
        self.task = task

    def config(self) -> str:
        return layout(f"{self.name}.xml").replace("<Style/>", f"<Style>\n{layout('page.css')}</Style>")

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


class _Entailment(Page[EntailmentExample]):
    name = "entailment"

    def labels(self, example: EntailmentExample) -> dict[str, str | int]:
        return {label: label for label in self.task.classes or ()}

    def caption(self, label: str) -> str:
        return {
            ENTAILMENT: "Entailed",
            NOT_ENTAILMENT: "Not entailed",
            NEUTRAL: "Neutral",
            CONTRADICTION: "Contradicted",
        }[label]

    def question(self, example: EntailmentExample) -> str:
        return f'<small>Hypothesis</small><p dir="auto">{as_text(example.hypothesis)}</p>'

    def rows(self, example: EntailmentExample) -> list[str]:
        return [_unit(unit) for unit in example.units]

    def summary(self, example: EntailmentExample) -> str:
        return example.hypothesis


class _Choice(Page[ChoiceExample]):
    name = "choice"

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
        by_unit = zip(zip(*example.stories, strict=True), zip(*example.readings(), strict=True), strict=True)
        return [
            "".join(_unit(unit, " differs" if read.count(read[0]) < len(read) else "") for unit in units)
            for units, read in by_unit
        ]

    def summary(self, example: ChoiceExample) -> str:
        return text_of(example.stories[0][0])


PAGES: dict[str, type[Page[Any]]] = {"entailment": _Entailment, "choice": _Choice}


def page_type(task: str) -> type[Page[Any]]:
    if task not in PAGES:
        raise CoherenceError(f"there is no labelling page for {task} data, only for {' and '.join(PAGES)}")
    return PAGES[task]


def task_of(config: str) -> str | None:
    """The task whose page a project has, if it has one of ours."""
    return next((task for task in PAGES if f'className="coherence {task}"' in config), None)
