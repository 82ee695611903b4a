"""Lists, nested fields, questions, labels under other names, and evidence as quotes or offsets."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from tests.support import dialogue, stories

TEXT = "Ida built the mill in 1890.  She was born in Ghent. The mill burned in 1901."
PAIR = "premise=text,hypothesis=claim,label=label"


@pytest.fixture(params=["list", "csv"])
def read(request, tmp_path):
    """Reads rows as they are, or from a CSV in which their lists and objects are spelt out."""

    def run(rows, columns=None, **options):
        if request.param == "csv":
            pd.DataFrame(rows, dtype=object).to_csv(rows := tmp_path / "d.csv", index=False)
        return coherence.read(rows, columns=columns, **options).examples

    return run


def claim(why, text=TEXT):
    return [{"text": text, "claim": "So.", "label": "entailment", "why": why}]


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


def test_a_list_of_endings_makes_a_story_of_each(read):
    rows = [
        {"ctx": "He dives.", "endings": ["He swims.", "He flies.", "He melts."], "label": y}
        for y in ("2", "")
    ]
    first, second = read(rows, "story=ctx+endings,label=label")
    assert first.stories == [["He dives.", ending] for ending in rows[0]["endings"]]
    assert (first.label, second.label, first.unit_names) == (2, None, ["ctx", "endings"])
    with pytest.raises(CoherenceError, match="exactly one of ctx must be a list"):
        read(rows, "story=ctx,label=label")


def test_a_story_may_be_a_list_of_sentences(read):
    row = {"start": ["Go.", "Turn."], "a": "Left.", "b": "Right.", "both": [["Go.", "Up."], ["Go.", "Down."]]}
    assert read([row], "story=start+a,story=start+b")[0].stories[1] == ["Go.", "Turn.", "Right."]
    assert read([row], "stories=both")[0].stories == row["both"]


def test_letters_beside_numbers_do_not_say_where_numbers_start(read):
    rows = [{"q": "Which?", "choices": {"text": ["Up.", "Down.", "In."]}, "key": key} for key in ("C", "1")]
    story = "story=q+choices.text"
    with pytest.raises(CoherenceError, match="could count from 0 or from 1"):
        read(rows, f"{story},label=key")
    assert [example.label for example in read(rows, f"{story},label_from_1=key")] == [2, 0]
    assert [example.label for example in read(rows, f"{story},label=key", data_labels="1=B")] == [2, 1]


@pytest.mark.parametrize(
    ("role", "why", "evidence"),
    [
        ("evidence", "born in Ghent", [[1]]),
        ("evidence", "in 1890. She\nwas", [[0, 1]]),
        ("evidence", [["Ida", "Ghent"], ["in 1901"]], [[0, 1], [2]]),
        ("evidence", ["burned"], [[2]]),
        ("evidence", [[0, 2]], [[0, 2]]),
        ("evidence", {"start": 29, "end": 51}, [[1]]),
        ("evidence", [{"start": 56, "text": "mill"}], [[2]]),
        ("quotes", ["Ida", "Ghent"], [[0, 1]]),
        ("quotes", 1901, [[2]]),
        ("offsets", [27, 52], [[1]]),
        ("offsets", [(0, 3), (56, 60)], [[0, 2]]),
        ("offsets", [[[0, 3]], [[22, 32]]], [[0], [0, 1]]),
        ("offsets", {"start": [0, 56], "end": [3, 60]}, [[0, 2]]),
    ],
)
def test_evidence_is_resolved_to_units(read, role, why, evidence):
    assert read(claim(why), f"{PAIR},{role}=why")[0].evidence == evidence


@pytest.mark.parametrize(
    ("role", "why", "message"),
    [
        ("evidence", "born in Bruges", "id '1': evidence: the quote 'born in Bruges' is not in the text"),
        ("evidence", "mill", "the quote 'mill' is found more than once, in units 0 and 2"),
        ("evidence", ["Ida", "Ghent"], "could be needed together, or each be enough alone"),
        ("evidence", "0, 2", r"such as \[\[0, 2\]\]"),
        ("quotes", [[True]], "must be a quote"),
        ("evidence", {"start": 3, "text": "mill"}, "'mill' is not at character 3"),
        ("quotes", ["Ida", ["Ghent"]], "mixes single items with lists"),
        ("quotes", ["Ida", " "], "empty quote"),
        ("offsets", [70, 99], "run past its 76 characters"),
        ("offsets", [5, 5], "mark none of the text"),
        ("offsets", [30, 53], "takes only part of a word from one unit"),
        ("offsets", [26, 50], "takes only part of a word from one unit"),
        ("offsets", "Ida", "must be offsets"),
    ],
)
def test_evidence_with_no_one_place_is_refused(read, role, why, message):
    with pytest.raises(CoherenceError, match=message):
        read(claim(why), f"{PAIR},{role}=why")


def test_a_quote_is_found_in_turns_stories_and_other_scripts():
    assert coherence.read([dialogue(evidence="one beagle")]).examples[0].evidence == [[1]]
    assert coherence.read([stories(evidence=[["stayed dry", "soaked"]])]).examples[0].evidence == [[1, 2]]
    for text, quote in [
        ("门关了。我们就走了。", "就走"),
        ("A party. The art.", "art"),
        ("Hi. Zoe\u0301.", "Zoé"),
    ]:
        assert coherence.read(claim(quote, text), columns=f"{PAIR},evidence=why").examples[0].evidence == [
            [1]
        ]


@given(st.lists(st.sampled_from([" ", "  ", "\n\n", "\u00a0 "]), min_size=1, max_size=6), st.data())
def test_offsets_and_quotes_find_the_sentences_that_they_were_cut_from(gaps, data):
    text, ranges = "", []
    for number, gap in enumerate(gaps):
        sentence = f"Room {number} is shut."
        text += gap + sentence
        ranges.append((len(text) - len(sentence), len(text)))
    first, last = sorted(data.draw(st.integers(0, len(gaps) - 1)) for _ in range(2))
    start, end = ranges[first][0], ranges[last][1]
    for role, why in [("offsets", [start, end]), ("quotes", text[start:end])]:
        (example,) = coherence.read(claim(why, text), columns=f"{PAIR},{role}=why")
        assert example.evidence == [list(range(first, last + 1))]


def questions(*answers, **columns):
    rows = [{"text": TEXT, "q": "Where?", "a": answer} for answer in answers]
    return [row | {key: cells[i] for key, cells in columns.items()} for i, row in enumerate(rows)]


ASKED = "context=text,question=q,answers=a"


def test_questions_from_any_table(read, caplog):
    rows = questions("Ghent", ["in 1901", "1901"], 1890, [], None, why=["born", "burned", "Ida", None, None])
    assert [(e.answers, e.evidence) for e in read(rows, f"{ASKED},evidence=why")] == [
        (["Ghent"], [[1]]),
        (["in 1901", "1901"], [[2]]),
        (["1890"], [[0]]),
        ([], []),
        (None, None),
    ]
    assert "write [] for a question that has no answer" in caplog.text
    assert not any(example.annotated for example in read(rows, ASKED))


def test_an_answer_can_be_its_own_evidence(read):
    for rows, more in [
        (questions("Ghent", []), ",quotes=a"),
        (questions("Ghent", [], at=[45, None]), ",answer_start=at"),
        (questions({"text": ["Ghent"], "answer_start": [45]}, {"text": [], "answer_start": []}), ""),
    ]:
        assert [(e.answers, e.evidence) for e in read(rows, ASKED + more)] == [(["Ghent"], [[1]]), ([], [])]


def test_a_column_of_answers_that_is_not_read_is_hinted_at(caplog):
    coherence.read([{"c": TEXT, "q": "Who?", "gold_answer": "Ida"}], columns="context=c,question=q")
    assert "--columns context=c,question=q,answers=gold_answer" in caplog.text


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


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"sentence": "Hi.", "label": 2}], {"data_labels": "bad,good"}, "is 2, but .* names only 0 to 1"),
        ([dialogue(label=1)], {"data_labels": "no,yes"}, "this is entailment data, and 'no' is not a class"),
        (questions("Ida"), {"columns": ASKED, "data_labels": "a=b"}, "questions have none"),
        (questions("Ida"), {"columns": f"{ASKED},quotes=a,offsets=b"}, "quotes= or offsets=, and not both"),
        (questions("Ida"), {"columns": "context=text,question=q,label=a"}, "context=A,question=B,answers=C"),
    ],
)
def test_options_that_do_not_fit_are_refused(rows, options, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(rows, **options)


def test_data_labels_that_name_no_label_of_the_data_are_a_warning(caplog):
    rows = [{"sentence": "Fine.", "label": "positive"}]
    coherence.read(rows, data_labels="positive=good")
    assert not caplog.text
    coherence.read(rows, data_labels="pos=good")
    assert "changes nothing in list, whose labels are read as positive" in caplog.text


def test_a_column_of_evidence_that_is_not_named_is_warned_of(caplog):
    rows = [{"review": "It is long. I loved it.", "stars": "good", "evidence": [[1]]}]
    assert not coherence.read(rows, columns="text=review,label=stars").examples[0].annotated
    assert "add evidence=evidence to --columns" in caplog.text
