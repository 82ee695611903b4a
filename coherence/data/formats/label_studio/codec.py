"""What passes between coherence and Label Studio, written and read: a task's payload, and a page's answer.

Version 2 of the payload adds corrections, derived examples, classes and questions. A task with none of these
is version 1.
"""

import base64
import gzip
import json
from hashlib import sha256
from typing import Any, Final, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, ValidationError

from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError
from coherence.schemas.labels import DEFAULT_LABELS, label_key
from coherence.tasks import parse_example

KEY: Final = "coherence_parcel"
LABEL: Final = "label"
COLUMNS: Final = ("evidence", "evidence_2", "evidence_3")
"""One column of checkboxes for each alternative."""
NOTE: Final = "note"
ANSWER: Final = "answer"
DEFAULT: Final = "default"
"""The option for a class that takes no evidence, and for a question that has no answer."""
_UNLOCKED = ("unlocked", "choices", {"choices": ["yes"]})
"""The tick without which a page accepts nothing. `page.xml` explains it."""

Purpose: TypeAlias = Literal["annotation", "review", "adjudication"]
LabelsByOption: TypeAlias = dict[str, str | int | list[str]]
"""The label behind each option of a page, as a file has it."""
Controls: TypeAlias = dict[str, list[Any]]
"""By the name of each control of a page, what is ticked or typed in it."""


class Correction(NamedTuple):
    """Typos that were fixed in a task which kept its annotations."""

    text: str
    """The digest of the text before."""
    changes: list[dict[str, str]]
    annotations: list[int]
    """Those that had been made by then."""


class Derived(NamedTuple):
    """An example that needs no annotator. It has no task, and travels in a neighbour's."""

    example: dict[str, Any]
    position: float
    text: str
    earlier_texts: list[str]

    @property
    def id(self) -> str:
        return str(self.example["id"])


class Payload(BaseModel):
    """The whole example, and how it was put to the annotators.

    It travels as Base64. Label Studio's task table shows every key of a task, and would show the gold label.
    """

    example: dict[str, Any]
    text: str
    """A digest of the text. An annotation applies only to a text with the same one."""
    position: float
    labels: LabelsByOption
    purpose: Purpose
    round: int = 1
    saw: list[str] = []
    """What the page showed that could bias the annotator: `label`, `suggestion`, `answers`."""
    prefill: dict[str, Any] | None = None
    earlier_texts: list[str] = []
    """Digests of the texts that the example had in earlier pushes."""
    corrections: list[Correction] = []
    derived: list[Derived] = []

    @property
    def id(self) -> str:
        return str(self.example["id"])

    @property
    def ids(self) -> list[str]:
        """Of every example that it carries."""
        return [self.id, *(derived.id for derived in self.derived)]

    def pack(self) -> str:
        is_new = self.corrections or self.derived or self.example["task"] not in ("entailment", "choice")
        fields = {"version": 2 if is_new else 1} | dict(self)
        return base64.b64encode(json.dumps(fields, separators=(",", ":")).encode()).decode()

    @classmethod
    def unpack(cls, data: dict[str, Any]) -> Self | None:
        """None for a task that someone else made, or whose payload has been damaged."""
        try:
            fields = json.loads(base64.b64decode(data[KEY], validate=True))
            if fields["version"] > 2:
                raise CoherenceError("these tasks were pushed by a later release; upgrade coherence-eval")
            return cls.model_validate(fields)
        except (KeyError, TypeError, ValueError, ValidationError):
            return None

    def encode(self, judgement: Fields) -> list[Fields]:
        """The `result` that fills in this task's page with a label and its evidence."""
        given = judgement["label"]
        if isinstance(given, list) and given:
            parts = [(ANSWER, "textarea", {"text": given})]
        else:
            key = label_key(str(given))
            options = [option for option, label in self.labels.items() if label_key(str(label)) == key]
            parts = [(LABEL, "choices", {"choices": options})]
        for column, alternative in zip(COLUMNS, judgement.get("evidence") or (), strict=False):
            parts.append((column, "choices", {"choices": [str(index) for index in alternative]}))
        return [
            {"from_name": name, "to_name": "question", "type": kind, "value": value}
            for name, kind, value in (*parts, _UNLOCKED)
        ]

    def decode(self, controls: Controls) -> Fields:
        """The label, evidence and note. Raises ValueError, since the server accepts invalid answers."""
        chosen, is_typed = controls.get(LABEL, []), self.labels.get(DEFAULT) == []
        label: str | int | list[str]
        if is_typed and not chosen:
            if not (label := list(filter(None, (str(text).strip() for text in controls.get(ANSWER, []))))):
                raise ValueError("has no answer")
        elif len(chosen) != 1:
            raise ValueError(f"has {len(chosen) or 'no'} label{'s' if chosen else ''}")
        elif not isinstance(chosen[0], str) or chosen[0] not in self.labels:
            raise ValueError(f"the label {chosen[0]!r:.40} is not one of {', '.join(self.labels)}")
        else:
            label = self.labels[chosen[0]]
        evidence: list[list[int]] = []
        if not {DEFAULT, *DEFAULT_LABELS}.intersection(chosen):  # with these the page ignores ticks
            for column in COLUMNS:
                if (ticks := sorted(set(map(_index, controls.get(column, []))))) and ticks not in evidence:
                    evidence.append(ticks)
            if not evidence:
                raise ValueError("no evidence is ticked")
        judgement: Fields = {"answers" if is_typed else "label": label, "evidence": evidence}
        parse_example(self.example | judgement | {"annotations": None})
        note = "\n".join(str(line).strip() for line in controls.get(NOTE, [])).strip()
        return judgement | ({"note": note} if note else {})


