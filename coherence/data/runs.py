"""A run's folder."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

from pydantic import ValidationError
from pydantic_core import from_json

from coherence.data.files import check_writable, drafts_in, locked, reading, write_json_lines, writing
from coherence.data.predictions import prediction_lines
from coherence.errors import CoherenceError, some
from coherence.schemas.examples import Example, as_record
from coherence.schemas.fields import explain
from coherence.schemas.predictions import Answers
from coherence.schemas.runs import RunRecord

RECORD = "run.json"
EXAMPLES = "examples.jsonl"
FULL_SET = "full-set.jsonl"
PREDICTIONS = "predictions.jsonl"


_UNFINISHED = ".unfinished-run"
"""A marker that exists while the files are renamed, so that an interrupted save is recognised."""


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot take a run, or whose files saving would destroy."""
    path = folder.resolve()
    taken = [name for name in (RECORD, EXAMPLES, FULL_SET, PREDICTIONS) if (path / name).exists()]
    if RECORD in taken and _is_record(path / RECORD):
        if not overwrite:
            raise CoherenceError(f"{folder} already holds a run; choose another folder, or pass --overwrite")
    elif RECORD in taken or (taken and not _is_unfinished(path)):
        raise CoherenceError(
            f"{folder} is not a run, and saving would replace its {taken[0]}; choose another"
        )
    for name in taken:
        check_writable(folder / name)
    try:
        TemporaryFile(dir=next(parent for parent in (path, *path.parents) if parent.exists())).close()
    except OSError as error:
        raise CoherenceError(f"cannot save a run in {folder}: {error.strerror}") from None


def _is_record(path: Path) -> bool:
    """Whether the file is our `run.json`, even a damaged one, and not another program's."""
    with suppress(OSError), path.open("rb") as file:
        return b'"coherence_version"' in file.read(2**20)
    return False


def _is_unfinished(folder: Path) -> bool:
    return (folder / _UNFINISHED).exists() or any(map(_is_record, drafts_in(folder)))  # 0.1 left only a draft


def write_run(
    folder: Path,
    record: RunRecord,
    examples: Sequence[Example],
    full_set: Sequence[Example] | None,
    answers: Answers,
    *,
    overwrite: bool,
) -> None:
    """Every file is written in full before any is renamed into place, and `run.json` is renamed last."""
    with locked(folder):
        check_destination(folder, overwrite)
        path = folder.resolve()
        stale = drafts_in(path) if _is_unfinished(path) else []
        with ExitStack() as drafts:
            file = drafts.enter_context(writing(folder / RECORD))
            print(record.model_dump_json(indent=2), file=file, flush=True)
            write_json_lines(drafts.enter_context(writing(folder / EXAMPLES)), map(as_record, examples))
            write_json_lines(drafts.enter_context(writing(folder / PREDICTIONS)), prediction_lines(answers))
            if full_set is not None:
                write_json_lines(drafts.enter_context(writing(folder / FULL_SET)), map(as_record, full_set))
            (path / _UNFINISHED).touch()
        for leftover in (path / _UNFINISHED, *stale, *([path / FULL_SET] if full_set is None else [])):
            leftover.unlink(missing_ok=True)


def read_record(folder: Path) -> RunRecord:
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
        return RunRecord.model_validate(fields)
    except ValueError as error:
        reason = some(explain(error), 3) if isinstance(error, ValidationError) else error
        raise CoherenceError(f"{path} is damaged: {reason}") from None
