"""The tables in a user's file, and in the files that it takes in; and which of them is meant."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from coherence.errors import CoherenceError, some, warn
from coherence.io.files import reading
from coherence.tables import formats, latex
from coherence.tables.grid import Grid
from coherence.tables.rows import matches, named_rows, normalised
from coherence.tables.tex_inputs import Paper


@dataclass(frozen=True)
class FoundTable:
    path: Path
    grid: Grid
    find: Callable[[str], list[Grid]]
    """Reads that file's tables."""
    index: int
    """Its place among them."""


def read_source(path: Path) -> str:
    """A file's text, with its byte-order mark and its line ends as they are."""
    with reading(path) as file:
        source: str = file.buffer.read().decode()
    return source


class Document:
    """The file's own tables come first, so that following `\\input` does not change their numbers."""

    def __init__(self, path: Path, source: str, format_name: str | None) -> None:
        self.path, self.format_name = path, format_name
        self.tables: list[FoundTable] = []
        self.missing: list[str] = []
        """The commands that take in a file which was not found."""
        if format_name != "latex":
            self._add(path, source, partial(formats.find_tables, name=format_name))
            return
        paper = Paper(path, source, read_source)
        self.missing = paper.missing
        for file in paper.files:
            find = partial(latex.find, outer_macros=paper.macros, outer_labels=file.outer_labels)
            try:
                self._add(file.path, file.source, find)
            except CoherenceError as error:
                if file.path == path:
                    raise
                warn(f"did not look for tables in {file.path}: {error}")

    def _add(self, path: Path, source: str, find: Callable[[str], list[Grid]]) -> None:
        self.tables += [FoundTable(path, grid, find, index) for index, grid in enumerate(find(source))]

    def choose(self, wanted: str | None, names: Sequence[str]) -> FoundTable:
        """The table with that label or number; or the only one that has rows of all those names."""
        if not self.tables:
            raise formats.none_found(self.format_name)
        found = self.tables if wanted is None else self._labelled(wanted)
        if len(found) == 1:
            return found[0]
        fitting = [table for table in found if all(matches(named_rows(table.grid), name) for name in names)]
        if len(fitting) == 1:
            return fitting[0]
        if names and [table.path for table in fitting].count(self.path) == 1:
            warn(
                f"took the table in {self.path} itself, though files that it takes in have those rows too; "
                f"--table chooses another: {self._listed(fitting[1:])}"
            )
            return fitting[0]
        problem = f"{f'{len(fitting)} tables have' if fitting else 'no table has'} all those rows"
        raise CoherenceError(
            f"{problem if names else 'there are several tables'}; choose one with --table, by label or "
            f"number: {self._listed(fitting or found)}"
        )

    def _labelled(self, wanted: str) -> list[FoundTable]:
        found = [table for number, table in enumerate(self.tables, start=1) if wanted == str(number)]
        found = found or [table for table in self.tables if wanted in table.grid.labels]
        found = found or [t for t in self.tables if normalised(wanted) in map(normalised, t.grid.labels)]
        if not found:
            raise CoherenceError(f"no table has the label or number {wanted!r}: {self._listed(self.tables)}")
        return found

    def _listed(self, shown: Sequence[FoundTable]) -> str:
        numbers = {id(table): str(number) for number, table in enumerate(self.tables, start=1)}

        def described(table: FoundTable) -> str:
            place = f"({'' if table.path == self.path else f'{table.path}, '}line {table.grid.rows[0].line})"
            return " ".join([numbers[id(table)], *map(repr, table.grid.labels), place])

        return some(list(map(described, shown)), 30)
