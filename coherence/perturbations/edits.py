"""Ways to change one example. Each gives None where it does not apply.

Randomness depends only on the seed and the text, so a unit that stories share changes the same way in each.
"""

import random
import re
import string
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from coherence.perturbations.words import LETTER, tokens
from coherence.schemas.examples import Example, Turn, Units, speaker_and_text, text_of, with_text
from coherence.stats.folds import seeded

_FINAL = ".!?…;:,\"'`)]\u201d\u2019\u00bb\u3002\uff01\uff1f\u061f\u0964" + string.whitespace
_WORD = re.compile(rf"{LETTER}+(?:['\u2019]{LETTER}+)*")
_TAG = re.compile(r"([A-Z]): ")
_NAMES = ("Alex", "Sam", "Robin", "Jamie", "Casey", "Morgan", "Taylor", "Jordan", "Riley", "Quinn")
_TRIES = 100


def _orders(size: int, rng: random.Random) -> Iterator[list[int]]:
    """Random permutations. If any changes the text, at least half do, so these few will include one."""
    return (rng.sample(range(size), size) for _ in range(_TRIES))


def shuffle_words(text: str, n: int, seed: int) -> str | None:
    """Chunks of n words in another order, with the final punctuation in its place.

    From Al-Negheimish et al. (2023), "Towards Preserving Word Order Importance through Forced Invalidation".
    """
    body = text.rstrip(_FINAL)
    if len(words := body.split()) <= 3:
        return None
    chunks = [words[start : start + n] for start in range(0, len(words), n)]
    for order in _orders(len(chunks), seeded(seed, n, text)):
        if (shuffled := [word for index in order for word in chunks[index]]) != words:
            return " ".join(shuffled) + text[len(body) :]
    return None


def content_words(text: str, function_words: frozenset[str]) -> list[re.Match[str]]:
    def is_content(word: str) -> bool:
        return not function_words.issuperset(tokens(word.lower().replace("\u0451", "\u0435")))

    return [match for match in _WORD.finditer(text) if is_content(match[0])]


def replace_content(text: str, function_words: frozenset[str], pool: Sequence[str], seed: int) -> str | None:
    """Each content word becomes another from the pool, which holds distinct words in lower case."""
    rng, parts, end = seeded(seed, text), [], 0
    for match in content_words(text, function_words):
        word = next(candidate for candidate in rng.sample(pool, 2) if candidate != match[0].lower())
        parts += [text[end : match.start()], word.capitalize() if match[0][0].isupper() else word]
        end = match.end()
    return "".join(parts) + text[end:] if parts else None


def reword(example: Example, edit: Callable[[str], str | None], field: str | None) -> Example | None:
    """Edit every field, or one. A text's sentences are edited as one; any other unit, by itself."""
    changed: dict[str, list[Units]] = {}
    for name, texts in example.fields().items():
        if field not in (None, name):
            continue
        texts = [_joined(units, example.separator) for units in texts]
        edited = [
            [with_text(unit, edit(text_of(unit)) or text_of(unit)) for unit in units] for units in texts
        ]
        if edited != texts:
            changed[name] = edited
    return example.with_fields(changed) if changed else None


def _joined(units: Units, separator: str) -> Units:
    are_sentences = len(units) > 1 and all(speaker_and_text(unit)[0] is None for unit in units)
    return [separator.join(map(text_of, units))] if are_sentences else units


def keep_fields(example: Example, keeps: Callable[[str], bool]) -> Example | None:
    names = list(example.fields())
    kept = list(filter(keeps, names))
    return example.with_only(kept) if 0 < len(kept) < len(names) else None


def keep_unit(example: Example, index: int, *, alone: bool) -> Example | None:
    """One unit alone, or all the others. The index -1 is the last."""
    if example.size < 2 or index >= example.size:
        return None
    return example.with_units([i for i in range(example.size) if (i == index % example.size) == alone])


