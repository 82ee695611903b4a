"""The examples behind each count of the summary, so that every count can lead to them."""

from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np

from coherence.metrics import patterns
from coherence.reporting.explanation.result import TITLES, Explanation
from coherence.reporting.wording import wording_of
from coherence.schemas.arrays import Bools
from coherence.schemas.labels import INVALID


class Link(NamedTuple):
    text: str
    address: str


def link(text: str, run: int, show: str) -> Link:
    """To the examples that pass the filter `show` in a run, numbered from 1."""
    return Link(text, f"#{urlencode({'run': run, 'show': show})}")


class Counted(NamedTuple):
    title: str
    examples: Bools
    """Over the run's annotated examples."""
    in_sentences: bool = True
    """The others are counted only in a table."""


_ON_RETRIEVAL = ("retrieved", "right_with_evidence", "abstains_when_missed", "right_when_missed")
"""What the sentence on a retrieval log counts."""


def others(key: str) -> str:
    """The key of the examples that were asked the same question, and are not counted."""
    return f"not-{key}"


def counted_in(explanation: Explanation) -> dict[str, Counted]:
    """By the key of its filter, each set of examples that is counted and is not empty."""
    if not (analysis := explanation.analysis):
        return {}
    gap, table, causes = analysis.gap, analysis.gap.table, explanation.causes
    words, wrong, answers = wording_of(table.task), ~gap.right, gap.scores.answers
    (separable, can_separate), best = analysis.separable, analysis.best_threshold
    same, can_show_same = patterns.same_answer_throughout(gap), patterns.can_show_same_answer(gap)

    def of_the_gap(title: str, examples: Bools) -> Counted:
        return Counted(f"Right answer, but {title}", examples & gap.members)

    found = {
        "gap": of_the_gap("a wrong span", gap.members),
        "without-evidence": of_the_gap(
            f"{words.an_answer} on a span without the evidence", gap.has(wrong & ~table.holds)
        ),
    }
    if words.is_free_text:
        unsupported = wrong & ~table.holds & gap.gives_label
        found["right-without-evidence"] = of_the_gap(
            "that answer on a span without the evidence too", gap.has(unsupported)
        )
    found["misses"] = of_the_gap("a miss on a span with the evidence", gap.has(wrong & table.holds))
    if any("part of the evidence" in sentence for sentence in explanation.sentences):
        found["partial"] = of_the_gap(
            "wrong only on spans with a part of the evidence", gap.strict_excusing_partial
        )
    if "invalid" in causes:
        found["invalid"] = of_the_gap("every wrong answer is invalid", ~gap.has(wrong & (answers != INVALID)))
    if "threshold" in causes and best:
        found["repaired"] = of_the_gap("coherent only with a cross-validated threshold", best.coherent)
    if "same_answer" in causes:
        title = f"the same {words.answer} on every span"
        found["same"] = of_the_gap(title, same)
        found["same-unrelated"] = of_the_gap(
            f"{title}, several of them far from the evidence", same & can_show_same
        )
    if "other_unit" in causes:
        title = f"that {words.answer} follows a unit outside the evidence"
        found["other-unit"] = of_the_gap(title, patterns.follows_another_unit(gap))
    if "no_evidence" in causes:
        title = f"that {words.answer} with all of the evidence removed too"
        found["no-evidence"] = of_the_gap(title, analysis.evidence_use["right_with_none"].members)
    if not gap.multi_span.all():
        found["multi-span"] = Counted("More than one span", gap.multi_span)
    in_figures = {"separable": separable & can_separate, "same_answer": same & can_show_same}
    # Examples with no annotation have no card, so a count that includes them gets no link.
    if (consistency := explanation.consistency) and consistency.inconsistent.total == len(table.examples):
        inconsistent = np.array([example.id in consistency.inconsistent_ids for example in table.examples])
        in_figures |= {"inconsistent": inconsistent, "strict_upper_bound": gap.accurate & ~inconsistent}
    found |= {
        name: Counted(TITLES[name], examples, in_sentences=False) for name, examples in in_figures.items()
    }
    found = {key: one._replace(title=explanation.worded(one.title)) for key, one in found.items()}
    uses = {}
    for name, (among, members) in analysis.evidence_use.items():
        title, is_said = explanation.title_of_use(name), "retrieved" in analysis.evidence_use
        uses[name] = Counted(title, members, in_sentences=is_said and name in _ON_RETRIEVAL)
        uses[others(name)] = Counted(f"Not so: {title}", among & ~members, in_sentences=False)
    return {key: counted for key, counted in (uses | found).items() if counted.examples.any()}
