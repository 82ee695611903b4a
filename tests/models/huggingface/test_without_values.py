"""The GPU's paths on tensors that have a shape and no values.

They fail there on a tensor that is left on the CPU, and on reading a value back, which makes the host wait.
Fake CUDA tensors need no GPU, but only torch's CUDA build can index them. The meta device works in any build.
"""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Input
from coherence.models.huggingface.fast import selection
from coherence.models.huggingface.fast.onednn import copy_of
from tests import tiny

BATCH = [Input((0, *range(5, length), 2), context=range(1, 4)) for length in (40, 30, 9)]
each_family = pytest.mark.parametrize(
    ("architecture", "head", "width"),
    [
        *((name, "SequenceClassification", 3) for name in ("roberta", "deberta-v2", "modernbert", "bart")),
        *((name, "QuestionAnswering", 5) for name in ("roberta", "deberta-v2", "modernbert")),
    ],
)


@each_family
@torch.inference_mode()
def test_packed_paths_stay_on_the_device(architecture, head, width):
    network = tiny.network(architecture, head).to("meta")
    network.config.architectures = [type(network).__name__]
    family = selection.FAMILIES[architecture]
    for attention in ["padded", *["flash"] * family.takes_flash]:
        scores = family(copy_of(network, torch.bfloat16), attention)(BATCH)
        assert (scores.device.type, scores.shape, scores.dtype) == ("meta", (3, width), torch.float32)


@pytest.mark.skipif(not torch.version.cuda, reason="needs torch's CUDA build")
@each_family
@torch.no_grad()
def test_the_first_choices_for_cuda_run_on_fake_tensors(architecture, head, width, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)  # it needs a driver
    network = tiny.network(architecture, head)
    network.config.architectures = [type(network).__name__]
    expected = ["packed"] if architecture == "deberta-v2" else ["flash attention", "packed"]
    with FakeTensorMode(allow_non_fake_inputs=True):
        for module in network.modules():
            for name, real in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
                fake = torch.empty(real.shape, dtype=real.dtype, device="cuda")
                setattr(module, name, torch.nn.Parameter(fake) if real.requires_grad else fake)
        paths = selection.candidates(Classifier(network), torch.bfloat16)
        for wanted, (name, make) in zip(expected, paths, strict=False):
            scores = make()(BATCH)
            assert (name, scores.device.type, scores.shape) == (wanted, "cuda", (3, width))
