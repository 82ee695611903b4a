"""Lists and objects within a record, however a file has stored them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from coherence.errors import count, some
from coherence.schemas.fields import explain

T = TypeVar("T")

_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_GAP_BETWEEN_ITEMS = re.compile(rf"""({_STRING}|\}})(\s+(?=u?['"{{]))?""", re.DOTALL)


class _ArraysAsLists(ast.NodeTransformer):
    """Within a dict or a list, numpy writes `array([1, 2], dtype=int32)`."""

    def visit_Call(self, node: ast.Call) -> Any:
        is_array = isinstance(node.func, ast.Name) and node.func.id == "array" and len(node.args) == 1
        return self.visit(node.args[0]) if is_array else node


def literal(cell: str) -> Any:
    """A value as JSON, Python or numpy writes it. None if the cell is no such value."""
    try:
        return from_json(cell)
    except ValueError:
        pass
    # numpy puts no commas between the items, and Python would read such strings as one.
    source = _GAP_BETWEEN_ITEMS.sub(lambda item: item[1] + ("," if item[2] else ""), cell)
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape, as in 'C:\data'
            return ast.literal_eval(_ArraysAsLists().visit(ast.parse(source, mode="eval")))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def decoded(value: Any) -> Any:
    """The list or object that a table's cell spells out. Any other value comes back unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        found = literal(value.strip())
        with suppress(TypeError, ValueError):  # Python writes things that JSON cannot hold, such as `...`
            return json.loads(json.dumps(found)) if isinstance(found, list | dict) else value
    return value


def as_rows(value: Any) -> Any:
    """Hugging Face stores a list of objects as one object of lists. This turns it back."""
    value = decoded(value)
    if not (isinstance(value, dict) and value and all(isinstance(column, list) for column in value.values())):
        return value
    if len(set(map(len, value.values()))) > 1:
        raise ValueError(f"the lists {', '.join(value)} must be equally long")
    return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]


def validated(key: str, value: Any, kind: TypeAdapter[T]) -> T:
    """The value of a record's `key` as this type. Raises a ValueError that starts with the key."""
    try:
        return kind.validate_python(as_rows(value))
    except ValidationError as error:
        fault = re.sub(r" or instance of \w+", "", next(iter(explain(error)), "has the wrong type"))
        raise ValueError(f"{key}{'' if fault.startswith('[') else ': '}{fault}") from None
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def steps_of(name: str) -> list[str]:
    """`choices.text` and `endings[0]` each have two."""
    return [step.strip() for step in re.sub(r"\[(\d+)\]", r".\1", name).split(".")]


def look_up(fields: dict[str, Any], name: str) -> Any:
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
