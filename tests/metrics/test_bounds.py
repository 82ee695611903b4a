"""Bounds on strict coherence where evidence is lacking, and the figures once the open examples have it."""

import json
from itertools import combinations, combinations_with_replacement
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from tests.support import read_lines, stories, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")
TASKS = {
    "two-way": ({"task": "entailment", "hypothesis": "So."}, ["not_entailment", "entailment"]),
    "three-way": ({"task": "entailment", "hypothesis": "So."}, ["neutral", "entailment", "contradiction"]),
    "default": ({"task": "classification", "default_label": "none"}, ["none", "good", "bad"]),
    "no default": ({"task": "classification"}, ["good", "bad"]),
    "qa": ({"task": "qa", "question": "Who?"}, [None, "Ida", "Max"]),
}


def spans_of(size):
    return list(combinations_with_replacement(range(size), 2))


def made_up(kind, rng, number=6):
    """Examples with their true evidence, and a model that follows it on most spans."""
    (fields, labels), examples, answers = TASKS[kind], [], {}
    default = labels[0] if kind != "no default" else "absent"
    for index in range(number):
        size, label = rng.randint(1, 3), labels[index % len(labels)]
        low, high = rng.choice(spans_of(size))
        gold = {"answers": [label] * bool(label)} if kind == "qa" else {"label": label}
        units = [f"Unit {unit} of {index}." for unit in range(size)]
        evidence = [] if label == default else [sorted({low, high})]
        examples.append(fields | gold | {"id": f"e{index}", "units": units, "evidence": evidence})
        for first, last in spans_of(size):
            right = label if first <= low and high <= last else labels[0]
            answers[f"e{index}", first, last] = right if rng.random() < 0.8 else rng.choice(labels)
    return examples, lambda spans: [answers[span["id"], span["first"], span["last"]] for span in spans]


def without_evidence(examples):
    return [example | {"evidence": None} for example in examples]


def marked(examples, ids):
    return [example | {"open_among": len(examples)} for example in examples if example["id"] in ids]


@given(st.sampled_from(list(TASKS)), st.integers(0, 10_000))
def test_the_true_figure_lies_within_bounds_that_narrow_until_they_meet(kind, seed):
    examples, model = made_up(kind, Random(seed))
    truth = coherence.score(examples, model).strict
    run = coherence.score(without_evidence(examples), model, all_spans=True)
    found = coherence.explain(run).to_dict()
    low, high = found["strict_bounds"]
    assert low <= truth <= high == pytest.approx(low + len(found["open"]) / len(examples))
    assert run.strict is None
    for done in range(1, len(found["open"]) + 1):
        path = write_lines(Path("gold.jsonl"), marked(examples, found["open"][:done]))
        again = coherence.rescore(run, evidence=path).to_dict()
        narrower = again["strict_bounds"] or [again["strict"]] * 2
        assert low <= narrower[0] <= truth <= narrower[1] <= high
        assert again["strict"] == (truth if done == len(found["open"]) else None)
        low, high = narrower


@pytest.mark.parametrize("kind", TASKS)
def test_an_example_is_open_if_and_only_if_some_evidence_makes_it_coherent(kind):
    examples, model = made_up(kind, Random(1), 12)
    run = coherence.score(without_evidence(examples), model, all_spans=True)
    could = set()
    candidates = [
        example | {"id": f"{example['id']}/{evidence}", "evidence": [list(set(pair)) for pair in evidence]}
        for example in examples
        if example["evidence"] and len(example["units"]) > 1
        for number in (1, 2, 3)
        for evidence in combinations(spans_of(len(example["units"])), number)
    ]
    tried = coherence.score(
        candidates,
        lambda spans: model([span | {"id": span["id"].partition("/")[0]} for span in spans]),
        **{"ways": 3} if kind == "three-way" else {},
    )
    for name, rows in tried.to_pandas().groupby("id"):
        could |= {name.partition("/")[0]} if rows["right"].all() else set()
    assert set(coherence.explain(run).to_dict()["open"]) == could != set()


def test_the_labels_of_ce_bound_a_real_checkpoint(ce, shared):
    examples = without_evidence(coherence.convert(ce))
    lines = shared / "expected/ce-minilm.jsonl"
    found = coherence.explain(coherence.score(examples, predictions=lines, all_spans=True)).to_dict()
    assert ([round(100 * bound, 1) for bound in found["strict_bounds"]], len(found["open"])) == (
        [40.1, 63.4],
        40,
    )


