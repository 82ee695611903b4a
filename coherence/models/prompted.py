"""Turn spans into a language model's inputs: a prompt and its label words, or a story to be scored."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import permutations
from typing import Any

from jinja2 import TemplateError

from coherence.errors import CoherenceError, some
from coherence.models.base import Line, name_of
from coherence.models.limits import Limit
from coherence.models.prompts import DEFAULTS, Prompt, story_prompt
from coherence.models.tokens import Encoded, Input, Reader, Tokens, shared_length
from coherence.schemas.settings import Settings

_MESSAGE, _ANSWER = "COHERENCE_MESSAGE", "COHERENCE_ANSWER"
_THOUGHT_MARK = re.compile(
    r"[<\[]?[^\s<>\[\]]*(?:think|thought|reasoning|analysis)[^\s<>\[\]]*[>\]]?", re.IGNORECASE
)
_FIXED_DAY = datetime(2025, 1, 1)
"""Some chat templates print today's date, and a figure must not depend on it."""


class LabelWordReader(Reader):
    """For a sequence-to-sequence model: the prompt goes to the encoder, and each word is a target."""

    prompt: Prompt

    def __init__(self, tokenizer: Any, limit: Limit, vocabulary_size: int, prompt: Prompt) -> None:
        super().__init__(tokenizer, limit, vocabulary_size)
        self.prompt = prompt

    def _inputs(self, prompts: Sequence[str]) -> list[Input]:
        targets = tuple(_as_targets(self, list(self.prompt.words.values())))
        return [Input(ids, targets=targets) for ids in self._ids(prompts)]

    def _length(self, one: Input) -> int:
        return len(one.ids)

    def _encode(self, lines: Sequence[Line]) -> list[Encoded]:
        encoded = []
        for line, one in zip(lines, self._inputs([self.prompt.fill(line) for line in lines]), strict=True):
            if any(a == b[: len(a)] for a, b in permutations(one.targets, 2)):
                raise CoherenceError(
                    f"in this model's tokens, one label word starts with another "
                    f"({some(list(self.prompt.words.values()))}); choose others with --label-word"
                )
            length = self._length(one)
            cut = self.limit.cut_for(line, length)
            encoded.append(Encoded([self._shortened(line, cut) if cut else one], length))
        return encoded

    def _shortened(self, line: Line, limit: int) -> Input:
        """The longest start of the span with which the prompt fits. The question is never cut."""
        key = "premise" if "premise" in line else "text"
        low, high, best = 1, len(line[key]), None
        while low <= high:
            middle = (low + high) // 2
            (one,) = self._inputs([self.prompt.fill(line | {key: line[key][:middle]})])
            if self._length(one) <= limit:
                low, best = middle + 1, one
            else:
                high = middle - 1
        if best is None:
            raise CoherenceError(f"{name_of(line)}: the prompt leaves no room for the span in {limit} tokens")
        return best


class CausalLabelWordReader(LabelWordReader):
    """For a causal model: each word continues the prompt, inside the chat template where there is one."""

    def __init__(
        self, tokenizer: Any, limit: Limit, vocabulary_size: int, prompt: Prompt, settings: Settings
    ) -> None:
        self.chat = settings.chat and bool(tokenizer.chat_template)
        if self.chat:
            text = _chat_frame(tokenizer).replace(_MESSAGE, prompt.text)
        else:
            text = prompt.text + ("\nAnswer:" if settings.prompt is None else "")
        self.space = "" if self.chat or text[-1].isspace() else " "
        super().__init__(tokenizer, limit, vocabulary_size, prompt._replace(text=text))

    def _keeps_as_text(self, token: str, texts: list[str]) -> bool:
        return not self.chat and super()._keeps_as_text(token, texts)

    def _length(self, one: Input) -> int:
        return len(one.ids) + max(map(len, one.targets)) - 1

    def _inputs(self, prompts: Sequence[str]) -> list[Input]:
        # Each word is tokenised with its prompt, as it may merge with the prompt's last characters.
        options = {"add_special_tokens": False, "split_special_tokens": not self.chat}
        start = () if self.chat else _leading_tokens(self.tokenizer)
        by_word = [
            self._ids([f"{prompt}{self.space}{word}" for prompt in prompts], **options)
            for word in self.prompt.words.values()
        ]
        inputs = []
        for whole in zip(*by_word, strict=True):
            shared = shared_length(*whole)
            inputs.append(Input(start + whole[0][:shared], targets=tuple(ids[shared:] for ids in whole)))
        return inputs


