"""Open files so that an error names the file, and so that writes are atomic."""

import io
import json
import os
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir
from threading import Event, current_thread, main_thread
from typing import Any, TextIO
from uuid import uuid4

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
_interrupted = Event()


@contextmanager
def tracking_inputs() -> Iterator[None]:
    """Record the files that the block reads, so that `output_file` can refuse to overwrite them."""
    token = _inputs.set(_inputs.get([]))
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def tracking_ctrl_c() -> Iterator[None]:
    """Within this block no file is replaced after a Ctrl-C, even if some library has swallowed it."""

    def interrupt(*_: object) -> None:
        _interrupted.set()
        raise KeyboardInterrupt

    has_default_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if current_thread() is not main_thread() or not has_default_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _interrupted.clear()


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file as UTF-8 text. Its lines end at CR and LF only, never at U+2028."""
    _inputs.get([]).append(path)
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
    _inputs.get([]).append(path)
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


def is_same_file(path: Path, other: Path) -> bool:
    """Both are resolved first, as in `writing`: `nosuch/../data` does not exist, yet it is `data`."""
    path, other = path.resolve(), other.resolve()
    return path.exists() and other.exists() and path.samefile(other)


def output_file(path: str | Path) -> AbstractContextManager[TextIO]:
    """`writing`, for a file that the user names with `-o`."""
    if any(is_same_file(Path(path), source) for source in _inputs.get([])):
        raise CoherenceError(f"-o {path} would replace the input; choose another name")
    return writing(Path(path))


def check_writable(path: Path) -> None:
    """A rename would replace even a read-only file, and the superuser may write to any."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise CoherenceError(f"cannot write {path}: it is a folder or a device; give a file's name")
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise CoherenceError(f"cannot write {path}: it is read-only")


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once the block has ended without an error."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        check_writable(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
            if _interrupted.is_set():
                raise KeyboardInterrupt
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CoherenceError(f"cannot write {path}: {error.strerror}") from None


def drafts_in(folder: Path) -> list[Path]:
    """The temporary files that `writing` leaves if its process is killed."""
    return list(folder.glob(f".{'[0-9a-f]' * 32}.tmp"))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a file or folder against other commands that read it in order to change it.

    The lock lies in a temporary folder, so none is left among the user's files. It covers one user on
    one machine.
    """
    from filelock import FileLock  # it imports asyncio, which `--help` should not wait for

    name = sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()[:32]
    lock = FileLock(Path(gettempdir()) / f"coherence-{name}.lock")
    try:
        lock.acquire()
    except OSError as error:
        raise CoherenceError(f"cannot lock {lock.lock_file}, to write {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


_encode = json.JSONEncoder(ensure_ascii=False).encode
_LINE_BREAKS = "\x85\u2028\u2029"


def _dumps(record: Any) -> str:
    line = _encode(record)
    for char in _LINE_BREAKS:  # legal in JSON, but str.splitlines and some editors break lines there
        line = line.replace(char, f"\\u{ord(char):04x}")
    return line


def write_json_lines(file: TextIO, records: Iterable[dict[str, Any]]) -> None:
    import jsonlines  # not at the top, as `--help` imports this module

    jsonlines.Writer(file, dumps=_dumps).write_all(records)
    file.flush()
