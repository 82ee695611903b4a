"""Where the turns of a dialogue start, and which of a file's tags are speakers and not headings."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

_IN_CHAT = "user|assistant|system|human|ai|bot|chatbot|gpt|chatgpt|model|tool"
_ROLE = (
    rf"{_IN_CHAT}|agent|customer|client|caller|operator|doctor|patient|"
    r"therapist|interviewer|interviewee|moderator|host|guest|teacher|student|tutor|buyer|seller|man|woman|"
    r"(?:speaker|spk|person|participant)(?:[ _]?(?:\d+|[a-z]|one|two))?"
)
_SPEAKER = re.compile(rf"(?:{_ROLE}|question|answer|[^\W\d_]) ?\d*|[#@].+")
_HEADING = re.compile(
    r"(?:abstract|background|introduction|objectives?|aims?|purpose|(?:materials and )?methods?|design|"
    r"setting|results?|findings|discussion|conclusions?|limitations|summary|keywords|figure|fig\.|table|"
    r"theorem|lemma|proof|definition|remark|example|note|step|chapter|section|part|day|passage|"
    r"paragraph|document|source|title|subject|date|from|to|cc|pros?|cons?|"
    r"update|edit|p\.?s\.?|warning|option)(?: [\d.]+| [a-z])?"
)

_TIME = r"[\[(]?(?:\d{1,4}[./-]\d\d?[./-]\d{1,4},? )?\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm])?[\])]?"
_WORD = r"""[^\s:\uff1a,;!?"()\[\]<>*/\u3002\uff0c\uff01\uff1f]{1,30}"""
_NAME = rf"(?=[#@]?[^\W\d_]){_WORD}(?: {_WORD}){{0,2}}?|\+\d[\d ()-]{{5,20}}|\d"
_ASIDE = rf"(?: ?\([^()\n]{{1,40}}\)| ?\[[^\[\]\n]{{1,40}}\]| +{_TIME})?"
_COLON = r"(?::(?=\s|\*\*|[^\W\d_])|\uff1a)"
_ON_A_LINE = re.compile(
    rf"^[ \t]*(?:[-*>#\u2022]+ )?(?:{_TIME}[ \t-]*)?(?:"
    rf"(?:\*\*|\[|<(?:b|strong)>)?({_NAME})(?:\]|</b>|</strong>)?{_ASIDE}(?:\*\*)? ?(?::(?=</)|{_COLON})"
    rf"|<(?!(?:a|b|i|u|em|strong|span)>)({_NAME})> "  # IRC
    rf"|\[((?i:{_ROLE}))\]\s"
    rf"|({_NAME}),? +{_TIME}[ \t]*\r?\n"  # a meeting's transcript
    r"|([QA])\.\s)",  # a court's
    re.MULTILINE,
)
_WITHIN_A_LINE = re.compile(
    r"(?<!\S)([Ss]peaker ?\w+|#\w+#|(?<![Ss]peaker )[A-Z]\d?|(?i:user|assistant))(?::(?=\s)|\uff1a)"
    r"|(?:^|(?<=[.!?] )|(?<=[\u3002\uff01\uff1f]))([^\W\d_a-z][^\W_]{0,20}(?: \d)?)(?::(?=\s)|\uff1a)"
)
_SPOKEN = re.compile(r"[?\uff1f\u061f]|\b(?:I|[Yy]our?|[Mm][ey]|[Pp]lease|Yes|Hi|Hello|Thanks|Sorry|OK)\b")
_SHORT_TURN = 60
"""In words. A dialogue has such turns, even one with long answers, and a paper's sections are longer."""


class Tag(NamedTuple):
    start: int
    end: int
    name: str


def tags_of(text: str) -> list[Tag]:
    """What may name a speaker. Within one line, the text must start with such a tag."""
    matches = list(_ON_A_LINE.finditer(text))
    if len(matches) < 2 and _WITHIN_A_LINE.match(text):
        matches = max(list(_WITHIN_A_LINE.finditer(text)), matches, key=len)
    tags = [Tag(*match.span(), match[match.lastindex or 0].casefold()) for match in matches]
    # A chat model's replies are full of headings of their own.
    is_chat = len({tag.name for tag in tags if re.fullmatch(_IN_CHAT, tag.name)} - {"system"}) > 1
    return [tag for tag in tags if not is_chat or re.fullmatch(_ROLE, tag.name)]


def possible_speakers(text: str) -> list[Tag]:
    """The tags that are no known heading, if the text has two or more and they are most of its tags."""
    tags = tags_of(text)
    others = [tag for tag in tags if not _HEADING.fullmatch(tag.name)]
    return others if len(others) > max(1, len(tags) / 2) else []


def speakers_in(texts: Collection[str]) -> frozenset[str]:
    """The names that start a turn anywhere in a file. None do unless a tenth of its texts are dialogues."""
    tagged = {text: tags for text in texts if (tags := possible_speakers(text))}
    order = Counter(pair for tags in tagged.values() for pair in pairwise(tag.name for tag in tags))
    dialogues = {text: tags for text, tags in tagged.items() if _is_dialogue(text, tags, order)}
    likely = sum(text in dialogues or _sounds_spoken(text, tags) for text, tags in tagged.items())
    if 2 * likely > len(tagged):  # among dialogues, a text that is too short to show it is one too
        dialogues = tagged
    is_common = 10 * len(dialogues) >= len(texts)
    return frozenset(tag.name for tags in dialogues.values() for tag in tags if is_common)


def _turns(text: str, tags: Sequence[Tag]) -> list[str]:
    ends = [*(tag.start for tag in tags[1:]), len(text)]
    return [text[tag.end : end] for tag, end in zip(tags, ends, strict=True)]


def _is_dialogue(text: str, tags: Sequence[Tag], order: Counter[tuple[str, str]]) -> bool:
    """`order` counts how often, in the whole file, one name follows another. Headings keep to one order."""
    names = [tag.name for tag in tags]
    if 2 * sum(bool(_SPEAKER.fullmatch(name)) for name in names) > len(names):
        return True
    lengths = sorted(len(turn.split()) for turn in _turns(text, tags))
    if lengths[len(lengths) // 4] > _SHORT_TURN or 2 * tags[0].start > len(text):
        return False
    recurring = sum(times for times in Counter(names).values() if times > 1)
    take_turns = sum(a != b and 4 * order[b, a] >= order[a, b] for a, b in pairwise(names))
    return len(set(names)) > 1 and 2 * max(recurring, take_turns) >= len(names)


def _sounds_spoken(text: str, tags: Sequence[Tag]) -> bool:
    turns = _turns(text, tags)
    are_short = all(len(turn.split()) <= _SHORT_TURN for turn in turns)
    return are_short and 2 * sum(bool(_SPOKEN.search(turn)) for turn in turns) >= len(turns)
