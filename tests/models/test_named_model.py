"""The model that is scored is the one that was named, and ordinary ones work."""

import os
import resource
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import peft
import pytest
import torch

import coherence
from coherence import CoherenceError
from coherence.models.huggingface.fast import packed, selection
from tests import tiny
from tests.models.conftest import dialogues, one_thread, only_fp32  # noqa: F401
from tests.models.test_fast_paths import both, model_of, probs
from tests.support import serving, write_lines
from tests.training.support import entailments, save_base

pytestmark = pytest.mark.usefixtures("among_the_inputs")

# ruff: noqa: F811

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
def test_a_hybrid_model_fails_the_check_of_shared_prefixes(architecture, batch_tokens, spread, dialogues):
    network = tiny.network(architecture, "CausalLM", initializer_range=spread, **HYBRIDS[architecture])
    quick, exact = both(dialogues, tiny.save(Path("model"), network), batch_tokens=batch_tokens)
    first = model_of(quick)["paths"][0]
    assert (first["name"], "others in its batch" in first["dropped"]) == ("shared prefixes", True)
    assert probs(quick) == pytest.approx(probs(exact), abs=1e-4)


def test_packing_is_checked_even_where_no_two_spans_share_a_batch(dialogues, monkeypatch):
    packing = packed.Packing

    def as_one_sequence(lengths, device, attention):
        leaking = packing(lengths, device, attention)
        leaking.lengths = [sum(lengths)]
        return leaking

    monkeypatch.setattr(packed, "Packing", as_one_sequence)
    run = coherence.score(dialogues, tiny.save(Path("model"), tiny.network()), batch_tokens=1)
    assert "others in its batch" in model_of(run)["paths"][0]["dropped"]


@pytest.mark.parametrize(
    ("fault", "why"), [(torch.OutOfMemoryError, "ran out of memory"), (None, "differ from fp32's")]
)
def test_the_run_says_why_16_bits_were_dropped(fault, why, dialogues, monkeypatch):
    def faulty(network, dtype):
        if dtype != torch.float32 and fault:
            raise fault
        return copy_of(network if dtype == torch.float32 else tiny.network(seed=1), dtype)

    copy_of = selection.copy_of
    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(selection, "copy_of", faulty)
    taken, *dropped = model_of(coherence.score(dialogues, tiny.save(Path("model"), tiny.network())))["paths"]
    assert taken == {"name": "packed", "dtype": "float32", "dropped": None}
    assert [(path["dtype"], why in path["dropped"]) for path in dropped] == [("bfloat16", True)] * 2


def save_adapter(network, folder, task="SEQ_CLS", targets=("query", "value")):
    """A LoRA adapter that changes the answers, and beside it `merged`, the model that it stands for."""
    config = peft.LoraConfig(task_type=task, target_modules=list(targets), init_lora_weights=False)
    adapted = peft.get_peft_model(network, config)
    adapted.peft_config["default"].base_model_name_or_path = "base"
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return tiny.save(Path("merged"), adapted.merge_and_unload())


@pytest.mark.parametrize("beside_its_base", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(("bert",), {}), (("llama", "CausalLM"), {"task": "CAUSAL_LM", "targets": ["q_proj", "v_proj"]})],
)
def test_an_adapter_is_applied(kind, options, beside_its_base, dialogues):
    base = tiny.save(Path("base"), tiny.network(*kind))
    folder = shutil.copytree(base, Path("adapter")) if beside_its_base else Path("adapter")
    before = probs(coherence.score(dialogues, folder if beside_its_base else base))
    merged = save_adapter(tiny.network(*kind), folder, **options)
    run = coherence.score(dialogues, folder)
    assert probs(run) == pytest.approx(probs(coherence.score(dialogues, merged)), abs=1e-4)
    assert probs(run) != pytest.approx(before, abs=0.01)
    assert model_of(run)["base"] == ("adapter" if beside_its_base else "base")


def test_an_adapters_base_is_in_the_caches_key(dialogues):
    save_adapter(tiny.network(), "adapter")
    runs = [
        coherence.score(dialogues, tiny.save(Path("base"), tiny.network(seed=s)) and "adapter")
        for s in (0, 1)
    ]
    assert len({model_of(run)["base_revision"] for run in runs}) == 2
    assert probs(runs[0]) != pytest.approx(probs(runs[1]), abs=0.01)


