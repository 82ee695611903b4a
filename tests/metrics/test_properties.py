from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from tests.support import dialogue, oracle, stories, write_lines

seeds = st.integers(0, 10**6)


def random_dialogues(rng):
    def one(number):
        size, label = rng.randint(1, 5), rng.choice(["entailment", "not_entailment"])
        evidence = [rng.sample(range(size), rng.randint(1, size)) for _ in range(rng.randint(1, 2))]
        units = [f"Turn {number}.{i}" for i in range(size)]
        return dialogue(str(number), units=units, label=label, evidence=evidence * (label == "entailment"))

    return [one(number) for number in range(rng.randint(1, 12))]


def random_stories(rng, sizes=(1, 4)):
    def one(number):
        size = rng.randint(*sizes)
        changed = rng.randrange(size)
        pair = [[f"{number}.{i}{side * (i == changed)}" for i in range(size)] for side in "ab"]
        evidence = [sorted({changed, rng.randrange(size)})]
        return stories(str(number), stories=pair, label=rng.randrange(2), evidence=evidence)

    return [one(number) for number in range(rng.randint(10, 14))]


def noisy(examples, seed):
    """Mostly right, with an answer that depends on the span alone."""

    def answer(span, gold):
        rng = Random(f"{seed}{span['id']} {span['first']} {span['last']}")
        p = {None: 0.5, 0: 0.9, 1: 0.1, "entailment": 0.9, "not_entailment": 0.1}[gold]
        p = rng.random() if rng.random() < 0.3 else p
        return [p, 1 - p] if "stories" in span else {"entailment": p, "not_entailment": 1 - p}

    return lambda spans: list(map(answer, spans, oracle(examples)(spans)))


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    path = tmp_path_factory.mktemp("properties") / "data.jsonl"
    return lambda records, model, **options: coherence.score(write_lines(path, records), model, **options)


tasks = pytest.mark.parametrize("make", [random_dialogues, random_stories])


@tasks
@given(seed=seeds)
def test_strict_exceeds_neither_accuracy_nor_lenient(score, make, seed):
    examples = make(Random(seed))
    run = score(examples, noisy(examples, seed))
    assert 0 <= run.strict <= min(run.accuracy, run.lenient) <= 1


@tasks
@given(seed=seeds)
def test_a_perfect_predictor_gets_100(score, make, seed):
    examples = make(Random(seed))
    run = score(examples, oracle(examples))
    assert run.accuracy == run.strict == run.lenient == 1


@tasks
@given(seed=seeds)
def test_the_order_of_the_file_changes_nothing(score, make, seed):
    examples = make(Random(seed))
    model = noisy(examples, seed)
    assert (
        score(examples, model).to_dict()
        == score(Random(seed).sample(examples, len(examples)), model).to_dict()
    )


@given(seed=seeds)
def test_the_text_blind_baseline_is_the_best_of_all_rules(score, seed):
    examples = random_stories(Random(seed), sizes=(2, 2))
    run = score(examples, oracle(examples))
    golds = [
        dict(zip(zip(rows["first"], rows["last"], strict=True), rows.gold, strict=True))
        for _, rows in run.to_pandas().groupby("id")
    ]
    shares = []
    for answers in product([None, 0, 1], repeat=3):
        rule = dict(zip([(0, 0), (0, 1), (1, 1)], answers, strict=True))
        shares.append([np.mean([rule[span] == gold for span, gold in one.items()]) for one in golds])
    baseline = run.to_dict()["baseline"]
    assert baseline["strict"] == pytest.approx(max(np.mean(np.equal(own, 1)) for own in shares))
    assert baseline["lenient"] == pytest.approx(max(map(np.mean, shares)))
