"""Moved to `catalog.py`. Delete this once its importers follow."""

from coherence.data.catalog import bundled, cache_folder

__all__ = ["bundled", "cache_folder"]
