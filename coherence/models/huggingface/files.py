"""Identify the weights that a name stands for, and read what is stored with them, without torch."""

import hashlib
import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from coherence.errors import CoherenceError
from coherence.models.cache.store import Cache, key_of

TRAINING_RECORD = "training.json"
TRAINED_ON = "trained-on.json"
_ADAPTER_CONFIG = "adapter_config.json"
_UNREAD = (".pt", ".pth", ".md", TRAINING_RECORD, TRAINED_ON)
"""Optimiser states, model cards and records."""
_SETTLED_NS = 2 * 10**9
"""A file system's clock is coarse: a file changed just now could change again under the same time."""


class Adapter(NamedTuple):
    """A PEFT adapter, and the checkpoint that it applies to."""

    name: str
    revision: str | None
    base: str
    """Its own name, if it is a folder that holds the base's weights too."""
    base_revision: str | None
    named_base: tuple[str, str | None] | None
    """In that case, the other checkpoint that its configuration names, with its revision."""
    has_config: bool
    has_tokenizer: bool


def adapter_of(name: str, revision: str | None) -> Adapter | None:
    revision = None if Path(name).exists() else revision
    if (path := _file(name, revision, _ADAPTER_CONFIG)) is None:
        return None
    try:
        config = json.loads(path.read_bytes())
        base, base_revision = config["base_model_name_or_path"], config.get("revision")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CoherenceError(f"cannot load the model {name}: {_ADAPTER_CONFIG}: {reason(error)}") from None
    named = None
    if any(any(Path(name).glob(pattern)) for pattern in ("model*.safetensors", "pytorch_model*.bin")):
        if base and Path(base).resolve() != Path(name).resolve():
            named = str(base), base_revision
        base, base_revision = name, None
    elif not base or base == name:
        raise CoherenceError(
            f"{name} is an adapter, and its {_ADAPTER_CONFIG} names no other model as its base"
        )
    elif _file(base, base_revision, _ADAPTER_CONFIG):
        raise CoherenceError(f"the base of {name}, {base}, has an adapter too; merge that one, and save it")
    has = (_file(name, revision, file) is not None for file in ("config.json", "tokenizer_config.json"))
    return Adapter(name, revision, str(base), base_revision, named, *has)


def identity(name: str, revision: str | None, cache: Cache) -> str:
    """The commit that the hub serves, or a hash of a folder's weights, configuration and vocabulary."""
    folder = _config(name, revision).parent
    if not Path(name).exists():
        return folder.name
    try:
        files = [
            path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.endswith(_UNREAD)
        ]
        listing = "".join(f"{_digest(path, cache)}  {path.name}\n" for path in files)
    except OSError as error:
        raise CoherenceError(f"cannot read {error.filename}: {error.strerror}") from None
    digest = f"sha256:{hashlib.sha256(listing.encode(errors='surrogateescape')).hexdigest()}"
    if revision not in (None, digest):
        raise CoherenceError(f"`revision=` picks a version on the hub, and {name} is a folder here; drop one")
    return digest


def stored_fields(template: str) -> dict[str, Any]:
    """What training adds to `config.json`, which goes wherever the weights go."""
    return {"coherence": {"version": 1, "template": template}}


def stored_template(name: str, revision: str | None) -> str | None:
    try:
        return template_in(json.loads(_config(name, revision).read_bytes()), name)
    except (OSError, ValueError, AttributeError, KeyError, TypeError) as error:
        raise CoherenceError(f"cannot load the model {name}: config.json: {reason(error)}") from None


def template_in(config: dict[str, Any], name: str) -> str | None:
    stored = config.get("coherence")
    if stored is not None and stored["version"] != 1:
        raise CoherenceError(f"{name} was trained by a later release; upgrade coherence-eval")
    return None if stored is None else str(stored["template"])


def _config(name: str, revision: str | None) -> Path:
    if path := _file(name, revision, "config.json") or _file(name, revision, _ADAPTER_CONFIG):
        return path
    if Path(name).exists():
        raise CoherenceError(f"{name} is not a checkpoint: expected a folder that holds config.json")
    raise CoherenceError(
        f"cannot load the model {name}: it is no folder here, and the hub has no config.json for it, or "
        "cannot be reached"
    )


def _file(name: str, revision: str | None, file: str) -> Path | None:
    """A file of a folder, or of a repository on the hub. None if there is no such file."""
    if Path(name).exists():
        return path if (path := Path(name) / file).is_file() else None
    from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    try:
        is_commit = re.fullmatch("[0-9a-f]{40}", revision or "")
        if is_commit and try_to_load_from_cache(name, file, revision=revision) is _CACHED_NO_EXIST:
            return None
        return Path(hf_hub_download(name, file, revision=revision))
    except EntryNotFoundError:
        return None
    except Exception as error:  # the hub's client and its HTTP library each raise their own kinds
        raise CoherenceError(
            f"cannot load the model {name}: it is no folder here, nor open to you on the hub. "
            f"{reason(error)}{login_hint(error)}"
        ) from error


def login_hint(error: BaseException | None) -> str:
    while error is not None:
        if getattr(getattr(error, "response", None), "status_code", None) in (401, 403):
            return " If it is gated or private, accept its terms on its page, and log in with `hf auth login`"
        error = error.__cause__
    return ""


def reason(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def _digest(path: Path, cache: Cache) -> str:
    """The file's SHA-256. Hashing gigabytes takes seconds, so it is cached until the file changes."""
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
