"""`coherence explain`."""

import json
from itertools import chain, cycle, product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from coherence.metrics.consistency import is_inconsistent
from coherence.reporting.page.counts import counted_in
from coherence.schemas.predictions import Answer, Span
from coherence.tasks.entailment import EntailmentExample, TwoWay
from tests.reporting.simulated import CAUSES, eager_threshold, made_up_dialogues, model_with
from tests.reporting.support import dialogues, save_run
from tests.support import ROOT, by_span, dialogue, oracle, percentages, stories, write_lines

FIGURES = ("accuracy", "strict", "lenient")
STORED = ROOT / "tests/released/0.1/runs"
WORDS = {
    "chance": "scattered slips",
    "threshold": "threshold",
    "same_answer": "hypothesis alone",
    "other_unit": "shortcut in that unit",
    "no_evidence": "all of the evidence removed",
    "last_unit": "span's last unit",
    "first_unit": "span's first unit",
    "partial_evidence": "part of the evidence",
}


def rounded(values, *keys):
    return tuple(round(100 * values[key], 2) for key in keys)


@pytest.mark.parametrize(
    ("name", "figures", "multi_span", "inconsistent", "low", "high"),
    [
        ("minilm", (75.79, 77.13, 52.08, 62.21), (62.96, 46.30, 80.72), 7,
         (66.28, 47.67, 70.46), (62.79, 55.81, 78.53)),
        ("roberta-large-mnli", (85.79, 81.39, 54.70, 70.93), (71.30, 54.63, 86.14), 9,
         (70.93, 50.00, 74.93), (75.00, 68.60, 86.05)),
    ],
)  # fmt: skip
def test_the_expected_figures_on_ce(name, figures, multi_span, inconsistent, low, high, shared, ce):
    run = coherence.score(ce, predictions=shared / f"expected/ce-{name}.jsonl")
    found = coherence.explain(run).to_dict()
    keys = ("with_evidence", "without_evidence", "strict_if_independent", "strict_excusing_partial")
    assert rounded(found, *keys) == figures
    assert all(found["intervals"][key][0] < found[key] < found["intervals"][key][1] for key in keys)
    assert (found["multi_span"]["examples"], rounded(found["multi_span"], *FIGURES)) == (108, multi_span)
    assert found["separable"] == {"count": 46, "of": 57}
    assert found["inconsistent"] == {"count": inconsistent, "of": 172}
    curve = {point["threshold"]: rounded(point, *FIGURES) for point in found["threshold"]["curve"]}
    for threshold, expected in ((0.05, low), (0.8, high)):
        assert curve[threshold] == percentages(coherence.rescore(run, threshold=threshold)) == expected
    assert any("hold a part of the evidence" in sentence for sentence in found["sentences"])
    assert coherence.explain(coherence.rescore(run, cluster="id")).causes == ["partial_evidence"]


def test_the_right_answer_without_the_evidence_on_hotpotqa(shared):
    predictions = shared / "expected/hotpot-tinyroberta.jsonl"
    found = coherence.explain(
        coherence.score(shared / "data/hotpotqa/supporting-50.jsonl", predictions=predictions)
    )
    assert "in 15 of the gap's 15 examples (the right answer in 14)" in found.sentences[-1]
    assert rounded(found.to_dict(), "with_evidence", "without_evidence") == (28.50, 66.91)
    assert found.to_dict()["separable"] is found.to_dict()["threshold"] is None


def test_by_hand(bert):
    """In the 8 right examples, 22 of 24 other spans with the evidence are right, and 13 of 16 without."""
    found = coherence.explain(bert).to_dict()
    assert found["strict_if_independent"] == pytest.approx(0.8 * (22 / 24) ** 3 * (13 / 16) ** 2)
    assert found["strict_excusing_partial"] == found["strict"] == found["gap"] == 0.4
    assert (found["separable"], found["inconsistent"]) == ({"count": 4, "of": 10}, {"count": 0, "of": 10})
    lengths = [(at["units"], at["spans"], at["with_evidence"]) for at in found["by_span_length"]]
    assert lengths == [("1", 30, 0.6), ("2", 20, 0.8), ("3", 10, 0.8)]


@pytest.mark.parametrize("fault", CAUSES, ids=lambda fault: fault.__name__)
def test_the_sentences_name_the_known_fault_and_no_other(fault, tmp_path):
    examples = made_up_dialogues(seed=0)
    run = coherence.score(write_lines(tmp_path / "d.jsonl", examples), model_with(fault, examples, seed=0))
    found = coherence.explain(run)
    assert found.causes == [CAUSES[fault]]
    assert [cause for cause, words in WORDS.items() if words in " ".join(found.sentences)] == found.causes
    assert len(found.sentences) <= 5
    for key in {found.causes[0].replace("_", "-")} & {"other-unit", "no-evidence"}:
        assert f"In {counted_in(found)[key].examples.sum()} of the gap's" in " ".join(found.sentences)


