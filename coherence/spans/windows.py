"""Answer a span that is too long for a model from overlapping windows of whole units.

Windows are measured in words, not in a model's tokens, so that every model is asked the same questions
and the same examples are left out.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from coherence.schemas.examples import Example
from coherence.schemas.predictions import Answer, Span
from coherence.spans.task import Task, holds_evidence


class Windows:
    """The windows over one example. They are placed from its start, and the evidence plays no part."""

    def __init__(self, example: Example, words: int) -> None:
        self.example, self.words = example, words
        self._before = list(accumulate(example.words_by_unit(), initial=0))
        self.spans = self._place()

    def _length(self, first: int, last: int) -> int:
        return self._before[last + 1] - self._before[first]

    def _place(self) -> list[Span]:
        """Each takes as many units as fit, and the next starts with the last half-window's worth of it."""
        windows: list[Span] = []
        first = last = 0
        while True:
            while last + 1 < self.example.size and self._length(first, last + 1) <= self.words:
                last += 1
            windows.append(Span(first, last))
            if (last := last + 1) == self.example.size:
                return windows
            while first < last and (
                2 * self._length(first, last - 1) > self.words or self._length(first, last) > self.words
            ):
                first += 1

    def hold_evidence(self) -> bool:
        """Whether some alternative lies within one window, if the example needs evidence."""
        return not self.example.evidence or any(holds_evidence(self.spans, self.example.evidence))

    def pieces(self, span: Span) -> list[Span]:
        """The span itself if it fits; otherwise its part of each window, less those inside another part."""
        if self._length(*span) <= self.words:
            return [span]
        cut = (Span(max(first, span.first), min(last, span.last)) for first, last in self.spans)
        pieces: list[Span] = []
        for piece in cut:
            if pieces and piece.first == pieces[-1].first and piece.last >= pieces[-1].last:
                pieces[-1] = piece
            elif piece.first <= piece.last and not (pieces and piece.last <= pieces[-1].last):
                pieces.append(piece)
        return pieces


def combine(task: Task[Any], example: Example, answers: Sequence[Answer]) -> Answer:
    """The most confident answer other than the default label; failing that, the most confident of all."""

    def rank(answer: Answer) -> tuple[bool, float]:
        confidence = max(answer.probs.values()) if isinstance(answer.probs, dict) else task.margin(answer)
        return task.top_class(answer) != task.default_of(example), confidence

    return max(answers, key=rank)
