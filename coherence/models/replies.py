"""Read a language model's written reply: a class, a story's number, or the answer to a question.

An ambiguous reply has no answer.
"""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from coherence.models.base import Reply, Unparsed
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Answer
from coherence.tasks.qa import ABSTAIN, abstains

MIN_MASS = 0.01
"""Below this, the label words' probabilities are noise: the model is about to say something else."""

_THOUGHT_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_THOUGHT_ENDS = re.compile(rf".*(?:</{_THOUGHT_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>)", re.DOTALL)
_THOUGHT_STARTS = re.compile(rf"<{_THOUGHT_TAG}>|\[THINK\]|<\|channel\|>analysis")

_MARKUP = r"(?:[^\w?]|_|\\(?:text|textbf|mathrm)\b)*?"
_SENTENCE_START = r"(?:^|(?<=[.!?:>])|\b(?:so|thus|therefore|hence)\b)"
_FINAL = rf"(?:\\boxed|<answer>|{_SENTENCE_START}[\W_]{{0,20}}(?:(?:the|my) )?final[ _]answer(?: is)?)"
_ANSWER = rf"{_SENTENCE_START}[\W_]{{0,20}}(?:(?:the|my) )?(?:correct )?answer(?: is)?"
_CLOSED = (
    r"(?=[ \t*_\"'`)\]}$\u201d\u2019\u00bb\u300d]*(?:$|[.,;!<(}\u2013\u2014\u3002\uff0c]|-+\s|:(?<!\d:))"
    r"| +(?:because|since|it\b|(?:story )?is (?:the )?(?:more|most) plausible))"
    r"(?![.,]\d)(?!(?<=\d)[.)] \w.*\n\d[.)] )"
)
"""What follows a word that is the answer, and not the start of a phrase such as "No way to tell"."""

_SHORTEST_PREFIX = 3

