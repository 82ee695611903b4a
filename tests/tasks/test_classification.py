import pytest

import coherence
from coherence import CoherenceError
from tests.support import by_span, write_lines


def review(id="film", **changes):
    units = ["I saw it on Monday.", "It was wonderful.", "Then I went home."]
    return {
        "task": "classification",
        "id": id,
        "units": units,
        "label": "Positive",
        "evidence": [[1]],
    } | changes


@pytest.fixture
def score(tmp_path):
    return lambda records, *model, **options: coherence.score(
        write_lines(tmp_path / "d", records), *model, **options
    )


def test_without_a_default_only_spans_with_the_evidence_count(score):
    run = score([review()], by_span({(1, 1): "negative"}, "POSITIVE"), labels="negative")
    assert (run.to_dict()["spans"], run.accuracy, run.lenient) == (4, 1, 3 / 4)


def test_with_a_default_every_span_counts(score):
    records = [review(default_label="none"), review("flat", label="None", default_label="none", evidence=[])]
    run = score(records, by_span({}, "positive"))
    assert (run.to_dict()["spans"], run.lenient) == (12, pytest.approx((4 / 6 + 0) / 2))
    assert run.to_dict()["baseline"]["lenient"] == pytest.approx((2 / 6 + 1) / 2)


def test_an_example_that_needs_no_evidence_is_judged_on_its_full_text(score):
    run = score([review(evidence=[])], by_span({}, "positive"))
    assert (run.to_dict()["spans"], run.strict) == (1, 1)


def test_numbers_and_letter_case_make_no_new_class(score, tmp_path):
    records = [review("a", label=1), review("b", label=1.0), review("c", label="NO"), review("d", label="no")]
    run = score(records, by_span({}, 1))
    assert (run.accuracy, list(run.to_dict()["by"]["label"])) == (0.5, ["NO", "1"])
    run.save(tmp_path / "run")
    assert coherence.load_run(tmp_path / "run").accuracy == 0.5


@pytest.mark.parametrize(
    ("record", "answer", "message"),
    [
        (review(), "POS", "'POS' is not one of the data's"),
        (review(), {"POS": 0.5, "NEG": 0.5}, "probs lack the data's class 'Positive'"),
        (review(default_label="positive"), "positive", "takes no evidence"),
        (review(default_label="none", evidence=[]), "positive", "needs evidence"),
        (review(label="invalid"), "invalid", "rename it"),
    ],
)
def test_what_cannot_be_right_is_refused(record, answer, message, score):
    with pytest.raises(CoherenceError, match=message):
        score([record], by_span({}, answer))


def test_a_class_is_the_same_in_any_unicode_form():
    rows = [
        {"task": "classification", "id": n, "units": [f"T{n}."], "label": x}
        for n, x in enumerate(["é", "e\u0301", "x"])
    ]
    assert len(coherence.read(rows).task.output.names) == 2
