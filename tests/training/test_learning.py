"""Each mode teaches a tiny network something, as `score` and `audit` then find on new examples."""

import pytest

import coherence
from tests.training.support import entailments, reviews, save_base, tales


@pytest.fixture
def base(steady_base):
    return steady_base


@pytest.mark.parametrize("make", [entailments, reviews, tales])
def test_a_planted_rule_is_learnt(train, file, out, make):
    assert train(file(make(160)), "--epochs", 5).status == 0
    assert coherence.score(file(make(60, seed=1)), out).accuracy_all > 0.95


@pytest.mark.parametrize(
    ("architecture", "head", "make"),
    [
        ("gpt2", "CausalLM", reviews),
        ("gpt2", "CausalLM", tales),
        ("roberta", "SequenceClassification", tales),
    ],
)
def test_other_bases_learn_too(train, file, out, tmp_path, architecture, head, make):
    changes = {"pad_token_id": None} if architecture == "gpt2" else {}
    base = save_base(tmp_path / "base", architecture, head, **changes)
    assert train(file(make(160)), "--epochs", 8, model=base).status == 0
    assert coherence.score(file(make(60, seed=1)), out).accuracy_all > 0.9


@pytest.mark.slow("trains for many epochs")
def test_shuffles_get_flagged(train, cli, file, out):
    dev, new = file(reviews(60, seed=1)), file(reviews(60, seed=2))
    trial = train(file(reviews(240)), "--invalidate", "--epochs", 12, "--dev", dev).json["trials"][0]
    assert trial["epochs"][trial["best_epoch"] - 1]["flagged"] > 0.9
    found = cli("audit", "model", new, "--model", out, "--only", "order", "--json").json
    assert found["model"]["scores"]["accuracy"]["value"] > 0.9
    assert [one["invalid"]["value"] > 0.9 for one in found["perturbations"]] == [True] * 3


@pytest.mark.slow("trains for many epochs")
def test_a_shuffled_story_loses_even_to_an_implausible_one(train, file, tmp_path):
    def against_shuffled(record):
        good, bad = record["stories"][record["label"]], record["stories"][1 - record["label"]]
        shuffled = [good[0], " ".join(good[1][:-1].split()[::-1]) + ".", good[2]]
        return record | {"stories": [shuffled, bad], "label": 1, "evidence": None}

    data, new = file(tales(240)), tales(40, seed=1)
    tricky = file(list(map(against_shuffled, new)))
    train(data, "--epochs", 4, out=tmp_path / "plain")
    train(data, "--epochs", 16, "--invalidate", out=tmp_path / "forced")
    assert coherence.score(tricky, tmp_path / "plain").accuracy_all < 0.3
    assert coherence.score(tricky, tmp_path / "forced").accuracy_all > 0.9
    assert coherence.score(file(new), tmp_path / "forced").accuracy > 0.9


@pytest.mark.parametrize(
    "make", [lambda *given: entailments(*given, shortcut=True), tales], ids=["entailment", "stories"]
)
def test_span_supervision_raises_held_out_strict_coherence(train, file, tmp_path, make):
    """With some seeds so small a network stalls for ten epochs, however its spans are drawn."""
    data, options = file(make(160, 0)), ("--epochs", 8, "--seeds", 1, "--test", file(make(60, 1)))
    options += ("--threshold", 0.5) * (make is tales)
    plain = train(data, *options, out=tmp_path / "plain").json["run"]
    taught = train(data, *options, "--spans", out=tmp_path / "spans").json["run"]
    assert min(plain["accuracy"], taught["accuracy"]) > 0.95
    assert plain["strict"] < 0.65
    assert taught["strict"] > 0.9


def test_ablations_show_where_the_signal_is(train, file, out):
    names = ["only-hypothesis", "only-premise", "shuffle-1", "random-labels"]
    options = [part for name in names for part in ("--ablate", name)]
    found = train(file(entailments(160)), "--epochs", 5, "--test", file(entailments(80, 1)), *options).json
    rows = {(one["name"], one["input"]): one for one in found["ablations"]}
    assert found["run"]["accuracy"] == rows["only-premise", "ablated"]["full"] > 0.95
    assert min(rows[name, "ablated"]["accuracy"] for name in ("only-premise", "shuffle-1")) > 0.9
    for row in (rows["only-hypothesis", "ablated"], rows["random-labels", "intact"]):
        assert row["accuracy"] < 0.75
        assert row["p"] < 0.001
    assert sorted(path.name for path in (out / "ablations").iterdir()) == sorted(names)
