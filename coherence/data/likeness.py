"""Examples are alike if they differ only in letter case, spacing, speakers or the order of stories."""

from coherence.schemas.examples import ChoiceExample, EntailmentExample, Example, speaker_and_text


def _plain(text: str) -> str:
    return "".join(text.casefold().split())


def bare_texts(example: Example) -> list[str]:
    """The stories of a choice example, or the one text of any other."""
    texts = example.stories if isinstance(example, ChoiceExample) else [example.units]
    return sorted("".join(_plain(speaker_and_text(unit)[1]) for unit in units) for units in texts)


def bare_whole(example: Example) -> str:
    """The texts, with any hypothesis or query. Trained models store its hash, so it must not change."""
    parts = bare_texts(example)
    if isinstance(example, EntailmentExample):
        parts.append(_plain(example.hypothesis))
    elif not isinstance(example, ChoiceExample) and example.query is not None:
        parts.append(_plain(example.query))
    return "\n".join(parts)
