"""The benchmarks' tasks, where their files are in a release, and the audit of one task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from coherence.auditing.bag_of_words import bag_of_words
from coherence.auditing.baselines import baselines
from coherence.auditing.corpus import Corpus
from coherence.auditing.leaks import Leak, find_leaks
from coherence.auditing.pipeline import cascade_for, corpus_of
from coherence.auditing.rule_file import published_rules
from coherence.auditing.rules import RuleResults
from coherence.data.dataset import read
from coherence.errors import CoherenceError, some
from coherence.metrics.official import BY_TASK
from coherence.options.auditing import AuditOptions
from coherence.options.settings import Settings
from coherence.stats.confusion import ClassScores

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


METHODS = {
    "majority": "Majority",
    "random": "Random",
    "by_frequency": "By frequency",
    "bag_of_words": "Bag of words",
    "mined_rules": "Mined rules",
    "published_rules": "Published rules",
}
_WAYS = {"AX-b": 2, "RTE": 2, "CB": 3}
"""The tasks that are plain premise and hypothesis, whose examples do not name their task."""


@dataclass(frozen=True)
class TaskAudit:
    name: str
    figures: tuple[str, ...]
    examples: int
    train_examples: int | None
    scores: dict[str, ClassScores]
    """By method. One that could not be run is absent."""
    rules: RuleResults
    """The mined ones."""
    leaks: list[Leak]


def audit_task(files: TaskFiles, settings: Settings) -> TaskAudit:
    """Everything is learnt from the training split. Without one, it is judged on held-out examples."""
    corpus = _read(files.validation, files, settings)
    train = _read(files.train, files, settings) if files.train else None
    if train:
        corpus.check_training(train)
    blind, leaks = baselines(corpus, train), find_leaks(corpus)
    scores = {"majority": blind.majority, "random": blind.random, "by_frequency": blind.by_frequency}
    if corpus.cue_fields and (words := bag_of_words(corpus, train, corpus.cue_fields)):
        scores["bag_of_words"] = words.scores
    mined = cascade_for(corpus, train, AuditOptions(), leaks).results
    scores["mined_rules"] = mined.cascade.scores
    if path := published_rules().get(f"iazykova-{files.name.casefold()}"):
        published = cascade_for(corpus, train, AuditOptions(rules=path), leaks)
        scores["published_rules"] = published.results.cascade.scores
    return TaskAudit(
        files.name, corpus.figures, len(corpus), len(train) if train else None, scores, mined, leaks
    )


def _read(path: Path, files: TaskFiles, settings: Settings) -> Corpus:
    dataset = read(path, settings)
    layout = (dataset.examples[0].model_extra or {}).get("superglue_task")
    if layout != files.layout and (files.layout not in _WAYS or dataset.task.output.ways is None):
        raise CoherenceError(f"{path} is not laid out as {files.name} is released")
    if files.layout in _WAYS:  # a small split may lack a class
        dataset = read(dataset, settings.updated(ways=_WAYS[files.layout]))
    return corpus_of(dataset, settings, official=BY_TASK[files.layout])