def test_stories_need_a_fixed_threshold():
    def model(spans):
        return [[0.1, 0.9] if span["last"] == 2 else [0.45, 0.55] for span in spans]

    examples = [stories(evidence=None)]
    assert coherence.score(examples, model, all_spans=True).to_dict()["strict_bounds"] is None
    assert coherence.score(examples, model, all_spans=True, threshold=0.5).to_dict()["strict_bounds"] == [
        0,
        1,
    ]
    assert coherence.score(examples, model, all_spans=True, threshold=0.9).to_dict()["strict_bounds"] == [
        0,
        0,
    ]


@pytest.fixture
def study():
    """Labels, a saved run, and the evidence of its open examples."""
    examples, model = made_up("two-way", Random(3), 40)
    labels = write_lines(Path("labels.jsonl"), without_evidence(examples))
    coherence.score(labels, model, all_spans=True).save("run")
    write_lines(Path("gold.jsonl"), marked(examples, coherence.explain("run").to_dict()["open"]))
    return examples, model


def test_score_says_how_to_get_the_bounds_and_then_prints_them(cli, study):
    command = ("score", "labels.jsonl", "--predictions", "run/predictions.jsonl")
    assert "The labels alone give bounds on strict coherence: score with --all-spans." in cli(*command).out
    low, high = (f"{100 * bound:.1f}" for bound in coherence.explain("run").to_dict()["strict_bounds"])
    result = cli(*command, "--all-spans")
    assert f"{low} to {high}" in result.out
    assert ("--open-for RUN" in result.out, "cannot be computed" in result.err) == (True, False)


def test_chosen_examples_are_never_taken_for_a_sample(cli, study):
    examples, model = study
    truth = coherence.score(examples, model).to_dict()
    exact = json.loads(cli("rescore", "run", "--evidence", "gold.jsonl", "--json", "--out", "exact").out)
    for name in ("examples", "accuracy", "strict", "majority"):
        assert exact[name] == truth[name]
    assert (exact["intervals"]["strict"], exact["baseline"]["strict"]) == (truth["intervals"]["strict"], 0.5)
    assert [exact[name] for name in ("lenient", "with_evidence", "failures")] == [None] * 3
    assert exact["by"]["label"]["entailment"]["strict"] == truth["by"]["label"]["entailment"]["strict"]
    assert coherence.load_run("exact").to_dict() == exact
    assert coherence.explain("exact").to_dict()["gap"] is None
    assert (
        "no sample of their data" in cli("score", "gold.jsonl", "--predictions", "run/predictions.jsonl").err
    )
    with pytest.raises(CoherenceError, match="needs every span"):
        coherence.score("labels.jsonl", model, evidence="gold.jsonl", protocol="subsets")


def test_another_model_gets_bounds_again_also_from_a_converted_file(study):
    coherence.convert("labels.jsonl", "partly.jsonl", evidence="gold.jsonl")
    other = coherence.score("partly.jsonl", lambda spans: ["entailment"] * len(spans)).to_dict()
    low, high = other["strict_bounds"]
    truth = coherence.score(study[0], lambda spans: ["entailment"] * len(spans)).strict
    assert (other["strict"], other["accuracy"], "annotated:open" in other["signature"]) == (None, 0.5, True)
    assert low <= truth <= high > low


def test_evidence_for_another_label_or_text_is_not_taken(cli, study):
    first, *rest = read_lines(Path("gold.jsonl"))
    write_lines(Path("gold.jsonl"), [first | {"label": "not_entailment", "evidence": []}, *rest])
    result = cli("rescore", "run", "--evidence", "gold.jsonl", "--json")
    assert (json.loads(result.out)["open_examples"], f"not taken: {first['id']!r}" in result.err) == (1, True)
    write_lines(Path("gold.jsonl"), [first | {"hypothesis": "Other."}, *rest])
    assert "lacks the text of 1 example" in cli("rescore", "run", "--evidence", "gold.jsonl").err
    assert "`coherence merge` makes it" in cli("rescore", "run", "--evidence", "labels.jsonl").err
