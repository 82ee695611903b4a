import json

import pytest

import coherence
from tests.support import SMOLLM, dialogue, percentages, read_lines, write_lines

pytestmark = [pytest.mark.checkpoint, pytest.mark.slow("runs a real language model")]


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


@pytest.mark.parametrize("name", [SMOLLM, "google/flan-t5-small"])
def test_the_default_prompts_draw_out_the_label_words(name, tmp_path):
    facts = [
        dialogue(hypothesis, units=["Ana owns a red bicycle."], hypothesis=hypothesis, evidence=[[0]])
        for hypothesis in ("Ana owns a bicycle.", "The moon is made of cheese.")
    ]
    run = coherence.score(write_lines(tmp_path / "facts.jsonl", facts), name)
    true, false = run.to_pandas().p_entailment
    assert true > false
    assert run.to_dict()["warnings"] == []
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
