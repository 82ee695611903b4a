"""Have a language model write its answer to a question, greedily."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig, StoppingCriteriaList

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


class GenerationEncoder(PromptEncoder):
    """Its "logits" are the tokens of the reply."""

    allows_reduced_precision = False

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        return list(map(Input, self._prompt_ids([self.prompt.fill(request) for request in requests])))

    def _length(self, item: Input) -> int:
        return len(item.ids) + (self.settings.answer_tokens if self.causal else 0)

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        reply = self.read_tokens([int(token) for token in logits if token >= 0], cut_off=_ENDED not in logits)
        # One line that runs on for so long is the model's own fault. A lower limit is not.
        is_cut = reply.unparsed == Unparsed.ENDLESS and len(logits) < MOST_TOKENS
        return reply._replace(unparsed=Unparsed.CUT) if is_cut else reply

    def read_tokens(self, tokens: Sequence[int], *, cut_off: bool) -> Reply:
        return read_answer(self.tokenizer.decode(tokens, skip_special_tokens=True), cut_off=cut_off)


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
        return Generator(network, self.encoder)

    def budget(self, tokens: int) -> int:
        """Each step of writing reads all the weights for one token of each input, so batches are larger."""
        return 4 * tokens if self.device.type == "cpu" else tokens

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        ids = self._tensor([item.ids for item in batch])
        start, limit = ids.shape[1] if self.encoder.causal else 1, self.limit

        def has_answered(rows: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            if rows.shape[1] - start < self.encoder.settings.answer_tokens:
                return rows.new_zeros(len(rows), dtype=torch.bool)
            replies = (self.encoder.read_tokens(row, cut_off=True) for row in rows[:, start:].tolist())
            return self._tensor([reply.unparsed not in (Unparsed.CUT, Unparsed.ENDLESS) for reply in replies])

        written = self.network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            max_new_tokens=min(self.width, limit - start) if limit else self.width,
            stopping_criteria=StoppingCriteriaList([has_answered]),
        )[:, start:]
        ended = torch.isin(written, self._tensor(self.ends)).cumsum(1) > 0
        room = self.width - written.shape[1]
        return torch.nn.functional.pad(written.masked_fill(ended, _ENDED), (0, room), value=_CUT).float()
