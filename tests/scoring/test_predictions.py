import json

import numpy as np
import pytest

import coherence
from coherence import CoherenceError
from tests.support import dialogue, oracle, stories, write_lines


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "data.jsonl", [dialogue("007")])


@pytest.fixture
def answered(data, cli):
    spans = [json.loads(line) for line in cli("spans", data).out.splitlines()]
    return [
        span | {"label": label} for span, label in zip(spans, oracle([dialogue("007")])(spans), strict=True)
    ]


def test_answers_may_come_in_any_order_and_letter_case(data, answered, tmp_path):
    lines = [line | {"label": line["label"].upper()} for line in [*reversed(answered), answered[0]]]
    assert coherence.score(data, predictions=write_lines(tmp_path / "p", lines)).strict == 1


def test_answers_may_be_one_json_array(data, answered, tmp_path):
    (tmp_path / "p").write_text(json.dumps(answered, indent=2))
    assert coherence.score(data, predictions=tmp_path / "p").strict == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": 7}, r"missing the prediction for 1 span: id '007' span \[0, 0\].*not in the data: '7'"),
        ({"last": 1}, r"line 2, id '007': contradicts an earlier line"),
        ({"last": 3}, r"line 1, id '007': there is no span \[0, 3\]"),
        ({"label": "LABEL_0"}, "line 1.*'LABEL_0' is not one of"),
        ({"label": None}, "line 1.*None is not one of"),
        ({"probs": {"entailment": 0.9, "not_entailment": 0.1}}, "line 1.*contradicts probs"),
        ({"probs": {"entailment": 0.1, "not_entailment": 0.6}}, "line 1.*sum to 0.7"),
        ({"probs": {"entailment": float("nan"), "not_entailment": 1}}, "line 1.*probs.entailment"),
        ({"premise": "Old text."}, "line 1.*has changed since"),
    ],
)
def test_a_faulty_line_is_named(change, message, data, answered, tmp_path):
    first = {key: answered[0][key] for key in ("id", "first", "last", "label")} | change
    with pytest.raises(CoherenceError, match=message):
        coherence.score(data, predictions=write_lines(tmp_path / "p", [first, *answered[1:]]))


def test_labels_for_stories_take_no_threshold(tmp_path):
    lines = [
        {"id": "rain", "first": first, "last": last, "label": 1 if last == 2 else None}
        for first, last in [(0, 1), (0, 2), (1, 1), (1, 2)]
    ]
    data = write_lines(tmp_path / "data.jsonl", [stories()])
    run = coherence.score(data, predictions=write_lines(tmp_path / "p", lines))
    assert (run.strict, run.to_dict()["threshold"]) == (1, None)


def test_a_function_may_return_an_array(tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [stories()])
    assert (
        coherence.score(data, lambda spans: np.tile([0.1, 0.9], (len(spans), 1)), threshold=0.5).lenient
        == 0.5
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda spans: ["entailment"], "1 answer for 6 spans"),
        (lambda spans: "entailment", "must return a list"),
        (lambda spans: [[0.5, 0.5]] * 6, "probs must name their classes"),
        (lambda spans: [1] * 6, "label 1 could be any class"),
        (lambda spans: [span | {"label": "entailment"} for span in spans[::-1]], "keep their order"),
    ],
)
def test_a_faulty_function_is_refused(function, message, data):
    with pytest.raises(CoherenceError, match=message):
        coherence.score(data, function)
