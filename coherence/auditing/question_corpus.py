"""How an audit counts where the answer is free text, which has no classes to predict."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from coherence.auditing.class_corpus import ClassCorpus
from coherence.auditing.corpus import NONE
from coherence.auditing.option_corpus import OptionCorpus
from coherence.metrics.official import official_scores
from coherence.schemas.arrays import Bools, Floats, Ints, Labels
from coherence.schemas.examples import Example
from coherence.stats.confusion import ClassScores


class AnswerabilityCorpus(ClassCorpus):
    """The one thing about a question that is a class."""

    target = "whether a question has an answer, not what the answer is"
    are_questions = True
    lead_in = "Whether a question has an answer: "

    def _classes(self) -> list[str]:
        return ["answerable", "unanswerable"]

    def labels_of(self, answers: Ints) -> Labels:
        return np.array([*self.classes, None], dtype=object)[answers]

    def nothing_to_predict(self) -> str | None:
        if len(set(self.gold.tolist())) > 1:
            return None
        return (
            "Baselines, cues, rules and bags of words predict whether a question has an answer, "
            f"and every question here is {self.majority()}."
        )

    def describe_cue(self, cue: str, field: str, label: str) -> str:
        return f'the {field} has "{cue}", the question is {label} in'


def candidates_of(example: Example) -> Sequence[str]:
    """The texts from which the answer is chosen, such as ReCoRD's entities. Most questions have none."""
    texts = (example.model_extra or {}).get("candidates")
    return texts if isinstance(texts, list) and all(isinstance(text, str) for text in texts) else ()


class CandidateCorpus(OptionCorpus):
    """Questions that list their candidates. Several of these may be right, or none."""

    target = "which of a question's candidates is an answer; the majority is a position in their list"
    answer_prefix = "candidate "
    cue_heading = "The candidate with it tends to be"
    productivity = "where just one candidate has the cue, how often that candidate is right"
    has_class_scores = False
    are_questions = True

    def _size(self, example: Example) -> int:
        return len(candidates_of(example))

    def _classes(self) -> list[str]:
        return list(map(str, range(self.sizes.max())))

    def _gold(self) -> Ints:
        """The first right candidate."""
        first: Ints = self.position[np.lexsort((~self.right_rows, self.owner))[self.starts]]
        return first

    def _row_texts(self, example: Example) -> dict[str, list[str]]:
        """Every candidate is in the passage, so the passage cannot tell them apart."""
        candidates = list(candidates_of(example))
        return {"candidate": candidates} | {k: [v] * len(candidates) for k, v in example.questions.items()}

    @cached_property
    def _rows(self) -> tuple[Labels, Labels]:
        """By row, the candidate and the gold answers."""
        candidates = [text for example in self.examples for text in candidates_of(example)]
        gold = np.array([example.label for example in self.examples], dtype=object)
        return np.array(candidates, dtype=object), gold[self.owner]

    @cached_property
    def right_rows(self) -> Bools:
        return self.task.is_correct(*self._rows)

    @cached_property
    def _row_figures(self) -> dict[str, Any]:
        return {"accuracy": self.right_rows, **self.task.usual_figures(*self._rows)}

    @cached_property
    def chance(self) -> Floats:
        chance: Floats = self.rows_by_example(self.right_rows) / self.sizes
        return chance

    def _of_answers(self, by_row: Any, answers: Ints, otherwise: object) -> Any:
        exists = (answers != NONE) & (answers < self.sizes)
        return np.where(exists, by_row[self.starts + answers * exists], np.array(otherwise, by_row.dtype))

    def labels_of(self, answers: Ints) -> Labels:
        labels: Labels = self._of_answers(self._rows[0], answers, "")
        return labels

    def is_right(self, answers: Ints) -> Bools:
        right: Bools = self._of_answers(self.right_rows, answers, False)
        return right

    def score(self, answers: Ints, among: Bools) -> ClassScores:
        examples, labels = list(compress(self.examples, among)), self.labels_of(answers)[among]
        figures = official_scores(self.figures, self.task, examples, labels, self.clusters.numbers[among])
        return ClassScores.without_classes(self.rate(self.is_right(answers)[among], among), figures)

    def sampled_figures(self, answers: Ints) -> dict[str, float]:
        return {name: self._of_answers(rows, answers, 0).mean() for name, rows in self._row_figures.items()}
