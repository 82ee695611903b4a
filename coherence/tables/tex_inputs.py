r"""The files of a LaTeX paper: the main one, and those that it takes in with `\input` and its kin."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from coherence.errors import CoherenceError, warn
from coherence.tables import tex
from coherence.tables.formats import check_length
from coherence.tables.tex_floats import Environment, find_environments, float_labels


class TexFile(NamedTuple):
    path: Path
    source: str
    outer_labels: list[str] | None
    """The labels of the float that takes the file in. None if it is in no float."""


class Paper:
    """As in TeX, names are looked up from the main file's folder, and not from the file that has them."""

    def __init__(self, path: Path, source: str, read: Callable[[Path], str]) -> None:
        self.files: list[TexFile] = []
        self.macros: dict[str, tex.Macro] = {}
        self.missing: list[str] = []
        self._read, self._visited = read, {path.resolve()}
        self._add(TexFile(path, source, None), [path.parent])

    def _add(self, file: TexFile, folders: Sequence[Path]) -> None:
        check_length(file.source)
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
                    self._add(TexFile(path, self._read(path), labels.get(place)), inner_folders)
                except CoherenceError as error:
                    warn(f"did not look for tables or macros in {path}: {error}")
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
