"""SQuAD and DROP: on records written for these tests, and as released."""

import json
from collections import Counter

import pandas as pd
import pytest

import coherence
from tests.support import read_lines, write_lines

CONTEXT = " Ida built the mill.  She was born in Ghent. Ghent is flat."


def read(data, **options):
    return coherence.read(data, **options).examples


def squad(tmp_path, *questions):
    release = {
        "version": "v2.0",
        "data": [{"title": "Mill", "paragraphs": [{"context": CONTEXT, "qas": questions}]}],
    }
    (tmp_path / "squad.json").write_text(json.dumps(release, indent=1))
    return tmp_path / "squad.json"


def asked(id, *answers, **more):
    return {
        "id": id,
        "question": "Where?",
        "answers": [{"text": t, "answer_start": s} for t, s in answers],
    } | more


def test_each_squad_answer_is_an_alternative_in_either_layout(tmp_path):
    questions = [asked("a", ("Ghent", 45), ("Ghent", 38), ("mill.  She", 15)), asked("b", is_impossible=True)]
    first, second = released = read(squad(tmp_path, *questions))
    assert first.units == ["Ida built the mill.", "She was born in Ghent.", "Ghent is flat."]
    assert (first.answers, first.evidence) == (["Ghent", "mill.  She"], [[0, 1], [1], [2]])
    assert (second.answers, second.evidence, second.title, second.passage) == ([], [], "Mill", first.passage)
    rows = [
        {"id": question["id"], "title": "Mill", "context": CONTEXT, "question": "Where?"}
        | {"answers": {key: [a[key] for a in question["answers"]] for key in ("text", "answer_start")}}
        for question in questions
    ]
    assert read(rows) == read(pd.DataFrame(rows)) == released


def test_a_misplaced_answer_affects_its_own_question_alone(tmp_path):
    questions = [
        asked("far", ("Ida", 30)),
        asked("near", ("Ghent", 39)),
        asked("lost", ("Ghent", 9), ("Gent", -1)),
    ]
    dataset = coherence.read(squad(tmp_path, *questions))
    assert [example.evidence for example in dataset] == [[[0]], [[1]], None]
    assert dataset.examples[2].answers == ["Ghent", "Gent"]
    assert (
        dataset.reading.lines()[-1] == "Label only: no answer can be placed in the text (1 example: 'lost')"
    )


@pytest.mark.usefixtures("among_the_inputs")
def test_an_answer_with_no_place_still_counts_as_right():
    dataset = coherence.read("unplaced-answer.json", language="zh")
    assert [(e.answers, e.evidence) for e in dataset] == [
        (["一位退休教师", "退休的教师"], [[1]]),
        (["1998年"], [[0]]),
    ]
    assert dataset.reading.remarks[0].ids == ["q1"]


def test_an_answers_offset_may_be_a_browsers():
    row = {"context": "🎉🎉🎉🎉🎉 Ida won. Ida left.", "question": "Who left?"}
    assert read([row | {"answers": [{"text": "Ida", "answer_start": 20}]}])[0].evidence == [[1]]


def test_a_question_in_a_release_is_placed_by_its_number(tmp_path):
    (problem,) = coherence.validate(squad(tmp_path, asked("a"), asked("a"))).problems
    assert (problem["item"], problem["message"]) == (2, "duplicate id, first used at item 1")


def test_withheld_answers_are_not_unanswerable(tmp_path):
    path = squad(tmp_path, asked("a", is_impossible=False), {"id": "b", "question": "Who?"})
    assert [example.label for example in read(path)] == [None, None]


def test_drop_keeps_each_answers_type_and_is_matched_by_its_own_rules(tmp_path):
    blank = {"number": "", "date": {"day": "", "month": "", "year": ""}, "spans": []}
    answers = [{"number": "2"}, {"spans": ["Ida", "Ed"]}, {"date": {"year": "1901", "month": "May"}}, {}]
    pairs = [{"query_id": i, "question": "So?", "answer": blank | a} for i, a in enumerate(answers)]
    pairs[0]["validated_answers"] = [blank | {"spans": ["two"]}, blank, blank | {"number": "2"}]
    path = write_lines(tmp_path / "drop.json", [{"mill_1": {"passage": CONTEXT, "qa_pairs": pairs}}])
    assert [(e.answers, getattr(e, "answer_type", None)) for e in read(path)] == [
        (["2", "two"], "number"),
        (["Ida | Ed"], "spans"),
        (["May 1901"], "date"),
        (None, None),
    ]
    assert {(e.section_id, e.passage) for e in read(path)} == {
        ("mill_1", read(squad(tmp_path, asked("a")))[0].passage)
    }
    replies = {"0": "2.0", "1": "Ed | Ida", "2": "May, 1901"}
    assert coherence.score(path, lambda spans: [replies[span["id"]] for span in spans]).accuracy_all == 1


def test_squad_agrees_with_a_sample_converted_elsewhere(shared):
    examples = {example.id: example for example in coherence.read(shared / "data/squad2/dev-v2.0.json")}
    assert Counter(e.label_group for e in examples.values()) == {"answerable": 2910, "unanswerable": 3168}
    sample = read_lines(shared / "data/squad2/sample-80.jsonl")
    assert all(sorted(examples[record["id"]].answers) == record["answers"] for record in sample)
    split_alike = [record for record in sample if examples[record["id"]].units == record["units"]]
    assert len(split_alike) > 65
    assert all(examples[record["id"]].evidence == record["evidence"] for record in split_alike)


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


@pytest.mark.parametrize(
    ("context", "options", "matching"),
    [
        (CONTEXT, {}, "squad"),
        (CONTEXT, {"language": "de"}, "unicode"),
        (CONTEXT, {"columns": "context=context,question=question,answers=answers"}, "unicode"),
        ("Ida baute die Mühle. Sie wurde in Gent geboren.", {}, "unicode"),
        ("Ида построила мельницу.", {}, "unicode"),
    ],
)
def test_only_english_squad_is_matched_by_its_own_scorer(context, options, matching):
    rows = [asked(str(n), question="Wo?") | {"context": context} for n in range(20)]
    assert {example.matching for example in read(rows, **options)} == {matching}
