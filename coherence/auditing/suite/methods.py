"""The shallow methods of the suite's table, run on one task."""

from dataclasses import dataclass
from pathlib import Path

from coherence.auditing.bag import bag
from coherence.auditing.baselines import baselines
from coherence.auditing.corpus import Corpus
from coherence.auditing.leaks import Leak, find_leaks
from coherence.auditing.pipeline import cascade_for, corpus_of
from coherence.auditing.rule_file import published_rules
from coherence.auditing.rules import RuleResults
from coherence.auditing.suite.benchmarks import TaskFiles
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError
from coherence.metrics.official import BY_TASK
from coherence.options.auditing import AuditOptions
from coherence.options.settings import Settings
from coherence.stats.confusion import ClassScores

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
    if corpus.cue_fields and (words := bag(corpus, train, corpus.cue_fields)):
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
    dataset = Dataset.read(path, settings)
    layout = (dataset.examples[0].model_extra or {}).get("superglue_task")
    if layout != files.layout and (files.layout not in _WAYS or dataset.task.ways is None):
        raise CoherenceError(f"{path} is not laid out as {files.name} is released")
    if files.layout in _WAYS:  # a small split may lack a class
        dataset = Dataset.read(dataset, settings.updated(ways=_WAYS[files.layout]))
    return corpus_of(dataset, official=BY_TASK[files.layout])
