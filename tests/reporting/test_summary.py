"""What `score` prints beside its table, and its warnings about the figures."""

import pytest

import coherence
from tests.reporting.support import save_run
from tests.support import by_span, dialogue, oracle, stories, write_lines


def test_the_two_kinds_of_span_are_printed(cli, bert):
    """With the evidence 30 of 40 spans are right, and without it 17 of 20."""
    assert "Spans right: 75.0% with the evidence, 85.0% without the evidence" in cli("rescore", bert).out


def test_the_threshold_of_entailment_is_no_rho(cli, bert, story_runs):
    printed = cli("rescore", bert, "--threshold", "0.8").out
    assert "Threshold: entailment where its probability is at least 0.8" in printed
    assert "ρ" not in printed
    assert "Threshold ρ: 0.5 (fixed)" in cli("rescore", story_runs / "stated").out


def test_questions_have_their_usual_figures_and_a_failure_of_their_own(cli, questions):
    """The one wrong answer has an F1 of 2/3."""
    lines = [line.strip() for line in cli("rescore", questions).out.splitlines()]
    assert "Exact match 75.0, F1 91.7, on the full texts of 4 labelled examples" in lines
    assert "1  full text right, and that answer also given with only a part of it" in lines
    assert "1  full text right, but only other answers given without the evidence" in lines


@pytest.mark.parametrize(
    ("pattern", "warnings"),
    [
        ("c" * 10, []),
        ("ww", []),
        ("cw" * 5, ["accuracy 50.0 against 100.0"]),
        ("w" * 10, ["lenient 33.3 against 66.7"]),
    ],
)
def test_a_model_below_the_text_blind_baseline_is_told_so(pattern, warnings, tmp_path):
    given = coherence.load_run(save_run(tmp_path / "run", pattern)).to_dict()["warnings"]
    assert len(given) == len(warnings)
    assert all("text-blind" in text and text.endswith(end) for text, end in zip(given, warnings, strict=True))


def test_a_rho_that_leaves_every_span_undecided_is_named(story_runs):
    assert coherence.rescore(story_runs / "stated").to_dict()["warnings"] == []
    run = coherence.rescore(story_runs / "stated", threshold=0.9)
    assert run.to_dict()["warnings"][0].startswith("ρ leaves 8 of 8 spans undecided")
    assert "undecided" in coherence.explain(run).causes


def test_spans_that_are_rightly_undecided_give_no_warning(tmp_path):
    example = stories(stories=[["Dry."] * 6, ["Wet."] * 6], evidence=[[0, 5]])
    model = by_span({(0, 5): [0.1, 0.9]}, [0.5, 0.5])
    run = coherence.score(write_lines(tmp_path / "d.jsonl", [example]), model, threshold=0.5)
    assert (run.to_dict()["undecided"], run.to_dict()["spans"], run.to_dict()["warnings"]) == (20, 21, [])


def test_two_way_says_that_it_drops_the_evidence_of_contradictions(tmp_path):
    examples = [
        dialogue("a"),
        dialogue("b", label="contradiction"),
        dialogue("c", label="neutral", evidence=[]),
    ]
    data = write_lines(tmp_path / "d.jsonl", examples)
    assert coherence.score(data, oracle(examples), cluster="id").to_dict()["warnings"] == []
    (warning,) = coherence.score(data, oracle(examples), ways=2, cluster="id").to_dict()["warnings"]
    assert warning.startswith("`ways=2` drops the evidence of 1 contradiction")


def test_an_audit_warns_of_the_baseline_once(caplog):
    coherence.audit("starter-dialogues", model=by_span({}, "entailment"))
    assert sum("below the text-blind" in message for message in caplog.messages) <= 1
