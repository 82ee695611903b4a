"""What `table`, `compare` and `report` share: runs given as `RUN` or `NAME=RUN`, and exact output."""

from collections import Counter
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from coherence.cli.output import destination
from coherence.errors import CoherenceError

if TYPE_CHECKING:
    from coherence.reporting.entries import Entry

PANEL = "Publish and inspect"

Runs = Annotated[
    list[str],
    Argument(metavar="RUN...", help="Folders saved by `coherence score --out`, each as RUN or NAME=RUN."),
]
AllowMixed = Annotated[
    bool, Option("--allow-mixed", help="Take runs whose signatures differ, and mark their figures.")
]


def _split(argument: str) -> tuple[str | None, list[Path]]:
    """Names and folders may both hold `=`, so the split is the one that leaves a folder."""
    cuts = [-1, *(i for i, char in enumerate(argument) if char == "=")]
    for cut in cuts:
        name, path = argument[: max(cut, 0)].strip(), Path(argument[cut + 1 :].strip()).expanduser()
        found = [path] if path.exists() else sorted(map(Path, glob(str(path))))  # noqa: PTH207
        if argument[cut + 1 :].strip() and (folders := [one for one in found if one.is_dir()]):
            return name or None, folders
    raise CoherenceError(
        f"{argument!r} names no run's folder; write RUN or NAME=RUN, where `coherence score --out` saved RUN"
    )


def _named(arguments: Sequence[str]) -> list[tuple[str, Path]]:
    """A run with no name takes its folder's, or its path where two folders have the same."""
    given = [(name, folder) for name, folders in map(_split, arguments) for folder in folders]
    short = Counter(path.name for path in {folder.resolve() for name, folder in given if name is None})
    return [
        (name or (own if short[own := folder.resolve().name] == 1 else str(folder)), folder)
        for name, folder in given
    ]


def with_seeds(arguments: Sequence[str]) -> "list[Entry]":
    """The runs that share a name are seeds of one system."""
    from coherence.reporting.entries import Entry
    from coherence.scoring import load_run

    seeds: dict[str, list[Path]] = {}
    for name, folder in _named(arguments):
        if any(map(folder.samefile, seeds.setdefault(name, []))):
            raise CoherenceError(f"{folder} is given twice as {name!r}, and would count as two seeds")
        seeds[name].append(folder)
    return [Entry(name, [load_run(folder) for folder in folders]) for name, folders in seeds.items()]


def one_by_one(arguments: Sequence[str]) -> "list[Entry]":
    """Each run by itself. A name that comes again is numbered."""
    from coherence.reporting.entries import Entry
    from coherence.scoring import load_run

    seen: Counter[str] = Counter()
    entries = []
    for name, folder in _named(arguments):
        seen[name] += 1
        entries.append(Entry(name if seen[name] == 1 else f"{name} ({seen[name]})", [load_run(folder)]))
    return entries


def write_bytes(path: Path | None, content: bytes) -> None:
    """To the file or stdout. As text, Windows would rewrite the line ends."""
    with destination(path) as file:
        file.buffer.write(content)
        file.buffer.flush()
