import datasets
import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import remarks, save, written

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize(
    ("cell", "units"),
    [
        ('["One. Two.", "Three"]', ["One. Two.", "Three"]),
        ("['One.'\n \"It's two.\" 'Three.']", ["One.", "It's two.", "Three."]),
        ("('One.', 'Two.')", ["One.", "Two."]),
        (
            "[{'speaker': 'A', 'text': 'Hi.'}\n {'text': 'Yo.'}]",
            [{"speaker": "A", "text": "Hi."}, {"text": "Yo."}],
        ),
        ('[{"role": "user", "content": "Hi.", "at": 3}]', [{"speaker": "user", "text": "Hi.", "at": 3}]),
        ('[{"from": "gpt", "value": "Hi."}]', [{"speaker": "gpt", "text": "Hi."}]),
        ('{"Speaker": [0], "utterance": ["Hi."]}', [{"speaker": "0", "text": "Hi."}]),
    ],
)
def test_a_list_gives_the_units(convert, cell, units):
    assert convert(save([cell, "So.", "entailment"]))[0]["units"] == units


def test_authors_are_speakers(convert):
    roles = "premise=dialogue,hypothesis=claim,label=label,evidence=ev"
    (example,) = convert("author-turns.jsonl", "--columns", roles)
    assert [unit["speaker"] for unit in example["units"]] == ["Nia", "Oto"]


def test_a_list_of_one_label_is_that_label(convert, read):
    examples = convert("list-labels.csv", "--columns", "text=text,label=label")
    assert [example["label"] for example in examples] == ["positive", "negative", None]
    assert read([{"premise": "A.", "hypothesis": "B.", "label": ["neutral"]}])[0].label == "neutral"
    assert read([{"a": "A.", "b": "B.", "y": [1]}], "story=a,story=b,label=y")[0].label == 1
    with pytest.raises(CoherenceError, match="y: has 2 labels"):
        read([{"text": "Hm.", "y": ["good", "bad"]}], "text=text,label=y")


@pytest.mark.parametrize("cell", ["['One.' 'Two.' ... 'Nine.']", "['One.', 'Two.]", "['One.', Unit(2)]"])
def test_a_broken_list_is_refused(cli, cell):
    assert "could be a list of units or one text" in cli("convert", save([cell, "So.", "entailment"])).err


def test_a_list_is_no_hypothesis(cli):
    assert (
        "hypothesis: must be one text" in cli("convert", save(["It is.", "['A.', 'B.']", "entailment"])).err
    )


def test_nested_fields(read):
    row = {
        "Doc": {"Sents": ["One. Two.", "Three."]},
        "claims": [{"text": "So.", "gold": "neutral"}],
        "a.b": "x",
    }
    (example,) = read([row], "premise=doc.sents,hypothesis=claims[0].text,label=claims.0.gold,id=a.b")
    assert (example.units, example.hypothesis, example.label) == (["One. Two.", "Three."], "So.", "neutral")
    assert example.id == "x"
    with pytest.raises(CoherenceError, match=r"names 'doc\.lines', which .* lacks: doc has Sents"):
        read([row], "text=doc.lines")


def test_the_arrays_that_hugging_face_writes_into_a_csv_are_lists(tmp_path):
    answers = {"text": ["Ida", "Ida"], "answer_start": [0, 10]}
    data = datasets.Dataset.from_list(
        [{"context": "Ida sang. Ida won.", "question": "Who?", "answers": answers}]
    )
    assert coherence.read(written(tmp_path / "d.csv", data.to_csv)).examples[0].evidence == [[0], [1]]


def test_a_key_that_may_be_a_speaker_is_named_in_the_summary():
    rows = [{"turns": [{"interlocutor": "Nia", "text": "Hi."}]}]
    assert remarks(rows, columns="text=turns").endswith("no speaker: 'interlocutor'")
