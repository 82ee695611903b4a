"""Where a text's sentences start, and its words."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import accumulate, pairwise
from types import ModuleType

import sentencex

from coherence.errors import CoherenceError

UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
"""For a character class: the scripts without spaces between words, from Thai and Lao to Chinese."""
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
STOPS = ".!?\u2026\u0589\u061f\u06d4\u0964\u0965\u0f0d\u104b\u1362\u17d4\u17d5\u3002\uff01\uff1f"

_FULL_WIDTH_STOP = "[\u3002\uff01\uff1f]"
_ENDS_IN_UNSPACED_STOP = re.compile(r"[\u3002\uff01\uff1f\u104b]\W*$")
# A quote, or the bracket of a smiley.
_MARK = re.compile(r"""["]|(?<=[:;])[()]|(?<=[:;]-)[()]|(?<!\w)['\u2018\u2019`]|['\u2018\u2019`](?!\w)""")
_PAIRS = [
    re.compile(pattern)
    for pattern in (
        r'(?<![\w"])"(?=\S)[^"]*(?<=\S)"(?!\w)',
        # An apostrophe can end any word, so a single quote closes only beside punctuation.
        r"(?<!\w)['\u2018](?=[^\s\d])(?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*(?<=[.,!?\u2026])['\u2019](?!\w)",
    )
]
_ENCLOSED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\u201c[^\u201d]*\u201d|\u00ab[^\u00bb]*\u00bb")
_INLINE_TAG = re.compile(r"</?(?:a|b|i|u|em|strong|span|font|mark|code|su[bp])(?:\s[^<>]*)?>", re.IGNORECASE)
_EMOJIS = "[\u2600-\u27bf\U0001f000-\U0001faff][\u2600-\u27bf\U0001f000-\U0001faff\ufe0f\u200d]*"
_EMOJI_AFTER_STOP = re.compile(rf"(?<=[.!?]) ?{_EMOJIS}\s+")
_OTHER_ENDS = re.compile(
    r"\n\s*\n\s*"  # a blank line
    r"|\n[ \t]*(?=[-*\u2022\u25aa\u2013\u2014] +\w)"  # before a bullet, or a dash that opens a speech
    r"|(?<=[.!?]) *(?:\\n|&nbsp;|&lt;br */?&gt;)+ *"  # a break that is still escaped
    rf"|(?<=\w\w )(?!\u2764){_EMOJIS} (?=[A-Z])"  # in place of a stop, unless it is a verb: "we all ❤ Rome"
    r"|(?<!\u17d4\u179b)[\u17d4\u17d5](?!\u179b\u17d4)\s*"  # Khmer's stops, but not its "etc."
    r"|\u0f0d[\u0f0d\s]*"  # Tibetan's
)

_BETWEEN_CLAUSES = re.compile(r"(?<=[\u0e80-\u0eff\u1780-\u17ff]{12})\s+(?=[\u0e80-\u0eff\u1780-\u17ff]{12})")
"""Lao and Khmer may be written as Thai is, with a space for a stop."""
_THAI = re.compile("[\u0e01-\u0e4e]")
_THAI_ABBREVIATION = re.compile(r"(?:^|[\s.])[\u0e01-\u0e4e]{1,4}\.\s*$")
_THAI_CONNECTIVES = "และ หรือ แต่ ซึ่ง ที่ โดย เพื่อ เพราะ ว่า กับ ของ จึง ก็ ใน จาก ด้วย เช่น ได้แก่ คือ เป็น"
_TIBETAN = re.compile("[\u0f00-\u0fff]{2}")
_EXTENDERS = "\u30fc\u3005"
"""Japanese lengthens or repeats a character with these."""
_STACKERS = "\u17d2\u1039"
"""Khmer and Burmese write the letter after one of these below the letter before it."""
_CLAUSE = 3
"""The fewest words in a Thai clause. Spaces also stand around names, and between the items of a list."""


@lru_cache(maxsize=1024)  # the questions on a passage come one after another
def sentence_starts(text: str, language: str) -> tuple[int, ...]:
    """Those after the first. Every sentence has a letter or a digit."""
    plain = _INLINE_TAG.sub(lambda tag: "<" * len(tag[0]), text)
    is_thai = 2 * len(_THAI.findall(plain)) > sum(map(str.isalpha, plain)) if _THAI.search(plain) else False
    found = list(_thai_starts(plain) if is_thai else _marked_starts(plain, language))
    if set(STOPS).isdisjoint(text):
        found += (gap.end() for gap in _BETWEEN_CLAUSES.finditer(text))
    cuts = sorted({*found, *(end.end() for end in _OTHER_ENDS.finditer(text))} - {0, len(text)})
    starts, has_words = [], False
    for start, end in pairwise([0, *cuts, len(text)]):
        if any(map(str.isalnum, plain[start:end])):
            starts += [start] * has_words
            has_words = True
    return tuple(starts)


