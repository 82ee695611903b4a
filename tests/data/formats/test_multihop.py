"""HotpotQA and MuSiQue: on records written for these tests, and as released."""

import json

import pytest

import coherence
from coherence import CoherenceError
from tests.support import percentages


def read(data, **options):
    return coherence.read(data, **options).examples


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
def test_a_fact_with_no_one_place_leaves_its_question_unannotated(changes, capsys):
    (example,) = read([HOTPOT | changes])
    assert (example.answers, example.evidence) == (["Ghent"], None)
    assert "either of two sentences (1 example: 'h')" in capsys.readouterr().err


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
        ([MUSIQUE], {"units": "sentences"}, "its evidence is paragraphs"),
        ([HOTPOT | {"supporting_facts": []}], {"context": "supporting"}, "has no supporting paragraph"),
        ([HOTPOT | {"context": [["Ida", "Text."]]}], {}, r"context\[0\]\[1\]: input should be a valid list"),
        ("starter-questions", {"context": "supporting"}, "`context=` applies to HotpotQA"),
        ("starter-stories", {"units": "paragraphs"}, "`units=` applies to texts that are split"),
    ],
)
def test_what_cannot_apply_is_refused(data, options, message):
    with pytest.raises(CoherenceError, match=message):
        read(data, **options)


def test_data_that_has_been_read_takes_no_other_context():
    assert len(read(coherence.read([HOTPOT], context="supporting"), context="supporting")) == 1
    with pytest.raises(CoherenceError, match="has been read already"):
        read(coherence.read([HOTPOT]), context="supporting")


@pytest.fixture(scope="module")
def hotpot(shared, tmp_path_factory):
    path = tmp_path_factory.mktemp("hotpot") / "first-50.json"
    path.write_text(
        json.dumps(json.loads((shared / "data/hotpotqa/dev_distractor_500.json").read_bytes())[:50])
    )
    return path


@pytest.mark.parametrize(
    ("match", "expected"), [("exact", (30, 0, 61.73, 28.50, 66.91)), ("f1", (38, 0, 63.12, 36.33, 66.91))]
)
def test_hotpotqa_gives_the_expected_figures(shared, hotpot, match, expected):
    options = {"predictions": shared / "expected/hotpot-tinyroberta.jsonl", "match": match}
    run = coherence.score(hotpot, context="supporting", **options)
    figures = run.to_dict()
    by_evidence = (round(100 * figures[key], 2) for key in ("with_evidence", "without_evidence"))
    assert (*percentages(run), *by_evidence) == expected
    assert figures["spans"] == 1254
    ours = coherence.score(shared / "data/hotpotqa/supporting-50.jsonl", normalize="hotpotqa", **options)
    assert run.signature == ours.signature


def test_always_abstaining_on_hotpotqa(hotpot):
    run = coherence.score(hotpot, lambda spans: [None] * len(spans), context="supporting")
    assert percentages(run) == (0, 0, 85.42)


def test_musique(shared):
    path = shared / "data/musique/musique_qa_100.json"
    examples = coherence.read(path).examples
    assert [example.size for example in examples] == [20] * 100
    assert all(len(example.evidence[0]) == int(example.id[0]) for example in examples)  # as in 2hop__...
    assert all(e.evidence == [list(range(e.size))] for e in coherence.read(path, context="supporting"))


def test_each_is_matched_by_its_own_scorer():
    assert [read([record])[0].matching for record in (HOTPOT, MUSIQUE)] == ["hotpotqa", "musique"]
