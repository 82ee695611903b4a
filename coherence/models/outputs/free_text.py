"""The adapter for the answer to a question. An extractive head is trained on where it stands in the text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from coherence.errors import CoherenceError, count, some
from coherence.models.base import Reply
from coherence.models.outputs.base import Adapter
from coherence.models.replies import GeneratedToken, read_answer, refuses
from coherence.schemas.examples import Example, text_of
from coherence.schemas.predictions import Answer, Request, UnitSet
from coherence.tasks.qa import ABSTAIN
from coherence.tasks.spans import full_span, render, render_unit

_SPACED = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]"
"""A letter or digit, except of the scripts in which an answer need not end at a space, such as Chinese."""
_INSIDE = re.compile(rf"(?<={_SPACED}){_SPACED}|(?<=\d)[.,]\d|(?<=\d[.,])\d")
"""Within a word, or a number such as 2,500. It is slow to compile, so no answer's pattern holds it."""
_PLACEHOLDERS = {"none", "null", "nan", "n/a", "cannotanswer"}
"""What a program writes in place of a missing answer."""


class FreeTextAdapter(Adapter):
    hub_tag = "question-answering"

    def default_prompt(self, words: Mapping[str, str]) -> str:
        return (
            "{context}\n\nAnswer the question from the text above, in as few words as possible. "
            f'If the text does not give the answer, say "{ABSTAIN}".\n{{question}}'
        )

    def read_reply(
        self, request: Request, words: Mapping[str, str], text: str, tokens: Sequence[GeneratedToken]
    ) -> Reply:
        return read_answer(text)

    def prediction_fields(self, result: Any, labels: Sequence[str] | None) -> Mapping[str, Any]:
        return result if isinstance(result, Mapping) else {"answer": result}

    def as_meant(self, example: Example, answer: Answer) -> Answer:
        """A refusal in words abstains, unless those words are a gold answer or stand in the text."""
        text = answer.label if answer.is_free_text else None
        if not (isinstance(text, str) and (text.casefold() in _PLACEHOLDERS or refuses(text))):
            return answer
        own = [*map(text_of, example.texts[0]), *(example.label.texts if example.label else ())]
        return answer if any(_occurrences(text, "\n".join(own))) else Answer.from_text(None)

    def learnable(self, examples: Sequence[Example], template: str, name: str) -> list[Example]:
        """A question is left out if its text has none of its answers. A retrieval miss teaches abstaining."""
        taught = (example.as_supported() for example in examples)
        kept = [
            example
            for example in taught
            if not example.label.texts or answer_ranges(example, full_span(example), template)
        ]
        if not any(example.label.texts for example in kept):
            raise CoherenceError(
                f"no question of {name} has an answer that stands in its text, so an extractive head has "
                "nothing to learn"
            )
        return kept

    def training_warnings(
        self, examples: Sequence[Example], template: str, name: str, *, by_span: bool
    ) -> Iterator[str]:
        kept = {example.id for example in self.learnable(examples, template, name)}
        if left_out := [repr(example.id) for example in examples if example.id not in kept]:
            yield (
                f"{count(len(left_out), 'question')} of {name} left out of training, as an extractive head "
                f"can only give answers that stand in the text: {some(left_out, 3)}"
            )
        if not by_span and all(example.as_supported().label.texts for example in examples):
            yield (
                f"every question of {name} has an answer, so training will teach the model never to "
                "abstain, which lowers its coherence. Add unanswerable questions, or with evidence "
                "pass `spans=True`"
            )

    def head_facts(self, *, invalidate: bool) -> list[str]:
        flag = " The last token means that the input is shuffled; other tools do not read that flag."
        return ["The input's first token means that there is no answer." + flag * invalidate]


def _occurrences(answer: str, text: str) -> Iterator[range]:
    """Letter case and white space make no difference, as in matching."""
    pattern, start = re.compile(r"\s*".join(map(re.escape, answer.split())), re.IGNORECASE), 0
    while (match := pattern.search(text, start)) and match[0]:
        if any(_INSIDE.match(text, end) for end in match.span()):
            start = match.start() + 1
        else:
            start = match.end()
            yield range(*match.span())


def answer_ranges(example: Example, span: UnitSet, template: str) -> list[range]:
    """Where any of the answers stands in the span's text: only in the evidence, if it stands there."""
    units, separator = example.texts[0], example.separator
    text = render(units, span, template, separator)
    ranges = [found for answer in dict.fromkeys(example.label.texts) for found in _occurrences(answer, text)]
    evidence = example.evidence_units
    in_evidence, start = [], 0
    for index in span.indices:
        end = start + len(render_unit(units[index], template)) + len(separator)
        in_evidence += [found for found in ranges if index in evidence and start <= found.start < end]
        start = end
    return in_evidence or ranges
