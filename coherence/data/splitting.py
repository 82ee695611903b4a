"""Split a text into units: its turns if it is a dialogue, and otherwise its sentences."""

import re
from itertools import accumulate, pairwise
from unicodedata import east_asian_width

import sentencex

_FULL_WIDTH_STOP = "[\u3002\uff01\uff1f]"
_COLON = r"(?::(?=\s)|\uff1a)"
_NAME = r"[^\W\d_][\w.'-]*(?: [\w.'-]+){0,2}"
_TURN_ON_A_LINE = re.compile(rf"^[ \t]*{_NAME} ?{_COLON}", re.MULTILINE)
_TURN_WITHIN_A_LINE = re.compile(
    rf"(?<!\S)(?:[Ss]peaker ?\w+|(?<![Ss]peaker )[A-Z]){_COLON}|(?:^|(?<=[.!?] ))[A-Z][a-z]+{_COLON}"
)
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
_ENDS_IN_FULL_WIDTH_STOP = re.compile(rf"{_FULL_WIDTH_STOP}\W*$")


def split(text: str, language: str) -> list[str]:
    """The units, each with the white space that follows it. A turn keeps its speaker's tag in its text."""
    starts = _turn_starts(text)
    if not starts:
        return _sentences(text, language)
    before = _sentences(text[: starts[0]], language) if text[: starts[0]].strip() else []
    return [*before, *(text[start:end] for start, end in pairwise([*starts, len(text)]))]


def _turn_starts(text: str) -> list[int]:
    """Empty unless the text has two or more tags such as `A:`. Within one line, it must start with one."""
    starts = [match.start() for match in _TURN_ON_A_LINE.finditer(text)]
    if len(starts) < 2 and _TURN_WITHIN_A_LINE.match(text):
        starts = [match.start() for match in _TURN_WITHIN_A_LINE.finditer(text)]
    return starts if len(starts) > 1 else []


def _sentences(text: str, language: str) -> list[str]:
    masked = _masked(text)
    cuts = [0]
    for end in accumulate(map(len, sentencex.segment(language, masked))):
        cut = end
        while cut > cuts[-1] and masked[cut - 1].isspace() and not text[cut - 1].isspace():
            cut -= 1  # a masked quote that opens the next sentence
        if 0 < cut < len(text) and _may_cut(text, cut):
            cuts.append(cut)
    units: list[str] = []
    for start, end in pairwise([*cuts, len(text)]):
        if units and not (_has_words(units[-1]) and _has_words(text[start:end])):
            units[-1] += text[start:end]
        else:
            units.append(text[start:end])
    return units


def _masked(text: str) -> str:
    """The text at the same length, without what misleads the splitter.

    It keeps whatever stands between two quotes or brackets together, even between `'80s` and `workers'`, or
    around the whole text. And it finds no end at a full-width stop before a digit or a lower-case letter.
    """
    pairs = [match.span() for pattern in _PAIRS for match in pattern.finditer(text)]
    kept = {at for start, end in pairs if end - start < len(text) for at in (start, end - 1)}
    text = _MARK.sub(lambda mark: mark[0] if mark.start() in kept else " ", text)
    if _ENCLOSED.fullmatch(text):
        text = f" {text[1:-1]} "
    return re.sub(rf"(?<={_FULL_WIDTH_STOP})[0-9A-Za-z]", "\u5b57", text)


def _may_cut(text: str, at: int) -> bool:
    """Only at white space, or in a script that uses none: `file.Txt` is one word."""
    spaced = text[at - 1].isspace() or text[at].isspace()
    return spaced or bool(_ENDS_IN_FULL_WIDTH_STOP.search(text, max(0, at - 4), at)) or is_wide(text[at])


def is_wide(char: str) -> bool:
    return east_asian_width(char) in "WF"


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def split_for_indices(text: str, language: str) -> list[str]:
    """The sentences that a file's evidence indices count. Stored files rely on it, so it must not change."""
    units: list[str] = []
    end = 0
    for piece in filter(None, map(str.strip, sentencex.segment(language, text))):
        if units and text.startswith(piece, end) and not is_wide(piece[0]):
            units[-1] += piece
        else:
            units.append(piece)
        end = text.find(piece, end) + len(piece)
    return units
