import json
import shutil

import pytest

from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import write_lines


def test_ce_evidence_runs_from_the_first_turn_to_the_last(tmp_path):
    turns = [{"speaker": "A", "text": text} for text in "abcd"]
    records = [
        {"id": 1, "turns": turns, "hypothesis": "H.", "label": 1, "conflict_pair": [1, 3], "type": "fact"},
        {"id": 2, "turns": turns, "hypothesis": "H.", "label": 0.0, "conflict_pair": []},
        {"id": 3, "turns": turns, "hypothesis": "H.", "label": 1},
    ]
    examples = read_examples(write_lines(tmp_path / "ce.json", records))
    assert [(one.id, one.label, one.evidence) for one in examples] == [
        ("1", "entailment", [[1, 2, 3]]),
        ("2", "not_entailment", []),
        ("3", "entailment", None),
    ]
    assert examples[0].type == "fact"


@pytest.mark.parametrize(
    ("pair", "ending_plausible", "evidence"),
    [
        ([1, 1], None, [[1]]),
        ([0, 1], True, [[0, 1]]),
        ([0, 1], False, [[0, 1], [1, 2]]),
        ([1, 2], False, [[1, 2]]),
    ],
)
def test_art_alternatives(pair, ending_plausible, evidence, tmp_path):
    record = {"observation_1": "A.", "hypothesis_1": "B.", "hypothesis_2": "C.", "observation_2": "D."}
    record |= {"id": "x", "label": 2.0, "conflict_pair": pair, "23_plausible": ending_plausible}
    (example,) = read_examples(write_lines(tmp_path / "art.json", [record]))
    assert example.stories == [["A.", "B.", "D."], ["A.", "C.", "D."]]
    assert (example.label, example.evidence) == (1, evidence)


@pytest.mark.parametrize(
    ("name", "examples", "annotated"),
    [
        ("ce/ConvEnt_train_resplit.json", 593, 0),
        ("ce/ConvEnt_dev_resplit.json", 110, 0),
        ("ce/ConvEnt_test_annotation_merged2.json", 172, 172),
        ("art/ART_test_rand200_annotation_merged2.json", 189, 189),
        ("anli/dev.jsonl", 1532, 0),
    ],
)
def test_the_released_files_convert_with_nothing_lost(name, examples, annotated, shared, tmp_path, cli):
    read = read_examples(shared / "data" / name)
    assert (len(read), sum(one.annotated for one in read)) == (examples, annotated)
    assert all(one.label is not None for one in read)
    cli("convert", shared / "data" / name, "-o", tmp_path / "out.jsonl")
    assert read_examples(tmp_path / "out.jsonl") == read


def test_art_agrees_with_the_anli_lines_that_it_was_drawn_from(shared, art):
    released = read_examples(shared / "data/anli/dev.jsonl")
    for example in read_examples(art):
        source = released[int(example.id.removeprefix("val_"))]
        assert (example.stories, example.label) == (source.stories, source.label)


def test_anli_labels_must_match_line_for_line(shared, tmp_path):
    shutil.copy(shared / "data/anli/dev.jsonl", tmp_path)
    (tmp_path / "dev-labels.lst").write_text(json.dumps(1))
    with pytest.raises(CoherenceError, match=r"has 1 label, but .* 1,532"):
        read_examples(tmp_path / "dev.jsonl")
