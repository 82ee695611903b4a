import pytest

from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import dialogue, stories, write_lines


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (dialogue(evidence=[[3]]), "evidence index 3 is out of range"),
        (dialogue(evidence=[[-1]]), "greater than or equal to 0"),
        (dialogue(evidence=[[True]]), "not true or false"),
        (dialogue(evidence=[1]), r"write \[\[1\]\]"),
        (dialogue(evidence=[[]]), "empty alternative"),
        (dialogue(evidence=[]), "entailment needs evidence"),
        (dialogue(label="contradiction", evidence=[]), "contradiction needs evidence"),
        (dialogue(label="not_entailment"), "default label and takes no evidence"),
        (dialogue(label="neutral"), "default label and takes no evidence"),
        (dialogue(label=None), "has evidence but no label"),
        (dialogue(label=1), "datasets number their labels differently"),
        (dialogue(label="maybe"), "found 'maybe'"),
        (dialogue(units=["One.", " "]), r"units\[1\]: is empty"),
        (dialogue(version=2), "format version 2"),
        (dialogue(task="parsing"), "task: is 'parsing'"),
        (dialogue(annotations=[{"annotator": "a", "label": "entailment", "evidence": [[9]]}]), "'a'.*range"),
        (dialogue(annotations=[{"annotator": "a"}, {"annotator": "a"}]), "has 2 annotations"),
        (stories(evidence=[]), "stories need evidence"),
        (stories(label=2), "label 2 is out of range"),
        (stories(evidence=[[0, 2]]), "must reach a unit"),
        (stories(stories=[["a", "b", "c"], ["a", "b"]]), "same number of units, not 3 and 2"),
        (stories(stories=[["a", "b", "c"], ["a", "b ", "c"]]), "the stories are the same"),
    ],
)
def test_what_cannot_be_right_is_refused_with_its_line_and_id(record, message, tmp_path):
    with pytest.raises(CoherenceError, match=f"line 1, id '{record['id']}': .*{message}"):
        read_examples(write_lines(tmp_path / "data.jsonl", [record]))


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([dialogue("7"), dialogue(7)], "line 2, id '7': duplicate id, first used at line 1"),
        ([dialogue(), stories()], "cannot mix"),
        (
            [dialogue("a", label="neutral", evidence=[]), dialogue("b", label="not_entailment", evidence=[])],
            "cannot mix",
        ),
    ],
)
def test_examples_that_cannot_share_a_file(records, message, tmp_path):
    with pytest.raises(CoherenceError, match=message):
        read_examples(write_lines(tmp_path / "data.jsonl", records))