def scored_as_classes(fault, default, classes, **changes):
    """The made-up dialogues, with these classes taking turns in place of entailment."""
    examples = made_up_dialogues(seed=0)
    model, topics = (
        model_with(fault, examples, seed=0),
        dict(zip([e["id"] for e in examples[1::2]], cycle(classes))),
    )

    def answer(line, two_way):
        topic = topics.get(line["id"], classes[0])
        return dict.fromkeys(classes, 0) | {topic: two_way["entailment"], default: two_way["not_entailment"]}

    data = [example | changes | {"label": topics.get(example["id"], default)} for example in examples]
    return coherence.score(data, lambda lines: list(map(answer, lines, model(lines))))


@pytest.mark.parametrize(
    ("default", "classes", "changes", "on"),
    [
        ("neutral", ["entailment", "contradiction"], {}, "not neutral"),
        ("none", ["pets"], {"task": "classification", "default_label": "None"}, "pets"),
    ],
)
def test_any_classes_with_a_default_have_the_curve_of_their_two_way_twin(default, classes, changes, on):
    twin = coherence.explain(scored_as_classes(eager_threshold, "not_entailment", ["entailment"])).to_dict()
    found = coherence.explain(scored_as_classes(eager_threshold, default, classes, **changes)).to_dict()
    assert found["threshold"] == twin["threshold"] | {"on": found["threshold"]["on"]}
    assert (found["threshold"]["on"].lower(), found["causes"]) == (on, ["threshold"])


def test_a_good_ranking_is_not_blamed_on_a_threshold_that_no_other_improves():
    def uncalibrated(example, first, last, rng, trait):
        """Each example is separable, but a threshold that repairs these few breaks the rest."""
        middle = 0.8 if trait("shifted") < 0.25 else 0.5
        return middle + 0.1 * (eager_threshold(example, first, last, rng, trait) > 0.7 or -1)

    found = coherence.explain(scored_as_classes(uncalibrated, "neutral", ["entailment", "contradiction"]))
    assert found.to_dict()["separable"]["count"] == found.to_dict()["separable"]["of"] > 50
    assert found.to_dict()["gap"] > 0.05
    assert "threshold" not in found.causes


@pytest.mark.parametrize("protocol", ["stated", "subsets"])
@pytest.mark.parametrize("leaks", [True, False])
def test_false_alarms_point_to_a_shortcut_only_where_the_label_shows_in_them(protocol, leaks):
    examples = made_up_dialogues(seed=0)
    evidence = {example["id"]: {*chain(*example["evidence"])} for example in examples}

    def says_yes(line):
        shown, needed = {*(line.get("units") or range(line["first"], line["last"] + 1))}, evidence[line["id"]]
        alarming = {unit for unit in shown - needed if Random(f"{line['id']} {unit}").random() < 0.15}
        return bool(needed and needed <= shown) or bool(alarming and (needed or not leaks))

    run = coherence.score(examples, lambda lines: list(map(says_yes, lines)), protocol=protocol)
    assert coherence.explain(run).causes == ["no_evidence"] * leaks


def test_no_cause_is_named_without_a_gap_or_from_a_handful_of_examples(tmp_path, bert):
    examples = made_up_dialogues(seed=0, n=30)
    perfect = coherence.explain(
        coherence.score(write_lines(tmp_path / "d.jsonl", examples), oracle(examples))
    )
    assert perfect.sentences == ["Strict coherence equals accuracy, 100.0, and there is no gap to explain."]
    assert coherence.explain(bert).causes == []
    assert "4 examples cannot show what causes a gap." in coherence.explain(bert).sentences


def test_answers_that_could_not_be_parsed_are_not_blamed_on_a_shortcut(tmp_path):
    data = write_lines(tmp_path / "d.jsonl", dialogues())
    model = by_span({(0, 0): "invalid", (2, 2): "invalid"}, "entailment")
    assert coherence.explain(coherence.score(data, model)).causes == ["invalid"]


def test_the_curve_over_rho(story_runs):
    threshold = coherence.explain(story_runs / "stated").to_dict()["threshold"]
    assert [at["threshold"] for at in threshold["curve"] if at["strict"] == 1] == [
        n / 20 for n in range(7, 17)
    ]
    assert {at["accuracy"] for at in threshold["curve"]} == {1}
    assert threshold["cross_validated"] is None  # two examples are too few


