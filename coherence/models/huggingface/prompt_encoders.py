"""Turn spans into a language model's inputs: a prompt and its label words, or a story to be scored."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import permutations
from typing import Any

from jinja2 import TemplateError

from coherence.errors import CoherenceError, some
from coherence.models.huggingface.encoders import Encoded, Encoder, Input, Tokens, shared_length
from coherence.models.limits import Limit
from coherence.models.prompts import Prompt, checked, label_prompt, label_words
from coherence.schemas.predictions import Request
from coherence.schemas.settings import Settings
from coherence.tasks.base import Task

_MESSAGE, _ANSWER = "COHERENCE_MESSAGE", "COHERENCE_ANSWER"
_THOUGHT_MARK = re.compile(
    r"[<\[]?[^\s<>\[\]]*(?:think|thought|reasoning|analysis)[^\s<>\[\]]*[>\]]?", re.IGNORECASE
)
_FIXED_DAY = datetime(2025, 1, 1)
"""Some chat templates print today's date, and a figure must not depend on it."""


class LabelWordEncoder(Encoder):
    """For a sequence-to-sequence model: the prompt goes to the encoder, and each word is a target."""

    prompt: Prompt

    def __init__(
        self, task: Task[Any], tokenizer: Any, limit: Limit, vocabulary_size: int, settings: Settings
    ) -> None:
        super().__init__(task, tokenizer, limit, vocabulary_size)
        self.prompt = label_prompt(task, settings)

    def _inputs(self, prompts: Sequence[str]) -> list[Input]:
        targets = tuple(_as_targets(self, list(self.prompt.words.values())))
        return [Input(ids, targets=targets) for ids in self._ids(prompts)]

    def _length(self, item: Input) -> int:
        return len(item.ids)

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        encoded = []
        inputs = self._inputs([self.prompt.fill(request) for request in requests])
        for request, item in zip(requests, inputs, strict=True):
            if any(a == b[: len(a)] for a, b in permutations(item.targets, 2)):
                raise CoherenceError(
                    f"in this model's tokens, one label word starts with another "
                    f"({some(list(self.prompt.words.values()))}); choose others with --label-word"
                )
            length = self._length(item)
            cut = self.limit.cut_for(request, length)
            encoded.append(Encoded([self._shortened(request, cut) if cut else item], length))
        return encoded

    def _shortened(self, request: Request, limit: int) -> Input:
        """The longest start of the span with which the prompt fits. The question is never cut."""
        (text,) = request.texts
        low, high, best = 1, len(text), None
        while low <= high:
            middle = (low + high) // 2
            (item,) = self._inputs([self.prompt.fill(request._replace(texts=(text[:middle],)))])
            if self._length(item) <= limit:
                low, best = middle + 1, item
            else:
                high = middle - 1
        if best is None:
            raise CoherenceError(f"{request}: the prompt leaves no room for the span in {limit} tokens")
        return best


class CausalLabelWordEncoder(LabelWordEncoder):
    """For a causal model: each word continues the prompt, inside the chat template where there is one."""

    def __init__(
        self, task: Task[Any], tokenizer: Any, limit: Limit, vocabulary_size: int, settings: Settings
    ) -> None:
        super().__init__(task, tokenizer, limit, vocabulary_size, settings)
        self.chat = settings.chat and bool(tokenizer.chat_template)
        if self.chat:
            text = _chat_frame(tokenizer).replace(_MESSAGE, self.prompt.text)
        else:
            text = self.prompt.text + ("\nAnswer:" if settings.prompt is None else "")
        self.space = "" if self.chat or text[-1].isspace() else " "
        self.prompt = self.prompt._replace(text=text)

    def _keeps_as_text(self, token: str, texts: list[str]) -> bool:
        return not self.chat and super()._keeps_as_text(token, texts)

    def _length(self, item: Input) -> int:
        return len(item.ids) + max(map(len, item.targets)) - 1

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


class LikelihoodEncoder(Encoder):
    """A story's score is the mean log-probability of its tokens."""

    per_token = True

    def __init__(
        self,
        task: Task[Any],
        tokenizer: Any,
        limit: Limit,
        vocabulary_size: int,
        causal: bool,
        settings: Settings,
    ) -> None:
        super().__init__(task, tokenizer, limit, vocabulary_size)
        self.causal, usual = causal, "" if causal else "Write a short story."
        self.prefix = usual if settings.prompt is None else checked(settings.prompt, ()).format()
        self.prompt = Prompt(task, self.prefix, label_words(task, settings))
        if causal:
            start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
            if start is None:
                raise CoherenceError("this tokenizer has no token to start a text with")
            self.context = (start, *self._ids([self.prefix.rstrip(" ")], add_special_tokens=False)[0])
        else:
            (self.context,) = self._ids([self.prefix])

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        stories = [story for request in requests for story in request.texts]
        if self.causal:
            space = " " if self.prefix and not self.prefix.endswith("\n") else ""
            targets = iter(self._ids([space + story for story in stories], add_special_tokens=False))
        else:
            targets = iter(_as_targets(self, stories))
        before = len(self.context) if self.causal else 0
        encoded = []
        for request in requests:
            story_ids = [next(targets) for _ in request.texts]
            length = before + max(map(len, story_ids))
            room = (self.limit.cut_for(request, length) or length) - before
            if room < 1:
                raise CoherenceError(f"{request}: the prompt leaves no room for the story")
            encoded.append(Encoded([Input(self.context, targets=(ids[:room],)) for ids in story_ids], length))
        return encoded


def _as_targets(encoder: Encoder, texts: Sequence[str]) -> list[Tokens]:
    """Tokenise texts as a decoder would write them, without the end token."""
    start = _leading_tokens(encoder.tokenizer)
    return [start + ids for ids in encoder._ids(texts, add_special_tokens=False)]


def _leading_tokens(tokenizer: Any) -> Tokens:
    """What the tokenizer puts before a text."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    return tuple(encoded["input_ids"][: encoded["special_tokens_mask"].index(0)])


def _chat_frame(tokenizer: Any) -> str:
    """The chat template around one message, up to where the answer starts, as a format string."""
    message = {"role": "user", "content": _MESSAGE}
    options = {"tokenize": False, "enable_thinking": False, "strftime_now": _FIXED_DAY.strftime}
    frame: str = tokenizer.apply_chat_template([message], add_generation_prompt=True, **options)
    if frame.count(_MESSAGE) != 1:
        raise CoherenceError("this model's chat template does not show a plain message; pass --no-chat")
    with suppress(TemplateError):
        # Some models write more before an answer, such as the name of a channel or an empty thought.
        whole = tokenizer.apply_chat_template([message, {"role": "assistant", "content": _ANSWER}], **options)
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
