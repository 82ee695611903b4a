"""`explain`."""

from coherence.api.runs import Runs, one_by_one
from coherence.errors import CoherenceError
from coherence.reporting.explanation.result import Explanation


def explain(run: "Runs") -> Explanation:
    """Say what a run's gap between accuracy and strict coherence is made of. It needs no model.

    >>> explanation = coherence.explain("runs/always")
    >>> explanation.causes, explanation.to_dict()["with_evidence"]
    (['same_answer'], 1.0)
    """
    entry, *others = one_by_one(run)
    if others:
        raise CoherenceError(f"explain takes one run at a time, and these are {1 + len(others)}")
    return Explanation(entry.run)
