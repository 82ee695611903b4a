import json

import pytest

import coherence
from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import dialogue, write_lines


def test_unknown_keys_are_kept_at_every_level(tmp_path, cli):
    record = dialogue(
        units=[{"speaker": "A", "text": "Hi.", "time": 1.5}, "Bare."],
        source={"corpus": ["x", None]},
        annotations=[{"annotator": "a1", "label": "entailment", "evidence": [[0]], "seconds": 4}],
    )
    assert json.loads(cli("convert", write_lines(tmp_path / "in", [record])).out) == record


@pytest.mark.parametrize("label", [-1, "-1", "-", "", None])
def test_no_gold_label_is_unlabelled(label, tmp_path):
    (example,) = read_examples(write_lines(tmp_path / "in", [dialogue(label=label, evidence=None)]))
    assert example.label is None


def test_our_own_units_are_never_split_or_renamed():
    units = [{"author": "Nia", "text": "Hi.<br>You? " + "and so on " * 50}]
    assert coherence.read([dialogue(units=units, evidence=[[0]])]).to_dict()["examples"][0]["units"] == units
    with pytest.raises(CoherenceError, match="has its own units"):
        coherence.read([dialogue()], units="sentences")
