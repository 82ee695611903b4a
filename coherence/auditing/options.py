"""The options of an audit, apart from those that it shares with scoring."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from coherence.perturbations.catalogue import PerturbationOptions


@dataclass(frozen=True)
class AuditOptions:
    top: int = 10
    """How many cues are listed for each field and label."""
    weak: bool = False
    """Also list the cues that could be chance."""
    cues: Sequence[str] = ()
    """Cues to report, however weak."""
    rules: Path | None = None
    """The user's rules. With none, rules are mined."""
    mine: Sequence[str] = ()
    """The columns that mined rules may use. With none, any that has a few values."""
    perturbing: PerturbationOptions = field(default_factory=PerturbationOptions)
    by: Sequence[str] = ()
    """Columns to break a model's figures down by."""
    sample: int | None = None
    """The most examples that a model is asked about."""
