"""What a network has read of the prompts in a batch, while it writes their replies."""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import DynamicCache, DynamicLayer


class LayerWithRoom(DynamicLayer):
    """A layer's keys and values, written in place. transformers' own copies them all at every step."""

    keys: torch.Tensor
    values: torch.Tensor

    def __init__(self, like: Any, rows: int, length: int, room: int) -> None:
        """It starts as zeros, with the heads and the type of the layer that it is `like`."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.lazy_initialization(like.keys, like.values)
        self._stored = [
            part.new_zeros(rows, part.shape[1], length + room, part.shape[3])
            for part in (like.keys, like.values)
        ]
        self._show(rows, length)

    def _show(self, rows: int, length: int) -> Any:
        self.keys, self.values = (part[:rows, :, :length] for part in self._stored)
        return self.keys, self.values

    def update(self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any) -> Any:
        shown = self._show(len(key_states), self.get_seq_length() + 1)
        for part, new in zip(shown, (key_states, value_states), strict=True):
            part[:, :, -1:] = new
        return shown

    def reorder_cache(self, beam_idx: torch.Tensor) -> None:
        """On a CPU only the rows that move are copied. A GPU would have to be waited for to find them."""
        places = torch.arange(len(beam_idx), device=beam_idx.device)
        moved = places[places != beam_idx] if beam_idx.is_cpu else places
        for part in self._stored:
            part[moved] = part[beam_idx[moved]]
        self._show(len(beam_idx), self.get_seq_length())


def closing_up(rows: list[int]) -> list[int]:
    """These rows, with the last of them in the places of those that are gone."""
    kept, last = set(rows), reversed(rows)
    return [place if place in kept else next(last) for place in range(len(rows))]


@dataclass
class Context:
    """It has a row for each reply that goes on."""

    is_real: torch.Tensor
    cache: Any = None
    encoded: torch.Tensor | None = None

    def make_room(self, tokens: int) -> None:
        """Layers of another kind, such as those with a window, stay as they are."""
        for index, layer in enumerate(self.cache.layers if type(self.cache) is DynamicCache else ()):
            if type(layer) is DynamicLayer and layer.keys is not None and layer.values is not None:
                rows, _, length, _ = layer.keys.shape
                self.cache.layers[index] = roomy = LayerWithRoom(layer, rows, length, tokens)
                roomy.keys[:], roomy.values[:] = layer.keys, layer.values

    def keep(self, rows: torch.Tensor) -> None:
        self.cache.reorder_cache(rows)
        self.is_real = self.is_real[rows]
        self.encoded = None if self.encoded is None else self.encoded[rows]
