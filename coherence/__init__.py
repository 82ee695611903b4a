"""Is a text classifier right for the right reason?

>>> import coherence
>>> run = coherence.score("starter-dialogues", model="cross-encoder/nli-MiniLM2-L6-H768")
>>> run.accuracy, run.strict, run.lenient

The method is Storks and Chai's, "Beyond the Tip of the Iceberg: Assessing Coherence of Text
Classifiers" (Findings of EMNLP 2021).
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from coherence.errors import CoherenceError

if TYPE_CHECKING:
    from coherence.scoring import Run, load_run, rescore, score

__version__ = "0.2.0"
__all__ = ["CoherenceError", "Run", "load_run", "rescore", "score"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `coherence --help` pays for neither numpy nor pydantic.
    if name in __all__:
        return getattr(import_module("coherence.scoring"), name)
    raise AttributeError(f"module 'coherence' has no attribute {name!r}")
