"""SQuAD, HotpotQA, MuSiQue, DROP, SciFact and TRIP, on records written for these tests."""

import json

import pandas as pd
import pytest

import coherence
from coherence import CoherenceError
from tests.support import write_lines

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


def test_a_squad_offset_may_be_out_only_if_the_answer_has_one_place(tmp_path):
    path = squad(tmp_path, asked("a", ("Ida", 0)), asked("b", ("Ghent", 40)), asked("a"))
    validation = coherence.validate(path)
    assert validation.inspection.examples[0].evidence == [[0]]
    assert [(problem["item"], problem["message"]) for problem in validation.problems] == [
        (2, "'Ghent' is not at character 40, where the text has 'ent. '"),
        (3, "duplicate id, first used at item 1"),
    ]


def test_withheld_answers_are_not_unanswerable(tmp_path):
    path = squad(tmp_path, asked("a", is_impossible=False), {"id": "b", "question": "Who?"})
    assert [example.label for example in read(path)] == [None, None]


def test_options_called_answers_are_not_taken_for_squad():
    with pytest.raises(CoherenceError, match="if this is not SQuAD, pass --columns"):
        read([{"context": CONTEXT, "question": "Who?", "answers": ["Ida", "Ed"], "label": 0}])


PARAGRAPHS = [
    ["Ida", ["Ida was a miller.", " ", " She was born in Ghent."]],
    ["Ed", ["Ed was a baker."]],
    ["Mill", ["The mill is old.", " Ida built it."]],
]
HOTPOT = {
    "_id": "h",
    "question": "Where was the mill's builder born?",
    "answer": "Ghent",
    "supporting_facts": [["Mill", 1], ["Ida", 2]],
    "context": PARAGRAPHS,
}
IDA, MILL = "Ida: Ida was a miller. She was born in Ghent.", "Mill: The mill is old. Ida built it."


@pytest.mark.parametrize(
    ("options", "size", "evidence", "texts"),
    [
        ({}, 5, [1, 4], ["She was born in Ghent.", "Ida built it."]),
        ({"context": "supporting"}, 4, [1, 3], ["She was born in Ghent.", "Ida built it."]),
        ({"units": "paragraphs"}, 3, [0, 2], [IDA, MILL]),
        ({"units": "paragraphs", "context": "supporting"}, 2, [0, 1], [IDA, MILL]),
    ],
)
def test_hotpotqa_in_either_layout(options, size, evidence, texts):
    (example,) = read([HOTPOT], **options)
    assert (example.size, example.evidence, [example.units[i] for i in evidence]) == (size, [evidence], texts)
    titles, sentences = zip(*PARAGRAPHS, strict=True)
    facts = {"title": ["Mill", "Ida"], "sent_id": [1, 2]}
    for context in ({"title": titles, "sentences": sentences}, {"title": titles, "content": sentences}):
        assert read([HOTPOT | {"context": context, "supporting_facts": facts}], **options) == [example]
    assert read([HOTPOT | {"context": json.dumps(PARAGRAPHS)}], **options) == [example]


def test_a_title_is_found_however_its_accents_are_encoded():
    (example,) = read([HOTPOT | {"context": [["Zoe\u0301", ["Hi."]]], "supporting_facts": [["Zoé ", 0]]}])
    assert example.evidence == [[0]]


def test_either_copy_of_a_repeated_paragraph_will_do():
    assert read([HOTPOT | {"context": [*PARAGRAPHS, PARAGRAPHS[0]]}])[0].evidence == [[1, 4], [4, 6]]


@pytest.mark.parametrize(
    "changes",
    [
        {"supporting_facts": [["Mill", 1], ["Ida", 902]]},
        {"supporting_facts": [["Mill", 1], ["Ida", 1]]},
        {"context": PARAGRAPHS[1:]},
        {"context": [*PARAGRAPHS, ["Mill", ["A mill grinds.", "Some use wind."]]]},
    ],
)
def test_a_fact_with_no_one_place_leaves_its_question_unannotated(changes, caplog):
    (example,) = read([HOTPOT | changes])
    assert (example.answers, example.evidence) == (["Ghent"], None)
    assert "count as not annotated: 'h'" in caplog.text


MUSIQUE = {
    "id": "m",
    "question": "Where?",
    "answer": "Ghent",
    "answer_aliases": ["Gent"],
    "answerable": True,
    "paragraphs": [
        {"idx": i, "title": "Ida", "paragraph_text": text, "is_supporting": i != 1}
        for i, text in enumerate(["She built it. It fell.", "A name.", "Born in Ghent."])
    ],
}


def test_musique_is_read_by_paragraph():
    example, twin = read([MUSIQUE, MUSIQUE | {"answerable": False}])
    assert (example.units[0], example.evidence) == ("Ida: She built it. It fell.", [[0, 2]])
    assert (example.answers, twin.id, twin.answers) == (["Ghent", "Gent"], "m/unanswerable", [])
    assert read([MUSIQUE], context="supporting")[0].evidence == [[0, 1]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([MUSIQUE], {"units": "sentences"}, "MuSiQue marks the paragraphs"),
        ([HOTPOT | {"supporting_facts": []}], {"context": "supporting"}, "has no supporting paragraph"),
        ([HOTPOT | {"context": [["Ida", "Text."]]}], {}, r"context\[0\]\[1\]: input should be a valid list"),
        ("starter-questions", {"context": "supporting"}, "--context applies to HotpotQA"),
        ("starter-stories", {"units": "paragraphs"}, "--units applies to HotpotQA"),
    ],
)
def test_what_cannot_apply_is_refused(data, options, message):
    with pytest.raises(CoherenceError, match=message):
        read(data, **options)


def test_data_that_has_been_read_takes_no_other_context():
    assert len(read(coherence.read([HOTPOT], context="supporting"), context="supporting")) == 1
    with pytest.raises(CoherenceError, match="has been read already"):
        read(coherence.read([HOTPOT]), context="supporting")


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


def test_trip():
    texts = [["Al ate the egg.", "Al fried it."], ["Al cracked the egg.", "Al fried it."]]
    record = {"example_id": "t", "stories": [{"sentences": sentences} for sentences in texts]}
    (example,) = read([record | {"pair_plausible_story": 1, "pair_confl_pairs": [[0, 1]]}])
    assert (example.stories, example.label, example.evidence) == (texts, 1, [[0, 1]])
