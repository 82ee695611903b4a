import pytest
import torch

import coherence
from tests import tiny

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


@pytest.mark.parametrize(
    ("architecture", "head"),
    [
        ("roberta", "SequenceClassification"),
        ("deberta-v2", "SequenceClassification"),
        ("llama", "CausalLM"),
        ("t5", "Seq2SeqLM"),
    ],
)
def test_the_gpu_gives_the_labels_of_the_cpu(architecture, head, folder):
    tiny.save(folder, tiny.network(architecture, head, initializer_range=0.2))
    gpu = coherence.score("starter-dialogues", folder, cache=False)
    cpu = coherence.score("starter-dialogues", folder, cache=False, device="cpu", exact=True)
    assert gpu.to_dict()["model"]["device"].startswith("cuda")
    assert "failed" not in gpu.to_dict()["model"]["path"]
    assert list(gpu.to_pandas().top) == list(cpu.to_pandas().top)
