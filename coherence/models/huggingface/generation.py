"""Have a language model write its answer to a question, greedily."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from coherence.models.base import Reply, Unparsed, answer_limit
from coherence.models.huggingface.eager import Runner, decoder_start
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.loading import token_limit
from coherence.models.huggingface.prompt_encoders import PromptEncoder
from coherence.models.precision import Logits
from coherence.models.replies import read_answer
from coherence.schemas.predictions import Request

MOST_TOKENS = 64
"""How far a reply goes on past the default limit, while its answer has not ended."""
_ENDED, _CUT = -1, -2
"""What fills a row of tokens after the reply, by how that stopped."""
_CHECKED_TOKENS = 3
"""So many show whether a fast path reads the prompt, and its own tokens, at the right positions."""


class GenerationEncoder(PromptEncoder):
    """Its "logits" are the tokens of the reply, and then their log-probability, which only checks read."""

    allows_reduced_precision = False

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        return list(map(Input, self._prompt_ids([self.prompt.fill(request) for request in requests])))

    def _length(self, item: Input) -> int:
        return len(item.ids) + (self.settings.answer_tokens if self.causal else 0)

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        tokens = list(map(int, logits[:-1]))
        reply = self.read_tokens([token for token in tokens if token >= 0], cut_off=_ENDED not in tokens)
        # One line that runs on for so long is the model's own fault. A lower limit is not.
        is_cut = reply.unparsed == Unparsed.ENDLESS and len(tokens) < MOST_TOKENS
        return reply._replace(unparsed=Unparsed.CUT) if is_cut else reply

    def read_tokens(self, tokens: Sequence[int], *, cut_off: bool) -> Reply:
        return read_answer(self.tokenizer.decode(tokens, skip_special_tokens=True), cut_off=cut_off)


@dataclass
class Draft:
    """One input's reply so far."""

    room: int
    tokens: list[int] = field(default_factory=list)
    log_probability: float = 0.0
    stopped: int | None = None


class Generator(Runner):
    """Whatever sampling or penalties the checkpoint's `generation_config.json` asks for are left out."""

    def __init__(self, network: Any, encoder: GenerationEncoder) -> None:
        super().__init__(network)
        self.encoder, self.width = encoder, answer_limit(encoder.settings, MOST_TOKENS)
        self.limit = token_limit(network, encoder.tokenizer)
        listed = network.generation_config.eos_token_id
        ends = [*(listed if isinstance(listed, list) else [listed]), encoder.tokenizer.eos_token_id]
        self.ends = sorted({token for token in ends if token is not None})
        network.generation_config = GenerationConfig(
            do_sample=False,
            eos_token_id=self.ends or None,
            pad_token_id=self.ends[0] if self.ends else None,
            decoder_start_token_id=decoder_start(network) if network.config.is_encoder_decoder else None,
            forced_bos_token_id=network.generation_config.forced_bos_token_id,
        )

    def on(self, network: Any) -> Runner:
        return type(self)(network, self.encoder)

    def for_check(self) -> Runner:
        brief = copy(self)
        brief.width = min(self.width, _CHECKED_TOKENS)
        return brief

    def budget(self, tokens: int) -> int:
        """Each step of writing reads all the weights for one token of each input, so batches are larger."""
        return 4 * tokens if self.device.type == "cpu" else tokens

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        used = (len(item.ids) if self.encoder.causal else 1 for item in batch)
        drafts = [Draft(min(self.width, self.limit - n) if self.limit else self.width) for n in used]
        self._write(batch, drafts)
        rows = [
            [*draft.tokens, *[draft.stopped] * (self.width - len(draft.tokens)), draft.log_probability]
            for draft in drafts
        ]
        return torch.tensor(rows, dtype=torch.float32)

    def _write(self, batch: Sequence[Input], drafts: Sequence[Draft]) -> None:
        def extend(rows: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            self._extend(drafts, logits)
            return logits

        def have_stopped(*_: Any, **__: Any) -> torch.Tensor:
            return self._tensor([draft.stopped is not None for draft in drafts])

        ids = self._tensor([item.ids for item in batch])
        self.network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=drafts[0].room,
            logits_processor=LogitsProcessorList([extend]),
            stopping_criteria=StoppingCriteriaList([have_stopped]),
        )

    def _extend(self, drafts: Sequence[Draft], logits: torch.Tensor) -> None:
        """Add the likeliest token to each reply that goes on."""
        logits = logits.float()
        highest, tokens = logits.max(-1)
        log_probabilities = highest - logits.logsumexp(-1)
        for draft, token, gain in zip(drafts, tokens.tolist(), log_probabilities.tolist(), strict=True):
            if draft.stopped is not None:
                continue
            draft.log_probability += gain
            if token in self.ends:
                draft.stopped = _ENDED
                continue
            draft.tokens.append(token)
            if len(draft.tokens) == draft.room or self._has_answered(draft.tokens):
                draft.stopped = _CUT

    def _has_answered(self, tokens: Sequence[int]) -> bool:
        if len(tokens) < self.encoder.settings.answer_tokens:
            return False
        return self.encoder.read_tokens(tokens, cut_off=True).unparsed not in (Unparsed.CUT, Unparsed.ENDLESS)
