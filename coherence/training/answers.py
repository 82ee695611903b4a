"""Find a question's answers in its text, since an extractive head is trained on their positions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from coherence.errors import CoherenceError, count, some
from coherence.schemas.examples import Example
from coherence.schemas.predictions import Span
from coherence.tasks.base import FreeText, Task
from coherence.tasks.spans import full_span, render, render_unit

_SPACED = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]"
"""A letter or digit, except of the scripts in which an answer need not end at a space, such as Chinese."""
_BOUNDARY = rf"(?!(?<={_SPACED}){_SPACED}|(?<=\d)[.,]\d|(?<=\d[.,])\d)"
"""Neither within a word, nor within a number such as 2,500."""


def _occurrences(answer: str, text: str) -> Iterator[range]:
    """Letter case and white space make no difference, as in matching."""
    pattern = _BOUNDARY + r"\s*".join(map(re.escape, answer.split())) + _BOUNDARY
    return (range(*match.span()) for match in re.finditer(pattern, text, re.IGNORECASE) if match[0])


def answer_ranges(example: Example, span: Span, template: str) -> list[range]:
    """Where any of the answers stands in the span's text: only in the evidence, if it stands there."""
    units, separator = example.texts[0], example.separator
    text = render(units, span, template, separator)
    ranges = [found for answer in dict.fromkeys(example.label.texts) for found in _occurrences(answer, text)]
    evidence = {index for alternative in example.evidence or () for index in alternative}
    in_evidence, start = [], 0
    for index in range(span.first, span.last + 1):
        end = start + len(render_unit(units[index], template)) + len(separator)
        in_evidence += [found for found in ranges if index in evidence and start <= found.start < end]
        start = end
    return in_evidence or ranges


def learnable(task: Task[Any], examples: Sequence[Example], template: str, name: str) -> list[Example]:
    """The examples to train on. A question is left out if its text has none of its answers."""
    if not isinstance(task.output, FreeText):
        return list(examples)
    kept = [
        example
        for example in examples
        if not example.label.texts or answer_ranges(example, full_span(example), template)
    ]
    if not any(example.label.texts for example in kept):
        raise CoherenceError(
            f"no question of {name} has an answer that stands in its text, so an extractive head has "
            "nothing to learn"
        )
    return kept


def answer_warnings(
    task: Task[Any], examples: Sequence[Example], template: str, name: str, *, by_span: bool
) -> Iterator[str]:
    if not isinstance(task.output, FreeText):
        return
    kept = {example.id for example in learnable(task, examples, template, name)}
    if left_out := [repr(example.id) for example in examples if example.id not in kept]:
        yield (
            f"{count(len(left_out), 'question')} of {name} left out of training, as an extractive head can "
            f"only give answers that stand in the text: {some(left_out, 3)}"
        )
    if not by_span and all(example.label.texts for example in examples):
        yield (
            f"every question of {name} has an answer, so training will teach the model never to abstain, "
            "which lowers its coherence. Add unanswerable questions, or with evidence pass `spans=True`"
        )
