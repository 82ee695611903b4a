import pytest

import coherence
from coherence import CoherenceError
from tests.support import MINILM, dialogue, stories, write_lines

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
    assert (result["strict"], result["warnings"]) == (1, [])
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
