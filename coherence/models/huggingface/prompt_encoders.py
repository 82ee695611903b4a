"""Turn spans into a language model's inputs: a prompt and its label words, or a story to be scored."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any

from coherence.errors import CoherenceError, some
from coherence.models.base import Limit, Reply
from coherence.models.huggingface.encoders import Encoded, Encoder, Input, Tokens, shared_length
from coherence.models.outputs import adapter_for
from coherence.models.precision import Logits
from coherence.models.prompts import Prompt, checked, in_chat_template, label_prompt, label_words
from coherence.models.replies import MIN_MASS, reply_for
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request
from coherence.tasks.base import Task

_UNLIKELY = "the prompt may not suit the model: its label words have under 1% of the probability"


class _LanguageModelEncoder(Encoder):
    prompt: Prompt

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
        self.causal, self.settings = causal, settings
        self._set_prompt()

    def _set_prompt(self) -> None:
        raise NotImplementedError


class PromptEncoder(_LanguageModelEncoder):
    """A causal model continues the prompt, in its chat template if it has one. Any other encodes it."""

    def _set_prompt(self) -> None:
        task, tokenizer, causal, settings = self.task, self.tokenizer, self.causal, self.settings
        self.chat = causal and settings.chat and bool(tokenizer.chat_template)
        self.prompt = label_prompt(task, settings)
        if self.chat:
            self.prompt = self.prompt._replace(text=in_chat_template(self.prompt.text, tokenizer))
        elif causal and settings.prompt is None:
            self.prompt = self.prompt._replace(text=self.prompt.text + "\nAnswer:")

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        """One for each request."""
        raise NotImplementedError

    def _length(self, item: Input) -> int:
        """The tokens that count against the limit."""
        raise NotImplementedError

    def _keeps_as_text(self, token: str, texts: list[str]) -> bool:
        return not self.chat and super()._keeps_as_text(token, texts)

    def _prompt_ids(self, prompts: Sequence[str]) -> list[Tokens]:
        if not self.causal:
            return self._ids(prompts)
        start = () if self.chat else _leading_tokens(self.tokenizer)
        options = {"add_special_tokens": False, "split_special_tokens": not self.chat}
        return [start + ids for ids in self._ids(prompts, **options)]

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        encoded = []
        for request, item in zip(requests, self._inputs(requests), strict=True):
            length = self._length(item)
            cut = self.limit.cut_for(request, length)
            encoded.append(Encoded([self._shortened(request, cut) if cut else item], length))
        return encoded

    def _shortened(self, request: Request, limit: int) -> Input:
        """The longest start of the span with which the prompt fits. The question is never cut."""
        low, high, best = 1, max(map(len, request.texts)), None
        while low <= high:
            middle = (low + high) // 2
            (item,) = self._inputs([request._replace(texts=tuple(text[:middle] for text in request.texts))])
            if self._length(item) <= limit:
                low, best = middle + 1, item
            else:
                high = middle - 1
        if best is None:
            raise CoherenceError(f"{request}: the prompt leaves no room for its text in {limit} tokens")
        return best


class LabelWordEncoder(PromptEncoder):
    """A class's logit is the log-probability of its word after the prompt."""

    def _length(self, item: Input) -> int:
        return len(item.ids) + (max(map(len, item.targets)) - 1 if self.causal else 0)

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        return self._with_words(
            [self.prompt.fill(request) for request in requests], [*self.prompt.words.values()]
        )

    def _with_words(self, prompts: Sequence[str], words: Sequence[str]) -> list[Input]:
        if self.causal:
            inputs = self._continued(prompts, words)
        else:
            targets = tuple(_as_targets(self, words))
            inputs = [Input(ids, targets=targets) for ids in self._prompt_ids(prompts)]
        if any(a == b[: len(a)] for item in inputs for a, b in permutations(item.targets, 2)):
            raise CoherenceError(
                f"in this model's tokens, one label word starts with another ({some(words)}); "
                "choose others with `label_words=`"
            )
        return inputs

    def _continued(self, prompts: Sequence[str], words: Sequence[str]) -> list[Input]:
        """Each word is tokenised with its prompt, as it may merge with the prompt's last characters."""
        space = "" if self.chat or self.prompt.text[-1].isspace() else " "
        by_word = [self._prompt_ids([f"{prompt}{space}{word}" for prompt in prompts]) for word in words]
        inputs = []
        for whole in zip(*by_word, strict=True):
            shared = shared_length(*whole)
            inputs.append(Input(whole[0][:shared], targets=tuple(ids[shared:] for ids in whole)))
        return inputs

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        notes = [_UNLIKELY] if sum(map(math.exp, logits)) < MIN_MASS else []
        return super().read(request, span, logits)._replace(notes=notes)


class ChoiceWordEncoder(LabelWordEncoder):
    """The stories are numbered in one prompt, and the words are their numbers and "Neither"."""

    allows_reduced_precision = False

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        words = ([*adapter_for(self.task).reply_words(request, {}).values()] for request in requests)
        prompts = map(self.prompt.fill, requests)
        return [
            self._with_words([prompt], choices)[0] for prompt, choices in zip(prompts, words, strict=True)
        ]

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        """An input for each word, since those of a batch need equally many, and examples differ."""
        return [
            span._replace(inputs=[item._replace(targets=(target,)) for target in item.targets])
            for span in super()._encode(requests)
            for item in span.inputs
        ]

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        labels, reply = (
            list(adapter_for(self.task).reply_words(request, {})),
            super().read(request, span, logits),
        )
        return reply_for(labels, logits.index(max(logits)), reply.probs)._replace(notes=reply.notes)


class LikelihoodEncoder(_LanguageModelEncoder):
    """A story's score is the mean log-probability of its tokens."""

    def _set_prompt(self) -> None:
        task, tokenizer, causal, settings = self.task, self.tokenizer, self.causal, self.settings
        usual = "" if causal else "Write a short story."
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

    def logits(self, item: Input, row: list[float]) -> Logits:
        return [row[0] / len(item.targets[0])]


def _as_targets(encoder: Encoder, texts: Sequence[str]) -> list[Tokens]:
    """Tokenise texts as a decoder would write them, without the end token."""
    start = _leading_tokens(encoder.tokenizer)
    return [start + ids for ids in encoder._ids(texts, add_special_tokens=False)]


def _leading_tokens(tokenizer: Any) -> Tokens:
    """What the tokenizer puts before a text."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    return tuple(encoded["input_ids"][: encoded["special_tokens_mask"].index(0)])