_MARKED = re.compile(r"^[\W_]*(?:(?:the|my) )?(?:final )?answer(?: is\b:?|[*_]*:)[\s*_]*", re.I | re.M)
_NEXT_QUESTION = re.compile(r"(?<=\S)\s*\n(?:Question|Q):")
"""A model that is not tuned to chat goes on with questions of its own, and answers them."""
_PREAMBLE = re.compile(r"(?:[ \t]*(?:```\w*|\$\$|\\\[|.*:[*_]*)?[ \t\r]*\n)*")
"""Blank lines, lines that open code or a formula, and those that lead up to the answer with a colon."""
_TAGGED = re.compile(r"<((?:final_)?answer)>(.*?)</\1>", re.I | re.S)
_BOXED = re.compile(r"\\boxed\s*\{((?:\\.|[^\\{}]|\{(?:\\.|[^\\{}]|\{[^{}]*\})*\})*)\}", re.S)
_LATEX_TEXT = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|it|rm)|mbox)\s*\{([^{}]*)\}")
_PAIRS = ("**", "__", "``", '""', "''", "$$", "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "«»", "「」")
_WRAPPED = re.compile(
    "(?:{})[.\u3002]?".format(
        "|".join(rf"[{a}]+((?:[^{a}{b}]|(?<=\w)['\u2019](?=\w))+)[{b}]+" for a, b in map(tuple, _PAIRS))
    )
)
_TEXT = (
    r"(?:the|this) (?:(?:given|provided|above) )?"
    r"(?:text|context|passage|document|paragraph|article|dialogue|conversation|story|excerpt|information)"
    r"(?: (?:given|provided|above))*"
)
_TOLD = r"(?:(?:explicitly|directly) )?(?:mentioned|stated|specified|given|provided|answered|indicated)"
_REFUSAL = re.compile(
    rf"(?:(?:i'm )?sorry,? (?:but )?|unfortunately,? )?(?:(?:based on|according to|from|in) {_TEXT},? )?(?:"
    rf"(?:(?:it|this|that|the answer|(?:the|this|that) information)(?: is|'s) )?(?:not {_TOLD}|no answer)"
    rf"(?: (?:in|by) {_TEXT})?\W*(?:$|(?<=[.;:,\u2013\u2014] ))"
    rf"|.*(?:\bnot|n't) (?:{_TOLD} |found |available )?(?:anywhere )?in {_TEXT}\W*$"
    rf"|(?:{_TEXT}|it) (?:does not|doesn't) (?:(?:explicitly|directly) )?"
    r"(?:say|mention|state|specify|give|provide|contain|include|indicate|answer|tell)\b"
    r"|(?:there is |there's )?(?:no|not enough|insufficient) (?:information|mention)\b"
    r"|(?:(?:it|this|the answer|(?:the|this) question) )?(?:cannot|can't) be (?:answered|determined)\b"
    r"|i(?: cannot| can't| am unable to|'m unable to) (?:answer|determine|tell|find)\b"
    r"|i (?:do not|don't) (?:know|have enough information)\W*(?:$|(?:from|based|to|the answer)\b)"
    r"|n/a\W*$)"
)
_HEDGE = re.compile(r"(?<!sorry,)(?<!sorry) (?:but|however|although|though|probably|likely)\b")


class GeneratedToken(NamedTuple):
    """One generated token, and the log-probabilities of the likeliest tokens there."""

    token: str
    top: Sequence[tuple[str, float | None]]


class ParsedAnswer(NamedTuple):
    """Which word a reply gives, and where that word starts in it."""

    word: int
    start: int


def answer_start(text: str) -> int | None:
    """Where the reply goes on after any thinking. None if it ends inside its thinking."""
    start = thought.end() if (thought := _THOUGHT_ENDS.match(text)) else 0
    return None if _THOUGHT_STARTS.search(text, start) else start


def reply_for(labels: Sequence[Label], chosen: int, probs: list[float] | None) -> Reply:
    """The reply that gives one of these labels. The last may be None, for undecided."""
    # As probabilities, undecided would be a tie, and the first story would win it.
    if probs is None or labels[chosen] is None:
        return Reply(None, labels[chosen])
    if labels[-1] is None:  # what it gives to undecided is split evenly among the options
        probs = [p + probs[-1] / (len(probs) - 1) for p in probs[:-1]]
    return Reply(probs)


def parse(text: str, words: Sequence[str]) -> ParsedAnswer | None:
    """The word that the reply gives as its answer, after any thinking.

    One that is marked as final comes first, as in `\\boxed{Yes}`. Otherwise a word counts where it opens the
    reply, follows "The answer is" or has the last line, and only if no other word stands alone in the reply.
    """
    if (start := answer_start(text)) is None:
        return None
    reply = text[start:].rstrip()
    by_length = sorted(range(len(words)), key=lambda index: -len(words[index]))
    word = "|".join(f"(?P<w{index}>{re.escape(words[index])})" for index in by_length)

    def find(prefix: str, follows: str = _CLOSED) -> list[ParsedAnswer]:
        pattern = rf"{prefix}(?:story\s*(?=\d))?(?<![^\W_])(?:{word})(?![^\W_]){follows}"
        matches = re.finditer(pattern, reply, re.IGNORECASE | re.MULTILINE)
        return [ParsedAnswer(int(str(m.lastgroup)[1:]), start + m.start(str(m.lastgroup))) for m in matches]

    candidates = rivals = find(_FINAL + _MARKUP)
    if not candidates:
        candidates = [
            *find(_ANSWER + _MARKUP),
            *find(rf"\A{_MARKUP}"),
            *find(r"^[^\w\n]*?", r"(?=[^\w?]*\Z)"),
        ]
        rivals = [*candidates, *find(r"(?:(?<=[.!?,;/\n])|\b(?:and|or|so|but)\b)[ \t*_\"']*")]
    return candidates[0] if candidates and len({rival.word for rival in rivals}) == 1 else None


def probabilities(
    text: str, answer: ParsedAnswer, positions: Sequence[GeneratedToken], words: Sequence[str]
) -> list[float] | None:
    """Each word's share at the token that holds the answer, or None if they cannot be told there."""
    position = _token_at(text, answer.start, positions)
    if position is None:
        return None
    keys, mass = [word.casefold() for word in words], [0.0] * len(words)
    for token, logprob in position.top:
        piece = re.sub(r"^[\W_]+", "", _as_text(token)).strip().casefold()
        whole = [i for i, key in enumerate(keys) if key == piece.rstrip(".,!*")]
        starting = [i for i, key in enumerate(keys) if piece and key.startswith(piece)] or whole
        if not starting:
            continue
        if logprob is None or math.isnan(logprob):
            return None
        if len(starting) > 1 and math.exp(logprob) >= MIN_MASS:
            return None  # two words start with this token, so only the whole reply can tell them apart
        if len(starting) == 1 and (whole or len(piece) >= _SHORTEST_PREFIX or token == position.token):
            mass[starting[0]] += math.exp(min(logprob, 0))
    tie = mass[answer.word] == max(mass) and mass.index(max(mass)) != answer.word  # it would go to the first
    return None if mass[answer.word] < MIN_MASS or tie else [share / sum(mass) for share in mass]


def _token_at(text: str, offset: int, positions: Sequence[GeneratedToken]) -> GeneratedToken | None:
    """The token at this place in the reply. The tokens may also hold thinking that the reply leaves out."""
    tokens = ["".join(_as_text(position.token).split()) for position in positions]
    generated, before, reply = "".join(tokens), "".join(text[:offset].split()), "".join(text.split())
    start = generated.rfind(reply)
    if start < 0 and not reply.startswith(generated):
        return None
    place = max(start, 0) + len(before)
    ends = accumulate(map(len, tokens))
    return next((position for position, end in zip(positions, ends, strict=True) if end > place), None)


def _as_text(token: str) -> str:
    """Some servers give a token as the vocabulary spells it."""
    return token.translate({0x2581: " ", 0x120: " ", 0x10A: "\n"})


def unparsed(why: Unparsed) -> Reply:
    return Reply(None, INVALID, unparsed=why)


def read_label(text: str, positions: Sequence[GeneratedToken], by_label: dict[Label, str]) -> Reply:
    """The reply to a prompt that is answered with one of these words."""
    words = list(by_label.values())
    if (parsed := parse(text, words)) is None:
        return unparsed(Unparsed.UNCLEAR)
    return reply_for(list(by_label), parsed.word, probabilities(text, parsed, positions, words))


def read_answer(text: str, *, cut_off: bool = False) -> Reply:
    """The reply to a question. One that was cut off counts only if its answer had ended by then."""
    if (start := answer_start(text)) is None:
        return unparsed(Unparsed.CUT if cut_off else Unparsed.EMPTY)
    reply, *more = _NEXT_QUESTION.split(text[start:], maxsplit=1)
    if marked := set(map(_unwrapped, _marked_answers(reply))):
        if len(marked) > 1:
            return unparsed(Unparsed.UNCLEAR)
        (answer,) = marked
    else:
        if marks := list(_MARKED.finditer(reply)):
            reply = reply[marks[-1].end() :]
        if (rest := _PREAMBLE.sub("", reply, count=1)) or cut_off:
            reply = rest
        line, line_end, _ = reply.partition("\n")
        is_open = re.search(r"<answer>|^\s*\{\s*$", line, re.I)
        if cut_off and (is_open or not (line_end or more)):
            return unparsed(Unparsed.ENDLESS)
        answer = _unwrapped(line)
    if not answer:
        return unparsed(Unparsed.EMPTY)
    return Reply(None, None if refuses(answer) else Answer.from_text(answer).label, is_free_text=True)


def _marked_answers(reply: str) -> list[str]:
    """What stands in `\\boxed{}`, in `<answer>` tags, or under `answer` in a JSON object."""
    with suppress(ValueError, AttributeError, KeyError):
        fields = json.loads(re.sub(r"```\w*", "", reply))
        answer = {key.casefold(): value for key, value in fields.items()}["answer"]
        parts = answer if isinstance(answer, list) else [answer]
        return [", ".join(str(part) for part in parts if part is not None) or ABSTAIN]
    return [_from_latex(box) for box in _BOXED.findall(reply)] or [tag[1] for tag in _TAGGED.findall(reply)]


def _from_latex(formula: str) -> str:
    plain = re.sub(r"(?<!\\)[{}]", "", _LATEX_TEXT.sub(r"\1", formula))
    return re.sub(r"\\([%$&#_{}])", r"\1", re.sub(r"\\[ ,;]|~", " ", plain))


def _unwrapped(answer: str) -> str:
    """Without the quotes, Markdown or LaTeX around the whole of it."""
    answer = " ".join(_LATEX_TEXT.sub(r"\1", answer).replace("**", "").split())
    wrapped = _WRAPPED.fullmatch(answer)
    return _unwrapped(wrapped[wrapped.lastindex or 0]) if wrapped else answer


def refuses(answer: str) -> bool:
    """Whether it says that the text has no answer, and does not go on to offer one."""
    plain = answer.casefold().replace("\u2019", "'")
    is_plain_refusal = _REFUSAL.match(plain) and not _HEDGE.search(plain)
    return bool(is_plain_refusal or re.search(rf"\b{ABSTAIN}\b", plain) or abstains(answer))
