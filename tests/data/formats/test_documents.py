import json
from collections import Counter
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import MINILM, read_lines, write_lines


def test_contractnli_has_an_example_for_each_contract_and_hypothesis(shared):
    path = shared / "data/contractnli/dev.json"
    examples = {one.id: one for one in read_examples(path)}
    assert Counter(one.label for one in examples.values()) == {
        "entailment": 519,
        "neutral": 423,
        "contradiction": 95,
    }
    release = json.loads(path.read_text(encoding="utf-8"))
    for document in release["documents"]:
        for key, judgement in document["annotation_sets"][0]["annotations"].items():
            example = examples[f"{document['id']}/{key}"]
            marked = [document["text"][slice(*document["spans"][i])].strip() for i in judgement["spans"]]
            assert [example.units[i] for own in example.evidence for i in own] == list(filter(None, marked))
            assert example.hypothesis == release["labels"][key]["hypothesis"]


def test_wice_keeps_partial_support_as_plain_data(tmp_path):
    base = {"claim": "C.", "evidence": ["A.", " ", "B."], "supporting_sentences": [[2], [0, 2], [2], []]}
    labels = ["supported", "partially_supported", "not_supported"]
    records = [base | {"label": label, "meta": {"id": label}} for label in labels]
    supported, *others = read_examples(write_lines(tmp_path / "wice.jsonl", records))
    assert (supported.id, supported.units, supported.evidence) == ("supported", ["A.", "B."], [[1], [0, 1]])
    for one in others:
        assert (one.label, one.evidence, one.source_label) == ("not_entailment", [], one.id)
        assert (one.supporting_sentences, one.source_units) == (base["supporting_sentences"], [0, 2])


def test_wice_as_released(shared):
    (path,) = (shared / "data/wice").iterdir()
    assert [one.label == "entailment" for one in read_examples(path)] == [
        record["label"] == "supported" for record in read_lines(path)
    ]


@pytest.mark.parametrize(
    ("name", "task", "inclusive"),
    [
        ("multirc", "classification", 0),
        ("movies", "classification", 0),
        ("boolq", "classification", 1),
        ("fever", "entailment", 0),
    ],
)
def test_eraser_evidence_is_the_sentences_that_it_names(name, task, inclusive, shared):
    path = shared / "data/eraser" / name / "val.jsonl"
    for example, record in zip(read_examples(path), read_lines(path), strict=True):
        expected = {
            frozenset(
                i for one in group for i in range(one["start_sentence"], one["end_sentence"] + inclusive)
            )
            for group in record["evidences"]
        }
        assert (example.task, set(map(frozenset, example.evidence))) == (task, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"docid": "absent"}, "is not in"),
        ({"docid": "../val.jsonl"}, "is not in"),
        ({"text": "c d"}, "same release"),
    ],
)
def test_eraser_documents_must_be_the_right_ones(change, message, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/one").write_text("a b\nc d\n")
    passage = {"docid": "one", "start_token": 0, "end_token": 2, "text": "a b"} | change
    record = {"annotation_id": 1, "classification": "POS", "evidences": [[passage]]}
    with pytest.raises(CoherenceError, match=f"line 1.*{message}"):
        read_examples(write_lines(tmp_path / "val.jsonl", [record]))


@pytest.mark.checkpoint
@pytest.mark.slow("runs a real checkpoint on whole contracts")
def test_a_few_contracts_score_end_to_end(shared, tmp_path):
    release = json.loads((shared / "data/contractnli/dev.json").read_text(encoding="utf-8"))
    release["documents"] = sorted(release["documents"], key=lambda one: len(one["text"]))[2:4]
    for document in release["documents"]:
        judgements = document["annotation_sets"][0]
        judgements["annotations"] = dict(list(judgements["annotations"].items())[:2])
    (path := tmp_path / "contracts.json").write_text(json.dumps(release, indent=2))
    with pytest.raises(CoherenceError, match=r"too long.*`window=`"):
        coherence.score(path, MINILM)
    result = coherence.score(path, MINILM, window=250, max_spans=8).to_dict()
    assert result["examples"] + result["left_out"] == 4
    assert 8 * result["examples"] < result["spans"] < 20 * result["examples"]  # with the evidence's edges
    assert result["model"]["truncation"]["cut"] == 0
    assert result["windowed"] > 0
    assert 0 <= result["strict"] <= result["accuracy"]


@pytest.mark.usefixtures("among_the_inputs")
def test_eraser_may_list_its_documents_in_one_file(convert):
    passage = {"docid": "d", "start_token": 3, "end_token": 6, "text": "A joy ."}
    record = {"annotation_id": "a", "classification": "POS", "evidences": [[passage]], "query": "Good?"}
    write_lines(Path("docs.jsonl"), [{"docid": "d", "document": "I came .\nA joy .\n"}])
    (example,) = convert(write_lines(Path("val.jsonl"), [record]))
    assert (example["units"], example["evidence"]) == (["I came .", "A joy ."], [[1]])


@pytest.mark.parametrize("name", ["movies", "boolq", "fever", "multirc"])
def test_eraser_in_words_has_exactly_the_highlighted_words(name, shared):
    path = shared / "data/eraser" / name / "val.jsonl"
    for example, record in zip(coherence.read(path, units="words"), read_lines(path), strict=True):
        groups = (sorted(group, key=lambda one: one["start_token"]) for group in record["evidences"])
        expected = {" ".join(one["text"] for one in group) for group in groups}
        assert {" ".join(example.units[i] for i in own) for own in example.evidence} == expected
