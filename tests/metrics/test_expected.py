"""Figures that were computed elsewhere: by stock transformers, and by the 2021 authors' own notebook."""

import pytest

import coherence
from tests.support import MINILM, by_span, percentages, read_lines

NO = "not_entailment"
STATED, EMNLP = {}, {"protocol": "emnlp2021"}


@pytest.mark.parametrize(
    ("predictions", "options", "expected"),
    [
        ("ce-minilm", STATED, (65.70, 55.23, 76.85)),
        ("ce-minilm", EMNLP, (65.70, 55.81, 62.64)),
        ("ce-roberta-large-mnli", STATED, (73.26, 62.79, 82.58)),
        ("ce-roberta-large-mnli", EMNLP, (73.26, 63.95, 70.65)),
        ("art-smollm2", {"threshold": 0.05}, (56.61, 6.35, 30.95)),
        ("art-smollm2", {"threshold": 0.2}, (56.61, 3.17, 30.29)),
        ("art-smollm2", STATED, (56.61, 6.35, 30.95)),
        ("art-smollm2", EMNLP, (56.61, 41.27, 38.85)),
        ("art-made-up", {"threshold": 0.5}, (96.83, 39.68, 78.84)),
        ("art-made-up", STATED, (96.83, 42.86, 80.95)),
        ("art-made-up", EMNLP, (96.83, 11.64, 77.63)),
    ],
)
def test_from_predictions(predictions, options, expected, shared, ce, art):
    data = ce if predictions.startswith("ce") else art
    run = coherence.score(data, predictions=shared / f"expected/{predictions}.jsonl", **options)
    assert percentages(run) == expected


@pytest.mark.parametrize(
    ("label", "options", "expected"),
    [
        ("not_entailment", STATED, (42.44, 42.44, 66.74)),
        ("not_entailment", EMNLP, (42.44, 42.44, 42.44)),
        ("entailment", STATED, (57.56, 24.42, 33.26)),
        ("entailment", EMNLP, (57.56, 24.42, 33.26)),
    ],
)
def test_a_constant_answer_on_ce(label, options, expected, ce):
    assert percentages(coherence.score(ce, by_span({}, label), **options)) == expected


def test_an_answer_by_position_on_art(art):
    assert percentages(coherence.score(art, by_span({(0, 2): 0, (1, 2): 0}, None))) == (55.03, 34.92, 64.68)


def test_counts_and_baselines(ce, art):
    def summary(data, answer):
        figures = coherence.score(data, by_span({}, answer)).to_dict()
        shares = figures["majority"], figures["baseline"]["strict"], figures["baseline"]["lenient"]
        return figures["examples"], figures["spans"], *(round(100 * share, 2) for share in shares)

    assert summary(ce, "entailment") == (172, 1119, 57.56, 42.44, 66.74)
    assert summary(art, None) == (189, 756, 55.03, 34.92, 64.68)


@pytest.mark.checkpoint
@pytest.mark.slow("runs a real checkpoint on CE's 1,119 spans")
def test_from_the_minilm_checkpoint(shared, ce):
    run = coherence.score(ce, MINILM)
    assert percentages(run) == (65.70, 55.23, 76.85)
    assert percentages(coherence.rescore(run, **EMNLP)) == (65.70, 55.81, 62.64)
    tolerance = 1e-4 if run.to_dict()["model"]["dtype"] == "float32" else 0.06
    ours = run.to_pandas().set_index(["id", "first", "last"])
    for line in read_lines(shared / "expected/ce-minilm.jsonl"):
        row = ours.loc[line["id"], line["first"], line["last"]]
        assert row.top == max(line["probs"], key=line["probs"].get).replace("neutral", NO).replace(
            "contradiction", NO
        )
        assert {name: row[f"p_{name}"] for name in line["probs"]} == pytest.approx(
            line["probs"], abs=tolerance
        )

    cut = coherence.score(ce, MINILM, **EMNLP)
    assert percentages(cut) == (66.28, 55.81, 63.35)
    assert cut.to_dict()["model"]["truncation"]["cut"] == 192
    assert "truncation:128" in cut.signature


@pytest.mark.parametrize(
    ("model", "threshold", "expected"),
    [
        ("minilm", 0.05, [66.28, 47.67, 70.46]),
        ("minilm", 0.8, [62.79, 55.81, 78.53]),
        ("roberta-large-mnli", 0.05, [70.93, 50.00, 74.93]),
        ("roberta-large-mnli", 0.8, [75.00, 68.60, 86.05]),
    ],
)
def test_a_threshold_on_two_way_entailment(shared, model, threshold, expected):
    (data,) = (shared / "data" / "ce").glob("*test*")
    run = coherence.score(data, predictions=shared / "expected" / f"ce-{model}.jsonl", threshold=threshold)
    assert [round(100 * figure, 2) for figure in (run.accuracy, run.strict, run.lenient)] == expected
    assert f"rho:{threshold}" in run.signature
