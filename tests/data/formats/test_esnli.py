import pandas as pd
import pytest

import coherence

PREMISE = "A tall  man, in a hat, feeds ducks."


def row(name, label, *marked, premise=PREMISE, hypothesis="Someone feeds birds."):
    """With the released columns. Its indices are wrong on purpose, as the authors say to ignore them."""
    fields = {
        "pairID": f"12.jpg#0r1{name}",
        "gold_label": label,
        "Sentence1": premise,
        "Sentence2": hypothesis,
    }
    for number, text in enumerate(marked, start=1):
        fields |= {
            f"Explanation_{number}": "Ducks are birds.",
            f"Sentence1_marked_{number}": text,
            f"Sentence2_marked_{number}": "Someone feeds *birds.*",
            f"Sentence1_Highlighted_{number}": "0,1" if "*" in text else "{}",
            f"Sentence2_Highlighted_{number}": "2",
        }
    return fields


DUCKS = "A tall man, in a hat, feeds  *ducks.*"
ROWS = [
    row("e", "entailment", DUCKS, " A tall  *man,* in a hat, *feeds*  *ducks.*", DUCKS),
    row("n", "neutral", PREMISE, DUCKS, PREMISE),
    row("c", "contradiction", PREMISE, "*A* *short* man.", "A *tall* man, in a hat, feeds ducks ."),
    row("h", "entailment", PREMISE, "A tall *man, in a hat, feeds ducks.", ""),
    row("s", "entailment", "Two *watch* *M*A*S*H* now.", premise="Two watch M*A*S*H now."),
    row("u", "-", DUCKS),
    row("b", "entailment", DUCKS, hypothesis=""),
]


@pytest.mark.parametrize("as_file", [True, False])
def test_each_annotators_words_of_the_premise_are_an_alternative(as_file, tmp_path):
    pd.DataFrame(ROWS).to_csv(path := tmp_path / "esnli_dev.csv", index=False)
    data = coherence.read(path if as_file else pd.read_csv(path))
    first = data.examples[0]
    assert (first.id, first.hypothesis) == ("12.jpg#0r1e", "Someone feeds birds.")
    assert first.units == ["A", "tall", "man,", "in", "a", "hat,", "feeds", "ducks."]
    assert [(e.label, e.evidence) for e in data] == [
        ("entailment", [[7], [2, 6, 7]]),
        ("neutral", []),
        ("contradiction", [[1]]),
        ("entailment", None),
        ("entailment", [[1, 2]]),
        (None, None),
        (None, None),
    ]
    assert [(remark.text, remark.examples) for remark in data.reading.remarks] == [
        ("Left out: highlights on a text that is not the premise", 2),
        ("Label only: nothing is highlighted in the premise", 1),
        ("Unlabelled: no hypothesis", 1),
    ]
    assert (data.reading.format, data.reading.units, first.Explanation_3) == (
        "e-SNLI",
        "words",
        "Ducks are birds.",
    )


def test_highlights_can_be_widened_to_sentences():
    rows = [row("e", "entailment", "It rains. A *man* waits.", premise="It rains. A man waits.")]
    assert coherence.read(rows, units="sentences").examples[0].evidence == [[1]]


def test_its_columns_may_be_written_as_words():
    (example,) = coherence.read([{key.replace("_", " "): cell for key, cell in ROWS[0].items()}])
    assert example.evidence == [[7], [2, 6, 7]]