def test_no_example_is_scored_at_a_threshold_that_was_tuned_on_it(tmp_path):
    """Each example is coherent at a threshold of its own, so the peak is 10%, and no held-out one is."""
    examples = dialogues()

    def answer(span):
        p = 0.05 * (int(span["id"][1:]) + 1) + (0.01 if span["first"] <= 1 <= span["last"] else -0.01)
        return {"entailment": p, "not_entailment": 1 - p}

    run = coherence.score(write_lines(tmp_path / "d.jsonl", examples), lambda spans: [*map(answer, spans)])
    threshold = coherence.explain(run).to_dict()["threshold"]
    assert (max(at["strict"] for at in threshold["curve"]), threshold["cross_validated"]["strict"]) == (
        0.1,
        0,
    )


def test_inconsistent_answers_need_no_evidence(cli, tmp_path):
    answers = {
        "lost": {(1, 1)},
        "kept": {(1, 1), (0, 1), (1, 2), (0, 2)},
        "missed": set(),
        "unlabelled": set(),
    }
    examples = [
        dialogue(id, evidence=None, label=None if id == "unlabelled" else "entailment") for id in answers
    ]
    data = write_lines(tmp_path / "d.jsonl", examples)

    def model(spans):
        return [("not_entailment", "entailment")[(s["first"], s["last"]) in answers[s["id"]]] for s in spans]

    coherence.score(data, model, all_spans=True).save(tmp_path / "run")
    found = cli("explain", tmp_path / "run", "--json").json
    assert (found["inconsistent"], found["strict_upper_bound"]) == ({"count": 1, "of": 4}, 0.5)
    assert found["strict"] is found["multi_span"] is found["separable"] is None
    assert "between 0.0 and 33.3" in cli("explain", tmp_path / "run").out
    assert "between 0.0 and 33.3" in coherence.report(tmp_path / "run").html
    with pytest.raises(CoherenceError, match="all_spans=True"):
        coherence.explain(coherence.score(data, model))


def test_stories_with_no_evidence_need_a_fixed_rho(tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [stories(evidence=None)])
    run = coherence.score(data, by_span({(1, 1): [0.1, 0.9]}, [0.45, 0.55]), all_spans=True)
    with pytest.raises(CoherenceError, match="--threshold"):
        coherence.explain(run)
    counts = [
        coherence.explain(coherence.rescore(run, threshold=rho)).to_dict()["inconsistent"]
        for rho in (0.05, 0.5)
    ]
    assert [found["count"] for found in counts] == [0, 1]


@given(st.integers(1, 4), st.integers(0, 10_000))
def test_an_example_is_inconsistent_just_if_no_evidence_could_make_it_coherent(size, seed):
    rng, spans = Random(seed), [Span(i, j) for i in range(size) for j in range(i, size)]
    entailed = {span for span in spans if rng.random() < 0.6}
    answers = {span: Answer("entailment" if span in entailed else "not_entailment") for span in spans}

    def fits(chosen):
        evidence = [span for span, is_chosen in zip(spans, chosen, strict=True) if is_chosen]
        return entailed == {
            s for s in spans if any(s.first <= e.first and e.last <= s.last for e in evidence)
        }

    example = EntailmentExample(**dialogue(units=["Hm."] * size, evidence=None))
    could_be_coherent = any(map(fits, product((False, True), repeat=len(spans))))
    assert is_inconsistent(TwoWay(), example, answers, 0.0) != could_be_coherent


def test_a_figure_that_does_not_apply_is_null(reviews):
    found = coherence.explain(reviews).to_dict()
    assert [found[key] for key in ("without_evidence", "separable", "inconsistent", "threshold")] == [
        None
    ] * 4


def test_another_protocol_is_explained_by_the_definitions(old_protocol, roberta):
    old, stated = (coherence.explain(run).to_dict() for run in (old_protocol, roberta))
    assert old | {"notes": []} == stated
    assert "emnlp2021" in old["notes"][0]


@pytest.mark.parametrize("name", sorted(folder.name for folder in STORED.iterdir()))
def test_a_run_stored_by_the_first_release(name, cli):
    found = cli("explain", STORED / name, "--json").json
    again = coherence.rescore(STORED / name, protocol="stated").to_dict()
    for key in (*FIGURES, "with_evidence", "without_evidence"):
        assert found[key] == again[key]
    assert 1 <= len(found["sentences"]) <= 5
    assert (found["strict_upper_bound"] or 1) >= found["strict"]


def test_the_function_gives_what_the_command_prints(cli, tmp_path):
    run = save_run(tmp_path / "run", "ccccuumbww")
    found = coherence.explain(run)
    assert json.loads(json.dumps(found.to_dict())) == cli("explain", run, "--json").json
    assert f"{found}\n" == cli("explain", run).out
    assert found.to_pandas().set_index("figure").loc["separable", "of"] == 10
    assert cli("explain", tmp_path / "absent").status == 1
