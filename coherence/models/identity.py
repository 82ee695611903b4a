"""Tell exactly which weights a name stands for, without importing torch."""

import hashlib
import time
from pathlib import Path

from coherence.errors import CoherenceError
from coherence.models.cache import Cache, key_of

_UNREAD = (".pt", ".pth", ".md")
"""Optimiser states and model cards."""
_SETTLED_NS = 2 * 10**9
"""A file system's clock is coarse: a file changed just now could change again under the same time."""


def identity(name: str, revision: str | None, cache: Cache) -> str:
    """The commit that the hub serves, or a hash of a folder's weights, configuration and vocabulary."""
    folder = Path(name)
    if not folder.exists():
        return _commit(name, revision)
    if not (folder / "config.json").is_file():
        raise CoherenceError(f"{name} is not a checkpoint: expected a folder that holds config.json")
    try:
        files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix not in _UNREAD]
        listing = "".join(f"{_digest(path, cache)}  {path.name}\n" for path in files)
    except OSError as error:
        raise CoherenceError(f"cannot read {error.filename}: {error.strerror}") from None
    return f"sha256:{hashlib.sha256(listing.encode(errors='surrogateescape')).hexdigest()}"


def _commit(name: str, revision: str | None) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
    except Exception as error:  # the hub's client and its HTTP library each raise their own kinds
        raise CoherenceError(
            f"cannot load the model {name}: it is no folder here, nor found on the hub. {reason(error)}"
        ) from error


def reason(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _digest(path: Path, cache: Cache) -> str:
    """Hashing gigabytes takes seconds, so it is remembered until the file's change time moves."""
    status = path.stat()
    key = key_of(str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if known := cache.get([key]):
        return str(known[key])
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > _SETTLED_NS
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        cache.put({key: digest})
    return digest
