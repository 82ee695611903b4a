"""Examples are alike if they differ only in letter case, spacing, speakers or the order of stories."""

from coherence.schemas.examples import ChoiceExample, EntailmentExample, Example, text_of, texts_of


def _plain(text: str) -> str:
    return "".join(text.casefold().split())


def bare_texts(example: Example) -> list[str]:
    return sorted(_plain("".join(map(text_of, units))) for units in texts_of(example))


def bare_whole(example: Example) -> str:
    """The texts, with any hypothesis or query. Trained models store its hash, so it must not change."""
    parts = bare_texts(example)
    if isinstance(example, EntailmentExample):
        parts.append(_plain(example.hypothesis))
    elif not isinstance(example, ChoiceExample) and example.query is not None:
        parts.append(_plain(example.query))
    return "\n".join(parts)