def _marked_starts(text: str, language: str) -> Iterator[int]:
    masked, last = _masked(text), 0
    after_emoji = {emoji.start(): emoji.end() for emoji in _EMOJI_AFTER_STOP.finditer(text)}
    for cut in accumulate(map(len, sentencex.segment(language, masked))):
        while cut > last and masked[cut - 1].isspace() and not text[cut - 1].isspace():
            cut -= 1  # a masked quote that opens the next sentence
        cut = after_emoji.get(cut) or after_emoji.get(cut - 1) or cut  # it goes with the words before it
        if 0 < cut < len(text) and _may_cut(text, cut):
            yield (last := cut)


def _masked(text: str) -> str:
    """The text at the same length, without what misleads the splitter.

    It keeps whatever stands between two quotes or brackets together, even between `'80s` and `workers'`, or
    around the whole text. And it finds no end at a full-width stop before a digit or a lower-case letter.
    """
    pairs = [match.span() for pattern in _PAIRS for match in pattern.finditer(text)]
    kept = {at for start, end in pairs if end - start < len(text) for at in (start, end - 1)}
    text = _MARK.sub(lambda mark: mark[0] if mark.start() in kept else " ", text)
    text = re.sub("<{3,}", lambda tags: " " * len(tags[0]), text)
    if _ENCLOSED.fullmatch(text):
        text = f" {text[1:-1]} "
    return re.sub(rf"(?<={_FULL_WIDTH_STOP})[0-9A-Za-z]", "\u5b57", text)


def _may_cut(text: str, at: int) -> bool:
    """Only at white space, or in a script that uses none: `file.Txt` is one word."""
    spaced = text[at - 1].isspace() or text[at].isspace()
    return spaced or bool(_ENDS_IN_UNSPACED_STOP.search(text, max(0, at - 4), at)) or _is_wide(text[at])


def _is_wide(char: str) -> bool:
    return unicodedata.east_asian_width(char) in "WF"


def _thai_starts(text: str) -> Iterator[int]:
    """Thai ends a sentence with a space: one that PyThaiNLP's CRF finds, or one between two clauses."""
    chunks = list(re.finditer(r"\S+", text))
    with _thai_tokenizers() as thai:
        sentences = thai.sent_tokenize(" ".join(chunk[0] for chunk in chunks), engine="crfcut")
        words = [thai.word_tokenize(chunk[0]) for chunk in chunks]
    found = set(accumulate(len("".join(sentence).replace(" ", "")) for sentence in sentences))
    ends = accumulate(len(chunk[0]) for chunk in chunks)
    for end, (chunk, following), (before, after) in zip(
        ends, pairwise(chunks), pairwise(words), strict=False
    ):
        are_clauses = (
            min(len(before), len(after)) >= _CLAUSE and _THAI.match(before[-1]) and _THAI.match(after[0])
        )
        is_end = end in found or (are_clauses and after[0] not in _THAI_CONNECTIVES.split())
        if is_end and not _THAI_ABBREVIATION.search(chunk[0]):
            yield following.start()


@contextmanager
def _thai_tokenizers() -> Iterator[ModuleType]:
    """PyThaiNLP would make a folder in the user's home, though its package has all that is needed here."""
    name = "PYTHAINLP_READ_ONLY"
    if is_ours := name not in os.environ and "PYTHAINLP_READ_MODE" not in os.environ:
        os.environ[name] = "1"
    try:
        yield import_module("pythainlp.tokenize")
    except ImportError:
        raise CoherenceError(
            "Thai has no marks between sentences or words, so splitting it needs one more package: "
            "pip install 'coherence-eval[thai]'"
        ) from None
    finally:
        if is_ours:
            del os.environ[name]


def word_starts(text: str) -> Iterator[int]:
    """A word is what stands between white space, with its punctuation.

    Thai is split by a dictionary. In other scripts without spaces each character stands for a word, so that
    no highlight is widened.
    """
    for chunk in re.finditer(r"\S+", text):
        yield chunk.start()
        if IS_UNSPACED.search(chunk[0]):
            yield from (chunk.start() + at for at in _unspaced_starts(chunk[0]))


def _unspaced_starts(text: str) -> Iterator[int]:
    in_thai: set[int] = set()
    if _THAI.search(text):
        with _thai_tokenizers() as thai:
            in_thai = set(accumulate(map(len, thai.word_tokenize(text))))
    letters = [at for at, char in enumerate(text) if char.isalnum() and char not in _EXTENDERS]
    for last, at in pairwise(letters):
        pair, between = text[last] + text[at], text[last + 1 : at]
        if all(map(_THAI.match, pair)):
            is_start = at in in_thai
        elif _TIBETAN.match(pair):
            is_start = "\u0f0b" in between or "\u0f0d" in between  # a syllable's end
        else:
            is_start = bool(IS_UNSPACED.search(pair + between)) and text[at - 1] not in _STACKERS
        if is_start:
            opening = (i for i in range(last + 1, at) if unicodedata.category(text[i]) in ("Ps", "Pi"))
            yield next(opening, at)


def sentence_starts_of_0_1(text: str, language: str) -> list[int]:
    """Users' evidence indices count these sentences, so they must not change."""
    starts, end = [], 0
    for piece in filter(None, map(str.strip, sentencex.segment(language, text))):
        start = text.find(piece, end)
        if end and (start > end or _is_wide(piece[0])):
            starts.append(start)
        end = start + len(piece)
    return starts
