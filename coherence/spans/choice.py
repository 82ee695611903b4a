"""Choice between stories: on a span without the conflict, the right answer is to be undecided."""

from collections.abc import Sequence
from typing import Any

from coherence.errors import CoherenceError
from coherence.schemas.examples import ChoiceExample, speaker_and_text
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer, Span
from coherence.spans.ranges import SpanRanges, spans_around
from coherence.spans.task import Task, render


class Choice(Task[ChoiceExample]):
    name = "choice"
    default = None

    def spans(self, example: ChoiceExample) -> SpanRanges:
        """A span in which the stories read the same asks nothing, so it does not count."""
        differs = (units.count(units[0]) < len(units) for units in zip(*example.readings(), strict=True))
        return spans_around(((i, i) for i, differ in enumerate(differs) if differ), example.size)

    def text(self, example: ChoiceExample, span: Span, template: str) -> dict[str, Any]:
        return {"stories": [render(story, span, template, example.separator) for story in example.stories]}

    def content(self, example: ChoiceExample) -> Any:
        return tuple(tuple(map(speaker_and_text, story)) for story in example.stories)

    def check(self, example: ChoiceExample, answer: Answer) -> None:
        n = len(example.stories)
        if answer.probs is not None and not (isinstance(answer.probs, list) and len(answer.probs) == n):
            raise ValueError(f"probs must be a list of {n} numbers, one for each story")
        if answer.label not in (None, INVALID, *range(n)):
            raise ValueError(f"label {answer.label!r} is not a story's index (0 to {n - 1}), null or invalid")

    def margin(self, answer: Answer) -> float:
        if not isinstance(answer.probs, list):
            return super().margin(answer)  # labels take no threshold
        second, highest = sorted(answer.probs)[-2:]
        return highest - second


def task_for(
    examples: Sequence[ChoiceExample], ways: int | None, labels: Sequence[str]
) -> Task[ChoiceExample]:
    if ways is not None:
        raise CoherenceError("--two-way and --three-way apply to entailment data, and this is choice data")
    return Choice()
