"""Figures on examples that a model has learnt come with a warning."""

import json
from hashlib import sha256

import pytest

import coherence
from tests.training.support import entailments, reviews, tales


def flattered(run):
    return [message for message in run.record.warnings if "flatters" in message]


@pytest.mark.parametrize("make", [entailments, reviews, tales])
def test_scoring_training_examples_warns_whatever_their_ids(train, file, out, make):
    assert train(file(make(6)), "--epochs", 1).status == 0
    fresh = make(10, seed=1)
    assert not flattered(coherence.score(file(fresh), out))
    mixed = file([*fresh, make(6)[2] | {"id": "renamed"}])
    for _ in ("computed", "cached"):
        run = coherence.score(mixed, out)
        assert flattered(run) == [
            f"{out} was trained on 1 example of the scored data, which flatters its figures: 'renamed'"
        ]
    assert flattered(coherence.rescore(run, seed=1)) == flattered(run)


def test_the_stored_hashes_are_of_the_bare_text(train, file, out):
    turns = [{"speaker": "A", "text": "It Rained."}, {"speaker": "B", "text": "Did  it?"}]
    one = entailments(2)[1] | {"units": turns, "hypothesis": "It was dry."}
    assert train(file([entailments(2)[0], one]), "--epochs", 1).status == 0
    stored = json.loads((out / "trained-on.json").read_text())
    assert (stored["version"], len(stored["hashes"])) == (1, 2)
    assert sha256(b"itrained.didit?\nitwasdry.").hexdigest()[:16] in stored["hashes"]


def test_what_the_base_learnt_counts_too(train, file, out, tmp_path):
    first, second, folds = file(entailments(6)), tmp_path / "second", tmp_path / "folds"
    assert train(first, "--epochs", 1).status == 0
    for arguments, folder in (
        ((file(entailments(6, 1)), "--test", first), second),
        ((first, "--folds", 2), folds),
    ):
        assert "another base, or pass --allow-leaks" in train(*arguments, model=out, out=folder).err
        assert train(*arguments, "--epochs", 1, "--allow-leaks", model=out, out=folder).status == 0
    runs = (coherence.score(first, second), *map(coherence.load_run, (second / "runs/test-0", folds)))
    for run in runs:
        (warning,) = flattered(run)
        assert "was trained on 6 examples" in warning


def test_an_audit_says_it_once(train, cli, file, out):
    assert train(data := file(entailments(8)), "--epochs", 1).status == 0
    assert cli("audit", "model", data, "--model", out).err.count("was trained on") == 1


def test_a_later_version_is_refused(train, cli, file, out):
    assert train(data := file(entailments(4)), "--epochs", 1).status == 0
    (out / "trained-on.json").write_text('{"version": 2}')
    assert "trained-on.json is damaged or from a later release" in cli("score", data, "--model", out).err