def keep_evidence(example: Example, *, alone: bool) -> Example | None:
    """The units of every alternative of the evidence, or all the others."""
    evidence = example.evidence_units
    if not 0 < len(evidence) < example.size:
        return None
    return example.with_units([index for index in range(example.size) if (index in evidence) == alone])


def shuffle_units(example: Example, seed: int) -> Example | None:
    """Every story gets the same order."""
    units = [tuple(map(speaker_and_text, column)) for column in zip(*example.texts, strict=True)]
    orders = _orders(len(units), seeded(seed, units)) if len(set(units)) > 1 else ()
    return next((example.with_units(order) for order in orders if [units[i] for i in order] != units), None)


def swap_choices(example: Example) -> Example | None:
    """Each story moves one place on, and the last comes first."""
    *others, last = example.texts
    if not others or example.label is None:
        return None
    label = (example.label + 1) % len(example.texts)
    return example.with_texts([last, *others]).model_copy(update={"label": label})


def rename_speakers(example: Example, seed: int) -> Example | None:
    """In the turns, and wherever a text names them: `SpeakerA`, `speaker A`, `A:`, or a name as a word."""
    fields = example.fields()
    units = [speaker_and_text(unit) for texts in fields.values() for text in texts for unit in text]
    tags = (match[1] for _, text in units if (match := _TAG.match(text)))
    speakers = sorted({name for name, _ in units if name} or set(tags), key=lambda name: (-len(name), name))
    whole = " ".join(text for _, text in units)
    new = _fresh_names(speakers, whole, seeded(seed, units))
    if not new:
        return None
    anyone = "|".join(map(re.escape, speakers))
    by_name = "|".join(re.escape(name) for name in speakers if _is_name(name)) or "(?!)"
    mention = re.compile(
        rf"(?:(?<=[Ss]peaker)|(?<=[Ss]peaker ))(?:{anyone})(?!\w)|(?<!\S)(?:{anyone})(?=: )"
        rf"|(?<!\w)(?:{by_name})(?!\w)"
    )
    if example.label_group != example.label and re.search(
        rf"(?i)(?<!\w)(?:{anyone})(?!\w)|speaker", example.label
    ):
        return None  # the label is a text that names a speaker
    # What is left may be a speaker too, as in "B has a dog" or "the doctor", and would lose its meaning.
    asked = example.questions.values()
    if re.search(rf"(?<!\w)(?:{anyone})(?!\w)", mention.sub("", " ".join(asked))) or re.search(
        rf"(?i)(?<!\w)(?:{by_name})(?!\w)|speaker[ _]?(?:{anyone})(?!\w)", mention.sub("#", whole)
    ):
        return None

    def renamed(unit: str | Turn) -> str | Turn:
        text = mention.sub(lambda match: new[match[0]], text_of(unit))
        if isinstance(unit, str):
            return text
        update: dict[str, Any] = {"speaker": new[unit.speaker]} if unit.speaker else {}
        return unit.model_copy(update=update | {"text": text})

    return example.with_fields(
        {name: [list(map(renamed, units)) for units in texts] for name, texts in fields.items()}
    )


def _is_name(speaker: str) -> bool:
    return len(speaker) > 1 and not speaker.isdecimal()


def _fresh_names(speakers: Sequence[str], text: str, rng: random.Random) -> dict[str, str]:
    """New speaker names: a letter replaces a letter or number, a name a name. Empty if too few are free."""
    taken = {*speakers, *_WORD.findall(text)}
    pools = {True: _NAMES, False: tuple("CDEFGHJKLMNPQRSTUVWXYZ")}
    shuffled = {kind: rng.sample(pool, len(pool)) for kind, pool in pools.items()}
    spare = {kind: [name for name in pool if name not in taken] for kind, pool in shuffled.items()}
    try:
        return {name: spare[_is_name(name)].pop() for name in speakers}
    except IndexError:
        return {}
