"""What the multi-hop datasets share: paragraphs with titles, `--context` and `--units`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from coherence.options.settings import Settings

OPTIONS = ("context", "units")


class Paragraph(NamedTuple):
    title: str
    sentences: list[str]


class Sentence(NamedTuple):
    """A sentence's place: the number of its paragraph, and its own within that."""

    paragraph: int
    number: int


def lay_out(
    paragraphs: Sequence[Paragraph], supporting: Collection[int], settings: Settings, default_units: str
) -> tuple[list[str], dict[Sentence, int]]:
    """The units, and for each sentence that is kept the index of its unit. Blank sentences are dropped."""
    if settings.context == "supporting" and not supporting:
        raise ValueError("has no supporting paragraph, so --context supporting would leave no text")
    units: list[str] = []
    unit_of: dict[Sentence, int] = {}
    for index, (title, sentences) in enumerate(paragraphs):
        filled = {Sentence(index, n): text.strip() for n, text in enumerate(sentences) if text.strip()}
        if not filled or (settings.context == "supporting" and index not in supporting):
            continue
        if (settings.units or default_units) == "paragraphs":
            unit_of |= dict.fromkeys(filled, len(units))
            units.append(": ".join(filter(None, [title.strip(), " ".join(filled.values())])))
        else:
            unit_of |= {place: unit for unit, place in enumerate(filled, start=len(units))}
            units += filled.values()
    return units, unit_of
