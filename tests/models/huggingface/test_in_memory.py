import copy

import pandas as pd
import peft
import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from coherence.models.huggingface import generation
from coherence.models.replies import read_answer
from tests import tiny

COLUMNS = [f"p_{name}" for name in tiny.NLI]


def probabilities(run):
    return run.to_pandas()[COLUMNS].to_numpy()


def pairs_of(spans):
    return [{"text": span["premise"], "text_pair": span["hypothesis"]} for span in spans]


def test_a_model_gives_one_result_however_it_is_passed(dialogues, folder):
    from sentence_transformers import CrossEncoder

    model, words = tiny.network(), tiny.tokenizer()
    saved = coherence.score(dialogues, tiny.save(folder, model))
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=words)
    frame = coherence.read(dialogues).to_pandas()

    def array(spans):
        return tiny.stock_probabilities(model, words, pd.DataFrame(spans))

    runs = [
        coherence.score(dialogues, model, tokenizer=words),
        coherence.score(dialogues, torch.nn.DataParallel(model), tokenizer=words),
        coherence.score(dialogues, pipeline),
        coherence.score(dialogues, CrossEncoder(str(folder))),
        coherence.score(dialogues, lambda spans: pipeline(pairs_of(spans), top_k=None), truncation="none"),
        coherence.score(dialogues, array, labels=tiny.NLI, truncation="none", batch_size=7),
        coherence.score(frame, folder),
        coherence.score(frame.to_dict("records"), pipeline),
    ]
    for run in runs:
        assert run.signature == saved.signature
        assert probabilities(run) == pytest.approx(probabilities(saved), abs=1e-4)
    assert coherence.compare(saved, runs[-1]).to_dict()


def test_the_users_objects_are_left_as_they_were(dialogues):
    model, words = tiny.network().to(torch.bfloat16).train(), tiny.tokenizer()
    words.truncation_side = "left"
    before = copy.deepcopy(model.state_dict()), str(model), model.config.to_dict()
    run = coherence.score(dialogues, model, tokenizer=words, max_length=40, truncate=True)
    assert (run.record.model.path, run.record.model.dtype) == ("packed", "float32")
    assert all(module.training and not module._forward_hooks for module in model.modules())
    assert all(weight.requires_grad and weight.dtype == torch.bfloat16 for weight in model.parameters())
    assert all(torch.equal(before[0][name], weight) for name, weight in model.state_dict().items())
    assert (str(model), model.config.to_dict(), words.truncation_side) == (*before[1:], "left")
    assert words.backend_tokenizer.truncation is None


def test_changed_weights_and_hooks_count(dialogues):
    model, words = tiny.network(), tiny.tokenizer()
    coherence.score(dialogues, model, tokenizer=words)
    model.classifier.bias.data[0] = 100
    assert set(coherence.score(dialogues, model, tokenizer=words).to_pandas().top) == {"entailment"}
    model.classifier.register_forward_hook(lambda module, args, logits: -logits)
    assert set(coherence.score(dialogues, model, tokenizer=words).to_pandas().top) == {"not_entailment"}


def test_a_peft_model_equals_its_folder(dialogues, folder, tmp_path):
    base = transformers.AutoModelForSequenceClassification.from_pretrained(tiny.save(folder, tiny.network()))
    plain = coherence.score(dialogues, folder)
    model = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False))
    model.save_pretrained(tmp_path / "lora")
    run = coherence.score(dialogues, model, tokenizer=tiny.tokenizer())
    assert probabilities(run) == pytest.approx(
        probabilities(coherence.score(dialogues, tmp_path / "lora")), abs=1e-4
    )
    assert probabilities(run) != pytest.approx(probabilities(plain), abs=1e-2)
    assert not any(getattr(module, "merged", False) for module in model.modules())


@pytest.mark.parametrize(
    ("make", "has_tokenizer", "message"),
    [
        (tiny.network, False, "needs its tokenizer"),
        (lambda: tiny.network().bert, True, "a BertModel gives no answers"),
        (lambda: tiny.network("bert", "MaskedLM"), True, "gives no answers"),
        (tiny.tokenizer, False, "a pipeline, a CrossEncoder, or a function"),
        (lambda: {"weights": 1}, False, "this is a dict"),
        (lambda: torch.nn.Linear(2, 2), False, "this is a Linear"),
        (lambda: "a-name", True, "`tokenizer=` goes with"),
    ],
)
def test_anything_else_is_refused(dialogues, make, has_tokenizer, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.score(dialogues, make(), tokenizer=tiny.tokenizer() if has_tokenizer else None)


@pytest.mark.parametrize("in_memory", [("model.embed_tokens", "lm_head"), ("model.layers",)])
def test_a_model_that_accelerate_offloads_gives_the_same_answers(
    in_memory, dialogues, questions, folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(generation, "read_answer", lambda text, cut_off: read_answer(text))
    model, words = tiny.network("llama", "CausalLM"), tiny.tokenizer(framed=False)
    parts = ("model.embed_tokens", "model.rotary_emb", "model.layers", "model.norm", "lm_head")
    offloaded = transformers.AutoModelForCausalLM.from_pretrained(
        tiny.save(folder, model, words),
        device_map={part: "cpu" if part in in_memory else "disk" for part in parts},
        offload_folder=tmp_path / "offloaded",
    )
    few = {"tokenizer": words, "limit": 1, "max_spans": 2}
    ours, expected = (coherence.score(dialogues, one, **few).to_pandas() for one in (offloaded, model))
    assert list(ours.p_entailment) == pytest.approx(list(expected.p_entailment), abs=1e-5)
    ours, expected = (coherence.score(questions, one, answer_tokens=2, **few) for one in (offloaded, model))
    assert list(ours.to_pandas().top) == list(expected.to_pandas().top)
