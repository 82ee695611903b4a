"""Read files, so that an error names the file and no output can replace it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from coherence.errors import CoherenceError

_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook"),
    ".parquet": "a Parquet file",
    ".arrow": "an Arrow file",
    **dict.fromkeys((".gz", ".bz2", ".xz", ".zst", ".zip"), "compressed"),
}
_UNREADABLE = {
    b"PAR1": "a Parquet file that is cut short",
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password; save it as .xlsx or CSV",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow file; save it as Parquet, or load it and give the datasets.Dataset",
}
"""By their first bytes, files that no `--encoding` would help with."""
_inputs: ContextVar[list[Path]] = ContextVar("inputs")


@contextmanager
def tracking_inputs() -> Iterator[None]:
    """Record the files that the block reads, so that no output replaces one."""
    token = _inputs.set(_inputs.get([]))
    try:
        yield
    finally:
        _inputs.reset(token)


def inputs() -> list[Path]:
    return _inputs.get([])


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file as UTF-8 text. Its lines end at CR and LF only, never at U+2028."""
    inputs().append(path)
    try:
        with path.open(encoding=encoding or "utf-8-sig") as file:
            yield file
    except UnicodeError:
        kind = _OTHER_FORMATS.get(path.suffix.casefold(), f"not {encoding or 'UTF-8'} text")
        fix = "unpack it" if kind == "compressed" else "save it as UTF-8 JSONL, CSV or TSV"
        raise CoherenceError(f"{path} is {kind}; {fix}") from None
    except OSError as error:
        raise CoherenceError(f"cannot read {path}: {error.strerror}") from None


def read_bytes(path: Path) -> bytes:
    inputs().append(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise CoherenceError(f"cannot read {path}: {error.strerror}") from None


def decode(path: Path, content: bytes, encoding: str | None) -> str:
    """A data file's text under `--encoding`, with its line ends as `reading` gives them."""
    for start, kind in _UNREADABLE.items():
        if content.startswith(start) and b"\0" in content:
            raise CoherenceError(f"{path} is {kind}")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8").read().removeprefix("\ufeff")
    except LookupError:
        raise CoherenceError(f"--encoding {encoding} is no encoding; try cp1252 or utf-16") from None
    except UnicodeError:
        raise CoherenceError(
            f"{path} is not {encoding or 'UTF-8'} text; name its encoding with --encoding, such as cp1252 or "
            "utf-16, or save it as UTF-8"
        ) from None
