import json

import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from tests.support import (
    MINILM,
    SMOLLM,
    dialogue,
    percentages,
    read_lines,
    stories,
    write_lines,
)

pytestmark = pytest.mark.checkpoint


large = pytest.mark.slow("downloads a large checkpoint")


@pytest.mark.parametrize(
    ("name", "position"),
    [
        (MINILM, 1),
        pytest.param("FacebookAI/roberta-large-mnli", 2, marks=large),
        pytest.param("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", 0, marks=large),
    ],
)
def test_entailment_is_found_wherever_the_head_has_it(name, position, tmp_path):
    units = ["It is Tuesday.", "Ana owns a red bicycle."]
    data = [
        dialogue("yes", units=units, hypothesis="Ana has a bike."),
        dialogue("no", units=units, hypothesis="Ana is a pilot.", label="not_entailment", evidence=[]),
    ]
    result = coherence.score(write_lines(tmp_path / "data.jsonl", data), name).to_dict()
    assert result["model"]["classes"].index("entailment") == position
    assert (result["strict"], result["model"]["warnings"]) == (1, [])
    assert len(result["model"]["revision"]) == 40


def test_a_checkpoint_with_no_trained_head_is_refused():
    with pytest.raises(CoherenceError, match="no trained classification head"):
        coherence.score(
            "starter-dialogues", "distilbert/distilbert-base-uncased", labels="entailment,not_entailment"
        )


def test_a_one_score_head_chooses_between_stories(tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [stories()])
    frame = coherence.score(data, "cross-encoder/ms-marco-MiniLM-L6-v2", threshold=0.1).to_pandas()
    assert list(frame.p_0 + frame.p_1) == pytest.approx([1] * 4)
    assert frame.p_0.nunique() == 4


TINYROBERTA = "deepset/tinyroberta-squad2"


@pytest.mark.slow("runs a real checkpoint on hundreds of spans")
@pytest.mark.parametrize(
    ("data", "predictions"),
    [
        ("squad2/sample-80.jsonl", "squad-tinyroberta.jsonl"),
        ("hotpotqa/supporting-50.jsonl", "hotpot-tinyroberta.jsonl"),
    ],
)
def test_the_expected_answers_come_from_the_checkpoint(shared, data, predictions):
    run = coherence.score(shared / "data" / data, TINYROBERTA, limit=10)
    expected = coherence.score(
        shared / "data" / data, predictions=shared / "expected" / predictions, truncation="none", limit=10
    )
    assert run.answers == expected.answers
    assert run.signature == expected.signature


@pytest.mark.slow("runs a real language model")
def test_a_chat_model_answers_and_chooses(tmp_path):
    mill = {
        "task": "qa",
        "id": "mill",
        "units": ["Ida was born in Ghent."],
        "question": "Where was Ida born?",
    }
    run = coherence.score(
        write_lines(tmp_path / "q", [mill | {"answers": ["Ghent"], "evidence": [[0]]}]), SMOLLM
    )
    assert "Ghent" in run.to_pandas().top[0]

    frame = coherence.score("starter-stories", SMOLLM, ask=True, limit=1, threshold=0.5).to_pandas()
    model, words = (
        transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32),
        transformers.AutoTokenizer.from_pretrained(SMOLLM),
    )
    question = "Which story is more plausible? Answer with its number alone, "
    question += "or with Neither if they are equally plausible."
    message = "Story 1: {}\nStory 2: {}\n\n".format(*frame.stories[0]) + question
    chat = words.apply_chat_template(
        [{"role": "user", "content": message}], add_generation_prompt=True, return_tensors="pt"
    )
    logits = model(**chat).logits[0, -1]
    first_tokens = {
        label: words(word).input_ids[0] for label, word in ((0, "1"), (1, "2"), (None, "Neither"))
    }
    assert frame.top[0] == max(first_tokens, key=lambda label: logits[first_tokens[label]])


@pytest.mark.slow("runs a real language model")
def test_smollm2_gives_the_expected_probabilities_on_art(shared, art):
    run = coherence.score(art, SMOLLM)
    assert run.to_dict()["model"]["path"] == "shared prefixes"
    ours = run.to_pandas().set_index(["id", "first", "last"]).p_0
    expected = {
        (x["id"], x["first"], x["last"]): x["probs"][0]
        for x in read_lines(shared / "expected/art-smollm2.jsonl")
    }
    assert ours.to_dict() == pytest.approx(expected, abs=1e-3)
    assert percentages(run) == (56.61, 6.35, 30.95)


@pytest.mark.slow("runs a real language model")
@pytest.mark.parametrize("name", [SMOLLM, "google/flan-t5-small"])
def test_the_default_prompts_draw_out_the_label_words(name, tmp_path):
    facts = [
        dialogue(hypothesis, units=["Ana owns a red bicycle."], hypothesis=hypothesis, evidence=[[0]])
        for hypothesis in ("Ana owns a bicycle.", "The moon is made of cheese.")
    ]
    run = coherence.score(write_lines(tmp_path / "facts.jsonl", facts), name)
    true, false = run.to_pandas().p_entailment
    assert true > false
    assert run.record.model.warnings == []
    assert ("<|im_start|>assistant" in json.dumps(run.to_dict())) == (name == SMOLLM)

    reviews = [
        {
            "task": "classification",
            "id": label,
            "units": [text],
            "query": "What is the sentiment?",
            "label": label,
        }
        for label, text in [
            ("positive", "A wonderful film. I loved it."),
            ("negative", "A terrible film. I hated it."),
        ]
    ]
    good, bad = coherence.score(write_lines(tmp_path / "reviews.jsonl", reviews), name).to_pandas().p_positive
    assert good > bad
