"""Folds for cross-validation. Equal keys share a fold, and the order of the file makes no difference.

Stored runs and trainings depend on these exact assignments, which scikit-learn's splitters do not give.
"""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from random import Random

import numpy as np

from coherence.schemas.arrays import Ints


def seeded(seed: int, *about: object) -> Random:
    """A random generator that depends only on the seed and on the values in `about`."""
    return Random(repr((seed, *about)))


def hashed_folds(keys: Sequence[str], number: int, seed: int | None = None) -> Ints:
    """A key's fold is the rank of its SHA-256, mod `number`."""
    salt = "" if seed is None else f"{seed}:"
    ranked = sorted(set(keys), key=lambda key: sha256(f"{salt}{key}".encode()).digest())
    fold = {key: rank % number for rank, key in enumerate(ranked)}
    return np.array([fold[key] for key in keys])


def balanced_folds(keys: Sequence[str], number: int, seed: int) -> list[int]:
    """Folds of near-equal size, where some keys are far more frequent than others."""
    sizes, fold, filled = Counter(keys), {}, [0] * number
    for key in sorted(sizes, key=lambda key: (-sizes[key], seeded(seed, key).random())):
        fold[key] = filled.index(min(filled))
        filled[fold[key]] += sizes[key]
    return [fold[key] for key in keys]
