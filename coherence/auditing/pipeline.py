"""From data, and perhaps a model, to an audit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from coherence.auditing import rules
from coherence.auditing.answer_position import AnswerShortcuts, answer_shortcuts
from coherence.auditing.bag_of_words import bags_of_words
from coherence.auditing.baselines import AgainstBaseline, Baselines, baselines
from coherence.auditing.behaviour import (
    Asking,
    AuditedModel,
    Overall,
    PerturbationResult,
    Subgroup,
    is_chosen,
)
from coherence.auditing.class_corpus import ClassCorpus
from coherence.auditing.corpus import Corpus
from coherence.auditing.cues import Cues, carried_over, find_cues
from coherence.auditing.leaks import Leak, find_leaks
from coherence.auditing.mining import mine
from coherence.auditing.model_answers import members, members_by_answer
from coherence.auditing.option_corpus import OptionCorpus
from coherence.auditing.question_corpus import AnswerabilityCorpus, CandidateCorpus, candidates_of
from coherence.auditing.rule_file import read_rules
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError
from coherence.metrics.official import BY_QUESTION, POSITIVE, official_figures
from coherence.options.auditing import AuditOptions
from coherence.options.settings import Settings
from coherence.perturbations.catalogue import NEEDS_EVIDENCE, PerturbationOptions, choose
from coherence.scoring.predict import Predictor, confirm
from coherence.stats.folds import hashed_folds
from coherence.tasks.base import Classes, Options

Part: TypeAlias = Literal["baselines", "cues", "rules", "bag", "answers", "model", "groups"]
ON_LABELS: tuple[Part, ...] = ("baselines", "cues", "rules", "bag")
ON_DATA: tuple[Part, ...] = (*ON_LABELS, "answers")
ON_MODEL: tuple[Part, ...] = ("model", "groups")


@dataclass(repr=False)
class Audit:
    """A part that was not run is None."""

    corpus: Corpus
    train: Corpus | None
    baselines: Baselines | None = None
    cues: Cues | None = None
    train_cues: Cues | None = None
    leaks: list[Leak] | None = None
    cascade: rules.Cascade | None = None
    bag: dict[str, AgainstBaseline] | None = None
    answers: AnswerShortcuts | None = None
    model: Overall | None = None
    perturbations: list[PerturbationResult] | None = None
    evidence: list[PerturbationResult] | None = None
    """The perturbations `only-evidence` and `without-evidence`."""
    groups: list[Subgroup] | None = None
    not_applicable: list[str] = field(default_factory=list)
    """A sentence for each check that means nothing on this data."""


def corpus_of(
    dataset: Dataset, settings: Settings, figure: str | None = None, official: Sequence[str] = ()
) -> Corpus:
    """`figure` goes before the task's official figures, so that mining aims at it. `official` names those."""
    dataset = dataset.labelled()
    figures, output = official or official_figures(dataset.examples), dataset.task.output
    if figure is not None:
        figures = tuple(dict.fromkeys([_figure_for(dataset, figure), *figures]))
    if kind := {Classes: ClassCorpus, Options: OptionCorpus}.get(type(output)):
        return kind(dataset, settings, figures)
    if all(map(candidates_of, dataset.examples)):
        return CandidateCorpus(dataset, settings, figures)
    return AnswerabilityCorpus(dataset, settings)


def _figure_for(dataset: Dataset, name: str) -> str:
    figure = name.replace("-", "_")
    if not dataset.task.output.names:
        raise CoherenceError(f"`figure=` is for data with classes, and this is {dataset.task.kind} data")
    if figure in BY_QUESTION and POSITIVE not in dataset.task.output.names:
        raise CoherenceError(f"F1a is the F1 of the label {POSITIVE}, which {dataset.name} lacks")
    return figure


