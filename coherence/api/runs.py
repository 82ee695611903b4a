"""Runs as users give them: objects or folders, with or without names."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import TypeAlias

from coherence.errors import CoherenceError
from coherence.reporting.entries import Entry, model_name
from coherence.scoring.run import Run, load_run

Runs: TypeAlias = "Run | str | Path | Sequence[Runs] | Mapping[str, Runs]"
"""Text is `RUN` or `NAME=RUN`, and may hold a wildcard."""


def _split(argument: str) -> tuple[str | None, list[Path]]:
    """Names and folders may both hold `=`, so the split is the one that leaves a folder."""
    cuts = [-1, *(i for i, char in enumerate(argument) if char == "=")]
    for cut in cuts:
        name, path = argument[: max(cut, 0)].strip(), Path(argument[cut + 1 :].strip()).expanduser()
        found = [path] if path.exists() else sorted(map(Path, glob(str(path))))  # noqa: PTH207
        if argument[cut + 1 :].strip() and (folders := [match for match in found if match.is_dir()]):
            return name or None, folders
    raise CoherenceError(
        f"{argument!r} names no run's folder; write RUN or NAME=RUN, where `coherence score --out` saved RUN"
    )


def _flattened(runs: Runs, name: str | None = None) -> Iterator[tuple[str | None, Run | Path]]:
    if isinstance(runs, Run):
        yield name, runs
    elif isinstance(runs, str | Path):
        own_name, folders = _split(str(runs))
        yield from ((name or own_name, folder) for folder in folders)
    elif isinstance(runs, Mapping):
        yield from (pair for key, value in runs.items() for pair in _flattened(value, str(key)))
    elif isinstance(runs, Sequence):
        yield from (pair for item in runs for pair in _flattened(item, name))
    else:
        raise CoherenceError(f"a run is a Run, its folder, or a list or dictionary of them, not {runs!r:.60}")


def _named(runs: Runs) -> list[tuple[str, Run | Path]]:
    """A run with no name takes its model's or its folder's; or its path, where two folders have one name."""
    if not (given := list(_flattened(runs))):
        raise CoherenceError("give at least one run")
    short = Counter(
        path.name for path in {run.resolve() for name, run in given if not name and isinstance(run, Path)}
    )

    def usual_name(run: Run | Path) -> str:
        if isinstance(run, Run):
            return model_name(run.record)
        return run.resolve().name if short[run.resolve().name] == 1 else str(run)

    return [(name or usual_name(run), run) for name, run in given]


def _loaded(run: Run | Path) -> Run:
    return run if isinstance(run, Run) else load_run(run)


def with_seeds(runs: Runs) -> list[Entry]:
    """The runs that share a name are seeds of one system."""
    seeds: dict[str, dict[Run | Path, Run]] = {}
    unnamed = [run for name, run in _flattened(runs) if name is None and isinstance(run, Run)]
    if len({model_name(run.record) for run in unnamed}) < len(unnamed):
        raise CoherenceError(
            "two runs have one model's name, so they could be seeds or rows; name them in a dictionary"
        )
    for name, run in _named(runs):
        if (key := run if isinstance(run, Run) else run.resolve()) in seeds.setdefault(name, {}):
            raise CoherenceError(f"{run} is given twice as {name!r}, and would count as two seeds")
        seeds[name][key] = _loaded(run)
    return [Entry(name, list(loaded.values())) for name, loaded in seeds.items()]


def one_by_one(runs: Runs) -> list[Entry]:
    """Each run by itself. A name that comes again is numbered."""
    times: Counter[str] = Counter()
    entries = []
    for name, run in _named(runs):
        times[name] += 1
        entries.append(Entry(name if times[name] == 1 else f"{name} ({times[name]})", [_loaded(run)]))
    return entries
