"""The tables in a user's file, and in the files that it takes in; and which of them is meant."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import NamedTuple, cast

from coherence.errors import CoherenceError, some
from coherence.io.files import read_content, reading
from coherence.tables import formats, latex, tex
from coherence.tables.layout import Layout
from coherence.tables.rows import matches, named_rows, normalised
from coherence.tables.tex import Environment, find_environments, float_labels


def read_source(path: Path) -> str:
    """A file's text, with its byte-order mark and its line ends as they are."""
    with reading(path, "UTF-8") as file:
        cast(TextIOWrapper, file).reconfigure(newline="")
        return file.read(formats.MAX_CHARACTERS + 1)  # enough to refuse one that is too long


class TexFile(NamedTuple):
    path: Path
    source: str
    outer_labels: list[str] | None
    """The labels of the float that takes the file in. None if it is in no float."""


class Paper:
    r"""The files of a LaTeX paper: the main one, and those that it takes in with `\input` and its kin.

    As in TeX, names are looked up from the main file's folder, and not from the file that has them.
    """

    def __init__(self, path: Path, source: str) -> None:
        self.files: list[TexFile] = []
        self.macros: dict[str, tex.Macro] = {}
        self.missing: list[str] = []
        """The commands that take in a file which was not found."""
        self.unreadable: dict[Path, str] = {}
        """By file, the reason."""
        self._visited = {path.resolve()}
        self._add(TexFile(path, source, None), [path.parent])

    def _add(self, file: TexFile, folders: Sequence[Path]) -> None:
        formats.check_length(file.source)
        code = tex.without_comments(file.source)
        self.macros |= (macros := tex.definitions(code))
        self.files.append(file)
        commands = {
            Environment("", *found.span()): found for found in tex.INPUT.finditer(code) if "#" not in found[0]
        }
        labels = float_labels(code, [*find_environments(code)[0], *commands], file.outer_labels)
        for place, command in commands.items():
            path, inner_folders = self._resolve(command, folders)
            if path is None:
                self.missing.append(" ".join(command[0].split()))
            elif path.resolve() not in self._visited:
                self._visited.add(path.resolve())
                try:
                    self._add(TexFile(path, read_source(path), labels.get(place)), inner_folders)
                except CoherenceError as error:
                    self.unreadable[path] = str(error)
        self.macros |= macros  # a paper often redefines what the files that it took in have defined

    def _resolve(self, command: re.Match[str], folders: Sequence[Path]) -> tuple[Path | None, list[Path]]:
        """The file that a command names, and the folders in which the names in that file are looked up."""
        kind = command["command"]
        name, second = (
            tex.expanded(text or "", self.macros).strip().strip('"')
            for text in (command["first"] or command["bare"], command["second"])
        )
        if kind.endswith(("import", "from")):  # the import package's take a folder, then a name
            folders, name = [folders[0 if kind.startswith("sub") else -1] / name, *folders], second
        paths = (folder / (name + suffix) for folder in folders for suffix in (".tex", ""))
        path = next(filter(os.path.isfile, paths), None)
        return path, [path.parent, *folders] if path and kind == "subfile" else list(folders)


@dataclass(frozen=True)
class FoundTable:
    path: Path
    layout: Layout
    find: Callable[[str], list[Layout]]
    """Reads that file's tables."""
    index: int
    """Its place among them."""

    def reread(self, source: str) -> Layout | None:
        return next(iter(self.find(source)[self.index :]), None)


class Document:
    """The file's own tables come first, so that following `\\input` does not change their numbers."""

    def __init__(self, path: Path, source: str, format_name: str | None) -> None:
        self.path, self.format_name = path, format_name
        self.tables: list[FoundTable] = []
        self._missing, self._unreadable = list[str](), dict[Path, str]()
        if format_name != "latex":
            self._add(path, source, partial(formats.find_tables, name=format_name))
            return
        paper = Paper(path, source)
        self._missing, self._unreadable = paper.missing, paper.unreadable
        for file in paper.files:
            find = partial(latex.find, outer_macros=paper.macros, outer_labels=file.outer_labels)
            try:
                self._add(file.path, file.source, find)
            except CoherenceError as error:
                if file.path == path:
                    raise
                self._unreadable[file.path] = str(error)

    def unread(self) -> str:
        """For the end of an error: the files not read, which may have the table or define a name."""
        parts = [f". Could not read {path}: {reason}" for path, reason in self._unreadable.items()][:3]
        if self._missing:
            parts.append(f". Found no file for {some(self._missing)}, looking from the folder of {self.path}")
        return "".join(parts)

    def _add(self, path: Path, source: str, find: Callable[[str], list[Layout]]) -> None:
        self.tables += [FoundTable(path, layout, find, index) for index, layout in enumerate(find(source))]

    def choose(self, wanted: str | None, names: Sequence[str]) -> FoundTable:
        """The table with that label or number; or the only one that has rows of all those names."""
        if not self.tables:
            raise formats.none_found(self.format_name)
        if wanted is None and any(map(_may_have_a_table, self._unreadable)):
            raise CoherenceError(
                "the table may be in a file that could not be read; mend that file, or choose another table "
                f"with `label=`: {self._listed(self.tables)}"
            )
        found = self.tables if wanted is None else self._labelled(wanted)
        if len(found) == 1:
            return found[0]
        fitting = [table for table in found if all(matches(named_rows(table.layout), name) for name in names)]
        if len(fitting) == 1:
            return fitting[0]
        problem = f"{f'{len(fitting)} tables have' if fitting else 'no table has'} all those rows"
        raise CoherenceError(
            f"{problem if names else 'there are several tables'}; choose one with `label=`, by label or "
            f"number: {self._listed(fitting or found)}"
        )

    def _labelled(self, wanted: str) -> list[FoundTable]:
        found = [table for number, table in enumerate(self.tables, start=1) if wanted == str(number)]
        found = found or [table for table in self.tables if wanted in table.layout.labels]
        found = found or [t for t in self.tables if normalised(wanted) in map(normalised, t.layout.labels)]
        if not found:
            raise CoherenceError(f"no table has the label or number {wanted!r}: {self._listed(self.tables)}")
        return found

    def _listed(self, shown: Sequence[FoundTable]) -> str:
        numbers = {id(table): str(number) for number, table in enumerate(self.tables, start=1)}

        def described(table: FoundTable) -> str:
            place = (
                f"({'' if table.path == self.path else f'{table.path}, '}line {table.layout.rows[0].line})"
            )
            return " ".join([numbers[id(table)], *map(repr, table.layout.labels), place])

        return some(list(map(described, shown)), 30)


def _may_have_a_table(path: Path) -> bool:
    """For a file that is not UTF-8 or is broken. UTF-16 has a zero beside each letter."""
    return bool(
        re.search(
            rb"tabular|longtable|\\(?:input|include|subfile|(?:sub)?import)\b",
            read_content(path).replace(b"\0", b""),
        )
    )
