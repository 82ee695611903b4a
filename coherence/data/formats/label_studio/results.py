"""Convert between a judgement and the values of the labelling page's controls."""

import json
from hashlib import sha256
from typing import Any, Final

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Options, Payload
from coherence.schemas.labels import DEFAULT_LABELS, label_key

LABEL: Final = "label"
COLUMNS: Final = ("evidence", "evidence_2", "evidence_3")
"""One column of checkboxes for each alternative."""
NOTE: Final = "note"
ANSWER: Final = "answer"
DEFAULT: Final = "default"
"""The option for a class that takes no evidence, and for a question that has no answer."""

Controls = dict[str, list[Any]]


def to_result(judgement: Fields, labels: Options) -> list[Fields]:
    """The `result` that fills in the page with a label and its evidence."""
    given = judgement["label"]
    if isinstance(given, list) and given:
        parts = [(ANSWER, "textarea", {"text": given})]
    else:
        options = [
            option for option, label in labels.items() if label_key(str(label)) == label_key(str(given))
        ]
        parts = [(LABEL, "choices", {"choices": options})]
    for column, alternative in zip(COLUMNS, judgement.get("evidence") or (), strict=False):
        parts.append((column, "choices", {"choices": [str(index) for index in alternative]}))
    return [{"from_name": name, "to_name": "question", "type": kind, "value": v} for name, kind, v in parts]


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


def to_judgement(controls: Controls, payload: Payload) -> Fields:
    """The label, evidence and note. Raises ValueError, since the server accepts invalid answers."""
    chosen, is_question = controls.get(LABEL, []), payload.example["task"] == "qa"
    label: str | int | list[str]
    if is_question and not chosen:
        if not (label := list(filter(None, (str(text).strip() for text in controls.get(ANSWER, []))))):
            raise ValueError("has no answer")
    elif len(chosen) != 1:
        raise ValueError(f"has {len(chosen) or 'no'} label{'s' if chosen else ''}")
    elif not isinstance(chosen[0], str) or chosen[0] not in payload.labels:
        raise ValueError(f"the label {chosen[0]!r:.40} is not one of {', '.join(payload.labels)}")
    else:
        label = payload.labels[chosen[0]]
    evidence: list[list[int]] = []
    if not {DEFAULT, *DEFAULT_LABELS}.intersection(chosen):  # with these the page says that ticks are ignored
        for column in COLUMNS:
            if (ticks := sorted(set(map(_index, controls.get(column, []))))) and ticks not in evidence:
                evidence.append(ticks)
        if not evidence:
            raise ValueError("no evidence is ticked")
    note = "\n".join(str(line).strip() for line in controls.get(NOTE, [])).strip()
    judgement: Fields = {"answers" if is_question else "label": label, "evidence": evidence}
    return judgement | ({"note": note} if note else {})


def digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:16]


def judgement_digest(annotation: Fields) -> str:
    """Stored with a pulled annotation, to tell a later edit in the file from one on the server."""
    label = "answers" if "answers" in annotation and "label" not in annotation else "label"
    return digest([annotation.get(key) for key in (label, "evidence", "note")])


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
