"""Put a run's figures together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from coherence.metrics import definitions, official, stated
from coherence.metrics.bounds import Bounds
from coherence.metrics.erasure import mean_where_known
from coherence.metrics.evaluation import ByExample, Evaluation, full_text_right, on_full_texts
from coherence.metrics.groups import clusters_of, group_by
from coherence.metrics.protocols import protocol_of
from coherence.metrics.span_table import SpanTable
from coherence.metrics.stated import ExampleScores
from coherence.options.settings import Settings
from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Example
from coherence.schemas.figures import (
    AnswerCount,
    Baseline,
    Estimate,
    Failures,
    Figures,
    GroupScores,
    Intervals,
    RunIntervals,
    Threshold,
)
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answers
from coherence.stats.intervals import mean
from coherence.tasks.base import Task


def compute_figures(
    task: Task[Any],
    examples: Sequence[Example],
    full_set: Sequence[Example] | None,
    answers: Answers,
    settings: Settings,
    basis: Evaluation | Bounds | None,
) -> Figures:
    """`full_set` is the set that `accuracy_all` is taken from, where that is not the data itself.

    The `basis` of coherence is the annotated examples, or the bounds where those are no sample.
    """
    labelled = [example for example in examples if example.label is not None]
    everything = labelled if full_set is None else full_set
    figures: dict[str, Any] = {
        "examples": 0,
        "spans": 0,
        "examples_all": len(everything),
        "unlabelled": len(examples) - len(labelled),
        "invalid": sum(answer.label == INVALID for spans in answers.values() for answer in spans.values()),
    }
    if everything:
        top, gold = on_full_texts(task, everything, answers)
        figures |= {"accuracy_all": mean(task.is_correct(top, gold)), "majority_all": _majority(gold)}
        labels = np.array([example.label for example in everything], dtype=object)
        figures |= {name: mean(array) for name, array in task.usual_figures(top, labels).items()}
        figures["official"] = _official(task, everything, top, settings)
    values = None
    if isinstance(basis, Evaluation):
        values = basis.values
        figures |= _of_all(task, values, answers)
        figures |= _of_annotated(basis, figures["intervals"], settings, is_free_text="exact_match" in figures)
    elif basis:
        values = ByExample.of_bounds(task, basis, answers, settings)
        figures |= _of_all(task, values, answers) | _of_bounds(task, basis, answers, settings)
    if task.output.cutoff and any(answer.probs for spans in answers.values() for answer in spans.values()):
        figures["threshold"] = Threshold(method="fixed", values=[task.output.cutoff[1]])
    return Figures(**figures, by=_breakdowns(task, labelled, answers, values, settings))


def _of_all(task: Task[Any], values: ByExample, answers: Answers) -> dict[str, Any]:
    scores = values.scores(np.arange(len(values.examples)))
    return scores | {
        "intervals": RunIntervals(**dict(scores["intervals"])),
        "clusters": values.clusters.number,
        "clustered_by": values.clusters.by,
        "majority": _majority(on_full_texts(task, values.examples, answers)[1]),
    }


def _of_annotated(
    evaluation: Evaluation, intervals: Intervals, settings: Settings, *, is_free_text: bool
) -> dict[str, Any]:
    table, coherence = evaluation.table, evaluation.coherence
    figures = _erasure(evaluation, intervals, settings) | {
        "strict": coherence.strict,  # under emnlp2021, that of stories is no average
        "lenient": coherence.lenient,
        "spans": len(table.gold),
        "sampled": int(np.count_nonzero(table.count(table.weight != 1))),
        "threshold": coherence.threshold,
        "baseline": _text_blind(table, settings),
        "failures": coherence.per_example and _failures(table, coherence.per_example),
    }
    if protocol_of(settings).FOLLOWS_DEFINITIONS and coherence.per_example:
        right = table.is_correct(coherence.per_example.answers)
        figures |= {name: share.value for name, share in evaluation.by_kind_of_span(right).items()}
        if is_free_text:
            figures["answers_without_evidence"] = _commonest(table.top[~right & ~table.holds])
        if table.takes_threshold:
            figures["undecided"] = int(stated.undecided(table, coherence.per_example).sum())
    return figures


def _of_bounds(task: Task[Any], bounds: Bounds, answers: Answers, settings: Settings) -> dict[str, Any]:
    """The text-blind baseline is the default answer, whose strict coherence needs no evidence."""
    examples, threshold = bounds.examples, settings.threshold
    figures: dict[str, Any] = {"spans": sum(len(answers[example.id]) for example in examples)}
    if not task.output.takes_threshold:
        share = mean(np.array([example.label == task.default_of(example) for example in examples]))
        accuracy = _majority(on_full_texts(task, examples, answers)[1])
        rules = {"accuracy": "always the majority", "strict": "always the default"}
        figures["baseline"] = Baseline(accuracy=accuracy, strict=share, rules=rules) if share else None
    elif threshold is not None:
        figures["threshold"] = Threshold(method="fixed", values=[threshold])
    return figures


def _erasure(evaluation: Evaluation, intervals: Intervals, settings: Settings) -> dict[str, Any]:
    clusters, erasure = evaluation.clusters.numbers, evaluation.erasure
    falls = {name: mean_where_known(values, clusters) for name, values in evaluation.falls.items()}
    control = (
        erasure.control(evaluation.table.task, clusters, settings.seed)
        if erasure and settings.control
        else None
    )
    return {name: fall.value for name, fall in falls.items()} | {
        "intervals": intervals.model_copy(update={name: fall.interval for name, fall in falls.items()}),
        "control": control,
    }


def _official(
    task: Task[Any], labelled: Sequence[Example], answers: Labels, settings: Settings
) -> dict[str, Estimate] | None:
    skipped = {"accuracy", "exact_match", "f1"}  # a run has these anyway
    if settings.subset:  # it may lack some of the answers to a question
        skipped.add("question_em")
    if task.output.ways == 2:  # the benchmark's is over three classes
        skipped.add("macro_f1")
    names = [name for name in official.official_figures(labelled) if name not in skipped]
    scores = (
        official.official_scores(
            names, task, labelled, answers, clusters_of(labelled, settings.cluster).numbers
        )
        if names
        else {}
    )
    return {name: Estimate(value=x.value, interval=x.interval) for name, x in scores.items()} or None


def _text_blind(table: SpanTable, settings: Settings) -> Baseline:
    """The best value of each figure that needs no reading of the text."""
    best: dict[str, tuple[float, str]] = {}
    for description, answers in table.task.blind_answers(table.positions, table.gold, settings.protocol):
        blind = replace(table, top=answers, margin=np.full(len(answers), np.inf))
        coherence = protocol_of(settings).evaluate(blind, settings)
        accuracy = mean(definitions.accuracy(blind))
        figures = {"accuracy": accuracy, "strict": coherence.strict, "lenient": coherence.lenient}
        for name, value in figures.items():
            if name not in best or value > best[name][0]:
                best[name] = value, description
    values = {name: value for name, (value, _) in best.items()}
    return Baseline(**values, rules={name: rule for name, (_, rule) in best.items()})


def _commonest(answers: Labels, most: int = 5) -> list[AnswerCount]:
    """A way of abstaining that we do not know shows here, at the top."""
    counts = Counter(answer for answer in answers if answer != INVALID)
    ranked = sorted(counts, key=lambda answer: (-counts[answer], answer))
    return [AnswerCount(answer=answer, spans=counts[answer]) for answer in ranked[:most]]


def _majority(gold: Labels) -> float:
    return max(Counter(gold).values()) / len(gold)


def _breakdowns(
    task: Task[Any],
    labelled: Sequence[Example],
    answers: Answers,
    values: ByExample | None,
    settings: Settings,
) -> dict[str, dict[str, GroupScores]]:
    if not labelled:
        return {}
    right = full_text_right(task, labelled, answers)
    ranks = {example.id: rank for rank, example in enumerate(values.examples if values else ())}

    def group(members: list[int]) -> GroupScores:
        among = [ranks[labelled[index].id] for index in members if labelled[index].id in ranks]
        scores = values.scores(np.array(among)) if values and among else {"examples": 0}
        return GroupScores(**scores, examples_all=len(members), accuracy_all=mean(right[members]))

    return {
        field: {value: group(members) for value, members in group_by(labelled, field).items()}
        for field in dict.fromkeys(["label", *settings.by])
    }


def _failures(table: SpanTable, per_example: ExampleScores) -> Failures:
    accurate = definitions.accuracy(table)
    wrong = ~table.is_correct(per_example.answers) & per_example.counted
    without_evidence = accurate & (table.count(wrong & ~table.holds) > 0)
    missed = accurate & (table.count(wrong & table.holds) > 0)
    as_on_full_text = table.task.is_correct(per_example.answers, table.labels)
    unsupported = wrong & ~table.holds & as_on_full_text & accurate[table.example]
    return Failures(
        total=int((~per_example.strict).sum()),
        # emnlp2021 may stop before the full text, and so call an example with that wrong strictly coherent.
        full_text_wrong=int((~accurate & ~per_example.strict).sum()),
        label_without_evidence=int(without_evidence.sum()),
        missed_evidence=int(missed.sum()),
        both=int((without_evidence & missed).sum()),
        right_answer_without_evidence=int(np.count_nonzero(table.count(unsupported))),
        right_answer_with_no_unit=int(np.count_nonzero(table.count(unsupported & (table.in_evidence == 0)))),
    )