def cascade_for(
    corpus: Corpus, train: Corpus | None, options: AuditOptions, leaks: Sequence[Leak]
) -> rules.Cascade:
    """The user's rules, or mined ones. These are never judged on an example that they were mined on."""
    everyone = np.ones(len(corpus), dtype=bool)
    leaking = {column for leak in leaks for column in leak.columns}
    if options.rules:
        if options.mine:
            raise CoherenceError("`mine=` is for mined rules, so it cannot go with `rules=`")
        file = read_rules(options.rules)
        rules.check_against(file, corpus, train, leaking)
        return rules.apply(file, f"from {options.rules}", corpus, train, everyone)
    if train:
        leaking |= {column for leak in find_leaks(train) for column in leak.columns}
        file = mine(train, np.ones(len(train), dtype=bool), corpus, options.mine, leaking)
        return rules.apply(file, f"mined on {train.name}", corpus, train, everyone)
    half = hashed_folds(corpus.fold_keys(corpus.cue_fields), 2, corpus.settings.seed) == 0
    if half.all():
        raise CoherenceError(f"{corpus.name} has only one text, so rules cannot be mined on a part of it")
    origin = "mined on one half of the data and judged on the other"
    return rules.apply(mine(corpus, half, corpus, options.mine, leaking), origin, corpus, None, ~half)


def asking_of(
    corpus: Corpus, parts: Collection[str], sample: int | None, perturbing: PerturbationOptions
) -> tuple[Asking, list[str]]:
    """What these parts ask of a model, and a sentence for each check that does not apply."""
    chosen = choose(corpus.dataset, perturbing) if "model" in parts else []
    asking, reasons = Asking.of(corpus, chosen, sample, by_group="groups" in parts), []
    applied = {one.perturbation.name for one in asking.perturbed}
    for perturbation in (one for one in chosen if one.name not in applied):
        if perturbation.name in perturbing.only:
            raise CoherenceError(f"{perturbation.name} applies to no example of {corpus.name}")
        if perturbation.family == "evidence":
            reasons.append(f"{perturbation.name} applies to no example: {NEEDS_EVIDENCE}.")
    if "model" in parts and not perturbing.only and not any(example.evidence for example in corpus.examples):
        reasons.append("only-evidence and without-evidence need annotated evidence, and there is none.")
    if "groups" in parts and is_chosen(corpus.examples):
        reasons.append("Coherence by group needs a sample, and only the open examples are annotated.")
    return asking, reasons


def run_audit(
    corpus: Corpus,
    parts: Collection[str],
    options: AuditOptions,
    train: Corpus | None,
    predictor: Predictor | None,
    perturbing: PerturbationOptions,
) -> Audit:
    """Any question about the cost comes first. The model is loaded last, once every option is checked."""
    if train:
        corpus.check_training(train)
    audit = Audit(corpus, train)
    if predictor:
        asking, reasons = asking_of(corpus, parts, options.sample, perturbing)
        confirm([(predictor, asking.plans)])
    if not (reason := corpus.nothing_to_predict()):
        _audit_labels(audit, parts, options)
    elif options.rules or options.cues or options.mine:
        raise CoherenceError(reason)
    elif not set(parts).isdisjoint(ON_LABELS):
        audit.not_applicable.append(reason)
    if "answers" in parts and corpus.are_questions:
        audit.answers = answer_shortcuts(corpus, train)
    if predictor is None:
        return audit
    groups = list(members(corpus, audit.cascade, corpus.settings.by)) if "groups" in parts else []
    model = AuditedModel(predictor, corpus, asking)
    audit.model = model.overall()
    audit.not_applicable += reasons
    if "groups" in parts:
        audit.groups = model.groups([*groups, *(members_by_answer(corpus) if corpus.are_questions else ())])
    if "model" in parts:
        results = list(map(model.under, asking.perturbed))
        audit.perturbations = [result for result in results if result.family != "evidence"]
        audit.evidence = [result for result in results if result.family == "evidence"]
    return audit


def _audit_labels(audit: Audit, parts: Collection[str], options: AuditOptions) -> None:
    corpus, train = audit.corpus, audit.train
    if "rules" in parts or "groups" in parts:
        audit.leaks = find_leaks(corpus)
        audit.cascade = cascade_for(corpus, train, options, audit.leaks)
    if "baselines" in parts:
        audit.baselines = baselines(corpus, train)
    if "cues" in parts:
        audit.cues = find_cues(corpus, options)
        audit.train_cues = carried_over(find_cues(train, options), corpus) if train else None
    if "bag" in parts:
        audit.bag = dict(bags_of_words(corpus, train))
