"""BART (Lewis et al. 2020) on sequences laid end to end."""

from collections.abc import Sequence
from typing import Any

import torch

from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast.packed import Packed


class PackedBart(Packed):
    """A classifier whose decoder reads the input again, shifted by one. Its head reads the last token."""

    def _run(self, batch: Sequence[Input], tensors: dict[str, torch.Tensor]) -> torch.Tensor:
        config, encoder, decoder = self.network.config, self.network.model.encoder, self.network.model.decoder
        if any(item.ids[-1] != config.eos_token_id for item in batch):
            raise ValueError("an input does not end with the end token")
        encoded = self._embed(encoder, tensors["input_ids"])
        for layer in encoder.layers:
            encoded = layer(encoded, None, packing=self.packing)
        hidden = self._embed(
            decoder, self._end_to_end([(config.decoder_start_token_id, *item.ids[:-1]) for item in batch])
        )
        for layer in decoder.layers[:-1]:
            hidden = layer(hidden, None, encoded, use_cache=False, packing=self.packing)
        lasts = self._last_tokens(decoder.layers[-1], hidden[0], encoded[0])
        return torch.as_tensor(self.network.classification_head(lasts))

    def _last_tokens(self, layer: Any, hidden: torch.Tensor, encoded: torch.Tensor) -> Any:
        """A decoder layer's output for them alone. A last token sees its whole sequence."""
        lasts = hidden[self.packing.lasts]
        for attention, norm, seen in (
            (layer.self_attn, layer.self_attn_layer_norm, hidden),
            (layer.encoder_attn, layer.encoder_attn_layer_norm, encoded),
        ):
            query, key, value = (
                projected.unflatten(-1, (-1, attention.head_dim))
                for projected in (attention.q_proj(lasts), attention.k_proj(seen), attention.v_proj(seen))
            )
            attended = self.packing.attend_once(query, key, value, attention.scaling)
            lasts = norm(lasts + attention.out_proj(attended.flatten(1)))
        return layer.final_layer_norm(lasts + layer.fc2(layer.activation_fn(layer.fc1(lasts))))

    def _embed(self, stack: Any, ids: torch.Tensor) -> Any:
        positions = stack.embed_positions.weight[self.packing.positions + stack.embed_positions.offset]
        return stack.layernorm_embedding(stack.embed_tokens(ids) + positions)
