from pathlib import Path

import datasets
import pytest

import coherence
from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.data.support import save
from tests.support import dialogue, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def test_numbered_labels_must_be_named():
    path = save(["A.", "B.", "0"], ["A.", "C.", "2.00"], ["A.", "D.", "-1"])
    with pytest.raises(CoherenceError, match=r"data.labels"):
        coherence.read(path)
    found = coherence.read(path, data_labels="entailment,neutral,contradiction")
    assert [example.label for example in found] == ["entailment", "contradiction", None]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("bad,so-so,good", ["bad", "so-so", "good"]),
        ("0=bad,1=bad,2=good", ["bad", "bad", "good"]),
        ({0: "bad", 1: "-", 2: "good"}, ["bad", None, "good"]),
    ],
)
def test_data_labels_name_any_classes(read, names, labels):
    rows = [{"sentence": "Fine.", "label": label} for label in range(3)]
    for columns in (None, "text=sentence,label=label"):
        assert [example.label for example in read(rows, columns, data_labels=names)] == labels


def test_data_labels_apply_to_our_own_format_and_only_once():
    annotations = [{"annotator": "a", "label": "pos"}]
    row = {"task": "classification", "id": "a", "units": ["Hi."], "label": "pos", "default_label": "neg"}
    dataset = coherence.read([row | {"annotations": annotations}], data_labels="pos=neg,neg=pos")
    (example,) = coherence.read(dataset, data_labels="pos=neg,neg=pos")
    assert (example.label, example.default_label, example.annotations[0].label) == ("neg", "pos", "neg")
    assert coherence.read([dialogue(label="S")], data_labels="s=entailment").examples[0].label == "entailment"


def test_data_labels_that_name_no_label_of_the_data_are_a_warning(caplog):
    rows = [{"sentence": "Fine.", "label": "positive"}]
    coherence.read(rows, data_labels="positive=good")
    assert not caplog.text
    coherence.read(rows, data_labels="pos=good")
    assert "changes nothing in list, whose labels are read as positive" in caplog.text


@pytest.mark.parametrize(
    ("names", "data_labels", "labels"),
    [
        (["neg", "pos"], None, ["pos", "neg"]),
        (["neg", "pos"], "bad,good", ["good", "bad"]),
        (["neg", "pos"], "pos=good", ["good", "neg"]),
        (["neg", "pos"], {0: "bad"}, ["pos", "bad"]),
        (["1", "2"], "1=bad,2=good", ["good", "bad"]),
        (["1", "2"], "bad,good", ["good", "bad"]),
    ],
)
def test_data_labels_rename_a_class_label_by_its_name_or_number(names, data_labels, labels):
    features = datasets.Features(text=datasets.Value("string"), y=datasets.ClassLabel(names=names))
    data = datasets.Dataset.from_dict({"text": ["Fine.", "Dull."], "y": [1, 0]}, features)
    read = coherence.read(data, columns="text=text,label=y", data_labels=data_labels)
    assert [example.label for example in read] == labels


def test_no_hint_gives_an_order_of_labels_to_copy(cli):
    printed = cli("convert", save(["It is.", "So.", "1"])).err + cli("score", "--help").out
    assert "--data-labels NAME0,NAME1" in printed
    assert ",neutral" not in printed


@pytest.mark.parametrize(
    ("file", "mapping"),
    [
        ("letter-labels.jsonl", "e=entailment,n=neutral,c=contradiction"),
        ("fever-labels.csv", "supports=Entailment, NOT ENOUGH INFO = neutral,REFUTES=contradiction"),
    ],
)
def test_any_labels_can_be_mapped(cli, convert, file, mapping):
    assert "--data-labels YOURS=OURS" in cli("convert", file).err
    labels = [example["label"] for example in convert(file, "--data-labels", mapping)]
    assert labels == ["entailment", "neutral", "contradiction"]


TEXT = "I called. There was no answer."


@pytest.mark.parametrize(
    "words", ["unanswerable", "Unanswerable.", "Not mentioned", "CANNOTANSWER", "No Answer Present."]
)
def test_words_for_no_answer_mean_unanswerable_in_every_format(words):
    asked = {"context": TEXT, "question": "Who?"}
    ours = {"task": "qa", "id": "1", "units": [TEXT], "question": "Who?", "answers": [words], "evidence": []}
    for rows, columns in [
        ([ours], None),
        ([asked | {"answers": [{"text": words, "answer_start": -1}]}], None),
        ([asked | {"a": words}], "context=context,question=question,answers=a,quotes=a"),
    ]:
        dataset = coherence.read(rows, columns=columns)
        assert (dataset.examples[0].answers, dataset.examples[0].evidence) == ([], [])
        assert "Read as unanswerable" in dataset.reading.lines()[-1]


def test_such_words_are_an_answer_where_the_text_has_them():
    def answers(*texts, **more):
        return (
            coherence.read([{"context": TEXT, "question": "So?", "answers": list(texts), **more}])
            .examples[0]
            .answers
        )

    assert (answers("no answer"), answers("unanswerable", "I")) == (["no answer"], ["I"])
    with pytest.raises(CoherenceError, match="says that there is none, yet it has evidence"):
        answers("unanswerable", evidence=[[0]])


def test_a_stored_file_keeps_such_words():
    record = {"task": "qa", "id": "1", "units": ["Hi."], "question": "Who?", "answers": ["unanswerable"]}
    assert read_examples(write_lines(Path("examples.jsonl"), [record]))[0].answers == ["unanswerable"]
