"""Put a run's figures together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coherence.metrics import definitions, official, protocols, stated
from coherence.metrics.baseline import text_blind
from coherence.metrics.coherence import Coherence, ExampleScores
from coherence.metrics.groups import group_by
from coherence.metrics.span_table import Samples, SpanTable
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.schemas.figures import Failures, Figures, GroupScores, Intervals, OfficialFigure, Threshold
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answers
from coherence.stats.intervals import bootstrap, mean
from coherence.tasks.base import Task
from coherence.tasks.spans import full_span


@dataclass(frozen=True)
class Evaluation:
    """The annotated examples under a protocol: what figures, paired tests and reports are drawn from."""

    table: SpanTable
    coherence: Coherence

    @classmethod
    def of(
        cls,
        task: Task[Any],
        examples: Sequence[Example],
        answers: Answers,
        settings: Settings,
        samples: Samples,
    ) -> Self | None:
        """None where nothing is annotated."""
        annotated = [example for example in examples if example.annotated]
        if not annotated:
            return None
        table = SpanTable.build(task, annotated, answers, samples)
        return cls(table, protocols.evaluate(table, settings))

    def by_example(self) -> dict[str, Bools | Floats]:
        """Each example's value of each figure that is an average of independent examples."""
        values: dict[str, Bools | Floats] = {"accuracy": definitions.accuracy(self.table)}
        if per_example := self.coherence.per_example:
            values |= {"strict": per_example.strict, "lenient": per_example.lenient}
        return values


def compute_figures(
    task: Task[Any],
    examples: Sequence[Example],
    full_set: Sequence[Example] | None,
    answers: Answers,
    settings: Settings,
    evaluation: Evaluation | None,
) -> Figures:
    """`full_set` is the set that `accuracy_all` is taken from, where that is not the data itself."""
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
        top, gold = _on_full_texts(task, everything, answers)
        figures |= {"accuracy_all": mean(task.is_correct(top, gold)), "majority_all": _majority(everything)}
        figures |= {name: mean(array) for name, array in task.usual_figures(top, gold).items()}
        figures["official"] = _official(task, everything, top, settings)
    values: dict[str, Bools | Floats] = {}
    if evaluation:
        table, coherence, values = evaluation.table, evaluation.coherence, evaluation.by_example()
        figures |= _scores(values, np.arange(len(table.examples)), settings.seed) | {
            "strict": coherence.strict,  # under emnlp2021, that of stories is no average of `values`
            "lenient": coherence.lenient,
            "spans": len(table.gold),
            "sampled": int(np.count_nonzero(table.count(table.weight != 1))),
            "majority": _majority(table.examples),
            "threshold": coherence.threshold,
            "baseline": text_blind(table, settings),
            "failures": coherence.per_example and _failures(table, coherence.per_example),
        }
        if settings.protocol == "stated" and coherence.per_example:
            figures |= _by_kind_of_span(table, coherence.per_example)
            if table.takes_threshold:
                figures["undecided"] = int(stated.undecided(table, coherence.per_example).sum())
    if task.cutoff and any(answer.probs for spans in answers.values() for answer in spans.values()):
        figures["threshold"] = Threshold(method="fixed", values=[task.cutoff[1]])
    return Figures(**figures, by=_breakdowns(task, labelled, answers, values, settings))


def full_text_right(task: Task[Any], labelled: Sequence[Example], answers: Answers) -> Bools:
    return task.is_correct(*_on_full_texts(task, labelled, answers))


def _on_full_texts(task: Task[Any], labelled: Sequence[Example], answers: Answers) -> tuple[Labels, Labels]:
    top = [task.top_class(answers[example.id][full_span(example)]) for example in labelled]
    return np.array(top, dtype=object), np.array([example.label for example in labelled], dtype=object)


def _official(
    task: Task[Any], labelled: Sequence[Example], answers: Labels, settings: Settings
) -> dict[str, OfficialFigure] | None:
    skipped = {"accuracy", "exact_match", "f1"}  # a run has these anyway
    if settings.subset:  # it may lack some of the answers to a question
        skipped.add("question_em")
    if task.ways == 2:  # the benchmark's is over three classes
        skipped.add("macro_f1")
    names = [name for name in official.official_figures(labelled) if name not in skipped]
    scores = official.official_scores(names, task, labelled, answers, settings.seed)
    return {name: OfficialFigure(value=x.value, interval=x.interval) for name, x in scores.items()} or None


def _by_kind_of_span(table: SpanTable, per_example: ExampleScores) -> dict[str, float]:
    right = table.is_correct(per_example.answers)
    kinds = {"with_evidence": table.holds, "without_evidence": ~table.holds}
    return {
        name: mean(definitions.share_right(table, right, rows)) for name, rows in kinds.items() if rows.any()
    }


def _majority(labelled: Sequence[Example]) -> float:
    return max(Counter(example.label for example in labelled).values()) / len(labelled)


def _scores(values: dict[str, Bools | Floats], chosen: Ints, seed: int) -> dict[str, Any]:
    """The fields of `Scores` for some of the annotated examples."""
    if not len(chosen):
        return {"examples": 0}
    intervals = Intervals(**{name: bootstrap(array[chosen], seed) for name, array in values.items()})
    means = {name: mean(array[chosen]) for name, array in values.items()}
    return {"examples": len(chosen), "intervals": intervals, **means}


def _breakdowns(
    task: Task[Any],
    labelled: Sequence[Example],
    answers: Answers,
    values: dict[str, Bools | Floats],
    settings: Settings,
) -> dict[str, dict[str, GroupScores]]:
    if not labelled:
        return {}
    right = full_text_right(task, labelled, answers)
    annotated = np.array([example.annotated for example in labelled])
    rank_among_annotated = np.cumsum(annotated) - 1

    def group(members: list[int]) -> GroupScores:
        scores = _scores(values, rank_among_annotated[members][annotated[members]], settings.seed)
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
    unsupported = accurate & (table.count(wrong & ~table.holds & as_on_full_text) > 0)
    return Failures(
        total=int((~per_example.strict).sum()),
        # emnlp2021 may stop before the full text, and so call an example with that wrong strictly coherent.
        full_text_wrong=int((~accurate & ~per_example.strict).sum()),
        label_without_evidence=int(without_evidence.sum()),
        missed_evidence=int(missed.sum()),
        both=int((without_evidence & missed).sum()),
        right_answer_without_evidence=int(unsupported.sum()),
    )
