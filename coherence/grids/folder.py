"""A grid's folder, and its record `grid.json` (format version 1): which files are ours, and from what.

A file is ours while it has the bytes that we wrote. Only those are replaced or removed.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError
from pydantic_core import from_json

from coherence import __version__
from coherence.errors import CoherenceError
from coherence.grids.cells import Cell
from coherence.io import runs
from coherence.io.output import Output, check_writable, writing
from coherence.schemas.fields import Stored
from coherence.scoring.run import Run, load_run

RECORD, REPORT = "grid.json", "report.html"
TABLES = {
    "latex": ("table.tex", "caption.tex"),
    "markdown": ("table.md", "caption.md"),
    "csv": ("table.csv", "caption.txt"),
    "tsv": ("table.tsv", "caption.txt"),
}
_RUN_FILES = (runs.RECORD, runs.EXAMPLES, runs.FULL_SET, runs.PREDICTIONS)


class GridRecord(Stored):
    """What a grid has written in its folder. Paths start there."""

    version: Literal[1] = 1
    coherence_version: str
    files: dict[str, str | None] = Field(description="Each one's SHA-256. Null while it is being written.")
    sources: dict[str, str] = Field(
        description="For a run or the report, a hash of all that it is made from."
    )


def places(cells: Sequence[Cell]) -> dict[Cell, str]:
    """Each run's folder. Names that a file system could take for one get a hash."""

    def spelt(names: Mapping[object, str]) -> dict[object, str]:
        safe = {key: re.sub(r"[^\w.+]+", "-", name)[:60].strip(".-") for key, name in names.items()}
        times = Counter(name.casefold() for name in safe.values())
        return {
            key: name
            if name and times[name.casefold()] == 1
            else f"{name}_{sha256(repr(key).encode()).hexdigest()[:8]}"
            for key, name in safe.items()
        }

    datasets = spelt({cell.dataset: cell.dataset.title for cell in cells})
    rows = spelt({(cell.row, cell.seed): cell.label for cell in cells})
    return {cell: f"runs/{datasets[cell.dataset]}/{rows[cell.row, cell.seed]}" for cell in cells}


class Folder:
    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self.path, self._overwrite = path, overwrite
        if path.exists() and not path.is_dir():
            raise CoherenceError(f"{path} is a file, and a grid writes a folder; choose another name")
        record = self._read()
        self._files, self._sources = (record.files, record.sources) if record else ({}, {})

    def _read(self) -> GridRecord | None:
        path = self.path / RECORD
        check_writable(path)
        if not path.exists():
            return None
        try:
            fields = from_json(path.read_bytes())
            if isinstance(fields, dict) and "sources" in fields and fields.get("version", 1) != 1:
                raise CoherenceError(
                    f"{path} is in format version {fields['version']}, and this release reads 1; "
                    "upgrade coherence-eval"
                )
            return GridRecord.model_validate(fields)
        except (ValueError, ValidationError):
            if self._overwrite:
                return None
            raise CoherenceError(
                f"{path} is not a grid's record; choose another folder, or pass `overwrite=True`"
            ) from None

    def _save(self) -> None:
        record = GridRecord(coherence_version=__version__, files=self._files, sources=self._sources)
        with writing(self.path / RECORD) as file:
            print(record.model_dump_json(indent=2), file=file)

    def _digest(self, name: str) -> str | None:
        if not (path := self.path / name).is_file():
            return None
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    def _is_intact(self, name: str) -> bool:
        return self._files.get(name) is not None and self._files[name] == self._digest(name)

    def _is_ours(self, name: str) -> bool:
        return name in self._files and (self._files[name] is None or self._is_intact(name))

    def check(self, names: Iterable[str]) -> None:
        """Refuse to write where a file would be lost."""
        for name in names:
            check_writable(path := self.path / name)
            if path.exists() and not (self._overwrite or self._is_ours(name)):
                fault = "was changed after the grid wrote it" if name in self._files else "is not the grid's"
                raise CoherenceError(f"{path} {fault}; move it away, or pass `overwrite=True` to replace it")

    def check_run(self, place: str) -> None:
        self.check(names := _files_of(place))
        if not all(self._is_ours(name) for name in names if (self.path / name).exists()):
            runs.check_destination(self.path / place, self._overwrite)

    def _write(
        self, names: Collection[str], write: Callable[[], None], source: tuple[str, str | None]
    ) -> None:
        """The record claims the files first, so that a kill cannot make them look like another's."""
        files, sources, (place, made_from) = dict(self._files), dict(self._sources), source
        before = {name: self._digest(name) for name in names}
        self._files |= dict.fromkeys(names)
        self._sources.pop(place, None)
        self._save()
        is_done = False
        try:
            write()
            is_done = True
        finally:
            after = {name: self._digest(name) for name in names}
            if is_done or after != before:
                self._files = {
                    name: digest for name, digest in (files | after).items() if digest or name not in names
                }
                self._sources |= {place: made_from} if is_done and made_from else {}
            else:
                self._files, self._sources = files, sources
            self._save()

    def has(self, place: str, source: str | None) -> bool:
        """Whether that run or report is here, whole and as we wrote it, and was made from this."""
        names = [name for name in (place, *_files_of(place)) if name in self._files]
        return source is not None and self._sources.get(place) == source and all(map(self._is_intact, names))

    def saved_run(self, place: str, source: str | None) -> Run | None:
        """From any place, so that a new name or order of the rows costs nothing."""
        found = next((one for one in (place, *self._sources) if self.has(one, source)), None)
        return None if found is None else load_run(self.path / found)

    def runs_besides(self, used: Iterable[Path]) -> list[str]:
        """The folders of our other runs, which a wildcard would take for this grid's."""
        records = (self.path / name for name in self._files if name.endswith(f"/{runs.RECORD}"))
        return sorted(map(str, {path.parent for path in records if path.exists()}.difference(used)))

    def save_run(self, place: str, run: Run, source: str | None) -> None:
        def save() -> None:
            if not (self.path / place / runs.RECORD).exists():  # the rest of a run of ours
                for name in _files_of(place):
                    (self.path / name).unlink(missing_ok=True)
            run.save(self.path / place, overwrite=True)

        self.check_run(place)
        self._write(_files_of(place), save, (place, source))

    def save_text(self, name: str, text: str, source: str | None = None) -> None:
        """A file that has this text already keeps its date, which `make` and `latexmk` go by."""
        if self._is_intact(name) and self._files[name] == sha256(text.encode()).hexdigest() and not source:
            return
        self.check([name])
        self._write([name], lambda: Output(self.path / name, overwrite=True).write(text), (name, source))

    def remove_tables_but(self, kept: Collection[str]) -> None:
        """One of ours in another format would go on showing the figures of an earlier grid."""
        for name in {name for names in TABLES.values() for name in names}.difference(kept):
            if self._is_intact(name):
                self._write([name], (self.path / name).unlink, (name, None))


def _files_of(place: str) -> list[str]:
    return [f"{place}/{name}" for name in _RUN_FILES]
