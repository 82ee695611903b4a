"""Moved to `reader.py`. Delete this once its importers follow."""

from coherence.data.reader import inspect, read_examples

__all__ = ["inspect", "read_examples"]
