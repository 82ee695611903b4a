"""Bring cells up to date, and lose nothing that a person added to them by hand.

A mark stays while its figure does. On a new figure it could be untrue, as a star for significance may be, and
only its author can tell. So that is refused, unless the author has said to keep marks.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from coherence.errors import CoherenceError
from coherence.tables.cells import CellParts, CellWriter
from coherence.tables.layout import Cell, Edit, Layout, Number, apply, is_placeholder, read_number
from coherence.tables.markup import Markup

_DIGITS = r"(?:\d*(?:[.,]|\{,\}))?\d+"
_SIGNED = rf"[-+\u2212]?{_DIGITS}"
_WRITTEN = rf"(?:\${_SIGNED}\$|{_SIGNED})"
_VALUE = re.compile(
    rf"""(?P<qualifier>[≤≈]|\$\{{\\(?:leq|approx)\}}\$)?
    (?:(?P<math>\$(?={_SIGNED}\$))|(?P<command>\\(?:table)?num\{{(?={_SIGNED}\}})))?
    (?P<digits>{_SIGNED}) (?(math)\$) (?(command)\}}) (?:\\?%)?""",
    re.VERBOSE,
)
_LAYOUT = re.compile(r"\\(?:[a-z]*color|[hv]?phantom|[hv]space|multirow)\*?(?:\[[^\]]*\])?\{[^{}]*\}")
"""Commands whose numbers are no figures."""
_CLOSING = re.compile(r"(?:\}(?:\{[^{}]*\})*|\*\*|__)*")
_SIGNATURE_MARK = re.compile(r"[†‡§¶]|\^\{?\\(?:d?dag(?:ger)?|S|P)\b")


class _Part(NamedTuple):
    """What may follow a cell's value: as a reader sees it, and as we write it."""

    seen: str
    written: str


_PARTS = {
    "upper": _Part(rf"\bto\s+{_DIGITS}", rf"\s+to\s+{_WRITTEN}(?:\\?%)?"),
    "deviation": _Part(rf"±\s*{_DIGITS}", rf"\s*(?:±|\$\\pm\$)\s*{_WRITTEN}"),
    "in_parentheses": _Part(rf"\(\s*{_SIGNED}", rf"\s*\({_WRITTEN}\)"),
    "interval": _Part(rf"\[\s*{_SIGNED}[,;]\s*{_SIGNED}", rf"\s*\[{_WRITTEN}[,;]\s*{_WRITTEN}\]"),
}


class Update(NamedTuple):
    text: str
    loses_figures: bool = False
    """Whether a number that stood in the cell is changed or gone."""
    keeps_marks: bool = False


def is_vacant(layout: Layout, cell: Cell | None) -> bool:
    """Whether a figure can be written there with no loss."""
    content = layout.markup.without_bold(layout.content(cell)).strip("{}$~ ") if cell else ""
    return not content or is_placeholder(content)


class _Change(NamedTuple):
    """What becomes of one part of a cell."""

    ours: tuple[int, int] | None = None
    """Where the part stands, if it is written as we write it."""
    edit: Edit | None = None
    differs: bool = False
    """Whether the run gives another number than the cell has."""

    @property
    def is_stuck(self) -> bool:
        return self.differs and self.edit is None


def updated(
    layout: Layout, cell: Cell, new: CellParts, writer: CellWriter, *, bold_is_a_mark: bool
) -> Update:
    """The cell with the figures of `new`. It stays bold if it is, and loses our mark of significance."""
    markup = layout.markup
    old = markup.without_arrows(layout.content(cell))
    if first_number(cell) is None:
        raise _cannot(layout, cell, "which is no figure", "clear the cell")
    changes = [_of_value(old, cell, new, markup), *_of_other_parts(old, cell, new)]
    edits = [change.edit for change in changes if change.edit]
    if new.mark not in old:
        edits.append(Edit(len(old), len(old), new.mark))
    rest = apply(old, (Edit(*change.ours, "") for change in changes if change.ours)).replace(new.mark, "")
    if any(mark and markup.symbols(mark) in rest for mark in writer.marks.values()):
        raise _cannot(
            layout, cell, "whose mark would now say that it is not comparable", "choose another mark"
        )

    has_marks = bool((rest if bold_is_a_mark else _without_bold(rest, markup)).strip("{}$~ "))
    is_stuck, differs = any(change.is_stuck for change in changes), any(change.differs for change in changes)
    if has_marks and differs and (is_stuck or not writer.options.keep_marks):
        reason = f"and its run gives '{str(new) or writer.dash}', so what was added by hand may be untrue"
        fix = "clear the cell" if is_stuck else "take that out, or pass `keep_marks=True`"
        raise _cannot(layout, cell, reason, fix)
    if has_marks or not (edits or is_stuck):
        text = apply(old, edits)
    else:
        text = with_bold(str(new), markup) if markup.is_bold(old) and new.value else str(new)
    return Update(text, is_stuck or any(edit.start < edit.end for edit in edits), has_marks)