def test_an_adapter_may_bring_the_head_but_none_is_left_random(dialogues):
    network = tiny.network("roberta")
    headless = tiny.network("roberta", "MaskedLM")
    headless.roberta.load_state_dict(network.roberta.state_dict())
    tiny.save(Path("base"), headless)
    merged = save_adapter(network, "adapter")
    run = coherence.score(dialogues, "adapter", labels=tiny.NLI)
    assert probs(run) == pytest.approx(probs(coherence.score(dialogues, merged)), abs=1e-4)
    save_adapter(tiny.network("roberta"), "headless", task=None)
    with pytest.raises(CoherenceError, match="no trained classification head"):
        coherence.score(dialogues, "headless", labels=tiny.NLI)


def test_without_peft_an_adapter_is_refused(dialogues, monkeypatch):
    save_adapter(tiny.network(), tiny.save(Path("base"), tiny.network()))
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(CoherenceError, match="pip install peft"):
        coherence.score(dialogues, "base")


def test_a_revision_is_not_passed_over_for_a_folder(dialogues):
    with pytest.raises(CoherenceError, match="--revision picks a version on the hub"):
        coherence.score(dialogues, tiny.save(Path("model"), tiny.network()), revision="v1")


@pytest.mark.parametrize(
    ("start", "history", "end"),
    [
        ("<think>\n", "", "bot<think>\n</think>\n\n"),
        ("[THINK]", "", "bot[THINK]\n[/THINK]\n\n"),
        ("<think></think>", "", "bot<think></think>"),
        ("", "<|channel|>final<|message|>", "bot<|channel|>final<|message|>"),
        ("<|START_THINKING|>", "", None),
    ],
)
def test_label_words_are_never_read_inside_a_thought(start, history, end, dialogues):
    template = f"{{{{ messages[0].content }}}}</s>bot{{% if add_generation_prompt %}}{{{{ {start!r} }}}}"
    template += f"{{% else %}}{history}{{{{ messages[1].content }}}}{{% endif %}}"
    folder = tiny.save(
        Path("model"), tiny.network("llama", "CausalLM"), tiny.tokenizer(chat_template=template)
    )
    if end is None:
        with pytest.raises(CoherenceError, match="inside its thinking"):
            coherence.score(dialogues, folder)
    else:
        assert model_of(coherence.score(dialogues, folder))["prompt"].endswith(end)


@torch.no_grad()
def test_t5gemma_starts_its_decoder_as_it_was_trained(dialogues):
    side = {"vocab_size": tiny.VOCABULARY, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    side |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16, "initializer_range": 0.3}
    side |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    network = tiny.network("t5gemma", "Seq2SeqLM", encoder=side, decoder=side)
    words, prompt = tiny.tokenizer(framed=False), "{premise} So: {hypothesis}"
    row = (
        coherence.score(dialogues, tiny.save(Path("model"), network, words), prompt=prompt)
        .to_pandas()
        .iloc[0]
    )
    ids = words(prompt.format(**row), return_tensors="pt").input_ids
    labels = [words(word, return_tensors="pt").input_ids for word in ("Yes", "No")]
    scores = torch.stack([-network(ids, labels=word).loss * word.shape[1] for word in labels])
    assert row.p_entailment == pytest.approx(scores.softmax(0)[0].item(), abs=1e-4)


def test_deberta_v1_is_trained_in_a_precision_that_it_can_run_in(cli, monkeypatch):
    monkeypatch.setattr("coherence.training.arguments.reduced_precision", lambda device: torch.bfloat16)
    base = save_base(Path("base"), "deberta", pooler_hidden_size=32, relative_attention=True)
    command = "train", write_lines(Path("d.jsonl"), entailments(8)), "--model", base, "--epochs", 1, "--json"
    assert cli(*command, "--out", "out").json["trials"][0]["precision"] == "fp32"
    assert "pass --precision fp32" in cli(*command, "--out", "other", "--precision", "bf16").err


@pytest.mark.slow("starts training in a process of its own")
@pytest.mark.parametrize("room", [20_000, 200_000])
def test_a_full_disk_in_training_is_one_message(room):
    base, data = save_base(Path("base")), write_lines(Path("d.jsonl"), entailments(8))
    python = sys.executable, "-B"  # bytecode cut off at the limit would break every later import
    done = subprocess.run(
        [*python, "-m", "coherence", "train", data, "--model", base, "--out", "out", "--epochs", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert ("error: cannot write in out" in done.stderr, "Traceback" in done.stderr) == (True, False)


def test_a_gated_model_says_to_log_in(dialogues):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

    with serving(Hub) as address:
        variables = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(Path("hub").resolve())}
        command = [sys.executable, "-m", "coherence", "score", dialogues, "--model", "some/gated"]
        assert (
            "hf auth login" in subprocess.run(command, env=variables, capture_output=True, text=True).stderr
        )
