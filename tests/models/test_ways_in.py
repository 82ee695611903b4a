"""One model and one dataset give the same predictions and signature, however they are passed."""

import copy

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.support import dialogue, stories, write_lines

COLUMNS = [f"p_{name}" for name in tiny.NLI]


def probabilities(run):
    return run.to_pandas()[COLUMNS].to_numpy()


def pairs_of(spans):
    return [{"text": span["premise"], "text_pair": span["hypothesis"]} for span in spans]


def test_every_way_in(dialogues, folder):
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
        (lambda: "a-name", True, "tokenizer= goes with"),
    ],
)
def test_anything_else_is_refused(dialogues, make, has_tokenizer, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.score(dialogues, make(), tokenizer=tiny.tokenizer() if has_tokenizer else None)


@pytest.mark.parametrize(
    ("labels", "options", "flips"),
    [(["LABEL_0"], {}, False), (["hallucinated"], {}, True), (["score"], {"labels": "entailment"}, False)],
)
def test_one_logit_goes_through_a_sigmoid(dialogues, labels, options, flips):
    model, words = tiny.network(labels=labels), tiny.tokenizer()
    run = coherence.score(dialogues, model, tokenizer=words, threshold=0.3, **options)
    frame = run.to_pandas()
    logits = [
        model(**words(*pair, return_tensors="pt")).logits.item()
        for pair in zip(frame.premise, frame.hypothesis, strict=True)
    ]
    expected = torch.tensor(logits).mul(-1 if flips else 1).sigmoid().numpy()
    assert frame.p_entailment.to_numpy() == pytest.approx(expected, abs=1e-4)
    assert list(frame.prediction == "entailment") == list(expected >= 0.3)
    assert any("sigmoid" in warning for warning in run.record.warnings) == (not options)


def test_a_reranker_takes_the_hypothesis_first(dialogues):
    model, words = tiny.network(labels=["LABEL_0"]), tiny.tokenizer()
    row = coherence.score(dialogues, model, tokenizer=words, hypothesis_first=True).to_pandas().iloc[0]
    logit = model(**words(row.hypothesis, row.premise, return_tensors="pt")).logits
    assert row.p_entailment == pytest.approx(logit.sigmoid().item(), abs=1e-4)


def test_a_checkers_verdicts_need_no_labels(dialogues):
    run = coherence.score(
        dialogues, tiny.network(labels=["Unsupported", "Supported"]), tokenizer=tiny.tokenizer()
    )
    assert run.record.model.classes == ["not_entailment", "entailment"]


def test_zero_shot_equals_the_pipeline(tmp_path):
    records = [
        {
            "task": "classification",
            "id": name,
            "units": ["It rained.", text],
            "label": name,
            "evidence": [[1]],
        }
        for name, text in {"sport": "The match was off.", "food": "We had soup."}.items()
    ]
    model, words = tiny.network(), tiny.tokenizer()
    data = write_lines(tmp_path / "topics.jsonl", records)
    pipeline = transformers.pipeline("zero-shot-classification", model=model, tokenizer=words)
    ours = coherence.score(data, pipeline, hypothesis_template="It is about {}.").to_pandas()
    theirs = coherence.score(
        data,
        lambda spans: pipeline(
            [s["text"] for s in spans], ["food", "sport"], hypothesis_template="It is about {}."
        ),
    ).to_pandas()
    assert list(ours.p_food) == pytest.approx(list(theirs.p_food), abs=1e-4)
    with pytest.raises(CoherenceError, match=r"must hold \{label}"):
        coherence.score(data, pipeline, hypothesis_template="It is about.")


def test_a_local_model_is_asked_to_choose(tmp_path):
    three = stories("three", stories=[["It was dry."], ["It was wet."], ["It was hot."]], evidence=[[0]])
    model, words = tiny.network("llama", "CausalLM"), tiny.tokenizer(framed=False)
    data = write_lines(tmp_path / "stories.jsonl", [stories(), three])
    run = coherence.score(data, model, tokenizer=words, ask=True, prompt="{stories}\n", threshold=0.1)
    ids = words(
        "Story 1: It was dry.\nStory 2: It was wet.\nStory 3: It was hot.\n", return_tensors="pt"
    ).input_ids
    expected = model(ids).logits[0, -1, words.convert_tokens_to_ids(["1", "2", "3"])].softmax(0).tolist()
    assert run.answers["three"][0, 0].probs == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("returned", "options", "top"),
    [
        (0.7, {}, "entailment"),
        (np.float32(0.7), {"threshold": 0.8}, "not_entailment"),
        (np.array([0.2]), {}, "not_entailment"),
        (np.True_, {}, "entailment"),
        (False, {}, "not_entailment"),
        (1, {"labels": "not_entailment,entailment"}, "entailment"),
        (torch.tensor([0.9, 0.1]), {"labels": "unsupported,supported"}, "not_entailment"),
        ({"label": "SUPPORTED", "score": 0.6}, {}, "entailment"),
        ({"label": "LABEL_0", "score": 0.6}, {"labels": "entailment,not_entailment"}, "entailment"),
        ({"label": "LABEL_0", "score": 0.1}, {"labels": "supported"}, "not_entailment"),
        ([0.9], {"labels": "not_entailment"}, "not_entailment"),
        (True, {"labels": "hallucinated"}, "not_entailment"),
    ],
)
def test_what_a_function_may_return(tmp_path, returned, options, top):
    run = coherence.score(write_lines(tmp_path / "d", [dialogue()]), lambda s: [returned] * len(s), **options)
    assert set(run.to_pandas().top) == {top}


