from collections import Counter

import pytest

import coherence
from coherence import CoherenceError
from tests.support import write_lines


def read(data, **options):
    return coherence.read(data, **options).examples


def test_scifact_has_an_example_for_each_cited_abstract(tmp_path):
    rationales = [{"sentences": sentences, "label": "CONTRADICT"} for sentences in ([0, 2], [1])]
    claims = [
        {"id": 1, "claim": "Tea harms.", "evidence": {"10": rationales}, "cited_doc_ids": [10, 11, 10]},
        {"id": 2, "claim": "Tea heals.", "cited_doc_ids": [11]},
    ]
    path = write_lines(tmp_path / "claims.jsonl", claims)
    with pytest.raises(CoherenceError, match=r"put its corpus\.jsonl in the same folder"):
        read(path)
    corpus = [
        {"doc_id": number, "title": "Tea", "abstract": ["One.", "Two.", "Three."]} for number in (10, 11)
    ]
    write_lines(tmp_path / "corpus.jsonl", corpus)
    assert [(e.id, e.label, e.evidence) for e in read(path)] == [
        ("1/10", "contradiction", [[0, 2], [1]]),
        ("1/11", "neutral", []),
        ("2/11", None, None),
    ]
    write_lines(tmp_path / "corpus.jsonl", corpus[:1])
    assert "its abstract 11 is not in corpus.jsonl" in coherence.validate(path).problems[0]["message"]


def test_scifact(shared):
    labels = Counter(example.label for example in coherence.read(shared / "data/scifact/claims_dev.jsonl"))
    assert labels == {"entailment": 138, "contradiction": 71, "neutral": 130}
    assert len(coherence.read(shared / "data/scifact/claims_train.jsonl")) == 919
