"""The figures by which SuperGLUE and Russian SuperGLUE rank a task, from the answers on the full texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coherence.schemas.arrays import Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.stats.confusion import class_figures, class_scores
from coherence.stats.intervals import (
    SHARE,
    Rate,
    Statistic,
    estimate,
    mean_of,
)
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
    figures: Sequence[str], task: Task[Any], examples: Sequence[Example], answers: Labels, clusters: Ints
) -> dict[str, Statistic]:
    """Each figure with its 95% interval. `answers` has `task.top_class` of each labelled example."""
    gold = np.array([example.label for example in examples], dtype=object)
    scores: dict[str, Statistic] = {}
    if "accuracy" in figures:
        scores["accuracy"] = Rate.among(task.is_correct(answers, gold), clusters)
    if "macro_f1" in figures or "mcc" in figures:
        index = {name: number for number, name in enumerate(task.output.names)}
        gold_classes, predicted = (np.array([index.get(x, -1) for x in labels]) for labels in (gold, answers))
        by_class = class_scores(gold_classes, predicted, task.output.names, clusters)
        scores |= {"macro_f1": by_class.macro_f1, "mcc": by_class.mcc}
    if not set(BY_QUESTION).isdisjoint(figures):
        questions = question_numbers(examples)
        counts = question_counts(questions, gold == POSITIVE, task.is_correct(answers, gold))
        scores |= _by_whole_questions(counts, clusters[np.unique(questions, return_index=True)[1]])
    if "f1" in figures or "exact_match" in figures:
        usual = task.usual_figures(answers, gold)
        scores |= {name: mean_of(values, clusters) for name, values in usual.items()}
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


def _by_whole_questions(counts: Ints, clusters: Ints) -> dict[str, Statistic]:
    """The answers to one question are never independent, so a row is a question."""

    def f1a(times: Floats, rows: Floats) -> Floats:
        hits, errors = (times @ rows).T
        values: Floats = 2 * hits / np.maximum(2 * hits + errors, 1)
        return values

    (by_answer,) = estimate(f1a, counts[:, :2].astype(np.float64), clusters, SHARE)
    return {"f1a": by_answer, "question_em": mean_of(counts[:, 2] == 1, clusters)}
