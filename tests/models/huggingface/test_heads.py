import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.support import (
    dialogue,
    write_lines,
)

COLUMNS = [f"p_{name}" for name in tiny.NLI]


def assert_as_stock(data, folder, model, words, stock=None, columns=COLUMNS, **options):
    run = coherence.score(data, tiny.save(folder, model, words), device="cpu", **options)
    frame = run.to_pandas()
    expected = tiny.stock_probabilities(model.float(), words, frame, **stock or {})
    assert frame[columns].to_numpy() == pytest.approx(expected, abs=2e-5)
    return run


@pytest.mark.parametrize(
    "architecture", ["bert", "roberta", "xlm-roberta", "electra", "distilbert", "deberta-v2", "bart", "llama"]
)
def test_probabilities_are_those_of_stock_transformers(architecture, dialogues, folder):
    assert_as_stock(dialogues, folder, tiny.network(architecture), tiny.tokenizer())


def test_token_types_reach_the_model(dialogues, folder):
    words = tiny.tokenizer(model_input_names=["input_ids", "token_type_ids", "attention_mask"])
    assert_as_stock(dialogues, folder, tiny.network(), words)


@pytest.mark.parametrize("padding", [{"pad_token": None}, {"padding_side": "left"}])
@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_padding_plays_no_part(architecture, padding, dialogues, folder):
    model = tiny.network(architecture, pad_token_id=None if "pad_token" in padding else 1)
    assert_as_stock(dialogues, folder, model, tiny.tokenizer(**padding))


def test_a_half_precision_checkpoint_runs_in_fp32(dialogues, folder):
    run = assert_as_stock(dialogues, folder, tiny.network().bfloat16(), tiny.tokenizer())
    assert run.to_dict()["model"]["dtype"] == "float32"


def test_a_literal_end_token_stays_text(tmp_path, folder):
    data = write_lines(tmp_path / "data.jsonl", [dialogue(units=["Close it with </s>.", "Yes.", "Good."])])
    run = assert_as_stock(data, folder, tiny.network("bart"), tiny.tokenizer())
    assert "</s> is read as ordinary text in 3 spans" in run.to_dict()["warnings"][0]


@pytest.mark.parametrize(
    "labels", [("contradiction", "entailment", "neutral"), ("CONTRADICTION", "NEUTRAL", "ENTAILMENT")]
)
def test_the_order_of_labels_is_the_checkpoints(labels, dialogues, folder):
    columns = [f"p_{name.lower()}" for name in labels]
    assert_as_stock(dialogues, folder, tiny.network(labels=labels), tiny.tokenizer(), columns=columns)


def test_unnamed_labels_are_never_guessed(dialogues, folder):
    model = tiny.network(labels=["LABEL_0", "LABEL_1", "LABEL_2"])
    with pytest.raises(CoherenceError, match="`labels=`"):
        coherence.score(dialogues, tiny.save(folder, model))
    with pytest.raises(CoherenceError, match="names 2 classes"):
        coherence.score(dialogues, folder, labels="entailment,not_entailment")
    assert_as_stock(dialogues, folder, model, tiny.tokenizer(), columns=COLUMNS[::-1], labels=tiny.NLI[::-1])


@pytest.mark.parametrize(("architecture", "limit"), [("bert", 40), ("roberta", 38)])
def test_the_position_embeddings_set_the_limit_where_the_tokenizer_has_none(
    architecture, limit, dialogues, folder
):
    model, words = tiny.network(architecture, max_position_embeddings=40), tiny.tokenizer()
    assert words.model_max_length > 1e29
    with pytest.raises(CoherenceError, match=f"example '.*too long.* limit is {limit}.*`truncate=True`"):
        coherence.score(dialogues, tiny.save(folder, model))
    cut = {"truncation": "longest_first", "max_length": limit}
    run = assert_as_stock(dialogues, folder, model, words, cut, truncate=True)
    frame = run.to_pandas()
    lengths = map(len, words(list(frame.premise), list(frame.hypothesis))["input_ids"])
    assert run.to_dict()["model"]["truncation"]["cut"] == sum(length > limit for length in lengths)
    assert f"truncation:{limit}" in run.signature


def test_the_batch_size_changes_no_figure(dialogues, folder):
    tiny.save(folder, tiny.network())
    runs = [coherence.score(dialogues, folder, batch_tokens=n, cache=False) for n in (1, 200, 100_000)]
    assert len({(run.accuracy, run.strict, run.lenient, run.signature) for run in runs}) == 1


