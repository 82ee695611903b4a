"""What a table's cells hold: units, single texts, and blanks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence.data import splitting
from coherence.data.evidence import holds_indices
from coherence.data.labels import named_label
from coherence.data.nested import literal
from coherence.data.passages import as_units, unit_texts
from coherence.data.records import Record
from coherence.errors import count, some, warn
from coherence.schemas.labels import DEFAULT_LABELS, as_digits, is_unlabelled, spell

_LIST = re.compile(r"""(?:array\(|c(?=\())?\s*[\[(]\s*(?:np\.str_\(|u)?['"{].*[\])]""", re.DOTALL)
_SPLIT = "\0units"
"""A key that no file can have, under which a record holds its split units."""
_AS_A_LIST = 'to choose the units, write a cell as a list, ["First.", "Second."]'


def as_list(column: str, cell: str) -> list[Any] | None:
    """The items of a list as JSON, Python or numpy writes it. None for a cell that is ordinary text."""
    if not _LIST.fullmatch(cell):
        return None
    items = literal(cell)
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
    has_indices = evidence and any(holds_indices(fields.get(evidence)) for _, fields in records)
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


def whole_text(fields: dict[str, Any], columns: Sequence[str]) -> str:
    """What character offsets count in: the cells, and the items of any list, joined by one space."""
    cells = [_list_or_text(column, fields) for column in columns]
    return " ".join(cell if isinstance(cell, str) else " ".join(unit_texts(cell)) for cell in cells)


def _split(cells: Sequence[str | list[Any]], language: str) -> dict[str, Any]:
    split = [cell if isinstance(cell, list) else splitting.split(cell.strip(), language) for cell in cells]
    if not any(isinstance(cell, list) for cell in cells):
        return as_units([piece for *pieces, last in split for piece in (*pieces, f"{last} ")])
    pairs = zip(cells, split, strict=True)
    return {"units": [u if isinstance(cell, list) else u.strip() for cell, units in pairs for u in units]}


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
    listed = as_list(column, cell.strip()) if isinstance(cell, str) else cell
    if not isinstance(listed, list):
        return number_as_text(cell)
    if len(listed) != 1:
        raise ValueError(f"{column}: must be one text, and is a list of {len(listed)}")
    return listed[0]


def number_as_text(cell: Any) -> Any:
    """A frame makes a number of a text such as 1755."""
    return as_digits(cell) if type(cell) in (int, float) else cell


def whole_number(value: Any) -> str | None:
    """The digits of a whole number, or None. A spreadsheet may have saved 1 as 1.0."""
    return number if (number := as_digits(value)).isdecimal() else None


def is_default_class(label: Any, names: tuple[str, ...] | None) -> bool | None:
    """Whether an entailment label takes no evidence. None where there is no label."""
    label = named_label(label, names)
    return None if is_unlabelled(label) else spell(str(label)) in DEFAULT_LABELS


def fill_blank_evidence(
    records: Sequence[Record], column: str, defaults: Sequence[bool | None], kind: str = "evidence"
) -> None:
    """Where every label that needs evidence has some, a blank beside a default label means `[]`.

    In a file that is only partly annotated, a blank means that the row has not been reached. So does a null
    among lists of indices, as in our own format; elsewhere a null is how a frame holds a blank.
    """
    rows = [(fields, is_default) for (_, fields), is_default in zip(records, defaults, strict=True)]
    needed = [fields.get(column) for fields, is_default in rows if is_default is False]
    if not (needed and all(needed)):
        return
    are_indices = kind == "evidence" and all(isinstance(c, list) and holds_indices(c) for c in needed)
    for fields, is_default in rows:
        if is_default and fields.get(column) in (("",) if are_indices else ("", None)):
            fields[column] = []
