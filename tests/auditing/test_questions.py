"""The audit of questions, and of the evidence for every task."""

from random import Random

import pytest

import coherence
from coherence.errors import CoherenceError
from tests.auditing.support import sentence
from tests.support import dialogue, stories, write_lines


def questions(number, unanswerable=0):
    """The first unit has the answer, and the second the question's words. Those without one say "never"."""
    rng, records = Random(0), []
    for index in range(number + unanswerable):
        units = [f"{sentence(rng, 4)[:-1]} key{index}.", f"Topic{index} about{index} here.", sentence(rng, 5)]
        record = {
            "task": "qa",
            "id": index,
            "units": units,
            "question": f"What is topic{index} about{index}?",
        }
        if index < number:
            records.append(record | {"answers": [f"key{index}"], "evidence": [[0]]})
        else:
            records.append(
                record | {"question": "Never " + record["question"], "answers": [], "evidence": []}
            )
    return records


def reader(spans):
    """It gives the word that looks like an answer, and never reads the question."""
    words = ([word for word in span["context"].replace(".", " ").split() if "key" in word] for span in spans)
    return [f"The {found[0]}" if found else None for found in words]


def test_the_answers_position_and_the_cue_for_no_answer(tmp_path):
    audit = coherence.audit(write_lines(tmp_path / "d.jsonl", questions(60, unanswerable=40)))
    assert [(guess.has_answer.count, guess.above_chance) for guess in audit.answers.units] == [
        (60, True),
        (0, False),
        (0, False),
    ]
    assert audit.answers.units[0].chance == pytest.approx(1 / 3)
    assert (audit.answers.unanswerable.count, audit.answers.in_question.count) == (40, 0)
    assert (audit.cues.found[0].cue, audit.cues.found[0].label) == ("never", "unanswerable")
    assert any("in the first unit" in finding for finding in audit.findings)


