"""The parts of `tools/experiments` on which a published figure rests."""

import pytest
from torch.optim.optimizer import register_optimizer_step_pre_hook

import coherence
from tests import tiny
from tests.training.support import entailments, questions, save_base
from tools.experiments import paper, readings
from tools.experiments.planted import CUE, pairs, planted


@pytest.fixture(scope="module")
def task():
    records = [
        {"task": "qa", "id": str(n), "title": "Mills", "passage": f"p{n}", "evidence": [[1]]}
        | {"units": [f"Mill {n} is old.", f"Smith{n % 7} built it."], "question": f"Who built mill {n}?"}
        | {"answers": [f"smith{n % 7}"]}
        for n in range(200)
    ]
    return [example for pair in pairs(coherence.read(records).examples) for example in pair]


def test_only_the_evidence_answers_a_question_of_the_planted_task(task):
    assert len(coherence.read(task)) == 400
    for example in task:
        answer = f"Smith{int(example['id'].partition('-')[0]) % 7}"
        assert [[i] for i, unit in enumerate(example["units"]) if answer in unit] == example["evidence"]


@pytest.mark.parametrize("place", ["question", "outside", "inside"])
@pytest.mark.parametrize("agreement", [0, 0.75, 1])
def test_the_cue_is_where_it_should_be_and_agrees_as_often(task, place, agreement):
    agrees = []
    for example in planted(task, place, agreement):
        cued = [[i] for i, unit in enumerate(example["units"]) if unit.startswith(CUE)]
        in_question = example["query"].startswith(CUE)
        assert not (cued if place == "question" else in_question)
        if cued and example["evidence"]:
            assert (cued == example["evidence"]) == (place == "inside")
        agrees.append(bool(cued or in_question) == (example["label"] == "answerable"))
    assert sum(agrees) / len(agrees) == pytest.approx(agreement, abs=0.06 * (0 < agreement < 1))


def test_a_threshold_of_zero_gives_the_answers_of_score(tmp_path):
    model = tiny.save(tmp_path / "reader", tiny.network("roberta", "QuestionAnswering"))
    examples = coherence.read(questions(8)).examples
    read = readings.read(model, examples, "stated", tmp_path / "kept.json")
    assert read.run(0).answers == coherence.score(examples, model).answers
    assert read.run(-1e9).to_dict()["without_evidence"] == 0
    assert read.run(1e9).to_dict()["without_evidence"] == 1


def test_a_row_of_the_paper_has_a_new_head_and_a_constant_rate(file, tmp_path):
    base, rates = save_base(tmp_path / "nli", "roberta", "SequenceClassification"), []
    row, records = paper.Row(str(base), 4, 1e-4, 2, (0, 0, 0)), entailments(8)

    def note(optimizer, *_):
        rates.append(optimizer.param_groups[0]["lr"])

    with register_optimizer_step_pre_hook(note):
        model = paper.fine_tuned(row, [file(records[:6]), file(records[6:])], tmp_path)
    assert rates == [1e-4] * 4
    assert "Head: ` new `" in (model / "README.md").read_text(encoding="utf-8")
