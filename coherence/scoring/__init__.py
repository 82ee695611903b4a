"""Joins data, spans, models and metrics into `score(data, model) -> Run`."""

from coherence.scoring.pipeline import rescore, score
from coherence.scoring.run import Run, load_run

__all__ = ["Run", "load_run", "rescore", "score"]
