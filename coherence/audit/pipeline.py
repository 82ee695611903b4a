"""From data, and perhaps a model, to an audit."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from coherence.audit import rules
from coherence.audit.bag import bags
from coherence.audit.baselines import Baselines, baselines
from coherence.audit.behaviour import Group, Outcome, Overall, Subject, members
from coherence.audit.corpus import Corpus, folds
from coherence.audit.cues import Cues, carried_over, find_cues
from coherence.audit.mining import mine
from coherence.audit.options import Options
from coherence.audit.perturbations import choose
from coherence.audit.rule_file import read_rules
from coherence.audit.scores import Contest
from coherence.errors import CoherenceError
from coherence.models.function import Function

Part: TypeAlias = Literal["baselines", "cues", "rules", "bag", "perturbations", "groups"]
ON_DATA: tuple[Part, ...] = ("baselines", "cues", "rules", "bag")
ON_MODEL: tuple[Part, ...] = ("perturbations", "groups")


@dataclass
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
    perturbations: list[Outcome] | None = None
    groups: list[Group] | None = None
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        corpus = self.corpus
        counts = np.bincount(corpus.gold, minlength=len(corpus.classes)).tolist()
        found: dict[str, Any] = {
            "version": 1,
            "data": corpus.name,
            "train": self.train.name if self.train else None,
            "task": corpus.task.name,
            "examples": len(corpus),
            "labels": dict(zip(corpus.classes, counts, strict=True)),
            "seed": corpus.settings.seed,
            "warnings": self.warnings,
        }
        for key, cues in (("cues", self.cues), ("train_cues", self.train_cues)):
            if cues is not None:
                listed = asdict(cues)
                found |= {key: listed.pop("found"), **{f"{key}_{k}": v for k, v in listed.items()}}
        results = self.cascade.results if self.cascade else None
        single = {"baselines": self.baselines, "rules": results, "model": self.model}
        found |= {key: asdict(part) for key, part in single.items() if part is not None}
        if self.bag is not None:
            found["bag_of_words"] = {name: asdict(one) for name, one in self.bag.items()}
        for key, many in (("perturbations", self.perturbations), ("groups", self.groups)):
            if many is not None:
                found[key] = [asdict(one) for one in many]
        return found


def cascade_for(corpus: Corpus, train: Corpus | None, options: Options) -> rules.Cascade:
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
    half = folds(corpus.keys(corpus.telling), 2, corpus.settings.seed) == 0
    if half.all():
        raise CoherenceError(f"{corpus.name} has only one text, so rules cannot be mined on a part of it")
    origin = "mined on one half of the data and judged on the other"
    return rules.apply(mine(corpus, half, corpus, options), origin, corpus, None, ~half)


def audit(
    corpus: Corpus,
    parts: Collection[Part],
    options: Options,
    train: Corpus | None = None,
    model: str | Path | Function | None = None,
    say: Callable[[str], None] = lambda step: None,
) -> Audit:
    """`say` is told of each perturbation as it begins. Mistakes in the options come before any model."""
    if train:
        corpus.check_training(train)
    found = Audit(corpus, train)
    chosen = choose(corpus, options) if "perturbations" in parts else []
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
    subject = Subject(model, corpus, options.sample)
    found.model = subject.overall()
    if "groups" in parts:
        found.groups = subject.groups(groups)
    if "perturbations" in parts:
        found.perturbations = []
        for number, perturbation in enumerate(chosen, start=1):
            say(f"Perturbation {number} of {len(chosen)}: {perturbation.name}")
            if outcome := subject.under(perturbation):
                found.perturbations.append(outcome)
            elif perturbation.name in options.only:
                raise CoherenceError(f"{perturbation.name} applies to no example of {corpus.name}")
    return found
