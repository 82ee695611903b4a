import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from tests.data.support import PAIR, claim
from tests.support import dialogue, stories

pytestmark = pytest.mark.usefixtures("among_the_inputs")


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
        ("evidence", "[[0 2]]", [[0, 2]]),
        ("offsets", [[29, 51, "why"], [0, 3, "why"]], [[0, 1]]),
        ("offsets", [{"id": 7, "label": "why", "start_offset": 29, "end_offset": 51}], [[1]]),
        (
            "offsets",
            [{"value": {"choices": ["a"]}}, {"value": {"start": 56, "end": 60, "text": "mill"}}],
            [[2]],
        ),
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


def test_doccano(convert):
    (example,) = convert("doccano.jsonl", "--columns", "text=text,label=cats[0],offsets=label")
    assert (example["label"], example["evidence"]) == ("negative", [[1]])


@pytest.mark.parametrize(
    ("ends", "evidence"),
    [(("1", 0, "1", 5), [[1]]), (("0", 3, "2", 0), [[0, 1]]), (("0", 7, "2", 2), [[1, 2]])],
)
def test_label_studios_paragraphs(read, ends, evidence):
    turns = [{"author": "A", "text": text} for text in ("Who? 🎉", "I do.", "Good.")]
    region = dict(zip(("start", "startOffset", "end", "endOffset"), ends, strict=True), text="I do.")
    for why in ([region], [{"type": "paragraphlabels", "value": region}]):
        assert read(claim(why, turns), f"{PAIR},offsets=why")[0].evidence == evidence
    with pytest.raises(CoherenceError, match="no part of the text, which has 3"):
        read(claim([region | {"end": "3"}], turns), f"{PAIR},offsets=why")


def test_either_copy_of_a_passage_is_evidence(convert):
    roles = "context=ev.page,question=q,answers=a,quotes=ev.quote"
    assert convert("repeated-passage.jsonl", "--columns", roles)[0]["evidence"] == [[0], [1]]


def test_a_short_reply_is_no_copy_of_another(read):
    turns = ["A: A dog?", "B: Yes, I do.", "A: A cat?", "B: Yes, I do."]
    with pytest.raises(CoherenceError, match="found more than once"):
        read(claim(["A dog?", "Yes, I do."], turns), f"{PAIR},quotes=why")


def test_markup_and_curly_quotes_move_no_evidence(read):
    text = "<p>It\u2019s late.</p><br /><p>We left.</p><p>Bye.</p>"
    for role, why, evidence in [
        ("quotes", "It's late.</p><br /><p>We", [[0, 1]]),
        ("offsets", [text.index("</p>"), text.index("Bye")], [[1]]),
    ]:
        assert read(claim(why, text), f"{PAIR},{role}=why")[0].evidence == evidence
