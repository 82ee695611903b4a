import dataclasses
import math
import os
import subprocess
import sys
from random import Random

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.models.huggingface.batching import Batcher
from coherence.models.huggingface.devices import default_batch_tokens, reduced_precision
from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.fast import packed, selection
from coherence.models.huggingface.fast.onednn import copy_of
from coherence.models.huggingface.fast.padded import PaddedClassifier, padded_extent
from coherence.models.precision import is_stable, probabilities
from tests import tiny
from tests.support import MINILM


def both(data, folder, **options):
    return [coherence.score(data, folder, exact=exact, **options) for exact in (False, True)]


def model_of(run):
    return run.to_dict()["model"]


def probs(run):
    return run.to_pandas().filter(like="p_").to_numpy()


VARIANTS = [
    *((architecture, {}) for architecture in sorted(selection.FAMILIES)),
    ("modernbert", {"classifier_pooling": "mean"}),
    ("deberta-v2", {"conv_kernel_size": 3, "norm_rel_ebd": "layer_norm"}),
    ("deberta-v2", {"share_att_key": False, "position_buckets": -1, "max_relative_positions": 8}),
    ("deberta-v2", {"position_biased_input": True, "type_vocab_size": 2}),
]


def inputs_of(lengths):
    rng = Random(0)
    ids = [(0, *rng.choices(range(4, tiny.VOCABULARY), k=length - 2), 2) for length in lengths]
    return [Input(run, targets=((5,), (6, 7)), context=range(1, len(run) - 1)) for run in ids]


@pytest.mark.parametrize("head", ["SequenceClassification", "QuestionAnswering"])
@pytest.mark.parametrize(("architecture", "changes"), [*VARIANTS, ("albert", {})])
@torch.inference_mode()
def test_the_gpus_padded_paths_equal_the_eager_pass(architecture, changes, head):
    network = tiny.network(architecture, head, **changes)
    network.config.architectures = [type(network).__name__]
    batch = inputs_of([50, 41, 41, 9, 3])
    expected = torch.cat([Classifier(network)([item]) for item in batch])
    runners = [PaddedClassifier(network)]
    if architecture != "albert" and (architecture, head) != ("bart", "QuestionAnswering"):
        family = selection.FAMILIES[architecture]
        runners += [family(copy_of(network, torch.float32), how) for how in ("padded", "by length")]
    for runner in runners:
        assert runner(batch).numpy() == pytest.approx(expected.numpy(), abs=2e-4)


def test_padding_is_dropped_where_the_mask_is_not_obeyed():
    network = tiny.network()
    network.register_forward_pre_hook(
        lambda _, args, given: (args, given | {"attention_mask": None}), with_kwargs=True
    )
    eager, batcher = Classifier(network), Batcher(1024)
    sample = [Encoded([item], 0) for item in inputs_of([50, 20, 5])]
    with pytest.raises(Exception, match="differ from the eager pass's"):
        selection._check(eager, sample, batcher.logits(eager, sample), batcher, PaddedClassifier(network))


def test_a_sequence_to_sequence_model_is_padded(dialogues, folder):
    quick, exact = both(dialogues, tiny.save(folder, tiny.network("t5", "Seq2SeqLM")))
    assert model_of(quick)["path"] == "padded"
    assert probs(quick) == pytest.approx(probs(exact), abs=2e-5)


@pytest.mark.checkpoint
@pytest.mark.slow("downloads a tokenizer")
def test_ce_makes_few_padded_batches_on_a_gpu(shared):
    (data,) = (shared / "data" / "ce").glob("*test*")
    spans = list(coherence.spans(data))
    words = transformers.AutoTokenizer.from_pretrained(MINILM)
    ids = words([span["premise"] for span in spans], [span["hypothesis"] for span in spans]).input_ids
    ordered, ends, padded = sorted((Input(tuple(run)) for run in ids), key=lambda item: -item.size), [0], 0
    while ends[-1] < len(ordered):
        end, tokens = padded_extent(ordered, ends[-1], default_batch_tokens(torch.device("cuda")))
        ends, padded = [*ends, end], padded + tokens
    assert len(ends) - 1 <= 16
    assert 1 - sum(map(len, ids)) / padded < 0.15


def test_a_halved_batch_recovers():
    sizes = []

    class Cramped(Classifier):
        def __call__(self, batch):
            if len(batch[0].ids) > 10 and len(batch) > 1:
                raise torch.OutOfMemoryError
            sizes.append(len(batch))
            return torch.zeros(len(batch), 2)

    spans = [Encoded([item._replace(targets=())], 0) for item in inputs_of([20] * 4 + [10] * 200)]
    Batcher(80).logits(Cramped(tiny.network()), spans)
    assert (sizes[0], max(sizes), sum(sizes)) == (1, 8, 204)


def test_a_model_can_run_in_one_narrow_type(dialogues, folder):
    tiny.save(folder, tiny.network("roberta", initializer_range=0.1))
    narrow, wide = (coherence.score(dialogues, folder, dtype=dtype) for dtype in ("bfloat16", "float32"))
    assert [model_of(narrow)[key] for key in ("dtype", "path")] == ["bfloat16", "packed"]
    assert (model_of(wide)["dtype"], model_of(wide)["computed"]) == ("float32", model_of(narrow)["computed"])
    assert probs(narrow) == pytest.approx(probs(wide), abs=0.05)


@pytest.mark.slow("starts another interpreter")
def test_a_narrow_type_is_packed_on_a_processor_without_its_instructions(folder):
    tiny.save(folder, tiny.network("roberta", initializer_range=0.1))
    program = (
        "import sys, coherence\n"
        "for dtype in ('bfloat16', 'float16'):\n"
        "    run = coherence.score('starter-dialogues', sys.argv[1], dtype=dtype, device='cpu')\n"
        "    print(run.record.model.path)"
    )
    older = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    done = subprocess.run([sys.executable, "-c", program, folder], env=older, capture_output=True, text=True)
    assert done.stdout.split() == ["packed", "packed"], done.stderr


def test_a_second_copy_that_does_not_fit_is_dropped_with_a_warning(with_bf16, dialogues, monkeypatch):
    def cramped(network, dtype):
        if dtype == torch.bfloat16:
            raise torch.OutOfMemoryError
        return copy_of(network, dtype)

    monkeypatch.setattr(selection, "copy_of", cramped)
    run = coherence.score(dialogues, with_bf16)
    assert model_of(run)["dtype"] == "float32"
    assert any("did not fit in memory" in warning for warning in run.record.warnings)


@pytest.mark.parametrize(("architecture", "changes"), VARIANTS)
def test_packing_is_taken_and_changes_nothing(architecture, changes, dialogues, folder):
    quick, exact = both(dialogues, tiny.save(folder, tiny.network(architecture, **changes)), batch_tokens=300)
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


def test_a_margin_of_exactly_the_bound_is_unstable():
    margins = ([step / 64 + 0.25, step / 64, -3.0] for step in range(-128, 128))
    assert not any(is_stable(probabilities(logits), 0.25, []) for logits in margins)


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


@pytest.mark.parametrize(("dtype", "warns"), [("bfloat16+float32", True), ("float32", False)])
def test_a_new_threshold_on_16_bit_predictions_is_warned_of(dialogues, dtype, warns):
    run = coherence.score(dialogues, lambda spans: [0.6] * len(spans))
    source = run.record.model.model_copy(update={"dtype": dtype})
    run = dataclasses.replace(run, record=run.record.model_copy(update={"model": source}))
    warnings = coherence.rescore(run, threshold=0.3).record.warnings
    assert any("reduced precision" in warning for warning in warnings) == warns
