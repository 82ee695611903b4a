"""Evidence that is given as quoted text or character offsets, resolved to units."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from coherence.data.nested import as_rows, decoded
from coherence.data.passages import Passage, passage_of
from coherence.data.splitting import is_wide
from coherence.schemas.examples import SEPARATOR_KEY

KINDS = ("evidence", "quotes", "offsets")
"""The roles of `--columns` that hold evidence. The first takes indices too."""
_ONLY_NUMBERS = re.compile(r"""[\d\s\[\](),.;'"-]*""")


def holds_indices(value: Any) -> bool:
    """Whether a cell of `evidence` has numbers and nothing else."""
    return bool(_ONLY_NUMBERS.fullmatch(str(value)) and re.search(r"\d", str(value)))


def read_evidence(
    value: Any, example: dict[str, Any], kind: str = "evidence", text: str | None = None
) -> Any:
    """A cell as the example's `evidence`. Offsets count in `text`, or else in the units once joined."""
    if isinstance(value, str) and value.strip() in ("", "null"):
        return None
    value = decoded(value)
    if value is None or value == [] or (kind == "evidence" and not _needs_resolving(value)):
        return value
    separator = "" if example.get(SEPARATOR_KEY) == "" else " "
    stories = example.get("stories") if example.get("task") == "choice" else None
    texts = stories if isinstance(stories, list) else [example.get("units")]
    passages = [passage_of(units, text, separator) for units in texts]
    try:
        alternatives = _as_alternatives(value, kind)
        return distinct(
            [i for item in items for i in _units_of(item, kind, passages)] for items in alternatives
        )
    except ValueError as error:
        raise ValueError(f"evidence: {error}") from None


def _needs_resolving(value: Any) -> bool:
    if isinstance(value, str) and holds_indices(value):
        raise ValueError(
            f"evidence: must be sentence indices such as [[0, 2]], or a quote, not {value!r:.40}; "
            "if the column holds something else, rename it"
        )
    return _has_words(value)


def _has_words(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_words, value))
    return isinstance(value, dict) or (isinstance(value, str) and not _ONLY_NUMBERS.fullmatch(value))


def _as_alternatives(value: Any, kind: str) -> list[list[Any]]:
    def is_item(value: Any) -> bool:
        is_range = (
            kind == "offsets" and isinstance(value, list) and value and not isinstance(value[0], list | dict)
        )
        return bool(is_range) or not isinstance(value, list)

    if is_item(value := as_rows(value)):
        return [[value]]
    if not any(map(is_item, value)):
        return list(value)
    if not all(map(is_item, value)):
        raise ValueError("mixes single items with lists; write a list for each alternative")
    if kind == "evidence" and len(value) > 1:
        raise ValueError(
            f"its {len(value)} items could be needed together, or each be enough alone. Write [[a, b]] or "
            "[[a], [b]]; or name the column as quotes= or offsets= in --columns, which take them together"
        )
    return [value]


def _units_of(item: Any, kind: str, passages: list[Passage]) -> list[int]:
    if kind == "evidence" and type(item) is int:
        return [item]
    if isinstance(item, dict) and "start" not in item and "text" in item:
        item = item["text"]
    if kind != "offsets" and isinstance(item, str | int | float) and not isinstance(item, bool):
        return units_of_quote(str(item), passages)
    match item:
        case _ if len(passages) > 1:
            raise ValueError(f"stories take indices or quotes, not {item!r:.40}")
        case {"start": int(start), "text": str(quote)}:
            return units_of_answer(quote, start, passages[0])
        case {"start": int(start), "end": int(end)} | [int(start), int(end)]:
            return _units_of_range(start, end, passages[0])
    wanted = "offsets such as [10, 25]" if kind == "offsets" else 'a quote, or {"start": 10, "end": 25}'
    raise ValueError(f"must be {wanted}, not {item!r:.40}")


def _units_of_range(start: int, end: int, passage: Passage) -> list[int]:
    text = passage.text
    if not (0 <= start < end <= len(text) and text[start:end].strip()):
        raise ValueError(
            f"the offsets {start} to {end} mark none of the text, or run past its {len(text):,} characters; "
            "the start counts from 0, and the end is not included"
        )
    units, marked = passage.units_at(start, end), text[start:end]
    # Offsets that are a little out, such as those of bytes, would add a unit that is no evidence.
    head = marked.split()[0] if start and re.fullmatch(r"\S\S", text[start - 1 : start + 1]) else ""
    tail = marked.split()[-1] if re.fullmatch(r"\w\w", text[end - 1 : end + 1]) else ""
    inner = start + len(head), end - len(tail)
    is_spaced = text[slice(*inner)].strip() and not any(map(is_wide, head + tail))
    if is_spaced and passage.units_at(*inner) != units:
        raise ValueError(
            f"the offsets {start} to {end} mark {marked!r:.80}, which takes only part of a word from one "
            "unit; check that they count characters from 0"
        )
    return units


def units_of_quote(quote: str, passages: Iterable[Passage]) -> list[int]:
    """The units in which a quote stands. White space and the encoding of accents make no difference."""
    words = r"\s*".join(map(re.escape, normalize("NFC", quote).split()))
    if not words:
        raise ValueError("has an empty quote")
    units = [[normalize("NFC", unit) for unit in passage.units] for passage in passages]
    texts = [Passage(" ".join(text), text) for text in units]
    # Whole words come first, so that "art" is not also found in "party".
    for pattern in (rf"(?<!\w)(?=({words})(?!\w))", rf"(?=({words}))"):
        matches = ((text, match) for text in texts for match in re.finditer(pattern, text.text))
        places: dict[tuple[int, ...], None] = {}
        for text, match in matches:
            places[tuple(text.units_at(*match.span(1)))] = None
            if len(places) > 1:
                first, second = places
                raise ValueError(
                    f"the quote {quote!r:.80} is found more than once, in units {first[0]} and "
                    f"{second[-1]}; quote more of the text, or give offsets or indices"
                )
        if places:
            return list(*places)
    raise ValueError(f"the quote {quote!r:.80} is not in the text; it must be copied exactly")


def units_of_answer(answer: str, start: int, passage: Passage) -> list[int]:
    """An offset that is a little out, as after stripping a passage, will do if the answer has one place."""
    for text in (answer, answer.strip()):
        if text.strip() and start >= 0 and passage.text.startswith(text, start):
            return passage.units_at(start, start + len(text))
    try:
        return units_of_quote(answer, [passage])
    except ValueError:
        found = passage.text[start : start + len(answer)]
        raise ValueError(
            f"{answer!r:.60} is not at character {start}, where the text has {found!r:.60}"
        ) from None


def distinct(alternatives: Iterable[Iterable[int]]) -> list[list[int]]:
    return [list(units) for units in dict.fromkeys(tuple(sorted(set(units))) for units in alternatives)]