@pytest.mark.parametrize(
    ("returned", "labels", "message"),
    [
        (1, None, "could be any class"),
        (3.2, None, "sigmoid"),
        (float("nan"), None, "no probability"),
        ([0.1, 0.9], None, "labels="),
        (1.0, "entailment,not_entailment", "a probability or an index"),
        (True, "entailment,not_entailment", "a probability or an index"),
        ({"label": "supported", "score": 0.1}, None, "too low for a top class"),
    ],
)
def test_what_a_function_may_not_return(tmp_path, returned, labels, message):
    data = write_lines(tmp_path / "d", [dialogue()])
    with pytest.raises(CoherenceError, match=message):
        coherence.score(data, lambda spans: [returned] * len(spans), labels=labels)


@pytest.mark.parametrize(("classes", "accuracy"), [(["bad", "good"], 2 / 3), (["1", "2"], 1 / 3)])
def test_a_number_is_an_index_unless_the_classes_are_numbers(classes, accuracy):
    rows = [{"task": "classification", "id": i, "units": ["A."], "label": classes[i > 0]} for i in range(3)]
    assert coherence.score(rows, lambda spans: [1] * len(spans), labels=classes).accuracy_all == accuracy


def test_a_function_is_called_in_batches(tmp_path):
    sizes = []
    data = write_lines(tmp_path / "d", [dialogue()])
    coherence.score(data, lambda spans: sizes.append(len(spans)) or [True] * len(spans), batch_size=4)
    assert sizes == [4, 2]


def test_a_dry_run_counts_what_is_not_cached(dialogues, folder, cli):
    words = tiny.tokenizer()
    tiny.save(folder, tiny.network())
    cost = coherence.dry_run(dialogues, folder)
    frame = coherence.score(dialogues, folder).to_pandas()
    tokens = words(list(frame.premise), list(frame.hypothesis)).input_ids
    assert (cost.spans, cost.requests, cost.prompt_tokens) == (len(frame), len(frame), sum(map(len, tokens)))
    assert cost.seconds > 0
    assert "of which 0 are neither cached" in cli("score", dialogues, "--model", folder, "--dry-run").out


@pytest.mark.parametrize("rows", [["--limit", "1"], ["--sample", "1"], ["--where", "topic=a"]])
def test_a_run_on_some_rows_opens_again(rows, tmp_path, cli):
    records = [
        {
            "task": "classification",
            "id": name,
            "units": [name],
            "label": name,
            "evidence": [[0]],
            "topic": name,
        }
        for name in "abc"
    ]
    data = write_lines(tmp_path / "data.jsonl", records)
    lines = [{"id": name, "first": 0, "last": 0, "label": other} for name, other in ("ab", "bc", "ca")]
    result = cli(
        "score", data, "--predictions", write_lines(tmp_path / "p", lines), *rows, "-o", tmp_path / "run"
    )
    assert result.status == 0, result.err
    assert coherence.load_run(tmp_path / "run").to_dict()["examples"] == 1
