"""The figures by which SuperGLUE and Russian SuperGLUE rank a task, from the answers on the full texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coherence.schemas.arrays import Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.stats.confusion import DRAWS, class_figures, class_scores
from coherence.stats.intervals import bootstrap, mean, percentile_interval, resamples
from coherence.stats.rates import Rate, Statistic
from coherence.tasks.base import Task

TITLES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "mcc": "Matthews",
    "f1a": "F1a",
    "question_em": "EM by question",
    "f1": "F1",
    "exact_match": "EM",
}
BY_TASK = {
    "AX-b": ("mcc",),
    "CB": ("macro_f1", "accuracy"),
    "COPA": ("accuracy",),
    "MultiRC": ("f1a", "question_em"),
    "RTE": ("accuracy",),
    "WiC": ("accuracy",),
    "WSC": ("accuracy",),
    "BoolQ": ("accuracy",),
    "ReCoRD": ("f1", "exact_match"),
}
"""By the English task's name. The first figure is the main one."""
BY_QUESTION = BY_TASK["MultiRC"]
POSITIVE = "true"
"""The class whose F1 is F1a."""
_DIAGNOSTIC_COLUMNS = {"logic", "knowledge", "lexical-semantics", "predicate-argument-structure"}


def official_figures(examples: Sequence[Example]) -> tuple[str, ...]:
    """The figures of the task that these examples are from. Nothing tells CB and RTE from other data."""
    columns = {key for example in examples for key in example.model_extra or ()}
    names = {str((example.model_extra or {}).get("superglue_task")) for example in examples}
    if len(names) == 1 and (name := names.pop()) in BY_TASK:
        return BY_TASK[name]
    if "idx" in columns and columns >= {"verb", "negation"}:
        return BY_TASK["CB"]
    return BY_TASK["AX-b"] if "idx" in columns and len(columns & _DIAGNOSTIC_COLUMNS) > 1 else ()


def official_scores(
    figures: Sequence[str], task: Task[Any], examples: Sequence[Example], answers: Labels, seed: int
) -> dict[str, Statistic]:
    """Each figure with its 95% interval. `answers` has `task.top_class` of each labelled example."""
    gold = np.array([example.label for example in examples], dtype=object)
    scores: dict[str, Statistic] = {}
    if "accuracy" in figures:
        scores["accuracy"] = Rate.among(task.is_correct(answers, gold))
    if "macro_f1" in figures or "mcc" in figures:
        index = {name: number for number, name in enumerate(task.output.names)}
        gold_classes, predicted = (np.array([index.get(x, -1) for x in labels]) for labels in (gold, answers))
        by_class = class_scores(gold_classes, predicted, task.output.names, seed)
        scores |= {"macro_f1": by_class.macro_f1, "mcc": by_class.mcc}
    if not set(BY_QUESTION).isdisjoint(figures):
        counts = question_counts(question_numbers(examples), gold == POSITIVE, task.is_correct(answers, gold))
        scores |= _resampling_questions(counts, seed)
    if "f1" in figures or "exact_match" in figures:
        usual = task.usual_figures(answers, gold)
        scores |= {name: Statistic(mean(values), bootstrap(values, seed)) for name, values in usual.items()}
    return {name: scores[name] for name in figures}


def from_confusions(figure: str, confusions: Floats, classes: Sequence[str]) -> Floats:
    """By confusion matrix, its accuracy, macro F1, correlation or F1a."""
    columns = ["accuracy", "macro_f1", "mcc", *("f1a" if name == POSITIVE else "" for name in classes)]
    values: Floats = np.nan_to_num(class_figures(confusions)[:, columns.index(figure)])
    return values


def question_numbers(examples: Sequence[Example]) -> Ints:
    """By example, the number of the question that it is an answer to."""
    ids = [str((example.model_extra or {}).get("question_id", example.id)) for example in examples]
    return np.unique(ids, return_inverse=True)[1]


def question_counts(questions: Ints, is_positive: Any, is_correct: Any) -> Ints:
    """A row for each question: its true positives, its errors, and 1 if it has no error."""
    hits, errors = (np.bincount(questions, weights) for weights in (is_positive & is_correct, ~is_correct))
    return np.column_stack([hits, errors, errors == 0]).astype(int)


def by_question(totals: Ints, questions: int) -> dict[str, Floats]:
    """F1a and EM from the sums of `question_counts`, which are on the last axis."""
    hits, errors, exact = np.moveaxis(totals, -1, 0)
    return {"f1a": 2 * hits / np.maximum(2 * hits + errors, 1), "question_em": exact / questions}


def _resampling_questions(counts: Ints, seed: int) -> dict[str, Statistic]:
    """The answers to one question are not independent, so whole questions are drawn."""
    kinds, frequencies = np.unique(counts, axis=0, return_counts=True)
    drawn = by_question(np.concatenate([*resamples(frequencies, seed, DRAWS)]) @ kinds, len(counts))
    return {
        name: Statistic(float(value), percentile_interval(drawn[name]) if len(counts) > 1 else None)
        for name, value in by_question(counts.sum(axis=0), len(counts)).items()
    }
