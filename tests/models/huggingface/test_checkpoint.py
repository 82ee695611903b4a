import dataclasses
import math
import weakref

import pytest
import torch

import coherence
from coherence import CoherenceError
from coherence.models.huggingface.checkpoint import Checkpoint
from coherence.models.huggingface.fast import packed, selection
from coherence.models.huggingface.fast.onednn import copy_of
from coherence.models.huggingface.in_memory import InMemory
from tests import tiny
from tests.models.support import both, model_of, probs
from tests.support import dialogue


def test_a_dry_run_needs_no_weights_and_counts_what_is_not_cached(dialogues, folder, cli):
    words = tiny.tokenizer()
    (tiny.save(folder, tiny.network()) / "model.safetensors").unlink()
    cost = coherence.dry_run(dialogues, folder)
    tiny.save(folder, tiny.network())
    frame = coherence.score(dialogues, folder).to_pandas()
    tokens = words(list(frame.premise), list(frame.hypothesis)).input_ids
    assert (cost.spans, cost.requests, cost.prompt_tokens) == (len(frame), len(frame), sum(map(len, tokens)))
    assert cost.seconds > 0
    assert "of which 0 are neither cached" in cli("score", dialogues, "--model", folder, "--dry-run").out


@pytest.fixture
def with_bf16(monkeypatch, folder):
    """Real bf16 arithmetic, which any processor can emulate, and a model that is unsure of some spans."""
    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(selection, "_MOST_UNSTABLE", 1)
    model = tiny.network("roberta", initializer_range=0.2)
    model.classifier.out_proj.weight.data *= 2
    return tiny.save(folder, model)


def test_reduced_precision_with_a_second_pass_gives_the_labels_of_fp32(with_bf16):
    quick, exact = both("starter-dialogues", with_bf16, limit=16)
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
    quick, exact = both("starter-dialogues", with_bf16, limit=16)
    assert model_of(quick)["dtype"] == ("bfloat16+float32" if fault == "overflow" else "float32")
    assert list(probs(quick).argmax(1)) == list(probs(exact).argmax(1))


def test_a_second_copy_that_does_not_fit_is_dropped_with_a_warning(with_bf16, dialogues, monkeypatch):
    def cramped(network, dtype):
        if dtype == torch.bfloat16:
            raise torch.OutOfMemoryError
        return copy_of(network, dtype)

    monkeypatch.setattr(selection, "copy_of", cramped)
    run = coherence.score(dialogues, with_bf16)
    assert model_of(run)["dtype"] == "float32"
    assert any("did not fit in memory" in warning for warning in run.record.warnings)


def test_a_model_can_run_in_one_narrow_type(dialogues, folder):
    tiny.save(folder, tiny.network("roberta", initializer_range=0.1))
    narrow, wide = (coherence.score(dialogues, folder, dtype=dtype) for dtype in ("bfloat16", "float32"))
    assert [model_of(narrow)[key] for key in ("dtype", "path")] == ["bfloat16", "packed"]
    assert (model_of(wide)["dtype"], model_of(wide)["computed"]) == ("float32", model_of(narrow)["computed"])
    assert probs(narrow) == pytest.approx(probs(wide), abs=0.05)


def test_a_new_threshold_is_refused_near_an_answer_from_16_bits(dialogues):
    exact = coherence.score(dialogues, lambda spans: [0.9] * len(spans))
    source = exact.record.model.model_copy(update={"dtype": "bfloat16+float32", "error_bound": 0.25})
    run = dataclasses.replace(exact, record=exact.record.model_copy(update={"model": source}))
    assert coherence.rescore(run, threshold=0.3).strict == exact.strict
    assert coherence.rescore(exact, threshold=0.89).strict == exact.strict
    with pytest.raises(coherence.CoherenceError, match="came from 16 bits"):
        coherence.rescore(run, threshold=0.89)


@pytest.mark.parametrize(
    ("fault", "why"), [(torch.OutOfMemoryError, "ran out of memory"), (None, "differ from fp32's")]
)
def test_the_run_says_why_16_bits_were_dropped(fault, why, dialogues, folder, monkeypatch):
    def faulty(network, dtype):
        if dtype != torch.float32 and fault:
            raise fault
        return copy_of(network if dtype == torch.float32 else tiny.network(seed=1), dtype)

    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(selection, "copy_of", faulty)
    taken, *dropped = model_of(coherence.score(dialogues, tiny.save(folder, tiny.network())))["paths"]
    assert taken == {"name": "packed", "dtype": "float32", "dropped": None}
    assert [(path["dtype"], why in path["dropped"]) for path in dropped] == [("bfloat16", True)] * 2


DIALOGUES, STORIES, QUESTIONS = "starter-dialogues", "starter-stories", "starter-questions"


