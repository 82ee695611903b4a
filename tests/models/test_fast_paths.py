import math
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.models.huggingface.devices import reduced_precision
from coherence.models.huggingface.fast import packed, selection
from coherence.models.precision import is_stable, probabilities
from tests import tiny


def both(data, folder, **options):
    return [coherence.score(data, folder, exact=exact, **options) for exact in (False, True)]


def model_of(run):
    return run.to_dict()["model"]


def probs(run):
    return run.to_pandas().filter(like="p_").to_numpy()


@pytest.mark.parametrize("architecture", sorted(packed.ARCHITECTURES))
def test_packing_is_taken_and_changes_nothing(architecture, dialogues, folder):
    quick, exact = both(dialogues, tiny.save(folder, tiny.network(architecture)), batch_tokens=300)
    assert (model_of(quick)["path"], model_of(exact)["path"]) == ("packed", "stock")
    assert probs(quick) == pytest.approx(probs(exact), abs=2e-5)


def test_a_multiple_choice_head_is_packed_too(pairs, folder):
    assert (
        model_of(coherence.score(pairs, tiny.save(folder, tiny.network("bert", "MultipleChoice"))))["path"]
        == "packed"
    )


@pytest.mark.parametrize("fault", [lambda logits: logits.roll(1, 0), lambda logits: 1 / 0])
def test_a_path_that_differs_from_stock_is_dropped(fault, dialogues, folder, monkeypatch):
    run_batch = packed.Packed.__call__
    monkeypatch.setattr(packed.Packed, "__call__", lambda self, batch: fault(run_batch(self, batch)))
    quick, exact = both(dialogues, tiny.save(folder, tiny.network()))
    assert "packed failed its check" in model_of(quick)["path"]
    assert probs(quick) == pytest.approx(probs(exact), abs=2e-5)


@pytest.fixture
def with_bf16(monkeypatch, folder):
    """Real bf16 arithmetic, which any processor can emulate, and a model that is unsure of some spans."""
    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    model = tiny.network("roberta", initializer_range=0.2)
    model.classifier.out_proj.weight.data *= 2
    return tiny.save(folder, model)


def test_reduced_precision_with_a_second_pass_gives_the_labels_of_fp32(with_bf16):
    quick, exact = both("starter-dialogues", with_bf16)
    assert model_of(quick)["dtype"] == "bfloat16+float32"
    assert list(probs(quick).argmax(1)) == list(probs(exact).argmax(1))
    for ours, theirs in zip(probs(quick), probs(exact), strict=True):
        second, top = sorted(ours)[-2:]
        assert math.log(top / second) > selection.MIN_ERROR_BOUND or ours == pytest.approx(theirs, abs=2e-5)


@pytest.mark.parametrize("fault", ["overflow", "drift"])
def test_reduced_precision_that_goes_wrong_after_its_check_changes_no_label(fault, with_bf16, monkeypatch):
    choose, run_batch, checked = selection.choose, packed.Packed.__call__, []

    def faulty(self, batch):
        logits = run_batch(self, batch).clone()
        if checked and self.dtype == "bfloat16":
            logits[0] = torch.nan if fault == "overflow" else 0
        return logits

    monkeypatch.setattr(selection, "choose", lambda *given: checked.append(choose(*given)) or checked[0])
    monkeypatch.setattr(packed.Packed, "__call__", faulty)
    quick, exact = both("starter-dialogues", with_bf16)
    assert model_of(quick)["dtype"] == ("bfloat16+float32" if fault == "overflow" else "float32")
    assert list(probs(quick).argmax(1)) == list(probs(exact).argmax(1))


@given(st.integers(0, 10**6))
def test_no_error_within_the_doubt_changes_a_settled_answer(seed):
    def outcome(logits):
        shares = probabilities(logits)
        second, top = sorted(shares)[-2:]
        return shares.index(top), top - second >= 0.5

    rng = Random(seed)
    for _ in range(50):
        logits = [rng.gauss(0, 1.5) for _ in range(rng.randint(2, 4))]
        moved = [logit + rng.choice([0, 0.25]) for logit in logits]
        assert not is_stable(probabilities(logits), 0.25, [0.5]) or outcome(logits) == outcome(moved)
    assert is_stable([0.99, 0.01], 0.25, [0.5])


@pytest.mark.parametrize(
    ("name", "instructions", "expected"),
    [
        ("Intel Xeon", ["avx512_bf16"], None),
        ("Intel Xeon", ["avx512_bf16", "amx_bf16"], torch.bfloat16),
        ("AMD EPYC", ["avx512_bf16"], torch.bfloat16),
        ("AMD EPYC", ["avx2"], None),
    ],
)
def test_bf16_is_used_only_on_processors_where_it_is_faster(name, instructions, expected, monkeypatch):
    has = {"cpu_name": name} | dict.fromkeys(instructions, True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert reduced_precision(torch.device("cpu")) == expected