@pytest.mark.parametrize("head", ["MultipleChoice", "SequenceClassification"])
@torch.no_grad()
def test_stories_get_the_softmax_of_their_scores(head, pairs, folder):
    model, words = tiny.network("roberta", head, labels=["plausible"]), tiny.tokenizer()
    frame = coherence.score(pairs, tiny.save(folder, model), device="cpu").to_pandas()
    for row in frame.itertuples():
        inputs = words(row.stories, padding=True, return_tensors="pt")
        inputs = {key: value[None] if head == "MultipleChoice" else value for key, value in inputs.items()}
        expected = model(**inputs).logits.flatten().softmax(0).tolist()
        assert [row.p_0, row.p_1] == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": "MaskedLM"}, "no trained classification head"),
        ({"head": "TokenClassification"}, "labels tokens"),
        ({"head": "MultipleChoice"}, "gives one score"),
        ({"labels": ["score"]}, 'pass `labels="entailment"`'),
        ({"labels": ["LABEL_0"]}, "does not say what it means.*`hypothesis_first=True`"),
        ({"labels": ["negative", "positive"]}, "does not say which is entailment"),
        ({"vocab_size": 100}, "ones that the model does not have"),
    ],
)
def test_a_checkpoint_that_cannot_do_entailment_is_refused(options, message, dialogues, folder):
    with pytest.raises(CoherenceError, match=message):
        coherence.score(dialogues, tiny.save(folder, tiny.network(**options)))


def test_an_nli_head_cannot_choose_between_stories(pairs, folder):
    with pytest.raises(CoherenceError, match="cannot choose"):
        coherence.score(pairs, tiny.save(folder, tiny.network()))


def test_a_two_way_head_is_refused_on_three_way_data(tmp_path, folder):
    data = write_lines(tmp_path / "data.jsonl", [dialogue(label="contradiction")])
    tiny.save(folder, tiny.network(labels=["entailment", "not_entailment"]))
    with pytest.raises(CoherenceError, match="`ways=2`"):
        coherence.score(data, folder)
    assert "task:entailment-2way" in coherence.score(data, folder, ways=2).signature


def test_nan_logits_give_no_figure(dialogues, folder):
    model = tiny.network()
    model.classifier.bias.data[1] = torch.nan
    with pytest.raises(CoherenceError, match="NaN or infinite logits on example"):
        coherence.score(dialogues, tiny.save(folder, model))


def test_the_batch_is_halved_when_memory_runs_out(tmp_path, folder, monkeypatch):
    data = write_lines(tmp_path / "data.jsonl", [dialogue(units=list("abcdefgh"))])
    expected = coherence.score(data, tiny.save(folder, tiny.network())).to_pandas()[COLUMNS].to_numpy()
    embed, room, refused = torch.nn.Embedding.forward, 40, []

    def with_little_memory(self, ids):
        if ids.numel() > room:
            refused.append(ids.numel())
            raise torch.OutOfMemoryError("CUDA out of memory")
        return embed(self, ids)

    monkeypatch.setattr(torch.nn.Embedding, "forward", with_little_memory)
    frame = coherence.score(data, folder, cache=False).to_pandas()
    assert frame[COLUMNS].to_numpy() == pytest.approx(expected, abs=2e-5)
    assert refused
    room = 5
    with pytest.raises(CoherenceError, match="out of memory on example 'dog'"):
        coherence.score(data, folder, cache=False)


@torch.no_grad()
def test_classification_takes_the_query_and_the_text_as_a_pair(tmp_path, folder):
    model, words = tiny.network(labels=["NEGATIVE", "POSITIVE"]), tiny.tokenizer()
    base = {"task": "classification", "units": ["Good."], "label": "pos"}
    data = write_lines(tmp_path / "d", [base | {"id": 1}, base | {"id": 2, "query": "Was it?"}])
    with pytest.raises(CoherenceError, match="called NEGATIVE, POSITIVE, and the data has pos"):
        coherence.score(data, tiny.save(folder, model))
    inputs = [words(*texts, return_tensors="pt") for texts in (["Good."], ["Was it?", "Good."])]
    expected = [model(**one).logits.softmax(1)[0, 1].item() for one in inputs]
    assert list(coherence.score(data, folder, labels="neg,pos").to_pandas().p_pos) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "options", "flips"),
    [(["supported"], {}, False), (["hallucinated"], {}, True), (["score"], {"labels": "entailment"}, False)],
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
    assert not run.record.model.warnings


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


def test_a_head_must_suit_the_data(questions, dialogues, tmp_path):
    with pytest.raises(CoherenceError, match="questions need an extractive or a language model"):
        coherence.score(questions, tiny.save(tmp_path / "nli", tiny.network()))
    with pytest.raises(CoherenceError, match="extracts answers to questions"):
        coherence.score(dialogues, tiny.save(tmp_path / "qa", tiny.network("bert", "QuestionAnswering")))
