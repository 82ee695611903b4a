"""The GPU's paths on torch's meta device, whose tensors have a shape and no values.

They fail there on a tensor that is left on the CPU, and on reading a value back, which makes the host wait.
Fake CUDA tensors would be closer, but torch's CPU build cannot index them.
"""

import pytest
import torch

from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast import selection
from coherence.models.huggingface.fast.onednn import copy_of
from tests import tiny

BATCH = [Input((0, *range(5, length), 2), context=range(1, 4)) for length in (40, 30, 9)]


@pytest.mark.parametrize(
    ("architecture", "head", "width"),
    [
        *((name, "SequenceClassification", 3) for name in ("roberta", "deberta-v2", "modernbert", "bart")),
        *((name, "QuestionAnswering", 5) for name in ("roberta", "deberta-v2", "modernbert")),
    ],
)
@torch.inference_mode()
def test_packed_paths_stay_on_the_device(architecture, head, width):
    network = tiny.network(architecture, head).to("meta")
    network.config.architectures = [type(network).__name__]
    family = selection.FAMILIES[architecture]
    for attention in ["padded", *["flash"] * family.takes_flash]:
        scores = family(copy_of(network, torch.bfloat16), attention)(BATCH)
        assert (scores.device.type, scores.shape, scores.dtype) == ("meta", (3, width), torch.float32)
