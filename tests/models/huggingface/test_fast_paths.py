import os
import subprocess
import sys
from random import Random

import pytest
import torch
import transformers

import coherence
from coherence.models.huggingface.batching import Batcher
from coherence.models.huggingface.devices import default_batch_tokens, reduced_precision
from coherence.models.huggingface.eager import Classifier
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.fast import onednn, packed, selection
from coherence.models.huggingface.fast.onednn import copy_of
from coherence.models.huggingface.fast.padded import PaddedClassifier, padded_extent
from tests import tiny
from tests.models.support import both, model_of, probs
from tests.support import (
    MINILM,
)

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


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("owns_weights", [False, True])
@torch.inference_mode()
def test_onednn_gives_the_eager_logits_with_one_copy_of_the_weights(owns_weights):
    network, batch = tiny.network(), inputs_of([20, 20])
    expected, shared = Classifier(network)(batch), network.classifier.weight.data_ptr()
    onednn._use_onednn(network, owns_weights=owns_weights)
    assert Classifier(network)(batch).numpy() == pytest.approx(expected.numpy(), abs=2e-4)
    head = network.classifier
    assert head.weight.numel() == 0 if owns_weights else head.matrix.data_ptr() == shared


HYBRIDS = {
    "lfm2": {"layer_types": ["conv", "full_attention"], "num_key_value_heads": 1},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "num_key_value_heads": 1,
        **dict.fromkeys(("head_dim", "linear_key_head_dim", "linear_value_head_dim"), 16),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    },
}


@pytest.mark.parametrize("architecture", HYBRIDS)
@pytest.mark.parametrize(("batch_tokens", "spread"), [(None, 0.3), (16, 0.02)])
def test_a_hybrid_model_fails_the_check_of_shared_prefixes(
    architecture, batch_tokens, spread, dialogues, folder
):
    network = tiny.network(architecture, "CausalLM", initializer_range=spread, **HYBRIDS[architecture])
    quick, exact = both(dialogues, tiny.save(folder, network), batch_tokens=batch_tokens, limit=3)
    first = model_of(quick)["paths"][0]
    assert (first["name"], "others in its batch" in first["dropped"]) == ("shared prefixes", True)
    assert probs(quick) == pytest.approx(probs(exact), abs=1e-4)


def test_packing_is_checked_even_where_no_two_spans_share_a_batch(dialogues, folder, monkeypatch):
    packing = packed.Packing

    def as_one_sequence(lengths, device, attention):
        leaking = packing(lengths, device, attention)
        leaking.lengths = [sum(lengths)]
        return leaking

    monkeypatch.setattr(packed, "Packing", as_one_sequence)
    run = coherence.score(dialogues, tiny.save(folder, tiny.network()), batch_tokens=1)
    assert "others in its batch" in model_of(run)["paths"][0]["dropped"]
