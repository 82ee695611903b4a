"""From data, and perhaps a model, to an audit."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from coherence.auditing import rules
from coherence.auditing.bag import bags
from coherence.auditing.baselines import Baselines, baselines
from coherence.auditing.behaviour import AuditedModel, Overall, PerturbationResult, Subgroup, members
from coherence.auditing.by_class import ClassCorpus
from coherence.auditing.by_option import OptionCorpus
from coherence.auditing.corpus import Corpus
from coherence.auditing.cues import Cues, carried_over, find_cues
from coherence.auditing.mining import mine
from coherence.auditing.options import AuditOptions
from coherence.auditing.rule_file import read_rules
from coherence.auditing.scores import Contest
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, note
from coherence.models.function import Function
from coherence.perturbations.catalogue import choose
from coherence.stats.folds import hashed_folds
from coherence.tasks.base import Options

Part: TypeAlias = Literal["baselines", "cues", "rules", "bag", "perturbations", "groups"]
ON_DATA: tuple[Part, ...] = ("baselines", "cues", "rules", "bag")
ON_MODEL: tuple[Part, ...] = ("perturbations", "groups")


@dataclass(repr=False)
class Audit:
    """A part that was not run is None."""

    corpus: Corpus
    train: Corpus | None
    baselines: Baselines | None = None
    cues: Cues | None = None
    train_cues: Cues | None = None
    cascade: rules.Cascade | None = None
    bag: dict[str, Contest] | None = None
    model: Overall | None = None
    perturbations: list[PerturbationResult] | None = None
    groups: list[Subgroup] | None = None


def corpus_of(dataset: Dataset) -> Corpus:
    return (OptionCorpus if isinstance(dataset.task.output, Options) else ClassCorpus)(dataset.labelled())


def cascade_for(corpus: Corpus, train: Corpus | None, options: AuditOptions) -> rules.Cascade:
    """The user's rules, or mined ones. These are never judged on an example that they were mined on."""
    everyone = np.ones(len(corpus), dtype=bool)
    if options.rules:
        if options.mine:
            raise CoherenceError("--column is for mined rules, so it cannot go with --rules")
        file = read_rules(options.rules)
        rules.check_against(file, corpus, train)
        return rules.apply(file, f"from {options.rules}", corpus, train, everyone)
    if train:
        file = mine(train, np.ones(len(train), dtype=bool), corpus, options)
        return rules.apply(file, f"mined on {train.name}", corpus, train, everyone)
    half = hashed_folds(corpus.keys(corpus.telling), 2, corpus.settings.seed) == 0
    if half.all():
        raise CoherenceError(f"{corpus.name} has only one text, so rules cannot be mined on a part of it")
    origin = "mined on one half of the data and judged on the other"
    return rules.apply(mine(corpus, half, corpus, options), origin, corpus, None, ~half)


def run_audit(
    corpus: Corpus,
    parts: Collection[str],
    options: AuditOptions,
    train: Corpus | None = None,
    model: str | Path | Function | None = None,
) -> Audit:
    """Mistakes in the options come before any model."""
    if train:
        corpus.check_training(train)
    found = Audit(corpus, train)
    chosen = choose(corpus.dataset, options.perturbing) if "perturbations" in parts else []
    if "rules" in parts or "groups" in parts:
        found.cascade = cascade_for(corpus, train, options)
    groups = members(corpus, found.cascade, options.by) if found.cascade and "groups" in parts else []
    if "baselines" in parts:
        found.baselines = baselines(corpus, train)
    if "cues" in parts:
        found.cues = find_cues(corpus, options)
        found.train_cues = carried_over(find_cues(train, options), corpus) if train else None
    if "bag" in parts:
        found.bag = dict(bags(corpus, train))
    if model is None:
        return found
    audited = AuditedModel(model, corpus, options.sample)
    found.model = audited.overall()
    if "groups" in parts:
        found.groups = audited.groups(groups)
    if "perturbations" in parts:
        found.perturbations = []
        for number, perturbation in enumerate(chosen, start=1):
            note(f"Perturbation {number} of {len(chosen)}: {perturbation.name}")
            if outcome := audited.under(perturbation):
                found.perturbations.append(outcome)
            elif perturbation.name in options.perturbing.only:
                raise CoherenceError(f"{perturbation.name} applies to no example of {corpus.name}")
    return found
