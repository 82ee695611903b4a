"""Have a language model write its answer to a question, greedily."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig

from coherence.models.base import Reply
from coherence.models.huggingface.eager import Runner, decoder_start
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.prompt_encoders import PromptEncoder
from coherence.models.precision import Logits
from coherence.models.server.free_text import read_answer
from coherence.schemas.predictions import Request

_ENDED = -1
"""Fills a row of tokens from the one that ends the reply."""


class GenerationEncoder(PromptEncoder):
    """Its "logits" are the tokens of the reply."""

    allows_reduced_precision = False

    def _inputs(self, requests: Sequence[Request]) -> list[Input]:
        return list(map(Input, self._prompt_ids([self.prompt.fill(request) for request in requests])))

    def _length(self, item: Input) -> int:
        return len(item.ids) + (self.settings.answer_tokens if self.causal else 0)

    def read(self, request: Request, span: Encoded, logits: Logits) -> Reply:
        written = [int(token) for token in logits if token != _ENDED]
        text = self.tokenizer.decode(written, skip_special_tokens=True)
        return read_answer(text, cut_off=len(written) == len(logits))


class Generator(Runner):
    """Whatever sampling or penalties the checkpoint's `generation_config.json` asks for are left out."""

    def __init__(self, network: Any, answer_tokens: int, end_token: int | None) -> None:
        super().__init__(network)
        self.answer_tokens, self.end_token = answer_tokens, end_token
        listed = network.generation_config.eos_token_id
        ends = [*(listed if isinstance(listed, list) else [listed]), end_token]
        self.ends = sorted({token for token in ends if token is not None})
        network.generation_config = GenerationConfig(
            max_new_tokens=answer_tokens,
            do_sample=False,
            eos_token_id=self.ends or None,
            pad_token_id=self.ends[0] if self.ends else None,
            decoder_start_token_id=decoder_start(network) if network.config.is_encoder_decoder else None,
            forced_bos_token_id=network.generation_config.forced_bos_token_id,
        )

    def on(self, network: Any) -> Runner:
        return Generator(network, self.answer_tokens, self.end_token)

    def budget(self, tokens: int) -> int:
        """Each step of writing reads all the weights for one token of each input, so batches are larger."""
        return 4 * tokens if self.device.type == "cpu" else tokens

    def __call__(self, batch: Sequence[Input]) -> torch.Tensor:
        ids = self._tensor([item.ids for item in batch])
        whole = self.network.generate(input_ids=ids, attention_mask=torch.ones_like(ids))
        written = whole[:, 1 if self.network.config.is_encoder_decoder else ids.shape[1] :]
        ended = torch.isin(written, self._tensor(self.ends)).cumsum(1) > 0
        room = self.answer_tokens - written.shape[1]
        return torch.nn.functional.pad(written.masked_fill(ended, _ENDED), (0, room), value=_ENDED).float()
