"""Examples are alike if they differ only in letter case, spacing, speakers or the order of stories."""

from coherence.schemas.examples import Example, text_of


def _plain(text: str) -> str:
    return "".join(text.casefold().split())


def normalised_texts(example: Example) -> list[str]:
    return sorted(_plain("".join(map(text_of, units))) for units in example.texts)


def normalised_input(example: Example) -> str:
    """The texts, with any hypothesis or query. Trained models store its hash, so it must not change."""
    return "\n".join([*normalised_texts(example), *map(_plain, example.questions.values())])
