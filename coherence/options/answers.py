"""When the answer to a question is right."""

from typing import Literal

from coherence.options.base import Affects, Options, option

_CHANGES_FIGURES = Affects.SIGNATURE | Affects.FIGURES


class AnswerOptions(Options):
    topic = "Answers to questions"

    match: Literal["exact", "f1"] | None = option(
        None,
        "When the answer to a question is right: exact, or f1 for an F1 of 0.5 or more.",
        _CHANGES_FIGURES,
        unset="exact",
    )
