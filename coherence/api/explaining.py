"""`explain`."""

from pathlib import Path

from coherence.reporting.explanation.result import Explanation
from coherence.scoring.run import Run, load_run


def explain(run: Run | str | Path) -> Explanation:
    """Say what a run's gap between accuracy and strict coherence is made of. It needs no model.

    >>> explanation = coherence.explain("runs/always")
    >>> explanation.causes, explanation.to_dict()["with_evidence"]
    (['same_answer'], 1.0)
    """
    return Explanation(run if isinstance(run, Run) else load_run(run))
