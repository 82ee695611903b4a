"""Words for readers: those that depend on a task's kind of output, and short names for runs."""

import re
from collections.abc import Collection
from itertools import groupby
from os.path import commonprefix
from typing import Any, NamedTuple

from coherence.errors import some
from coherence.metrics.protocols import protocol_of
from coherence.options.scoring import ProtocolOptions
from coherence.tasks.base import FreeText, Options, Task


class Wording(NamedTuple):
    task: str
    """What the model is asked, and what is right on a span."""
    answer: str
    """What a model gives: a label, a choice or an answer."""
    default: str
    """What it should do on a span without the evidence."""
    is_free_text: bool = False

    @property
    def an_answer(self) -> str:
        return f"{'an' if self.answer[0] in 'aeiou' else 'a'} {self.answer}"

    @property
    def unfounded(self) -> str:
        """What is given without the evidence. With free text, the right answer is counted apart."""
        return "another answer" if self.is_free_text else self.an_answer


_BY_OUTPUT = {
    Options: Wording(
        "The model reads two or more stories and chooses the plausible one. The evidence is the units that "
        "conflict in an implausible story. On a span with the evidence the model must choose rightly, and on "
        "any other it must be undecided: its two highest probabilities differ by less than a threshold, ρ.",
        "choice",
        "no choice",
    ),
    FreeText: Wording(
        "The model reads a text and answers a question about it. On a span with the evidence it must give a "
        "right answer, and on any other it must abstain.",
        "answer",
        "no answer",
        is_free_text=True,
    ),
}


def wording_of(task: Task[Any]) -> Wording:
    if fixed := _BY_OUTPUT.get(type(task.output)):
        return fixed
    names = task.example_type.text_name, *task.example_type.question_names
    default = str(task.default or "the default label")
    return Wording(
        f"The model reads each example's {' and '.join(names)}, and gives one of the labels "
        f"{some(task.output.names)}. On a span with the evidence it must give the example's label, and on "
        f"any other {default}{'' if task.default else ', if the data names one'}.",
        "label",
        default,
    )


def in_protocol(text: str, options: ProtocolOptions) -> str:
    """One of our own sentences, with "probe" for "span" where the protocol asks about any set of units."""
    if not protocol_of(options).LISTS_UNITS:
        return text
    return re.sub(r"\b([Ss])pan(?=s?\b)", lambda match: "Probe" if match[1] == "S" else "probe", text)


def shortened(names: Collection[str], limit: int) -> dict[str, str]:
    """A name over the limit keeps its start, its end, and each place where it first differs from another."""
    short = {name: name if len(name) <= limit else _elided(name, names, limit // 4) for name in names}
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def _elided(name: str, names: Collection[str], reach: int) -> str:
    kept = {*range(reach), *range(len(name) - reach, len(name))}
    for other in set(names) - {name}:
        fork = len(commonprefix([name, other]))  # noqa: RUF071
        kept.update(range(fork - reach // 2, fork + reach))
    runs = groupby(range(len(name)), kept.__contains__)
    return "".join("".join(name[i] for i in places) if is_kept else "…" for is_kept, places in runs)
