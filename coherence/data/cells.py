"""What a table's cells hold: units, evidence and labels."""

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from coherence.data import splitting
from coherence.data.records import Record
from coherence.errors import count, some, warn
from coherence.schemas.examples import SEPARATOR_KEY
from coherence.schemas.labels import DEFAULT_LABELS, as_digits, is_unlabelled, label_key, spell

_LIST = re.compile(r"""(?:array\(|c(?=\())?\s*[\[(]\s*(?:np\.str_\(|u)?['"{].*[\])]""", re.DOTALL)
_SPLIT = "\0units"
"""A key that no file can have, under which a record holds its split units."""
_AS_A_LIST = 'to choose the units, write a cell as a list, ["First.", "Second."]'
_STRING = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_GAP_BETWEEN_ITEMS = re.compile(rf"""({_STRING}|\}})(\s+(?=u?['"{{]))?""", re.DOTALL)


def as_list(column: str, cell: str) -> list[Any] | None:
    """The items of a list as JSON, Python or numpy writes it. None for a cell that is ordinary text."""
    if not _LIST.fullmatch(cell):
        return None
    try:
        return list(from_json(cell))
    except ValueError:
        pass
    # numpy puts no commas between the items, and Python would read such strings as one.
    source = _GAP_BETWEEN_ITEMS.sub(lambda item: item[1] + ("," if item[2] else ""), cell)
    try:
        items = ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        items = None
    if isinstance(items, list | tuple) and ... not in items:
        return list(items)
    if cell.startswith("("):  # as in ("Stop," he said.)
        return None
    raise ValueError(
        f"{column}: {cell!r:.40} could be a list of units or one text, and is no whole list; "
        'write it as ["First.", "Second."]'
    )


def split_texts(
    path: Path, records: Sequence[Record], columns: Sequence[str], evidence: str | None, language: str
) -> None:
    """Split these columns of every record, for `take_units`. `evidence` names the column of indices."""
    has_indices = evidence and any(re.search(r"\d", str(fields.get(evidence))) for _, fields in records)
    differing = []
    for _, fields in records:
        try:
            cells = [_list_or_text(column, fields) for column in columns]
        except ValueError as error:
            fields[_SPLIT] = error
            continue
        fields[_SPLIT] = _split(cells, language)
        if has_indices and (counted := _split_for_indices(cells, language)) != fields[_SPLIT]:
            fields[_SPLIT] = counted
            differing.append(repr(str(fields.get("id"))))
    splits = [fields[_SPLIT] for _, fields in records]
    if has_indices and all(isinstance(split, dict) and len(split["units"]) == 1 for split in splits):
        warn(f"every text of {path} is read as one unit, so coherence is only accuracy again; {_AS_A_LIST}")
    elif differing:
        warn(
            f"{path} has evidence indices, so it keeps the splitting of release 0.1, under which they were "
            f"counted. Without them, {count(len(differing), 'text')} would be split or joined otherwise: "
            f"{some(differing, 3)}. `coherence convert` shows the units; {_AS_A_LIST}"
        )


def take_units(fields: dict[str, Any]) -> dict[str, Any]:
    """The example's `units`, with any separator that they need. Raises ValueError for a faulty cell."""
    split: dict[str, Any] | ValueError = fields.pop(_SPLIT)
    if isinstance(split, ValueError):
        raise split
    return split


def _split(cells: Sequence[str | list[Any]], language: str) -> dict[str, Any]:
    units: list[Any] = []
    spaced: list[bool] = []
    for cell in cells:
        pieces = cell if isinstance(cell, list) else splitting.split(cell.strip(), language)
        units += pieces if isinstance(cell, list) else map(str.strip, pieces)
        spaced += [isinstance(cell, list) or piece[-1].isspace() for piece in pieces[:-1]] + [True]
    if all(spaced) or any(isinstance(cell, list) for cell in cells):
        return {"units": units}
    # A script that puts no space between sentences. Any space that the text did have stays in its unit.
    with_spaces = [unit + " " * space for unit, space in zip(units[:-1], spaced, strict=False)]
    return {"units": [*with_spaces, units[-1]], SEPARATOR_KEY: ""}


def _split_for_indices(cells: Sequence[str | list[Any]], language: str) -> dict[str, Any]:
    units: list[Any] = []
    for cell in cells:
        units += cell if isinstance(cell, list) else splitting.split_for_indices(cell, language)
    return {"units": units}


def _list_or_text(column: str, fields: dict[str, Any]) -> str | list[Any]:
    if column not in fields:
        raise ValueError(f"{column}: is missing")
    if isinstance(cell := fields[column], list):
        return cell
    if not isinstance(cell, str) or not cell.strip():
        raise ValueError(f"{column}: must be some text, not {cell!r:.40}")
    listed = as_list(column, cell.strip())
    return cell if listed is None else listed


def one_text(column: str, cell: Any) -> Any:
    """A cell that is one unit, or a hypothesis. A list's brackets and quotes must not reach the model."""
    if isinstance(cell, str) and (listed := as_list(column, cell.strip())) is not None:
        if len(listed) != 1:
            raise ValueError(f"{column}: must be one text, and is a list of {len(listed)}")
        return listed[0]
    return cell


def whole_number(value: Any) -> str | None:
    """The digits of a whole number, or None. A spreadsheet may have saved 1 as 1.0."""
    return number if (number := as_digits(value)).isdecimal() else None


def named_label(value: Any, names: Sequence[str] | None) -> Any:
    """The label under `--data-labels`: either names for 0, 1, ..., or pairs such as `SUPPORTS=entailment`."""
    if names is None or value is None:
        return value
    pairs = [name.rpartition("=") for name in names]
    mapping = {label_key(label if equals else i): name for i, (label, equals, name) in enumerate(pairs)}
    return mapping.get(label_key(str(value)), value)


def checked_label(value: Any, names: Sequence[str] | None) -> Any:
    """`named_label`, refusing a number that has no name."""
    label = named_label(value, names)
    if names and (number := whole_number(label)) is not None:
        named = some(names, 9) if "=" in names[0] else f"0 to {len(names) - 1}"
        raise ValueError(f"label: is {number}, but --data-labels names only {named}")
    return label


def read_evidence(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return from_json(value) if value.strip() else None
    except ValueError:
        raise ValueError(
            f"evidence: must be sentence indices such as [[0, 2]], not {value!r:.40}; "
            "if the column holds something else, rename it"
        ) from None


def fill_blank_evidence(records: Sequence[Record], column: str, labels: Sequence[Any]) -> None:
    """Where every label that needs evidence has some, a blank beside a default label means `[]`.

    In a file that is only partly annotated, a blank means that the row has not been reached.
    """
    rows = [
        (fields, spell(str(label)) in DEFAULT_LABELS)
        for (_, fields), label in zip(records, labels, strict=True)
        if not is_unlabelled(label)
    ]
    needing = [fields for fields, is_default in rows if not is_default]
    if needing and all(fields.get(column) for fields in needing):
        for fields, is_default in rows:
            if is_default and fields.get(column) == "":
                fields[column] = []
