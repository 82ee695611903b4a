"""Entailment labels, and the ways in which datasets and checkpoints spell them."""

import re
from functools import lru_cache
from typing import Final, Literal, TypeAlias
from unicodedata import normalize

ENTAILMENT: Final = "entailment"
NOT_ENTAILMENT: Final = "not_entailment"
NEUTRAL: Final = "neutral"
CONTRADICTION: Final = "contradiction"
INVALID: Final = "invalid"
SCORE: Final = "plausibility"
"""The one output of a head that scores each of an example's texts."""

EntailmentLabel: TypeAlias = Literal["entailment", "not_entailment", "neutral", "contradiction"]
Label: TypeAlias = str | int | None
"""A class, a story's index, or None for undecided."""

TWO_WAY: Final = (ENTAILMENT, NOT_ENTAILMENT)
THREE_WAY: Final = (ENTAILMENT, NEUTRAL, CONTRADICTION)
THREE_WAY_ONLY: Final = frozenset({NEUTRAL, CONTRADICTION})
DEFAULT_LABELS: Final = frozenset({NOT_ENTAILMENT, NEUTRAL})
CLASSES: Final = frozenset({*TWO_WAY, *THREE_WAY, INVALID})
"""What a model may answer."""

_SYNONYMS: Final = {
    "entailed": ENTAILMENT,
    "entails": ENTAILMENT,
    "non_entailment": NOT_ENTAILMENT,
    "nonentailment": NOT_ENTAILMENT,
    "not_entailed": NOT_ENTAILMENT,
    "contradictory": CONTRADICTION,
    "contradicts": CONTRADICTION,
}
_VERDICTS: Final = {
    **dict.fromkeys(["supported", "supports", "consistent", "grounded"], ENTAILMENT),
    **dict.fromkeys(
        ["unsupported", "not_supported", "inconsistent", "hallucinated", "ungrounded"], NOT_ENTAILMENT
    ),
    **dict.fromkeys(["refuted", "refutes"], CONTRADICTION),
    **dict.fromkeys(["not_enough_info", "not_enough_information"], NEUTRAL),
}


def _as_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def as_entailment_class(name: str) -> str:
    """As `spell`, and a fact checker's verdict too. In other tasks, "supported" is a class like any other."""
    return _VERDICTS.get(_as_key(name)) or spell(name)


@lru_cache(maxsize=256)
def spell(name: str) -> str:
    """Our spelling of a class ("Non-Entailment" is `not_entailment`). Other names come back unchanged."""
    key = _SYNONYMS.get(_as_key(name), _as_key(name))
    return key if key in CLASSES else name


@lru_cache(maxsize=4096, typed=True)
def label_key(name: Label) -> str:
    """Equal for two ways of writing one class: letter case, spacing and leading zeros make no difference."""
    if name is None:
        return ""  # no class has this key, whereas one may be called "None"
    key = spell(normalize("NFKC", str(name))).strip().casefold()
    return str(int(as_digits(key))) if as_digits(key).isdecimal() else key


@lru_cache(maxsize=64)
def read_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Normalise the spelling of any task's class names. Raises ValueError if one is repeated."""
    if len(set(map(label_key, names))) < len(names):
        raise ValueError(f"a class is named twice in {', '.join(names)}")
    return tuple(map(spell, names))


def as_digits(value: object) -> str:
    """A numbered label as text. A table with gaps turns 1 into 1.0."""
    return str(value).strip().removesuffix(".0")


def is_unlabelled(value: object) -> bool:
    """SNLI writes `-` and Hugging Face datasets `-1` where there is no gold label."""
    return value is None or as_digits(value) in ("", "-", "-1")


@lru_cache(maxsize=64)
def read_classes(names: tuple[str, ...]) -> tuple[str, ...]:
    """Normalise entailment class names. Raises ValueError unless one model could have them all."""
    classes = read_names(names)
    if unknown := [name for name in classes if name not in CLASSES]:
        raise ValueError(
            f"{unknown[0]!r} is not a class; use entailment and not_entailment, "
            "or entailment, neutral and contradiction (and optionally invalid)"
        )
    if NOT_ENTAILMENT in classes and not THREE_WAY_ONLY.isdisjoint(classes):
        raise ValueError("not_entailment cannot stand beside neutral or contradiction")
    return classes
