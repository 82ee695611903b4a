"""The question and evidence datasets as released, against counts and figures worked out elsewhere."""

import json
from collections import Counter

import pytest

import coherence
from tests.support import percentages, read_lines


@pytest.fixture(scope="module")
def hotpot(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("hotpot") / "first-50.json"
    path.write_text(
        json.dumps(json.loads((shared / "data/hotpotqa/dev_distractor_500.json").read_bytes())[:50])
    )
    return path


@pytest.mark.parametrize(
    ("match", "expected"), [("exact", (30, 0, 61.73, 28.50, 66.91)), ("f1", (38, 0, 63.12, 36.33, 66.91))]
)
def test_hotpotqa_gives_the_expected_figures(shared, hotpot, match, expected):
    options = {"predictions": shared / "expected/hotpot-tinyroberta.jsonl", "match": match}
    run = coherence.score(hotpot, context="supporting", **options)
    figures = run.to_dict()
    by_evidence = (round(100 * figures[key], 2) for key in ("with_evidence", "without_evidence"))
    assert (*percentages(run), *by_evidence) == expected
    assert figures["spans"] == 1254
    assert run.signature == coherence.score(shared / "data/hotpotqa/supporting-50.jsonl", **options).signature


def test_always_abstaining_on_hotpotqa(hotpot):
    run = coherence.score(hotpot, lambda spans: [None] * len(spans), context="supporting")
    assert percentages(run) == (0, 0, 85.42)


def test_squad_agrees_with_a_sample_converted_elsewhere(shared):
    examples = {example.id: example for example in coherence.read(shared / "data/squad2/dev-v2.0.json")}
    assert Counter(e.label_group for e in examples.values()) == {"answerable": 2910, "unanswerable": 3168}
    sample = read_lines(shared / "data/squad2/sample-80.jsonl")
    assert all(sorted(examples[record["id"]].answers) == record["answers"] for record in sample)
    split_alike = [record for record in sample if examples[record["id"]].units == record["units"]]
    assert len(split_alike) > 65
    assert all(examples[record["id"]].evidence == record["evidence"] for record in split_alike)


def test_musique(shared):
    path = shared / "data/musique/musique_qa_100.json"
    examples = coherence.read(path).examples
    assert [example.size for example in examples] == [20] * 100
    assert all(len(example.evidence[0]) == int(example.id[0]) for example in examples)  # as in 2hop__...
    assert all(e.evidence == [list(range(e.size))] for e in coherence.read(path, context="supporting"))


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("drop_dataset_dev_sample", {"number": 55, "span": 17, "date": 1}),
        ("drop_contrast_sets_test", {"number": 452, "span": 431, "spans": 46, "date": 18}),
    ],
)
def test_drop(shared, name, types):
    examples = coherence.read(shared / f"data/drop/{name}.json").examples
    assert Counter(example.answer_type for example in examples) == types
    assert not any(example.annotated for example in examples)


def test_scifact(shared):
    labels = Counter(example.label for example in coherence.read(shared / "data/scifact/claims_dev.jsonl"))
    assert labels == {"entailment": 138, "contradiction": 71, "neutral": 130}
    assert len(coherence.read(shared / "data/scifact/claims_train.jsonl")) == 919


def test_trip(shared):
    examples = coherence.read(shared / "data/trip/dev_curated_trip.json").examples
    assert sum(example.annotated for example in examples) == 161
