"""Unpack a compressed file. Its first bytes tell the method, whatever it is called."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from coherence.errors import CoherenceError, some

ZIP = b"PK\x03\x04"
_WORKBOOK = "xl/workbook.xml"


def _unzstd(content: bytes) -> bytes:
    import pyarrow as pa

    return bytes(pa.input_stream(pa.py_buffer(content), compression="zstd").read())


def _unzip(content: bytes) -> bytes:
    """The archive's one file. A workbook is an archive too, and stays as it is."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _WORKBOOK in archive.namelist():
            return content
        if "mimetype" in archive.namelist():
            raise ValueError("it is an OpenDocument file, which must be saved as .xlsx or CSV")
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
        if len(names) != 1:
            raise ValueError(f"it holds {some(names) or 'nothing'}; unpack it, and give one file")
        return archive.read(names[0])


_METHODS: dict[bytes, Callable[[bytes], bytes]] = {
    rb"\x1f\x8b": gzip.decompress,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.decompress,
    rb"\xfd7zXZ": lzma.decompress,
    rb"\x28\xb5\x2f\xfd": _unzstd,
    ZIP: _unzip,
}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def unpacked(path: Path, content: bytes) -> bytes:
    method = next((method for start, method in _METHODS.items() if re.match(start, content)), None)
    try:
        content = method(content) if method else content
    except _DAMAGE as error:
        kind = "a workbook that" if path.suffix.casefold() == ".xlsx" else "compressed, and"
        raise CoherenceError(f"{path} is {kind} cannot be read: {error}") from None
    if content[257:263] in (b"ustar\0", b"ustar ") and b"\0" in content[:257]:
        raise CoherenceError(f"{path} is a tar archive; unpack it, and give one file")
    return content


def plain_stem(path: Path) -> str:
    """`dev` for both `dev.jsonl` and `dev.jsonl.gz`."""
    return Path(re.sub(r"\.(?:gz|bz2|xz|zst|zip)$", "", path.name, flags=re.IGNORECASE)).stem
