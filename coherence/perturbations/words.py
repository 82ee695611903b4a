"""Split a text into words."""

import re
import unicodedata

# `\w` leaves out the combining marks, which Indic scripts, Thai, Hebrew and Arabic need.
LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0df3\u0e31-\u0e4e]"
_WORD = re.compile(rf"{LETTER}+|'(?:s|re|ve|ll|d|m)\b")
_NOT = re.compile(r"(?:\b(ca|wo|sha) ?)?n't\b")
_STEMS = {"ca": "can", "wo": "will", "sha": "shall", None: ""}


def fold(text: str) -> str:
    """In lower case, with one spelling for accents and apostrophes."""
    return unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")


def tokens(text: str) -> list[str]:
    """Words in lower case, with "n't" as "not": "Can't go!" is can, not, go."""
    if "n't" in (text := fold(text)):
        text = _NOT.sub(lambda match: f"{_STEMS[match[1]]} not", text)
    return _WORD.findall(text)
