"""Open files so that a failure names the file, and a write is whole or does not happen."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO
from uuid import uuid4

from coherence.errors import CoherenceError


@contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """The file as UTF-8 text. Its lines end at CR and LF only, never at U+2028."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise CoherenceError(f"{path} is not UTF-8 text; save it as UTF-8 JSONL, CSV or TSV") from None
    except OSError as error:
        raise CoherenceError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once the block has ended without an error."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.tmp")
    if target.exists() and not target.is_file():
        raise CoherenceError(f"cannot write {path}: it is a folder or a device; give a file's name")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise CoherenceError(f"cannot write {path}: {error.strerror}") from None


_encode = json.JSONEncoder(ensure_ascii=False).encode
_LINE_BREAKS = "\x85\u2028\u2029"


def write_json_lines(file: TextIO, records: Iterable[dict[str, Any]]) -> int:
    """Write one record a line, and return how many."""
    written = 0
    for record in records:
        line = _encode(record)
        for char in _LINE_BREAKS:  # legal in JSON, but str.splitlines and some editors break lines there
            line = line.replace(char, f"\\u{ord(char):04x}")
        file.write(line + "\n")
        written += 1
    file.flush()
    return written
