"""Every option of an audit that is not one of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    top: int = 10
    """How many cues are listed for each field and label."""
    weak: bool = False
    """Also list the cues that could be chance."""
    asked: Sequence[str] = ()
    """Cues to report, however weak."""
    rules: Path | None = None
    """The user's rules. With none, rules are mined."""
    mine: Sequence[str] = ()
    """The columns that mined rules may use. With none, any that has a few values."""
    only: Sequence[str] = ()
    """The perturbations to try, instead of the usual ones."""
    field: str | None = None
    """The one field in which words are shuffled or replaced."""
    sentence: str | None = None
    """The unrelated sentence to add."""
    paraphrases: str | None = None
    by: Sequence[str] = ()
    """Columns to break a model's figures down by."""
    sample: int | None = None
    """The most examples that a model is asked about."""
