"""Lists and objects within a record, however a file has stored them."""

import ast
import re
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from coherence.schemas.fields import explain

T = TypeVar("T")

_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_GAP_BETWEEN_ITEMS = re.compile(rf"""({_STRING}|\}})(\s+(?=u?['"{{]))?""", re.DOTALL)


def literal(cell: str) -> Any:
    """A value as JSON, Python or numpy writes it. None if the cell is no such value."""
    try:
        return from_json(cell)
    except ValueError:
        pass
    # numpy puts no commas between the items, and Python would read such strings as one.
    source = _GAP_BETWEEN_ITEMS.sub(lambda item: item[1] + ("," if item[2] else ""), cell)
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def decoded(value: Any) -> Any:
    """The list or object that a table's cell spells out. Any other value comes back unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        found = literal(value.strip())
        return found if isinstance(found, list | dict) else value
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
        fault = next(iter(explain(error)), "has the wrong type")
        raise ValueError(f"{key}{'' if fault.startswith('[') else ': '}{fault}") from None
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
