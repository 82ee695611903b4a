import pytest
import torch

import coherence
from tests import tiny

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]
CLASSIFIERS = ("roberta", "deberta-v2", "modernbert", "bart", "albert")


def on_both(data, folder, **options):
    gpu = coherence.score(data, folder, cache=False, **options)
    assert gpu.to_dict()["model"]["device"].startswith("cuda")
    assert "failed" not in gpu.to_dict()["model"]["path"]
    return gpu, coherence.score(data, folder, cache=False, device="cpu", exact=True)


@pytest.mark.parametrize(
    ("architecture", "head", "data"),
    [
        *((name, "SequenceClassification", "starter-dialogues") for name in CLASSIFIERS),
        ("roberta", "QuestionAnswering", "starter-questions"),
        ("llama", "CausalLM", "starter-dialogues"),
        ("t5", "Seq2SeqLM", "starter-dialogues"),
    ],
)
def test_the_gpu_gives_the_labels_of_the_cpu(architecture, head, data, folder):
    gpu, cpu = on_both(data, tiny.save(folder, tiny.network(architecture, head, initializer_range=0.2)))
    assert list(gpu.to_pandas().top) == list(cpu.to_pandas().top)


def test_every_path_passes_its_check():
    checked = coherence.check_device("cuda")
    assert checked, checked


@pytest.mark.parametrize("device", ["cuda", "cuda:all"])
def test_a_model_is_loaded_in_one_narrow_type(device, folder):
    tiny.save(folder, tiny.network("llama", "CausalLM", initializer_range=0.05))
    gpu, cpu = on_both("starter-dialogues", folder, dtype="bfloat16", device=device)
    assert gpu.to_dict()["model"]["dtype"] == "bfloat16"
    assert list(gpu.to_pandas().p_entailment) == pytest.approx(list(cpu.to_pandas().p_entailment), abs=0.05)
