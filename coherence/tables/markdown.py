"""Pipe tables in Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len

from coherence.tables.layout import LINE_END, Addition, Cell, Edit, Layout, Row
from coherence.tables.markup import Markdown, pad

_MARGIN = re.compile(r"[\ufeff \t>]*")
_PIPE = re.compile(r"(?<!\\)\|")


@dataclass
class MarkdownLayout(Layout):
    markup = Markdown()

    rule: Row
    """The row of dashes and colons."""

    @cached_property
    def _space(self) -> str:
        spaced = any(self.source[cell.start : cell.end] != self.raw(cell) for cell in self.rows[0].cells)
        return " " if spaced else ""

    @cached_property
    def _is_aligned(self) -> bool:
        """Whether the pipes stand below each other, in most rows."""
        widths = [[self._width(cell) for cell in row.cells[:-1]] for row in (self.rule, *self.rows)]
        return 2 * widths.count(widths[0]) > len(widths) + 1

    def _width(self, cell: Cell) -> int:
        return cell_len(self.source[cell.start : cell.end])

    def _is_right(self, column: int) -> bool:
        return bool(re.fullmatch("-+:", self.raw(self.rule.cells[min(column, self.columns - 1)])))

    def _is_closed(self, cell: Cell) -> bool:
        return self.source.startswith("|", cell.end)

    def replace(self, cell: Cell, text: str) -> Edit:
        before = self._space * self.source.endswith("|", 0, cell.start)
        if self._is_aligned and self._is_closed(cell):
            text = pad(text, self._width(cell) - len(before + self._space), right=self._is_right(cell.column))
        return Edit(cell.start, cell.end, before + text + self._space * self._is_closed(cell))

    def append(self, cell: Cell, texts: Sequence[str]) -> Edit:
        space = self._space
        if self._is_closed(cell):
            return Edit(cell.after, cell.after, "".join(f"|{space}{text}{space}" for text in texts))
        return Edit(cell.after, cell.after, "".join(f"{space}|{space}{text}" for text in texts).rstrip())

    def edits(self, updates: Mapping[int, Mapping[int, str]], addition: Addition | None) -> Iterator[Edit]:
        if addition is None:
            yield from super().edits(updates, None)
            return
        model = self.rule.cells[addition.after]
        dashes = self.raw(model)
        rules = [dashes] * addition.count
        if self._is_aligned:
            widths = [max(map(cell_len, column)) for column in zip(*addition.cells.values(), strict=True)]
            right = self._is_right(addition.after)
            padded = {
                index: [pad(text, width, right=right) for text, width in zip(texts, widths, strict=True)]
                for index, texts in addition.cells.items()
            }
            addition = replace(addition, cells=padded)
            filled = 2 * len(self._space) * (self._width(model) == len(dashes))
            rules = [dashes[0] + "-" * (width + filled - 2) + dashes[-1] for width in widths]
        yield from super().edits(updates, addition)
        if self._width(model) == len(dashes):
            yield Edit(model.after, model.after, "".join(f"|{rule}" for rule in rules))
        else:
            yield self.append(model, rules)


def find(source: str) -> list[Layout]:
    """Every table. Its label is the heading above it. One in a code block or a comment is no table."""
    starts = [0, *(found.end() for found in LINE_END.finditer(source)), len(source)]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source.removeprefix("\ufeff"))

    def row(line: int, texts: Sequence[str], is_header: bool = False) -> Row:
        bounds = _bounds(source, starts[line], starts[line + 1])
        if is_header:  # it may start with a list's bullet
            bounds = bounds[-len(texts) :]
        padded = [*texts, *[""] * len(bounds)]
        return Row([Cell(a, b, b, padded[i], i) for i, (a, b) in enumerate(bounds)], line + 1)

    layouts: list[Layout] = []
    labels: list[str] = []
    for node in SyntaxTreeNode(tokens).walk():
        if node.type == "heading":
            labels = [_plain(node)]
        elif node.type == "table" and node.map:
            lines = ((tr.map[0], tr.children) for part in node.children for tr in part.children if tr.map)
            rows = [row(line, [_plain(cell) for cell in cells], line == node.map[0]) for line, cells in lines]
            rule = row(node.map[0] + 1, [])
            layouts.append(MarkdownLayout(source, rows, 1, len(rule.cells), rule, labels=labels))
    return layouts


def _bounds(source: str, start: int, end: int) -> list[tuple[int, int]]:
    """Where the cells of a line lie. The pipes at its two ends are optional."""
    end = start + len(source[start:end].rstrip())
    margin = _MARGIN.match(source, start, end)
    start = margin.end() if margin else start
    pipes = [found.start() for found in _PIPE.finditer(source, start, end)]
    edges = [*([] if start in pipes else [start - 1]), *pipes, *([] if end - 1 in pipes else [end])]
    return [(left + 1, right) for left, right in pairwise(edges)] or [(end, end)]


def _plain(node: SyntaxTreeNode) -> str:
    """A cell or heading without its markup, superscripts and footnote marks."""
    tokens: list[Token] = [child for token in node.to_tokens() for child in token.children or ()]
    parts, raised = [], False
    for token in tokens:
        if token.type == "html_inline":
            tag = token.content.casefold()
            raised = tag.startswith("<sup") or (raised and not tag.startswith("</sup"))
            parts.append(" " if tag.startswith("<br") else "_" if tag.startswith("<sub") else "")
        elif token.type in ("text", "code_inline") and not raised:
            parts.append(token.content)
    text = re.sub(r"\[\^[^\]]*\]|\$", "", "".join(parts)).replace(r"\pm", "±")
    return " ".join(text.split())