def controls_of_result(result: Any) -> Controls:
    """By name, since Label Studio lists the controls in the order in which they were used."""
    controls: Controls = {}
    for part in result if isinstance(result, list) else ():
        if isinstance(part, dict):
            controls.setdefault(str(part.get("from_name")), []).extend(_values(part.get("value")))
    return controls


def controls_of_row(row: Fields) -> Controls:
    """From JSON-MIN or CSV, where one tick is `"0"` and several are `{"choices": [...]}`, in CSV as text."""
    typed = row.get(ANSWER)
    is_list = isinstance(typed, str) and typed.startswith(('["', '{"text":'))
    controls = {NOTE: _values(row.get(NOTE)), ANSWER: _values(_parsed(str(typed)) if is_list else typed)}
    for name in (LABEL, *COLUMNS):
        cell = row.get(name)
        controls[name] = _values(_parsed(cell) if isinstance(cell, str) and cell.startswith("{") else cell)
    return controls


def digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:16]


def judgement_digest(annotation: Fields) -> str:
    """Stored with a pulled annotation, to tell a later edit in the file from one on the server."""
    label = "answers" if "answers" in annotation and "label" not in annotation else "label"
    return digest([annotation.get(key) for key in (label, "evidence", "note")])


def answer_link(project_url: str, task: int, annotation: int) -> str:
    """A link that opens one answer. It carries a temporary tab of the task table, with no rows.

    If the table has a row for the task, Label Studio 1.23 ignores `annotation` and opens the last answer.
    """
    no_task = {"filter": "filter:tasks:id", "operator": "less", "value": 0}
    empty_tab = json.dumps({"title": "Link", "filters": {"items": [no_task]}}, separators=(",", ":"))
    tab = base64.urlsafe_b64encode(gzip.compress(empty_tab.encode(), mtime=0)).decode().rstrip("=")
    return f"{project_url}?task={task}&annotation={annotation}&tab={tab}"


def _parsed(cell: str) -> Any:
    try:
        return json.loads(cell)
    except ValueError:
        return cell


def _values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("choices", value.get("text"))
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def _index(tick: Any) -> int:
    # pandas writes a column of numbers that has gaps as 1.0
    if not (number := str(tick).removesuffix(".0")).isdecimal():
        raise ValueError(f"the tick {tick!r:.40} is not a unit's index")
    return int(number)