@pytest.mark.parametrize(
    ("architecture", "head", "data"),
    [
        *((name, "SequenceClassification", DIALOGUES) for name in [*selection.FAMILIES, "albert"]),
        *((name, "QuestionAnswering", QUESTIONS) for name in ("roberta", "deberta-v2", "modernbert")),
        ("bert", "MultipleChoice", STORIES),
        ("llama", "CausalLM", DIALOGUES),
        ("llama", "CausalLM", STORIES),
        ("t5", "Seq2SeqLM", DIALOGUES),
    ],
)
def test_the_answers_are_those_of_fp32(architecture, head, data, folder, monkeypatch):
    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(selection, "_MOST_UNSTABLE", 1)  # a random model is unsure of most spans
    tiny.save(folder, tiny.network(architecture, head, initializer_range=0.15))
    quick, exact = (
        coherence.score(data, folder, limit=12 if data == STORIES else 5, exact=exact)
        for exact in (False, True)
    )
    last = quick.to_dict()["model"]["paths"][-1]
    assert (last["dtype"], last["dropped"]) == ("bfloat16", None)
    assert quick.to_pandas()[["top", "prediction"]].equals(exact.to_pandas()[["top", "prediction"]])


@pytest.mark.parametrize("options", [{}, {"window": 150}])
def test_a_text_that_is_too_long_is_refused_before_the_weights_are_read(options, folder, monkeypatch):
    monkeypatch.setattr("coherence.models.cache.model.CHUNK_REQUESTS", 4)
    (tiny.save(folder, tiny.network(max_position_embeddings=200)) / "model.safetensors").unlink()
    dense = dialogue(
        "dense", units=["the " * 140, "Hi.", "\u00e9\u00e8 " * 60]
    )  # the last has the most tokens
    with pytest.raises(CoherenceError, match=r"example 'dense'.* too long"):
        coherence.score([dialogue(), dense], folder, **options)


def test_a_bound_that_fails_late_has_every_16_bit_answer_computed_again(with_bf16, monkeypatch):
    monkeypatch.setattr("coherence.models.cache.model.CHUNK_REQUESTS", 40)
    earlier = coherence.score("starter-dialogues", with_bf16, limit=4)
    assert (model_of(earlier)["dtype"], model_of(earlier)["error_bound"] >= 0.25) == (
        "bfloat16+float32",
        True,
    )
    encode, run_batch, chunks = Checkpoint._longest_first, packed.Packed.__call__, []

    def drifting(self, batch):
        return run_batch(self, batch) * (len(chunks) < 3 or self.dtype == "float32")

    monkeypatch.setattr(Checkpoint, "_longest_first", lambda *given: chunks.append(1) or encode(*given))
    monkeypatch.setattr(packed.Packed, "__call__", drifting)
    quick, exact = both("starter-dialogues", with_bf16, limit=16)
    assert (model_of(quick)["dtype"], model_of(quick)["warnings"]) == ("float32", [])
    assert "above that of its sample" in model_of(quick)["paths"][-1]["dropped"]
    assert probs(quick) == pytest.approx(probs(exact), abs=2e-5)
    assert model_of(coherence.score("starter-dialogues", with_bf16, limit=4))["dtype"] == "float32"


def test_a_cached_16_bit_answer_near_a_new_threshold_is_computed_again(with_bf16, dialogues):
    quick, exact = (run.to_pandas().p_entailment for run in both(dialogues, with_bf16))
    span = (quick - exact).abs().idxmax()
    between = (quick[span] + exact[span]) / 2
    again = coherence.score(dialogues, with_bf16, threshold=between).to_pandas().p_entailment
    assert list(again >= between) == list(exact >= between) != list(quick >= between)


def test_the_16_bit_copy_is_freed_before_the_retry(with_bf16, dialogues, monkeypatch):
    choose, run_batch, copies = selection.choose, packed.Packed.__call__, []

    def noting(*given):
        paths = choose(*given)
        copies.append(weakref.ref(paths.reduced.network))
        return paths

    def cramped(self, batch):
        if copies and copies[0]() is not None:
            raise torch.OutOfMemoryError
        return run_batch(self, batch)

    monkeypatch.setattr(selection, "choose", noting)
    monkeypatch.setattr(packed.Packed, "__call__", cramped)
    model = model_of(coherence.score(dialogues, with_bf16))
    assert (model["dtype"], model["paths"][-1]["dropped"]) == ("float32", "it ran out of memory")


def test_the_callers_autocast_and_tf32_are_switched_off_and_restored(dialogues):
    network, seen = tiny.network(), set()
    network.classifier.register_forward_hook(
        lambda module, args, logits: seen.add((logits.dtype, torch.get_float32_matmul_precision()))
    )
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16):
            coherence.score(dialogues, network, tokenizer=tiny.tokenizer())
            assert (torch.is_autocast_enabled("cpu"), torch.get_float32_matmul_precision()) == (
                True,
                "medium",
            )
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {(torch.float32, "highest")}


def test_a_copy_in_fp16_has_the_types_that_transformers_loads(folder):
    network = tiny.network("t5", "Seq2SeqLM")
    loaded = type(network).from_pretrained(tiny.save(folder, network), dtype=torch.float16)
    copies = copy_of(network, torch.float16), InMemory(network, None).copy_network(None, torch.float16)
    expected = {name: weight.dtype for name, weight in loaded.named_parameters()}
    assert expected["encoder.block.0.layer.1.DenseReluDense.wo.weight"] == torch.float32
    for one in copies:
        assert {name: weight.dtype for name, weight in one.named_parameters()} == expected