def _of_value(old: str, cell: Cell, new: CellParts, markup: Markup) -> _Change:
    found = _value_in(old, first_number(cell))
    qualifier = markup.symbols(cell.text[0]) if cell.text.startswith(("≤", "≈")) else ""
    if qualifier == new.qualifier and has_value(cell, new.value):
        return _Change(found and found.span())
    digits = _VALUE.search(new.value)
    edit = Edit(*found.span("digits"), digits["digits"]) if found and digits else None
    return _Change(found and found.span(), edit if qualifier == new.qualifier else None, differs=True)


def _of_other_parts(old: str, cell: Cell, new: CellParts) -> list[_Change]:
    changes, end, same_value = list[_Change](), len(old), has_value(cell, new.value)
    for name, part in reversed(_PARTS.items()):  # so that a new part goes before those that follow it
        text: str = getattr(new, name)
        seen = re.search(part.seen, cell.text)
        written = next(
            (one for one in re.finditer(part.written, old) if seen and _same(one[0], seen[0])), None
        )
        if not seen:
            change = _Change(edit=Edit(end, end, f" {text}") if text else None)
        elif _same(seen[0], text):
            change = _Change(written and written.span())
        elif not written:
            change = _Change(differs=bool(text) or not same_value)
        elif name == "deviation" and not text and same_value:
            # It may be the author's, or be left from seeds that are no longer given.
            change = _Change(edit=Edit(written.start(), written.start(), ""), differs=True)
        else:
            change = _Change(written.span(), Edit(*written.span(), text and f" {text}"), differs=bool(text))
        changes.insert(0, change)
        end = written.start() if written else end
    return changes


def _cannot(layout: Layout, cell: Cell, reason: str, fix: str) -> CoherenceError:
    line = next(row.line for row in layout.rows if row.at(cell.column) is cell)
    return CoherenceError(
        f"line {line} has '{layout.content(cell)}' under {layout.heading(cell.column)!r}, {reason}; {fix}"
    )


def _without_bold(rest: str, markup: Markup) -> str:
    """Of a cell whose figures have been taken out, so that its bold may be around nothing."""
    return markup.without_bold(rest).replace(markup.bold(""), "")


def _numbers(text: str) -> Iterator[Number]:
    for sign, digits in re.findall(rf"([-\u2212]?)({_DIGITS})", text):
        if number := read_number(digits.replace("{,}", ",")):
            yield number._replace(value=-number.value) if sign else number


def first_number(cell: Cell) -> Number | None:
    """The figure that a cell starts with, whatever follows it."""
    return next(_numbers(cell.text)) if re.match(rf"[≤≈<>~*†‡§¶ ]*{_SIGNED}", cell.text) else None


def has_value(cell: Cell, value: str) -> bool:
    number = first_number(cell)
    return number is not None and [number.value] == [other.value for other in _numbers(value)]


def _same(old: str, new: str) -> bool:
    return [number.value for number in _numbers(old)] == [number.value for number in _numbers(new)]


def _value_in(source: str, number: Number | None = None) -> re.Match[str] | None:
    """Where a cell's first figure is written. A command of the paper's own may hide it."""
    visible = _LAYOUT.sub(lambda found: " " * len(found[0]), source)
    found = _VALUE.finditer(visible)
    return next((one for one in found if number in (None, next(_numbers(one["digits"])))), None)


def with_bold(source: str, markup: Markup) -> str:
    if markup.is_bold(source):
        return source
    start, end = value.span() if (value := _value_in(source)) else (0, len(source))
    return source[:start] + markup.bold(source[start:end]) + source[end:]


def with_arrow(source: str, arrow: str, markup: Markup) -> str:
    """With this mark of significance, or none, after the value and after whatever encloses that."""
    source = markup.without_arrows(source)
    closing = _CLOSING.match(source, value.end()) if (value := _value_in(source)) else None
    at = closing.end() if closing else len(source)
    return source[:at] + markup.symbols(arrow) + source[at:]


def check_no_other_arrow(layout: Layout, cell: Cell) -> None:
    if re.search(r"[⇑⇓]|\\(?:Up|Down)arrow", layout.markup.without_arrows(layout.content(cell))):
        raise _cannot(
            layout, cell, "whose arrow would now read as a mark of significance", "choose another mark"
        )


def has_signature_mark(layout: Layout, cell: Cell) -> bool:
    return bool(_SIGNATURE_MARK.search(layout.raw(cell)))


def best_rows(values: Mapping[int, float]) -> set[int]:
    best = max(values.values(), default=None)
    return {index for index, value in values.items() if value == best}


def bold_rows(layout: Layout, column: int, among: Collection[int]) -> set[int]:
    cells = layout.column(column)
    return {index for index in among if index in cells and layout.markup.is_bold(layout.raw(cells[index]))}
