"""Moved to `io/records.py`. Delete this once its importers follow."""

from coherence.io.records import Problem, Record, problems_of, refuse

__all__ = ["Problem", "Record", "problems_of", "refuse"]
