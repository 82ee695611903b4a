"""A run's folder, and its record: `run.json`, format version 1.

A run is several files, and the folder may hold the user's own too. So a save writes them all in a draft
folder, and commits by renaming that to `_COMMITTED`. Then they are moved into place. If a kill cuts that
short, whoever next opens or saves the run finishes it.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from shutil import copymode
from tempfile import TemporaryFile
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_core import from_json

from coherence.errors import CoherenceError, some
from coherence.io.files import reading
from coherence.io.output import check_writable, draft_in, locked, publish, synced, write_records
from coherence.options.settings import Settings
from coherence.schemas.fields import Stored, explain
from coherence.schemas.figures import Figures
from coherence.schemas.reading import Reading
from coherence.schemas.source import Source

RECORD = "run.json"
EXAMPLES = "examples.jsonl"
FULL_SET = "full-set.jsonl"
PREDICTIONS = "predictions.jsonl"
_FILES = (EXAMPLES, FULL_SET, PREDICTIONS, RECORD)
_COMMITTED = ".saved-run"


class RunRecord(Stored):
    """A run's figures, and what is needed to repeat it."""

    version: Literal[1] = 1
    created: datetime
    coherence_version: str
    data: str
    full_set: str | None = None
    reading: Reading | None = Field(None, description="Null: not recorded.")
    task: str
    settings: Settings
    model: Source
    figures: Figures
    signature: str
    warnings: list[str] = Field(default_factory=list)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take a run, or whose files saving would destroy."""
    with _settled(folder) as path:
        taken = [name for name in reversed(_FILES) if (path / name).exists()]
        if taken and not _is_record(path / RECORD):
            raise CoherenceError(
                f"{folder} is not a run, and saving would replace its {taken[0]}; choose another"
            )
        if taken and not overwrite:
            raise CoherenceError(
                f"{folder} already holds a run; choose another folder, or pass `overwrite=True`"
            )
        for name in taken:
            check_writable(folder / name)
        TemporaryFile(dir=next(parent for parent in (path, *path.parents) if parent.exists())).close()


def _is_record(path: Path) -> bool:
    """Whether the file is our `run.json`, even a damaged one, and not another program's."""
    with suppress(OSError), path.open("rb") as file:
        return b'"coherence_version"' in file.read(2**20)
    return False


def write_run(
    folder: Path, record: RunRecord, lines: Mapping[str, Iterable[dict[str, Any]]], *, overwrite: bool
) -> None:
    """`lines` has the records of each file but `run.json`."""
    with _settled(folder) as path:
        check_destination(folder, overwrite)
        with draft_in(path) as draft:
            draft.mkdir()
            with synced(draft / RECORD) as file:
                print(record.model_dump_json(indent=2), file=file)
            for name, records in lines.items():
                with synced(draft / name) as file:
                    write_records(file, records)
            for name in (RECORD, *lines):
                if (path / name).exists():
                    copymode(path / name, draft / name)
            publish(draft, path / _COMMITTED)
        _move_into_place(path)


@contextmanager
def _settled(folder: Path) -> Iterator[Path]:
    """The folder, locked, with no save left half done."""
    path = folder.resolve()
    try:
        with locked(path):
            if (path / _COMMITTED).exists():
                _move_into_place(path)
            yield path
    except OSError as error:
        raise CoherenceError(f"cannot save a run in {folder}: {error.strerror}") from None


def _move_into_place(folder: Path) -> None:
    """The old files go first, `run.json` before the rest, so that not even another program sees a mixture."""
    committed = folder / _COMMITTED
    if (committed / EXAMPLES).exists():  # it is moved first, so nothing new is in place yet
        for name in reversed(_FILES):
            (folder / name).unlink(missing_ok=True)
    for name in _FILES:
        if (committed / name).exists():
            (committed / name).replace(folder / name)
    committed.rmdir()


@contextmanager
def opened(folder: Path) -> Iterator[RunRecord]:
    """The run's record. Its other files cannot be replaced within the block."""
    with _settled(folder):
        yield _read_record(folder)


def _read_record(folder: Path) -> RunRecord:
    path = folder / RECORD
    if not path.exists():
        raise CoherenceError(f"{folder} is not a run: it has no {RECORD}. `coherence score --out` saves one")
    with reading(path) as file:
        text = file.read()
    try:
        fields = from_json(text)
        if isinstance(fields, dict) and fields.get("version", 1) != 1:
            raise CoherenceError(
                f"{path} is in format version {fields['version']}, and this release reads 1; "
                "upgrade coherence-eval"
            )
        return _migrated(RunRecord.model_validate(fields))
    except ValueError as error:
        reason = some(explain(error), 3) if isinstance(error, ValidationError) else error
        raise CoherenceError(f"{path} is damaged: {reason}") from None


def _migrated(record: RunRecord) -> RunRecord:
    """A run keeps the rules that it was scored with, though its release had no name for them."""
    had: dict[str, Any] = {"plan_version": 1}
    if "|match:exact|" in record.signature or "|match:f1|" in record.signature:  # DROP's is named there
        had["normalize"] = "0.2"
    unnamed = {name: value for name, value in had.items() if name not in record.settings.model_fields_set}
    return record.model_copy(update={"settings": record.settings.updated(**unnamed)})
