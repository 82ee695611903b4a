import pytest
import torch

import coherence
from coherence.models.huggingface import device_check
from coherence.models.huggingface.fast import packing


def test_a_path_that_leaks_fails_the_check(cli, monkeypatch):
    monkeypatch.setattr(device_check, "CASES", device_check.CASES[:1])
    assert cli("check-device", "--device", "cpu").status == 0
    start = packing.Packing.__init__

    def as_one_sequence(self, lengths, device, attention):
        start(self, lengths, device, attention)
        self.lengths = [sum(lengths)]

    monkeypatch.setattr(packing.Packing, "__init__", as_one_sequence)
    printed = cli("check-device", "--device", "cpu")
    assert printed.status == 1
    assert "FAILED: an input's logits change by" in printed.out
    assert f"torch: {torch.__version__}" in printed.out


@pytest.mark.slow("emulates 16 bits")
def test_every_path_passes_in_both_precisions(monkeypatch):
    monkeypatch.setattr(device_check, "reduced_precision", lambda device: torch.bfloat16)
    checked = coherence.check_device("cpu")
    assert checked, checked
    assert {(one.path, one.dtype) for one in checked.paths} >= {
        (path, dtype) for path in ("packed", "padded", "shared prefixes") for dtype in ("float32", "bfloat16")
    }