def test_what_does_not_apply_is_said(cli, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", questions(10))
    printed = cli("audit", data, "--json").json
    assert "every question here is answerable" in printed["not_applicable"][0]
    assert "baselines" not in printed
    assert "Does not apply" in cli("audit", "cues", data).out
    assert "is for questions" in cli("audit", "answers", "starter-stories").err


def test_a_reader_that_ignores_the_question_is_found_out(tmp_path):
    audit = coherence.audit(write_lines(tmp_path / "d.jsonl", questions(30, unanswerable=10)), reader)
    assert (audit.model.scores.accuracy.count, audit.model.scores.official["f1"].value) == (30, 0.75)
    outcomes = {outcome.name: outcome for outcome in (*audit.perturbations, *audit.evidence)}
    assert outcomes["only-context"].same.count == outcomes["shuffle-1"].same.count == 40
    assert (outcomes["only-question"].abstains.count, outcomes["only-question"].accuracy.count) == (40, 10)
    assert (outcomes["only-evidence"].accuracy.count, outcomes["only-evidence"].accuracy.total) == (30, 30)
    assert (outcomes["without-evidence"].accuracy.count, outcomes["without-evidence"].abstains.count) == (
        0,
        30,
    )
    assert any("given only the context" in finding for finding in audit.findings)
    groups = {group.group: group.scores.accuracy for group in audit.groups if group.by == "answer"}
    assert {name: (rate.count, rate.total) for name, rate in groups.items()} == {
        "in another unit": (30, 30),
        "none": (0, 10),
    }
    assert len(audit.to_pandas()) > 50


def test_a_reader_that_knows_the_answer_without_the_evidence(tmp_path):
    def from_memory(spans):
        return [f"key{span['id']}" for span in spans]

    audit = coherence.audit(write_lines(tmp_path / "d.jsonl", questions(20)), from_memory, only="evidence")
    assert "Without the evidence, the model still gives the label on 100.0%" in audit.findings[0]


def test_sufficiency_and_comprehensiveness_by_hand(tmp_path):
    """Scattered evidence, which no span holds alone."""
    records = [dialogue("a", units=["Key one.", "Filler.", "Key two."], evidence=[[0, 2]])]

    def model(spans):
        shares = (
            0.1 + 0.3 * span["premise"].count("Key") + 0.2 * ("Filler" in span["premise"]) for span in spans
        )
        return [{"entailment": share, "not_entailment": 1 - share} for share in shares]

    audit = coherence.audit(write_lines(tmp_path / "d.jsonl", records), model, parts="model")
    assert [(o.name, o.same.count, o.probability_drop.value) for o in audit.evidence] == [
        ("only-evidence", 1, pytest.approx(0.2)),
        ("without-evidence", 0, pytest.approx(0.6)),
    ]


def test_stories_keep_only_their_evidence(tmp_path):
    record = stories()
    (kept,) = coherence.perturb(write_lines(tmp_path / "d.jsonl", [record]), "only-evidence")
    assert kept["stories"] == [[story[i] for i in record["evidence"][0]] for story in record["stories"]]


@pytest.mark.parametrize(
    ("name", "message"), [("random-labels", "free answers"), ("only-evidence", "has none")]
)
def test_perturb_refuses_what_it_cannot_make(tmp_path, name, message):
    data = write_lines(tmp_path / "d.jsonl", [record | {"evidence": None} for record in questions(3)])
    with pytest.raises(CoherenceError, match=message):
        list(coherence.perturb(data, name))


def test_a_speaker_who_is_the_answer_is_not_renamed(tmp_path):
    units = [{"speaker": "Ida", "text": "I built it."}, {"speaker": "Bo", "text": "In Ghent?"}]
    records = [
        {"task": "qa", "id": a, "units": units, "question": "Well?", "answers": [a]} for a in ("Ida", "Ghent")
    ]
    renamed = coherence.perturb(write_lines(tmp_path / "d.jsonl", records), "rename-speakers")
    assert [record["original_id"] for record in renamed] == ["Ghent"]


def test_candidates_of_which_several_are_right(tmp_path):
    records = [
        {"task": "qa", "id": index, "units": ["Some text."], "question": f"Bo met @placeholder in {index}."}
        | {"candidates": ["Bo", f"Ida{index}", "Holm", f"Al{index}"], "answers": [f"Ida{index}", "Holm"]}
        | {"superglue_task": "ReCoRD"}
        for index in range(60)
    ]
    audit = coherence.audit(write_lines(tmp_path / "d.jsonl", records))
    assert audit.baselines.random.official["exact_match"].value == pytest.approx(0.5, abs=0.01)
    assert audit.bag["candidate"].floor == 0.5
    assert audit.cascade.results.cascade.scores.official["f1"].value == 1


def test_after_a_retrieval_miss_the_model_must_abstain_as_in_score():
    log = [
        {"id": n, "question": f"Where is {n}?", "answers": "Ghent", "gold_ids": [gold]}
        | {"context": ["It is in Ghent.", f"It rained {n} days."], "passage_ids": ["a", "b"]}
        for n, gold in enumerate("aaaz")
    ]

    def from_memory(lines):
        return ["Ghent"] * len(lines)

    found = coherence.audit(log, from_memory, protocol="subsets", only="shuffle-units")
    scores, run = found.model.scores, coherence.score(log, from_memory, protocol="subsets").to_dict()
    assert (scores.accuracy.value, scores.official["exact_match"].value) == (3 / 4, 1)
    assert (run["accuracy"], run["exact_match"]) == (3 / 4, 1)
    assert (found.baselines.majority.accuracy.value, found.answers.unanswerable.count) == (3 / 4, 1)
    assert (found.perturbations[0].accuracy_before.count, found.perturbations[0].accuracy.count) == (3, 3)
    assert {one.group: one.scores.accuracy.count for one in found.groups}["not retrieved"] == 0
    reworded = [row | {"question": "And where?"} for row in log]
    again = coherence.audit(log, from_memory, parts="model", only="paraphrases", paraphrases=reworded)
    assert again.perturbations[0].accuracy.count == 3
    shuffled = list(coherence.perturb(log, "shuffle-units"))
    assert [record["answers"] for record in shuffled] == [["Ghent"]] * 3 + [[]]
    assert "passage_ids" not in shuffled[0]