class StoryReader(Reader):
    """A story's score is the mean log-probability of its tokens."""

    per_token = True

    def __init__(
        self, tokenizer: Any, limit: Limit, vocabulary_size: int, causal: bool, settings: Settings
    ) -> None:
        super().__init__(tokenizer, limit, vocabulary_size)
        self.causal = causal
        self.lead = story_prompt(settings, "" if causal else DEFAULTS["story"])
        self.prompt = Prompt(self.lead, {})
        if causal:
            start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
            if start is None:
                raise CoherenceError("this tokenizer has no token to start a text with")
            self.context = (start, *self._ids([self.lead.rstrip(" ")], add_special_tokens=False)[0])
        else:
            (self.context,) = self._ids([self.lead])

    def _encode(self, lines: Sequence[Line]) -> list[Encoded]:
        stories = [story for line in lines for story in line["stories"]]
        if self.causal:
            space = " " if self.lead and not self.lead.endswith("\n") else ""
            targets = iter(self._ids([space + story for story in stories], add_special_tokens=False))
        else:
            targets = iter(_as_targets(self, stories))
        before = len(self.context) if self.causal else 0
        encoded = []
        for line in lines:
            own = [next(targets) for _ in line["stories"]]
            length = before + max(map(len, own))
            room = (self.limit.cut_for(line, length) or length) - before
            if room < 1:
                raise CoherenceError(f"{name_of(line)}: the prompt leaves no room for the story")
            encoded.append(Encoded([Input(self.context, targets=(ids[:room],)) for ids in own], length))
        return encoded


def _as_targets(reader: Reader, texts: Sequence[str]) -> list[Tokens]:
    """As a decoder would write them, less the token that ends a text."""
    start = _leading_tokens(reader.tokenizer)
    return [start + ids for ids in reader._ids(texts, add_special_tokens=False)]


def _leading_tokens(tokenizer: Any) -> Tokens:
    """What the tokenizer puts before a text."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    return tuple(encoded["input_ids"][: encoded["special_tokens_mask"].index(0)])


def _chat_frame(tokenizer: Any) -> str:
    """The chat template around one message, up to where the answer starts, as a format string."""
    question = {"role": "user", "content": _MESSAGE}
    options = {"tokenize": False, "enable_thinking": False, "strftime_now": _FIXED_DAY.strftime}
    frame: str = tokenizer.apply_chat_template([question], add_generation_prompt=True, **options)
    if frame.count(_MESSAGE) != 1:
        raise CoherenceError("this model's chat template does not show a plain message; pass --no-chat")
    with suppress(TemplateError):
        # Some models write more before an answer, such as the name of a channel or an empty thought.
        whole = tokenizer.apply_chat_template(
            [question, {"role": "assistant", "content": _ANSWER}], **options
        )
        before, answer, _ = whole.partition(_ANSWER)
        if answer and before.startswith(frame) and before[len(frame) :].strip():
            frame = before
    return (frame + _end_of_thought(frame.partition(_MESSAGE)[2])).replace("{", "{{").replace("}", "}}")


def _end_of_thought(start: str) -> str:
    """What closes a block of thinking that the template leaves open. In it, a label word is no answer."""
    marks = list(_THOUGHT_MARK.finditer(start))
    if not marks or re.search(r"/|end|no_?think", marks[-1][0], re.IGNORECASE):
        return ""
    if tag := re.fullmatch(r"([<\[])([\w:]+[>\]])", marks[-1][0]):
        return "\n" * (not start.endswith("\n")) + f"{tag[1]}/{tag[2]}\n\n"
    if re.sub(r"<\|message\|>|\s", "", start[marks[-1].end() :]):
        return ""  # some other mark follows, which ends it
    raise CoherenceError(
        f"this model's chat template ends inside its thinking ({marks[-1][0]}), where a label word is no "
        "answer; pass --no-chat, or put the model behind a --server"
    )
