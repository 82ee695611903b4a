"""Tell exactly which weights a name stands for, and what is stored with them, without importing torch."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

from coherence.errors import CoherenceError
from coherence.models.cache import Cache, key_of

TRAINING_RECORD = "training.json"
TRAINED_ON = "trained-on.json"
_UNREAD = (".pt", ".pth", ".md", TRAINING_RECORD, TRAINED_ON)
"""Optimiser states, model cards and records."""
_SETTLED_NS = 2 * 10**9
"""A file system's clock is coarse: a file changed just now could change again under the same time."""


def identity(name: str, revision: str | None, cache: Cache) -> str:
    """The commit that the hub serves, or a hash of a folder's weights, configuration and vocabulary."""
    folder = _config(name, revision).parent
    if not Path(name).exists():
        return folder.name
    try:
        files = [one for one in sorted(folder.iterdir()) if one.is_file() and not one.name.endswith(_UNREAD)]
        listing = "".join(f"{_digest(path, cache)}  {path.name}\n" for path in files)
    except OSError as error:
        raise CoherenceError(f"cannot read {error.filename}: {error.strerror}") from None
    return f"sha256:{hashlib.sha256(listing.encode(errors='surrogateescape')).hexdigest()}"


def stored_fields(template: str) -> dict[str, Any]:
    """What training adds to `config.json`, which goes wherever the weights go."""
    return {"coherence": {"version": 1, "template": template}}


def stored_template(name: str, revision: str | None) -> str | None:
    try:
        stored = json.loads(_config(name, revision).read_bytes()).get("coherence")
        if stored is not None and stored["version"] != 1:
            raise CoherenceError(f"{name} was trained by a later release; upgrade coherence-eval")
        return None if stored is None else str(stored["template"])
    except (OSError, ValueError, AttributeError, KeyError, TypeError) as error:
        raise CoherenceError(f"cannot load the model {name}: config.json: {reason(error)}") from None


def _config(name: str, revision: str | None) -> Path:
    if Path(name).exists():
        if not (path := Path(name) / "config.json").is_file():
            raise CoherenceError(f"{name} is not a checkpoint: expected a folder that holds config.json")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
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
