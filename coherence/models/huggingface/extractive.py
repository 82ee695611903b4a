"""Extractive question answering: the answer is a run of the span's tokens (Devlin et al. 2019).

The first token stands for "no answer". In a model that was trained with Forced Invalidation, whose
configuration has `flags_invalid`, the last token stands for `invalid`.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from coherence.errors import CoherenceError
from coherence.models.base import Reply
from coherence.models.huggingface.devices import to_device
from coherence.models.huggingface.encoders import Encoded, Encoder, Input
from coherence.models.outputs import adapter_for
from coherence.models.precision import Logits, probabilities
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer, Request

MAX_ANSWER_TOKENS = 30


class AnswerScores(list[float]):
    """The scores of "no answer", the best run, the second best and perhaps `invalid`.

    They serve as logits: the answer is safe from an error that cannot change which of them is highest.
    """

    run: tuple[int, int]
    """The first and the last token of the best run."""


class ExtractiveEncoder(Encoder):
    """Tokenises the question and the span as a pair. Only the span is ever cut."""

    def _encode(self, requests: Sequence[Request]) -> list[Encoded]:
        encoded = self._pairs(requests)
        for index, (request, span) in enumerate(zip(requests, encoded, strict=True)):
            if cut := self.limit.cut_for(request, span.tokens):
                if span.tokens - len(span.inputs[0].context) >= cut:
                    raise CoherenceError(f"{request}: the question leaves no room for it in {cut} tokens")
                (shortened,) = self._pairs([request], truncation="only_second", max_length=cut)
                encoded[index] = shortened._replace(tokens=span.tokens)
        return encoded

    def _pairs(self, requests: Sequence[Request], **options: Any) -> list[Encoded]:
        if not self.tokenizer.is_fast:
            raise CoherenceError("an extractive model needs a fast tokenizer, which gives tokens' offsets")
        pairs = [adapter_for(self.task).head_inputs(request)[0] for request in requests]
        batch = self._tokenise(*zip(*pairs, strict=True), return_offsets_mapping=True, **options)
        types = batch.get("token_type_ids") or [()] * len(pairs)
        encoded = []
        for row, (request, ids) in enumerate(zip(requests, batch["input_ids"], strict=True)):
            sides = batch.sequence_ids(row)
            if sides[0] is not None:
                raise CoherenceError('this tokenizer puts no token first that could stand for "no answer"')
            if 1 not in sides:
                raise CoherenceError(f"{request}: the tokenizer gives no tokens for its text")
            context = range(sides.index(1), len(sides) - sides[::-1].index(1))
            item = Input(tuple(ids), tuple(types[row]), context=context)
            encoded.append(Encoded([item], len(ids), offsets=batch["offset_mapping"][row]))
        return encoded

    def logits(self, item: Input, row: list[float]) -> Logits:
        *scores, first, last = row
        logits = AnswerScores(scores)
        logits.run = int(first), int(last)
        return logits

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        assert isinstance(logits, AnswerScores)
        no_answer, best, _, *invalid = logits
        probs = probabilities(logits)
        if invalid and invalid[0] > max(no_answer, best):
            return Reply(probs, INVALID, is_free_text=True)
        first, last = logits.run
        text = request.texts[0][span.offsets[first][0] : span.offsets[last][1]]
        return Reply(probs, Answer.from_text(text).label if best > no_answer else None, is_free_text=True)


def best_runs(
    start: torch.Tensor, end: torch.Tensor, batch: Sequence[Input], flags_invalid: bool
) -> torch.Tensor:
    """For each input, its `AnswerScores` and then their `run`. The logits may be padded at the end."""
    start, end, width = start.float(), end.float(), start.shape[1]
    places = [(item.context.start, item.context.stop, len(item.ids) - 1) for item in batch]
    low, high, final = to_device(places, start.device).T[..., None]
    positions = torch.arange(width, device=start.device)
    outside = (positions < low) | (positions >= high)
    ends = torch.nn.functional.pad(
        end.masked_fill(outside, -math.inf), (0, MAX_ANSWER_TOKENS - 1), value=-math.inf
    )
    runs = (start.masked_fill(outside, -math.inf)[..., None] + ends.unfold(1, MAX_ANSWER_TOKENS, 1)).flatten(
        1
    )
    best, index = runs.max(1, keepdim=True)  # of equal runs, the earliest and then the shortest
    second = runs.scatter(1, index, -math.inf).amax(1, keepdim=True)
    second = torch.where(high - low > 1, second, best - 100)  # a span of one token has no other run
    first = index // MAX_ANSWER_TOKENS
    alone = start + end
    flag = [alone.gather(1, final)] if flags_invalid else []
    return torch.cat([alone[:, :1], best, second, *flag, first, first + index % MAX_ANSWER_TOKENS], dim=1)
