"""Turn spans into a classifier's inputs. What every encoder of spans shares is here too."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from coherence.errors import CoherenceError
from coherence.models.base import Limit, Reply
from coherence.models.outputs import adapter_for
from coherence.models.precision import Logits, probabilities
from coherence.models.prompts import Prompt
from coherence.schemas.predictions import Request
from coherence.tasks.base import Task

Tokens: TypeAlias = tuple[int, ...]


def shared_length(*runs: Tokens) -> int:
    """The number of tokens with which all the runs start."""
    low, high = min(runs), max(runs)
    return next((i for i, token in enumerate(low) if token != high[i]), len(low))


class Input(NamedTuple):
    """What a network turns into scores: a head's logits, or the log-probability of each target."""

    ids: Tokens
    types: Tokens = ()
    targets: tuple[Tokens, ...] = ()
    context: range = range(0)
    """For an extractive head, the tokens from which the answer is taken."""

    @property
    def size(self) -> int:
        return len(self.ids) + sum(len(target) - 1 for target in self.targets)


class Encoded(NamedTuple):
    """A tokenised span. Its inputs' scores, concatenated, are the logits of its classes or stories."""

    inputs: Sequence[Input]
    tokens: int
    """The length of its longest input before any cut."""
    notes: Sequence[str] = ()
    offsets: Sequence[tuple[int, int]] = ()
    """For an extractive head, each token's characters in its own text."""


class Encoder:
    """Tokenises spans for one kind of network, and reads what the network makes of them."""

    prompt: Prompt | None = None
    allows_reduced_precision = True
    """False where the logits do not show whether an error could change the answer."""

    def __init__(self, task: Task[Any], tokenizer: Any, limit: Limit, vocabulary_size: int) -> None:
        self.task, self.tokenizer, self.limit, self.vocabulary_size = task, tokenizer, limit, vocabulary_size
        added = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._specials = list(dict.fromkeys([*tokenizer.all_special_tokens, *added]))

    def encode(self, requests: Sequence[Request]) -> list[Encoded]:
        notes = [self._notes(request) for request in requests]
        encoded = self._encode(requests)
        for request, span in zip(requests, encoded, strict=True):
            runs = [run for item in span.inputs for run in (item.ids, *item.targets)]
            if not all(runs) or max(map(max, runs)) >= self.vocabulary_size:
                raise CoherenceError(
                    f"{request}: the tokenizer gives no tokens, or ones that the model does not have; "
                    "check that it is the tokenizer that the model was trained with"
                )
        return [span._replace(notes=note or ()) for span, note in zip(encoded, notes, strict=True)]

    def logits(self, item: Input, row: list[float]) -> Logits:
        """An input's logits, from its row of the runner's scores."""
        return row

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        return Reply(probabilities(logits))

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        raise NotImplementedError

    def _tokenise(self, *sides: Sequence[str], **options: Any) -> Any:
        # A user's `</s>` is text. As a control token it would end the premise, and BART's head fails on it.
        defaults = {"split_special_tokens": True, "return_attention_mask": False, "verbose": False}
        return self.tokenizer(*map(list, sides), **defaults | options)

    def _ids(self, texts: Sequence[str], **options: Any) -> list[Tokens]:
        return list(map(tuple, self._tokenise(texts, **options)["input_ids"]))

    def _keeps_as_text(self, token: str, texts: list[str]) -> bool:
        """Whether the special token is read as text. SentencePiece matches it even when told not to."""
        control = self.tokenizer.convert_tokens_to_ids(token)
        return not any(control in ids for ids in self._ids(texts, add_special_tokens=False))

    def _notes(self, request: Request) -> list[str]:
        texts = request.strings
        joined = "\n".join(texts)
        present = [token for token in self._specials if token in joined]
        for token in present:
            if token != self.tokenizer.unk_token and not self._keeps_as_text(token, texts):
                raise CoherenceError(
                    f"{request} holds {token}, which this model would read as a control token; "
                    "remove it from the text, or write it another way"
                )
        return [f"the special token {token} is read as ordinary text" for token in present[:1]]


class HeadEncoder(Encoder):
    """Tokenises spans for a classification or multiple-choice head."""

    swaps_sides = False

    def _sides(self, request: Request) -> list[tuple[str, ...]]:
        if self.prompt:
            return [(self.prompt.fill(request),)]
        return [
            sides[::-1] if self.swaps_sides else sides
            for sides in adapter_for(self.task).head_inputs(request)
        ]

    def _inputs(self, texts: Sequence[tuple[str, ...]], **options: Any) -> list[Input]:
        found: dict[tuple[str, ...], Input] = {}
        for width in (1, 2):
            if group := [sides for sides in texts if len(sides) == width]:
                batch = self._tokenise(*zip(*group, strict=True), **options)
                types = batch.get("token_type_ids") or [()] * len(group)
                for sides, ids, type_ids in zip(group, batch["input_ids"], types, strict=True):
                    found[sides] = Input(tuple(ids), tuple(type_ids))
        return [found[sides] for sides in texts]

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        texts_by_request = [self._sides(request) for request in requests]
        whole = iter(self._inputs([sides for texts in texts_by_request for sides in texts]))
        encoded = []
        for request, texts in zip(requests, texts_by_request, strict=True):
            inputs = [next(whole) for _ in texts]
            length = max(tokens.size for tokens in inputs)
            if cut := self.limit.cut_for(request, length):
                inputs = self._inputs(texts, truncation="longest_first", max_length=cut)
            encoded.append(Encoded(inputs, length))
        return encoded


class SigmoidEncoder(HeadEncoder):
    """For a head with one logit, whose sigmoid is the probability of the first of two classes."""

    def logits(self, item: Input, row: list[float]) -> Logits:
        return [*row, 0.0]


class ZeroShotEncoder(HeadEncoder):
    """A class's logit is that of entailment for a hypothesis made of it (Yin, Hay and Roth 2019)."""

    prompt: Prompt
    entailment: int
    """The index of that output."""

    def _sides(self, request: Request) -> list[tuple[str, ...]]:
        values = adapter_for(self.task).prompt_values(request)
        hypotheses = (self.prompt.text.format(label=word, **values) for word in self.prompt.words.values())
        return [(request.texts[0], hypothesis) for hypothesis in hypotheses]

    def logits(self, item: Input, row: list[float]) -> Logits:
        return [row[self.entailment]]
