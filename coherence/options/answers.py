"""When the answer to a question is right."""

from typing import Literal, TypeAlias

from coherence.options.base import Affects, Options, option

_CHANGES_FIGURES = Affects.SIGNATURE | Affects.FIGURES
Normalization: TypeAlias = Literal[
    "unicode", "squad", "hotpotqa", "musique", "drop", "record", "rucos", "0.2"
]
"""`0.2` is that release's one rule, which its runs keep."""


class AnswerOptions(Options):
    topic = "Answers to questions"

    match: Literal["exact", "f1"] | None = option(
        None,
        "When the answer to a question is right: exact, or f1 for an F1 of 0.5 or more.",
        _CHANGES_FIGURES,
        unset="exact",
    )
    normalize: Normalization | None = option(
        None,
        "Compare answers by unicode, or by the scorer of squad, hotpotqa, musique, drop, record or rucos.",
        _CHANGES_FIGURES,
        value="RULE",
        unset="a released set's own, else unicode",
    )
