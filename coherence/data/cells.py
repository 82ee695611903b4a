"""What a record's cells hold: texts, labels, and lists and objects however a file has stored them."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from coherence.errors import count, some
from coherence.schemas.fields import explain
from coherence.schemas.labels import as_digits

T = TypeVar("T")

_LIST = re.compile(r"""(?:array\(|c(?=\())?\s*[\[(]\s*(?:np\.str_\(|u)?['"{].*[\])]""", re.DOTALL)
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_GAP_BETWEEN_ITEMS = re.compile(rf"""({_STRING}|\}})(\s+(?=u?['"{{]))?""", re.DOTALL)
_TURN_KEYS = {
    "speaker": "speaker author speaker_name speaker_id speakers name role from sender user username "
    "character participant agent who spk",
    "text": "text utterance content message value sentence line utt body",
}
"""What other tools call the two keys of a turn. The first that a turn has is taken."""


class _PlainValues(ast.NodeTransformer):
    """Within a dict or a list, numpy writes `array([1, 2], dtype=int32)`, `np.int64(1)` and `nan`."""

    def visit_Call(self, node: ast.Call) -> Any:
        is_numpy = re.fullmatch(r"array|np\.\w+", ast.unparse(node.func)) and len(node.args) == 1
        return self.visit(node.args[0]) if is_numpy else node

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(None) if node.id == "nan" else node


def _literal(cell: str) -> Any:
    """A value as JSON, Python or numpy writes it. None if the cell is no such value."""
    with suppress(ValueError):
        return from_json(cell)
    # numpy puts no commas between the items, and Python would read such strings as one.
    source = _GAP_BETWEEN_ITEMS.sub(lambda item: item[1] + ("," if item[2] else ""), cell)
    if re.fullmatch(r"[\[\]\d\s.-]+", source):
        source = re.sub(r"(?<=[\d\].])\s+(?=[\d\[-])", ",", source)
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape, as in 'C:\data'
            return ast.literal_eval(_PlainValues().visit(ast.parse(source, mode="eval")))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def decoded(value: Any) -> Any:
    """The list or object that a table's cell spells out. Any other value comes back unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        found = _literal(value.strip())
        with suppress(TypeError, ValueError):  # Python writes things that JSON cannot hold, such as `...`
            return json.loads(json.dumps(found)) if isinstance(found, list | dict) else value
    return value


def items_in(cell: Any) -> list[Any] | None:
    """Of a list, or of a cell that spells out a list, a tuple or a set. None for anything else."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "(", "{", "set(", "array(")):
        cell = _literal(cell.strip())
    if isinstance(cell, set):
        return sorted(cell, key=str)
    return list(cell) if isinstance(cell, list | tuple) and ... not in cell else None


def as_rows(value: Any) -> Any:
    """Hugging Face stores a list of objects as one object of lists. This turns it back."""
    value = decoded(value)
    if not (isinstance(value, dict) and value and all(isinstance(column, list) for column in value.values())):
        return value
    if len(set(map(len, value.values()))) > 1:
        raise ValueError(f"the lists {', '.join(value)} must be equally long")
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


def as_list(column: str, cell: str) -> list[Any] | None:
    """The items of a list of texts or objects. None for a cell that is ordinary text."""
    if not _LIST.fullmatch(cell := cell.strip()):
        return None
    items = _literal(cell)
    if isinstance(items, list | tuple) and ... not in items:
        return list(items)
    if cell.startswith("("):  # as in ("Stop," he said.)
        return None
    raise ValueError(
        f"{column}: {cell!r:.40} could be a list of units or one text, and is no whole list; "
        'write it as ["First.", "Second."]'
    )


def validated(key: str, value: Any, kind: TypeAdapter[T]) -> T:
    """The value of a record's `key` as this type. Raises a ValueError that starts with the key."""
    try:
        return kind.validate_python(as_rows(value))
    except ValidationError as error:
        fault = re.sub(r" or instance of \w+", "", next(iter(explain(error)), "has the wrong type"))
        raise ValueError(f"{key}{'' if fault.startswith('[') else ': '}{fault}") from None
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def need(fields: Mapping[str, Any], key: str) -> Any:
    if key not in fields:
        raise ValueError(f"{key}: is missing")
    return fields[key]


def text_or_units(fields: Mapping[str, Any], column: str) -> str | list[Any]:
    """A text that is still to be split, or a list of its units."""
    cell = number_as_text(need(fields, column))
    if isinstance(cell, str) and cell.strip():
        listed = as_rows(cell) if cell.startswith("{") else as_list(column, cell)
        return list(map(_as_turn, listed)) if isinstance(listed, list) else cell
    if not isinstance(listed := as_rows(cell), list):
        raise ValueError(f"{column}: must be some text, not {cell!r:.40}")
    return list(map(_as_turn, listed))


def _as_turn(unit: Any) -> Any:
    if not isinstance(unit, dict):
        return unit
    keys = {str(key).strip().casefold(): key for key, value in unit.items() if isinstance(value, str | int)}
    found = {
        ours: next((keys[k] for k in known.split() if k in keys), ours) for ours, known in _TURN_KEYS.items()
    }
    names = {theirs: ours for ours, theirs in found.items()}
    return {names.get(key, key): value for key, value in unit.items() if key in names or key not in found}


def one_text(column: str, cell: Any) -> Any:
    """A cell that is one unit, or a hypothesis. A list's brackets and quotes must not reach the model."""
    listed = as_list(column, cell) if isinstance(cell, str) else cell
    if not isinstance(listed, list):
        return number_as_text(cell)
    if len(listed) != 1:
        raise ValueError(f"{column}: must be one text, and is a list of {len(listed)}")
    return listed[0]


def one_label(column: str, cell: Any) -> Any:
    """Tools that allow several labels write a list, even of one or of none."""
    if isinstance(labels := decoded(cell), dict) and "choices" in labels:  # Label Studio's
        labels = labels["choices"]
    if isinstance(labels, list):
        if len(set(map(str, labels))) > 1:
            raise ValueError(f"{column}: has {len(labels)} labels, {labels!r:.60}, and an example takes one")
        cell = labels[0] if labels else None
    return (whole_number(cell) or cell) if type(cell) is str else cell


def number_as_text(cell: Any) -> Any:
    """A frame makes a number of a text such as 1755."""
    return as_digits(cell) if type(cell) in (int, float) else cell


def whole_number(value: Any) -> str | None:
    """The digits of a whole number, or None. A spreadsheet may have saved 1 as 1.0 or 1.00."""
    if re.fullmatch(r"\d(?:\.\d+)?[eE]\+0\d", text := str(value).strip()):  # as numpy saves it
        text = str(float(text))
    return found[1] if (found := re.fullmatch(r"(\d+)(?:[.,]00?)?", text)) else None


def spellings(key: str) -> tuple[str, ...]:
    lower = key.strip().casefold()
    return lower, "_".join(lower.split()), "".join(lower.split())


def respell(fields: Any, known: Collection[str]) -> Any:
    """Read `Gold Label` as `gold_label`. Left as an unknown key, it would make the example unlabelled."""
    if isinstance(fields, list):
        return [respell(item, known) for item in fields]
    if not isinstance(fields, dict) or all(map(known.__contains__, fields)):
        return fields
    respelt = {}
    for key, value in fields.items():
        name = next((spelling for spelling in spellings(key) if spelling in known), key)
        respelt[name if name in known and name not in fields and name not in respelt else key] = value
    return respelt


def steps_of(name: str) -> list[str]:
    """`choices.text` and `endings[0]` each have two."""
    return [step.strip() for step in re.sub(r"\[(\d+)\]", r".\1", name).split(".")]


def look_up(fields: Mapping[str, Any], name: str) -> Any:
    """The value of a nested field, in any letter case. Raises a LookupError that says what is there."""
    value: Any = fields
    steps = steps_of(name)
    for index, step in enumerate(steps):
        value = _step(decoded(value), step, ".".join(steps[:index]) or "the row")
    return value


def _step(value: Any, step: str, where: str) -> Any:
    if isinstance(value, dict):
        keys = {str(key).strip().casefold(): key for key in value}
        if step in value or step in keys:
            return value[step if step in value else keys[step]]
        raise LookupError(f"{where} has {some(list(map(str, value)), 20) or 'no keys'}")
    if not isinstance(value, list):
        raise LookupError(f"{where} is {value!r:.40}")
    if not step.isdecimal():  # a key of each object in the list
        return [_step(item, step, f"an item of {where}") for item in value]
    if int(step) >= len(value):
        raise LookupError(f"{where} has {count(len(value), 'item')}, numbered from 0")
    return value[int(step)]
