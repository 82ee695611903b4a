"""Read files, so that an error names the file, no output can replace it, and none is read past a limit."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, TextIO

from coherence.errors import CoherenceError, some

MAX_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 2**30
MAX_UNPACKED_LINES = 10_000_000
MAX_RATIO = 100
"""How many times its size a compressed file may unpack to, once that is over `_SMALL`."""
MAX_LINE = 2**28
"""In characters, for a file that is read a line at a time and so may be of any size."""
ZIP, PARQUET = b"PK\x03\x04", b"PAR1"

_SMALL = 2**26
_CHUNK = 2**22
_CODECS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ": "xz",
    rb"\x28\xb5\x2f\xfd": "zstd",
    ZIP: "zip",
}
"""By a file's first bytes, since its name may be a pipe's or a hash."""
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_OTHER_FORMATS = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "a workbook"),
    ".parquet": "a Parquet file",
    ".arrow": "an Arrow file",
    **dict.fromkeys((".gz", ".bz2", ".xz", ".zst", ".zip"), "compressed"),
}
_UNREADABLE = {
    PARQUET: "a Parquet file that is cut short",
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password; save it as .xlsx or CSV",
    b"ARROW1": "an Arrow file; save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow file; save it as Parquet, or load it and give the datasets.Dataset",
}
"""By their first bytes, files that no encoding would help with."""
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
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
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    inputs().append(path)
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise CoherenceError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def _as_text(path: Path, file: IO[bytes], encoding: str | None) -> Iterator[TextIO]:
    try:
        with io.TextIOWrapper(file, encoding or "utf-8-sig") as text:
            yield text
    except UnicodeError:
        kind = _OTHER_FORMATS.get(path.suffix.casefold(), f"not {encoding or 'UTF-8'} text")
        fix = "unpack it" if kind == "compressed" else "save it as UTF-8 JSONL, CSV or TSV"
        raise CoherenceError(f"{path} is {kind}; {fix}") from None


@contextmanager
def reading(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file as UTF-8 text. Its lines end at CR and LF only, never at U+2028."""
    with _opened(path) as file, _as_text(path, file, encoding) as text:
        yield text


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a text that may be compressed. One that is not is never in memory as a whole."""
    with _opened(path) as file:
        content = io.BytesIO(_unpacked(path, _whole(path, file))) if _codec(file.peek(16)) else file
        with _as_text(path, content, encoding) as text:
            for line in iter(partial(text.readline, MAX_LINE), ""):
                if len(line) == MAX_LINE:
                    raise CoherenceError(f"{path} has a line of over {MAX_LINE:,} characters, the limit")
                yield line


def read_content(path: Path) -> bytes:
    """A data file's bytes, unpacked if it is compressed."""
    with _opened(path) as file:
        content = _unpacked(path, _whole(path, file))
    if content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]:
        raise CoherenceError(f"{path} is a tar archive; unpack it, and give one file")
    return content


def _whole(path: Path, file: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while max(path.stat().st_size, content.tell()) <= MAX_BYTES:  # a pipe has no size
        if not content.write(file.read(_CHUNK)):
            return content.getvalue()
    raise CoherenceError(f"{path} is over {in_bytes(MAX_BYTES)}, the limit; give a part of it")


def in_bytes(size: int) -> str:
    return f"{size // 2**30} GiB" if size >= 2**30 else f"{size // 2**20} MiB"


def unpacked_limit(content: bytes, most: int | None = None) -> int:
    """The most bytes that these may unpack to."""
    return min(most or MAX_UNPACKED_BYTES, max(_SMALL, MAX_RATIO * len(content)))


def _codec(content: bytes) -> str | None:
    return next((codec for start, codec in _CODECS.items() if re.match(start, content)), None)


def _unpacked(path: Path, content: bytes) -> bytes:
    if (codec := _codec(content)) is None:
        return content
    try:
        if codec == "zip" and "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist():
            return content
        limit, size, lines = unpacked_limit(content), 0, 0
        for chunk in _chunks(content, codec):  # measured first, so that a refusal takes no memory
            size, lines = size + len(chunk), lines + chunk.count(b"\n")
            if size > limit or lines > MAX_UNPACKED_LINES:
                most = in_bytes(limit) if size > limit else f"{MAX_UNPACKED_LINES:,} lines"
                raise CoherenceError(f"{path} unpacks to over {most}, the limit; unpack it yourself")
        return b"".join(_chunks(content, codec))
    except _DAMAGE as error:
        kind = "a workbook that" if path.suffix.casefold() == ".xlsx" else "compressed, and"
        raise CoherenceError(f"{path} is {kind} cannot be read: {error}") from None


def _chunks(content: bytes, codec: str) -> Iterator[bytes]:
    from fsspec.compression import compr

    if codec == "zstd":  # fsspec would need one more package for it
        import pyarrow as pa

        stream = pa.input_stream(pa.py_buffer(content), compression=codec)
    else:
        member = {"filename": _only_member(content)} if codec == "zip" else {}
        stream = compr[codec](io.BytesIO(content), mode="rb", **member)
    with stream:
        yield from iter(partial(stream.read, _CHUNK), b"")


def _only_member(archive: bytes) -> str:
    names = zipfile.ZipFile(io.BytesIO(archive)).namelist()
    if "mimetype" in names:
        raise ValueError("it is an OpenDocument file, which must be saved as .xlsx or CSV")
    names = [name for name in names if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
    if len(names) != 1:
        raise ValueError(f"it holds {some(names) or 'nothing'}; unpack it, and give one file")
    return names[0]


def plain_stem(path: Path) -> str:
    """`dev` for both `dev.jsonl` and `dev.jsonl.gz`."""
    return (path.with_suffix("") if _OTHER_FORMATS.get(path.suffix.casefold()) == "compressed" else path).stem


def decode(path: Path, content: bytes, encoding: str | None) -> str:
    """A data file's text. Its line breaks stay as they are, since offsets may count them."""
    for start, kind in _UNREADABLE.items():
        if content.startswith(start) and b"\0" in content:
            raise CoherenceError(f"{path} is {kind}")
    try:
        return content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise CoherenceError(f'`encoding="{encoding}"` is no encoding; try cp1252 or utf-16') from None
    except UnicodeError:
        raise CoherenceError(
            f"{path} is not {encoding or 'UTF-8'} text; name its encoding with `encoding=`, such as cp1252 "
            "or utf-16, or save it as UTF-8"
        ) from None


def lines_of(text: str) -> Iterator[str]:
    """Each with its line break. `str.splitlines` would also break at U+2028 and others."""
    return (line[0] for line in _LINE.finditer(text))
