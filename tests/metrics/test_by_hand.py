from hashlib import sha256

import pytest

import coherence
from coherence import CoherenceError
from tests.support import by_span, dialogue, oracle, stories, write_lines

YES, NO = "entailment", "not_entailment"
AROUND_TURN_1 = dict.fromkeys([(0, 1), (0, 2), (1, 1), (1, 2)], YES)


@pytest.fixture
def score(tmp_path):
    return lambda records, *model, **options: coherence.score(
        write_lines(tmp_path / "data.jsonl", records), *model, **options
    )


def figures(run):
    return pytest.approx((run.accuracy, run.strict, run.lenient))


def test_the_worked_example_of_the_docs(score):
    model = by_span({(0, 0): YES, (0, 2): YES, (1, 1): YES, (1, 2): YES}, NO)
    assert figures(score([dialogue()], model)) == (1, 0, 4 / 6)
    assert figures(score([dialogue()], model, protocol="emnlp2021")) == (1, 0, 0)


def test_a_span_needs_every_unit_of_one_alternative(score):
    frame = score([dialogue(units=list("abcd"), evidence=[[0, 2], [3]])], by_span({}, NO)).to_pandas()
    entailed = frame[frame.gold == YES]
    assert list(zip(entailed["first"], entailed["last"], strict=True)) == [
        (0, 2),
        (0, 3),
        (1, 3),
        (2, 3),
        (3, 3),
    ]


def test_lenient_averages_over_examples_and_not_over_spans(score):
    run = score([dialogue("long"), dialogue("short", units=["a"], evidence=[[0]])], by_span({}, YES))
    assert figures(run) == (1, 1 / 2, (4 / 6 + 1) / 2)


def test_a_three_way_model_is_read_by_its_top_class(score):
    # Neutral and contradiction together outweigh entailment, which is still the top class.
    assert score([dialogue()], by_span({}, {YES: 0.4, "neutral": 0.3, "contradiction": 0.3})).accuracy == 1


def test_a_tie_goes_to_the_first_class(score):
    assert score([dialogue()], by_span({}, {YES: 0.5, NO: 0.5})).accuracy == 1
    assert score([dialogue()], by_span({}, {NO: 0.5, YES: 0.5})).accuracy == 0


def test_three_way_data(score):
    data = [dialogue(label="contradiction")]
    assert figures(score(data, by_span({}, "contradiction"))) == (1, 0, 4 / 6)
    assert figures(score(data, by_span({}, "contradiction"), ways=2)) == (1, 1, 1)
    with pytest.raises(CoherenceError, match="ways=2"):
        score(data, by_span({}, NO))


def test_invalid_is_always_wrong(score):
    run = score([dialogue(label=NO, evidence=[])], by_span({(0, 0): "invalid"}, NO))
    assert figures(run) == (1, 0, 5 / 6)
    assert run.to_dict()["invalid"] == 1


@pytest.mark.parametrize(("threshold", "lenient"), [(0.1, 2 / 4), (0.2, 3 / 4), (0.4, 1), (0.41, 2 / 4)])
def test_a_choice_needs_a_margin_of_rho(threshold, lenient, score):
    # In floating point 0.7 - 0.3 falls just short of 0.4.
    model = by_span({(0, 1): [0.55, 0.45], (1, 1): [0.4, 0.6 - 1e-12]}, [0.3, 0.7])
    assert figures(score([stories()], model, threshold=threshold)) == (1, lenient == 1, lenient)


def test_no_example_is_scored_with_a_rho_tuned_on_itself(score):
    ids = sorted(map(str, range(10)), key=lambda name: sha256(name.encode()).hexdigest())
    noisy = {ids[0], ids[5]}  # the whole of fold 0: only they need a ρ above 0.5

    def model(spans):
        lead = [0.9 if span["last"] == 2 else 0.5 if span["id"] in noisy else 0 for span in spans]
        return [[0.5 - margin / 2, 0.5 + margin / 2] for margin in lead]

    run = score([stories(name) for name in ids], model)
    assert run.to_dict()["threshold"]["values"] == [0.05, 0.55, 0.55, 0.55, 0.55]
    assert run.strict == 0.8
    with pytest.raises(CoherenceError, match="`threshold=`"):
        score([stories(name) for name in ids[:9]], model)


def test_why_examples_fail(score):
    answers = {
        "fine": AROUND_TURN_1,
        "wrong": {},
        "eager": AROUND_TURN_1 | {(0, 0): YES},
        "deaf": {(0, 2): YES},
        "both": {(0, 2): YES, (2, 2): YES},
    }
    run = score(
        map(dialogue, answers),
        lambda spans: [answers[s["id"]].get((s["first"], s["last"]), NO) for s in spans],
    )
    assert run.to_dict()["failures"] == {
        "total": 4,
        "full_text_wrong": 1,
        "label_without_evidence": 2,
        "missed_evidence": 2,
        "both": 1,
        "right_answer_without_evidence": 2,
        "right_answer_with_no_unit": 2,
    }


def test_failures_follow_the_protocols_strict(score):
    run = score([dialogue(evidence=[[0]])], by_span({(0, 0): YES}, NO), protocol="emnlp2021")
    assert (run.accuracy, run.strict, set(run.to_dict()["failures"].values())) == (0, 1, {0})


def test_figures_by_label_and_by_field(score):
    data = [dialogue("a", type="fact"), dialogue("b", label=NO, evidence=[], type="fact"), dialogue("c")]
    by = score(data, by_span({}, YES), by="type").to_dict()["by"]
    lenient = {value: group["lenient"] for groups in by.values() for value, group in groups.items()}
    assert lenient == pytest.approx({YES: 4 / 6, NO: 0, "fact": 2 / 6, "(missing)": 4 / 6})
    with pytest.raises(CoherenceError, match="no example has the field kind; the data has label, type"):
        score(data, by_span({}, YES), by="kind")


def test_examples_without_evidence_count_only_in_accuracy_all(score):
    data = [dialogue("a"), dialogue("b", label=NO, evidence=None), dialogue("c", label="-", evidence=None)]
    result = score(data, by_span(AROUND_TURN_1, NO)).to_dict()
    assert [result[key] for key in ("examples", "accuracy", "strict", "accuracy_all")] == [1, 1, 1, 0.5]
    assert result["unlabelled"] == 1
    assert "1 unlabelled example left out of every figure: 'c'" in result["warnings"]
    nothing_annotated = score(data[1:], oracle(data))
    assert (nothing_annotated.accuracy_all, nothing_annotated.strict, nothing_annotated.lenient) == (
        1,
        None,
        None,
    )


def test_the_full_set_gives_accuracy_all_even_where_it_reuses_an_id(score, tmp_path):
    larger = [
        dialogue("renamed", evidence=None),
        dialogue("dog", hypothesis="No pets.", label=NO, evidence=None),
        dialogue("cat", hypothesis="A cat.", label=NO, evidence=None),
    ]
    run = score([dialogue()], by_span({}, YES), full_set=write_lines(tmp_path / "all.jsonl", larger))
    assert (run.accuracy, run.accuracy_all) == (1, pytest.approx(1 / 3))
    assert len(run.to_pandas()) == 6 + 2
