"""`CoherenceCallback`."""

from coherence.training.callback import CoherenceCallback

__all__ = ["CoherenceCallback"]
