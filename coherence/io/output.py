"""The one writer, and the one rule for an output: no file is replaced unless the user says so.

A file is written in full beside its place and then renamed, so a reader finds the old one or the new one.
"""

import filecmp
import json
import os
import shutil
import signal
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from mimetypes import MimeTypes
from pathlib import Path
from tempfile import gettempdir
from threading import Event, current_thread, main_thread
from typing import Any, TextIO
from uuid import uuid4

from coherence.errors import CoherenceError
from coherence.io.files import inputs

RECORDS = (".jsonl", ".ndjson", ".json")
PAGE = (".html", ".htm")
PLOT = (".pdf", ".svg", ".png")
RULES = (".toml",)
_DATA_FORMATS = [
    ".jsonl",
    ".ndjson",
    ".xlsx",
    ".xlsm",
    ".ods",
    ".parquet",
    ".arrow",
    ".feather",
    ".zst",
    ".pkl",
    ".md",
    ".toml",
    ".yaml",
    ".yml",
    ".docx",
]
"""The suffixes that name a format, besides those that `mimetypes` knows."""
_ABANDONED_AFTER = 24 * 60 * 60
_interrupted = Event()


@dataclass(frozen=True)
class Output:
    """A file that the user named. Make it before the work, so that a bad name is refused at once."""

    path: Path
    overwrite: bool

    @classmethod
    def of(cls, path: str | Path, suffixes: Sequence[str], *, overwrite: bool) -> "Output":
        """`suffixes` are those of the formats that can be written. A name that promises none will do too."""
        suffix = Path(path).suffix.casefold()
        return cls.named_for(path, suffixes if _names_a_format(suffix) else [suffix], overwrite=overwrite)

    @classmethod
    def named_for(cls, path: str | Path, suffixes: Sequence[str], *, overwrite: bool) -> "Output":
        """For a file whose name must tell its format."""
        output = cls(Path(path), overwrite)
        if output.suffix not in suffixes:
            listed = " or ".join(filter(None, (", ".join(suffixes[:-1]), suffixes[-1])))
            raise CoherenceError(f"cannot write {path}: its name must end in {listed}")
        check_writable(output.path)
        return output

    @property
    def suffix(self) -> str:
        return self.path.suffix.casefold()

    def open(self) -> AbstractContextManager[TextIO]:
        if any(is_same_file(self.path, source) for source in inputs()):
            raise CoherenceError(f"the output {self.path} would replace the input; choose another name")
        return writing(self.path, self._check_replacing)

    def write(self, content: str | bytes) -> None:
        with self.open() as file:
            file.buffer.write(content.encode() if isinstance(content, str) else content)

    def _check_replacing(self, old: Path, new: Path) -> None:
        """An empty file, or one with the same bytes, loses nothing."""
        if not self.overwrite and old.stat().st_size and not filecmp.cmp(old, new, shallow=False):
            raise CoherenceError(f"{self.path} already exists; choose another name, or pass `overwrite=True`")


def _names_a_format(suffix: str) -> bool:
    known = MimeTypes()  # Python's own table, which unlike the module's is the same on every machine
    return suffix != ".txt" and suffix in (*known.types_map[True], *known.encodings_map, *_DATA_FORMATS)


def is_same_file(path: Path, other: Path) -> bool:
    """Both are resolved first, as in `writing`: `nosuch/../data` does not exist, yet it is `data`."""
    path, other = path.resolve(), other.resolve()
    return path.exists() and other.exists() and path.samefile(other)


def check_writable(path: Path) -> None:
    """A rename would replace even a read-only file, and the superuser may write to any."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise CoherenceError(f"cannot write {path}: it is a folder or a device; give a file's name")
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise CoherenceError(f"cannot write {path}: it is read-only")


@contextmanager
def writing(path: Path, check_replacing: Callable[[Path, Path], None] | None = None) -> Iterator[TextIO]:
    """A file that takes the place of `path` once the block has ended without an error.

    Use it directly only for a file of our own, or one that the command is there to update.
    """
    target = path.resolve()
    try:
        check_writable(path)
        with draft_in(target.parent) as draft:
            with synced(draft) as file:
                yield file
            with locked(target):
                if target.exists():
                    if check_replacing:
                        check_replacing(target, draft)
                    shutil.copymode(target, draft)
                publish(draft, target)
    except OSError as error:
        raise CoherenceError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def synced(path: Path) -> Iterator[TextIO]:
    """A new file that is on the disk when the block ends, so that a power cut cannot leave it empty."""
    with path.open("x", encoding="utf-8", newline="") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def publish(draft: Path, target: Path) -> None:
    if _interrupted.is_set():
        raise KeyboardInterrupt
    draft.replace(target)


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A name for a temporary file or folder. Those that killed processes left there are removed."""
    import psutil

    folder.mkdir(parents=True, exist_ok=True)
    machine = sha256(socket.gethostname().encode()).hexdigest()[:8]
    for old in folder.glob(".coherence-*-*-*.tmp"):
        with suppress(OSError, ValueError):
            _, its_machine, process, _ = old.name.split("-")
            is_dead = its_machine == machine and not psutil.pid_exists(int(process))
            if is_dead or time.time() - old.stat().st_mtime > _ABANDONED_AFTER:
                _remove(old)
    draft = folder / f".coherence-{machine}-{os.getpid()}-{uuid4().hex[:8]}.tmp"
    try:
        yield draft
    finally:
        _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a file or folder against other commands that read it in order to change it.

    The lock lies in a temporary folder, so none is left among the user's files. It covers one user on
    one machine, and a thread may take it again.
    """
    from filelock import FileLock  # it imports asyncio, which `--help` should not wait for

    name = sha256(os.fsencode(f"{Path.home()} {path.resolve()}")).hexdigest()[:32]
    lock = FileLock(Path(gettempdir()) / f"coherence-{name}.lock", is_singleton=True)
    try:
        lock.acquire()
    except OSError as error:
        raise CoherenceError(f"cannot lock {lock.lock_file}, to write {path}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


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


_encode = json.JSONEncoder(ensure_ascii=False).encode
_LINE_BREAKS = "\x85\u2028\u2029"


def _dumps(record: Any) -> str:
    line = _encode(record)
    for char in _LINE_BREAKS:  # legal in JSON, but str.splitlines and some editors break lines there
        line = line.replace(char, f"\\u{ord(char):04x}")
    return line


def write_records(file: TextIO, records: Iterable[dict[str, Any]], suffix: str = ".jsonl") -> None:
    """A record to a line: as JSON Lines, or as one array where the file's `suffix` is `.json`."""
    import jsonlines  # not at the top, as `--help` imports this module

    if suffix.casefold() == ".json":
        file.write("[")
        file.writelines(f"{',' * bool(n)}\n{_dumps(record)}" for n, record in enumerate(records))
        file.write("\n]\n")
    else:
        jsonlines.Writer(file, dumps=_dumps).write_all(records)
    file.flush()
