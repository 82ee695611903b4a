import pytest
import torch
import transformers

import coherence
from tests import tiny
from tests.training.support import entailments


@pytest.fixture
def as_if_on_cuda(monkeypatch):
    """transformers takes any network for one on CUDA. Gives the kernels that it then asks the hub for."""
    asked = []

    def load(repository, *_, **__):
        asked.append(repository)
        raise ConnectionError("there is no network")

    kernels = pytest.importorskip("kernels", reason="this release of transformers comes without it")
    monkeypatch.setattr(kernels.LayerRepository, "load", load)
    monkeypatch.setattr("transformers.integrations.hub_kernels.get_device_type", lambda *_: "cuda")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: (9, 0))
    return asked


def test_no_kernel_is_fetched_on_cuda(as_if_on_cuda, dialogues, folder, tmp_path):
    tiny.save(folder, tiny.network("llama"))
    coherence.score(dialogues, folder)
    coherence.train(entailments(4), folder, tmp_path / "trained", epochs=1)
    coherence.probe(entailments(4), folder, "label", folds=2)
    assert not as_if_on_cuda
    with pytest.raises(ConnectionError):
        transformers.AutoModel.from_pretrained(folder, use_kernels=True)
