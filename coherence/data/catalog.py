"""Datasets that go by a name: the starter sets in the package, and the 2021 paper's two, downloaded."""

import os
from pathlib import Path

import platformdirs

from coherence.errors import CoherenceError

STARTERS = ("starter-dialogues", "starter-stories", "starter-questions")

# Storks and Chai's annotations state no licence, so they are fetched from the authors and never shipped.
AUTHORS_URL = (
    "https://raw.githubusercontent.com/sled-group/Verifiable-Coherent-NLU/"
    "67ac40274f7eeeccc37069a8b0bbdad54b3ca658/all_data"
)
DOWNLOADS = {
    "ce": (
        "ConvEnt/ConvEnt_test_annotation_merged2.json",
        "beb318230bd339c8e512115a191f77317a5a53fc147d9d7a4e9c7461092a726d",
    ),
    "art": (
        "ART/ART_test_rand200_annotation_merged2.json",
        "defb09ed61932c6cea421e2f453ce13397bba117559f6fee5266bf9ae96a52e1",
    ),
}


def cache_folder() -> Path:
    return Path(os.environ.get("COHERENCE_CACHE") or platformdirs.user_cache_dir("coherence"))


def bundled(name: str) -> Path:
    """A file of `annotations/`, which lies inside an installed package and beside a checked-out one."""
    package = Path(__file__).parents[1]
    installed = package / "_annotations"
    return (installed if installed.is_dir() else package.parent / "annotations") / name


def locate(data: str | Path) -> Path:
    """The file behind a path or a dataset's name. A file of that name wins."""
    path = Path(data)
    if isinstance(data, str) and not path.is_file():
        if data in STARTERS:
            return bundled(f"{data}.jsonl")
        if data in DOWNLOADS:
            return _download(data)
    if path.is_dir():
        hint = "; to score a saved run again, use `coherence rescore`" if (path / "run.json").exists() else ""
        raise CoherenceError(f"{data} is a folder, not a data file{hint}")
    if not path.exists():
        raise CoherenceError(f"{data}: no such file, nor a dataset ({', '.join([*STARTERS, *DOWNLOADS])})")
    return path


def _download(name: str) -> Path:
    import pooch

    remote, digest = DOWNLOADS[name]
    url = f"{(os.environ.get('COHERENCE_DATA_URL') or AUTHORS_URL).rstrip('/')}/{remote}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{digest}", Path(remote).name, cache_folder() / "data"))
    except OSError as error:  # which includes every error of requests
        raise CoherenceError(
            f"cannot download {name} from {url} into {cache_folder()} ({type(error).__name__}); "
            "fetch the file another way and pass its path"
        ) from None
    except ValueError:
        raise CoherenceError(
            f"{url} is not the published {name} file: its SHA-256 is not {digest}. It was discarded"
        ) from None
