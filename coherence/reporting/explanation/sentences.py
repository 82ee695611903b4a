"""At most five sentences on a run's gap. `docs/guides/explaining.md` gives the rule for each."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from coherence.errors import count
from coherence.metrics import patterns, stated
from coherence.metrics.bounds import Bounds
from coherence.metrics.evidence_use import Count
from coherence.reporting.entries import sampled
from coherence.reporting.explanation.analysis import Analysis, Consistency
from coherence.reporting.numbers import percent
from coherence.reporting.wording import Wording, wording_of
from coherence.schemas.arrays import Bools
from coherence.schemas.labels import INVALID
from coherence.stats.significance import ALPHA

MAX_SENTENCES = 5
MIN_EXAMPLES = 5
"""No cause is named from fewer examples."""
SOME, MOST = 0.25, 0.75
"""The share of the gap that a cause must cover to be named, and to rule out the later ones."""


class Sentence(NamedTuple):
    text: str
    cause: str | None = None
    """The cause that it names, if it does more than describe."""


def on_bounds(bounds: Bounds | None) -> list[Sentence]:
    """For a run in which some labelled examples have no evidence."""
    if bounds is None or all(example.annotated for example in bounds.examples):
        return []
    (low, high), of = map(percent, bounds.strict), f"all {count(len(bounds.examples), 'labelled example')}"
    if not bounds.open:
        return [Sentence(f"No example is open, so strict coherence on {of} is exactly {low}.")]
    text = f"Whatever the evidence is, strict coherence on {of} is between {low} and {high}."
    return [Sentence(f"{text} Annotating the {count(len(bounds.open), 'open example')} makes it exact.")]


def on_consistency(found: Consistency, words: Wording, *, has_bounds: bool) -> list[Sentence]:
    """For a run with no annotated sample."""
    inconsistent, bound, _ = found
    first, at_most, last = [
        Sentence(
            f"In {inconsistent.count:,} of {count(inconsistent.total, 'example')}, a span gets "
            f"{words.an_answer} that a span around it does not, as that one gets {words.default}."
        ),
        Sentence(
            "Neither such an example nor one whose full text is wrong can be coherent, so whatever the "
            f"evidence is, strict coherence on these examples is at most {percent(bound.value)}."
        ),
        Sentence("What the gap to accuracy is made of cannot be told until a random sample is annotated."),
    ]
    return [first, last] if has_bounds else [first, at_most, last]


def on_retrieval(use: Mapping[str, Count]) -> list[Sentence]:
    """For a retrieval log."""

    def share(name: str) -> str:
        return f"{use[name].members.sum():,} of {use[name].among.sum():,}"

    if "retrieved" not in use:
        return []
    text = f"All the gold passages were retrieved for {share('retrieved')} questions."
    if "right_with_evidence" in use:
        text += f" With them, the answer is right in {share('right_with_evidence')}."
    if "abstains_when_missed" in use:
        text += (
            f" Without them, the system abstains as it should in {share('abstains_when_missed')}, and gives "
            f"the right answer all the same in {use['right_when_missed'].members.sum():,}."
        )
    return [Sentence(text)]


class Diagnosis:
    """Tries each cause in turn. One that is named takes its examples from those left for the next."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.gap, self.figures = analysis, analysis.gap, analysis.figures
        self.words = wording_of(self.gap.table.task)
        self.size = int(self.gap.members.sum())
        self.unexplained = self.gap.members.copy()
        # No slip gives the right text, so a question's answers need no control.
        is_controlled = not self.words.is_free_text
        self.leak = patterns.leak(self.gap, analysis.clusters, MIN_EXAMPLES) if is_controlled else None

    def sentences(self) -> list[Sentence]:
        habits = [self._threshold, self._end_unit]
        shortcuts = [self._same_answer, self._other_unit, self._no_evidence]
        # Another threshold may hide a shortcut's errors, but a wrong one cannot make the label leak.
        in_order = [*shortcuts, *habits] if self.leak and self.leak.is_clear else [*habits, *shortcuts]
        tests = (self._undecided, self._invalid, *in_order, self._partial)
        causes = [sentence for test in tests for sentence in test()]
        has_cause = any(sentence.cause for sentence in causes)
        everything = [self._size(), *self._baseline(), *causes, *self._chance(has_cause), *self._direction()]
        return [*on_retrieval(self.analysis.evidence_use), *everything[:MAX_SENTENCES]]

    def _covers(self, examples: Bools, share: float) -> bool:
        return int((examples & self.unexplained).sum()) >= max(MIN_EXAMPLES, share * self.size)

    def _of_gap(self, examples: Bools) -> str:
        return f"{int((examples & self.gap.members).sum()):,} of the gap's {count(self.size, 'example')}"

    def _size(self) -> Sentence:
        strict, multi_span = percent(self.figures["strict"].value), int(self.gap.multi_span.sum())
        start = "On the sampled spans, strict" if sampled(self.analysis.run.signature) else "Strict"
        if not multi_span:
            start = f"No example has a scored span besides its full text, so {start.lower()}"
        if not self.size:
            return Sentence(f"{start} coherence equals accuracy, {strict}, and there is no gap to explain.")
        text = (
            f"{start} coherence is {strict}, {percent(self.figures['gap'].value)} points below accuracy: "
            f"{self.size:,} of {count(len(self.unexplained), 'example')} "
            f"{'has' if self.size == 1 else 'have'} the right answer and a wrong span"
        )
        if multi_span < len(self.unexplained):
            points = percent(self.analysis.multi_span["gap"].value)
            text += f", and on the {multi_span:,} with more than one span the gap is {points} points"
        return Sentence(f"{text}.")

    def _baseline(self) -> Iterator[Sentence]:
        figures = self.analysis.run.record.figures
        if figures.baseline and 0 < figures.baseline.strict >= (figures.strict or 0):
            yield Sentence(
                f"A rule that never reads the text reaches {percent(figures.baseline.strict)}, so this "
                "strict coherence does not show that the model follows the evidence."
            )

    def _undecided(self) -> Iterator[Sentence]:
        undecided = int(stated.undecided(self.gap.table, self.gap.scores).sum())
        if stated.is_nearly_all(undecided, len(self.gap.right), self.figures["with_evidence"].value):
            self.unexplained &= self.gap.right[self.gap.table.full]
            yield Sentence(
                f"The threshold ρ leaves {undecided:,} of {count(len(self.gap.right), 'span')} undecided, so "
                "coherence says more of how close the model's probabilities are than of its reasons.",
                "undecided",
            )

    def _invalid(self) -> Iterator[Sentence]:
        only_invalid = ~self.gap.has(~self.gap.right & (self.gap.scores.answers != INVALID))
        if self._covers(only_invalid, SOME):
            self.unexplained &= ~only_invalid
            yield Sentence(
                f"In {self._of_gap(only_invalid)}, every wrong answer is invalid or could not be parsed.",
                "invalid",
            )

    def _threshold(self) -> Iterator[Sentence]:
        if (best := self.analysis.best_threshold) is None:
            return
        tuned, baseline = best.figures["strict"].value or 0, self.analysis.run.record.figures.baseline
        gained = int(best.coherent.sum() - self.gap.scores.strict.sum())
        # A threshold at which the model never answers also closes the gap, and explains nothing.
        if gained < max(2, SOME * self.size) or (baseline and tuned <= baseline.strict):
            return
        curve = [figures["strict"] for figures in self.analysis.curve.values()]
        moved = f"moving only the threshold takes strict from {percent(min(curve))} to {percent(max(curve))}"
        result = f"a cross-validated one gives {percent(tuned)}"
        separable = self.analysis.counts["separable"]
        if best.p >= ALPHA or 2 * separable.count <= separable.total:
            doubt = ", a gain that could be chance" if best.p >= ALPHA else ""
            yield Sentence(f"{moved.capitalize()}, and {result}{doubt}.")
            return
        is_main = self._covers(best.coherent, MOST)
        if is_main:
            self.unexplained &= ~best.coherent
        yield Sentence(
            f"The threshold is in the wrong place: {result} for strict coherence. That is {gained:,} more "
            f"examples, counting full texts that become right, and repairs {self._of_gap(best.coherent)}.",
            "threshold",
        )

    def _end_unit(self) -> Iterator[Sentence]:
        for end, other in permutations(reversed(self.analysis.end_units)) if self.analysis.end_units else ():
            unit = self.analysis.end_units[end]
            misled, control = (self.figures[f"follows_{name}_unit"] for name in (end, other))
            enough = (
                min(np.isfinite(ends.misled).sum() for ends in self.analysis.end_units.values())
                >= MIN_EXAMPLES
            )
            if (
                enough
                and misled.interval
                and control.interval
                and control.interval[1] < 0.5 < misled.interval[0]
            ):
                self.unexplained &= ~unit.follows
                yield Sentence(
                    f"The model leans on a span's {end} unit: where that unit alone gets an answer that is "
                    f"wrong for the span, the span gets it too {percent(misled.value)}% of the time, against "
                    f"{percent(control.value)}% for the {other} unit.",
                    f"{end}_unit",
                )

    def _same_answer(self) -> Iterator[Sentence]:
        same = patterns.same_answer_throughout(self.gap)
        telling = patterns.can_show_same_answer(self.gap) & self.gap.members
        shown = int((same & telling).sum())
        if self._covers(same, SOME) and shown >= max(MIN_EXAMPLES, SOME * telling.sum()):
            self.unexplained &= ~same
            asked = " or ".join(self.gap.table.examples[0].questions)
            source = f"the {asked} alone" if asked else "something other than the evidence"
            yield Sentence(
                f"In {self._of_gap(same)} every span gets the same {self.words.answer}, and {shown:,} of "
                "them have several spans with no unit of the evidence, which points to a shortcut such as "
                f"answering from {source}.",
                "same_answer",
            )

    def _other_unit(self) -> Iterator[Sentence]:
        if self.analysis.run.plan.lists_units or self.gap.table.is_sampled:
            return
        if self._covers(follows := patterns.follows_another_unit(self.gap), SOME):
            self.unexplained &= ~follows
            yield Sentence(
                f"In {self._of_gap(follows)} the right {self.words.answer} is given on just the spans that "
                "hold one unit outside the evidence, and not on the evidence alone, which points to a "
                "shortcut in that unit.",
                "other_unit",
            )

    def _no_evidence(self) -> Iterator[Sentence]:
        found, leak = self.analysis.evidence_use.get("right_with_none"), self.leak
        # With no control, only a probe that has all the other units shows more than a slip.
        if not (leak.is_clear if leak else self.analysis.run.plan.lists_units):
            return
        if found and self._covers(found.members, SOME):
            self.unexplained &= ~found.members
            text = (
                f"In {self._of_gap(found.members)} the right {self.words.answer} is also given with all of "
                "the evidence removed: from memory, from a shortcut, or from evidence that is not marked."
            )
            if leak:
                text += (
                    f" That happens on {percent(leak.rate.value)}% of such spans, against "
                    f"{percent(leak.other_rate.value)}% of false alarms in examples that have no evidence."
                )
            yield Sentence(text, "no_evidence")

    def _partial(self) -> Iterator[Sentence]:
        gap, table = self.gap, self.gap.table
        excused = gap.strict_excusing_partial & gap.members
        if table.is_sampled or not self._covers(excused, SOME):  # a sample always has such spans
            return
        # Slips fall on these spans too, so they must go wrong clearly more often than the others.
        excess = gap.partial_excess(self.analysis.clusters)
        start = (
            f"Of the {percent(self.figures['gap'].value)} points, {percent(float(np.mean(excused)))} "
            "come only from spans that hold a part of the evidence"
        )
        if excess.is_clear:
            is_all = not (~table.holds & ~gap.partial).any()
            yield Sentence(
                f"{start}{' (here, all the spans that lack it)' * is_all}, where either the model or the "
                "annotation may be at fault.",
                "partial_evidence",
            )
        elif (excess.difference.value or 0) > 0:
            yield Sentence(f"{start}, though these do not go wrong clearly more often than other spans.")

    def _chance(self, has_cause: bool) -> Iterator[Sentence]:
        if 0 < self.size < MIN_EXAMPLES:
            yield Sentence(f"{count(self.size, 'example').capitalize()} cannot show what causes a gap.")
            return
        excess = self.figures["strict_above_independent"]
        if not (self.size and excess.interval):
            return
        # With nearly no example coherent, a tiny difference can be significant and mean nothing.
        matters = abs(excess.value or 0) * len(self.unexplained) >= 2
        expected = percent(self.figures["strict_if_independent"].value)
        slips = (
            f"errors that fell independently, at the same rates, would give a strict coherence of {expected}"
        )
        if matters and excess.interval[0] > 0:
            yield Sentence(f"The gap is smaller than chance would make it: {slips}.")
        elif matters and excess.interval[1] < 0:
            yield Sentence(f"The gap is larger than chance would make it: {slips}.")
        elif not has_cause and self.gap.scores.strict[self.gap.multi_span].any():
            # Where no example is coherent, any high rate of errors would fit.
            yield Sentence(
                f"Such a gap could come from scattered slips: {slips}, which is not clearly different. So "
                "its size alone is no sign of a shortcut.",
                "chance",
            )

    def _direction(self) -> Iterator[Sentence]:
        if not self.size:
            return
        gap, table = self.gap, self.gap.table
        wrong = ~gap.right & gap.members[table.example]
        unfounded, missed = wrong & ~table.holds, wrong & table.holds
        text = f"The model gives {self.words.an_answer} on a span without the evidence in "
        text += self._of_gap(gap.has(unfounded))
        if self.words.is_free_text:
            unsupported = unfounded & gap.gives_label
            text += f" (the right answer in {gap.has(unsupported).sum():,})"
        yield Sentence(f"{text}, and misses it on a span with the evidence in {gap.has(missed).sum():,}.")
