"""The benchmarks' tasks, and where their files are in a release."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence.errors import CoherenceError, some
from coherence.metrics.official import BY_TASK

DIAGNOSTICS, DIAGNOSTICS_TRAIN = "AX-b", "RTE"
"""The diagnostic set has no training split. Both benchmarks train for it on their two-way entailment task."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    language: str
    tasks: dict[str, str]
    """By a task's name, the name of the English task with its layout."""
    averaged: tuple[str, ...]
    """The tasks in the benchmark's average."""


_RUSSIAN = ("LiDiRus", "RCB", "PARus", "MuSeRC", "TERRa", "RUSSE", "RWSD", "DaNetQA", "RuCoS")
BENCHMARKS = (
    Benchmark(
        "SuperGLUE", "en", {name: name for name in BY_TASK}, tuple(n for n in BY_TASK if n != DIAGNOSTICS)
    ),
    Benchmark("Russian SuperGLUE", "ru", dict(zip(_RUSSIAN, BY_TASK, strict=True)), _RUSSIAN),
)


@dataclass(frozen=True)
class TaskFiles:
    name: str
    layout: str
    """The English task's name."""
    validation: Path
    train: Path | None


def find_tasks(folders: Sequence[Path]) -> tuple[Benchmark, list[TaskFiles]]:
    """A task is a folder with its name, in any letter case: one of `folders`, or one inside them."""
    found = _task_folders(folders)
    present = [benchmark for benchmark in BENCHMARKS if not found.keys().isdisjoint(benchmark.tasks)]
    if not present:
        names = "; or ".join(", ".join(benchmark.tasks) for benchmark in BENCHMARKS)
        raise CoherenceError(f"{some(list(map(str, folders)))} holds no folder named after a task: {names}")
    if present[1:]:
        first, second = (next(name for name in benchmark.tasks if name in found) for benchmark in present)
        raise CoherenceError(
            f"{found[first]} is from {present[0].name}, and {found[second]} from {present[1].name}; "
            "audit one benchmark at a time, by naming its folders"
        )
    (benchmark,) = present
    by_layout = {layout: found[name] for name, layout in benchmark.tasks.items() if name in found}
    return benchmark, list(_files(benchmark, by_layout))


def _task_folders(folders: Sequence[Path]) -> dict[str, Path]:
    names = {name.casefold(): name for benchmark in BENCHMARKS for name in benchmark.tasks}
    found: dict[str, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise CoherenceError(f"{folder} is not a folder; `coherence audit DATA` takes a single file")
        for path in (folder, *sorted(filter(Path.is_dir, folder.iterdir()))):
            name = names.get(path.resolve().name.casefold() if path is folder else path.name.casefold())
            if name and not found.setdefault(name, path).samefile(path):
                raise CoherenceError(f"{name} is both {found[name]} and {path}; give only one")
    return found


def _files(benchmark: Benchmark, folders: dict[str, Path]) -> Iterator[TaskFiles]:
    for name, layout in benchmark.tasks.items():
        if (folder := folders.get(layout)) is None:
            continue
        stem = name if layout == DIAGNOSTICS else "val"
        if (validation := _split(folder, stem)) is None:
            raise CoherenceError(f"{folder} has no {stem}.jsonl, which is the set that {name} is audited on")
        train_folder = folders.get(DIAGNOSTICS_TRAIN) if layout == DIAGNOSTICS else folder
        yield TaskFiles(name, layout, validation, train_folder and _split(train_folder, "train"))


def _split(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}.jsonl", folder / f"{stem}.jsonl.gz")), None)
