"""Scripts that are written without spaces between words."""

import math
import re

_HAN = "\u2e80-\u2fdf\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_KANA = "\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u0f00-\u0fff"
"""Thai, Lao, Burmese and Khmer; and Tibetan."""
_CHARACTERS_IN_A_WORD = {
    re.compile(f"[{letters}]"): n for letters, n in {_HAN: 1.5, _KANA: 3, _SOUTHEAST_ASIAN: 5}.items()
}
UNSPACED = re.compile(f"[{_HAN}{_KANA}{_SOUTHEAST_ASIAN}]")


def count_words(text: str) -> int:
    """The words between spaces; or in these scripts, about as many as its English translation would have."""
    if not UNSPACED.search(text):
        return len(text.split())
    spaced = sum(any(map(str.isalnum, piece)) for piece in UNSPACED.sub(" ", text).split())
    return spaced + math.ceil(
        sum(len(letters.findall(text)) / n for letters, n in _CHARACTERS_IN_A_WORD.items())
    )
