import json
import random

import numpy as np
import pandas as pd
import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import remarks
from tests.support import write_lines

NESTED = "context=hits.text,passage_ids=hits.doc,gold_ids=gold,question=q,answers=a"
FLAT = "context=texts,passage_ids=docs,gold_ids=gold,question=q,answers=a"


def row(docs, gold, answers="Ghent", texts=None, **more):
    texts = texts or [f"About {doc}. And more." for doc in docs]
    hits = [{"doc": doc, "text": text, "score": 0.5} for doc, text in zip(docs, texts, strict=True)]
    return {"q": "Where?", "a": answers, "hits": hits, "gold": gold} | more


def flat(docs, gold, size=3):
    return {
        "q": "Where?",
        "a": "Ghent",
        "texts": [f"Text {n}." for n in range(size)],
        "docs": docs,
        "gold": gold,
    }


HIT = row("abc", ["a", "c"])
LOG = [HIT, row("ab", ["b", "z"]), row("", ["z"]), row("ab", []), row("ab", ["a"], answers=[])]


def problems(rows, columns=NESTED):
    return {one["row"]: one["message"] for one in coherence.validate(rows, columns=columns).problems}


@pytest.mark.parametrize("form", ["list", "frame", "json", "jsonl", "csv", "parquet"])
def test_a_log_reads_the_same_in_every_container(form, tmp_path):
    rows = [one | {"a": one["a"] and [one["a"]]} for one in LOG]
    frame, path = pd.DataFrame(rows), tmp_path / "log"
    savers = {
        "json": lambda: path.write_text(json.dumps({"system": "bm25", "results": rows})),
        "jsonl": lambda: write_lines(path, rows),
        "csv": lambda: frame.to_csv(path, index=False),
        "parquet": lambda: frame.to_parquet(path),
    }
    savers.get(form, list)()
    examples = coherence.read({"list": rows, "frame": frame}.get(form, path), columns=NESTED).examples
    assert examples[0].units == ["About a. And more.", "About b. And more.", "About c. And more."]
    assert [(e.passage_ids, e.gold_ids, e.answers, e.evidence) for e in examples] == [
        (["a", "b", "c"], ["a", "c"], ["Ghent"], [[0, 2]]),
        (["a", "b"], ["b", "z"], ["Ghent"], []),
        ([""], ["z"], ["Ghent"], []),
        (["a", "b"], [], ["Ghent"], None),
        (["a", "b"], ["a"], [], []),
    ]
    assert [e.is_retrieval_miss for e in examples] == [False, True, True, False, False]


def test_the_summary_counts_each_case():
    more = [row("aab", "a", texts=["A.", "A.", " "]), row("aa", "a", texts=["A.", "B."])]
    assert remarks(LOG + more, columns=NESTED).split(" / ") == [
        "Retrieval miss: a gold passage was not retrieved (2 examples: '2', '3')",
        "Nothing was retrieved, so the text is a placeholder (1 example: '3')",
        "Label only: no gold ids (1 example: '4')",
        "Not evidence: the gold ids of an unanswerable question (1 example: '5')",
        "Left out: passages with no text (1 example: '6')",
        "Alternatives: identical copies of a gold passage (1 example: '6')",
        "Joined into one unit: different passages with one gold id (1 example: '7')",
    ]


def test_a_converted_log_is_the_same_data(tmp_path):
    first = coherence.read(LOG, columns=NESTED)
    coherence.convert(first, path := tmp_path / "log.jsonl")
    assert coherence.read(path).examples == first.examples
    first.to_pandas().to_csv(path := tmp_path / "log.csv", index=False)
    assert [e.retrieval for e in coherence.read(path)] == [e.retrieval for e in first]


def test_an_answer_from_memory_is_right_and_incoherent():
    def always(lines):
        return ["Ghent"] * len(lines)

    run = coherence.score([HIT, LOG[1]], always, columns=NESTED, protocol="subsets").to_dict()
    assert [run[name] for name in ("exact_match", "accuracy", "strict", "spans")] == [1, 0.5, 0, 6]


@pytest.mark.parametrize(
    ("docs", "gold"),
    [
        ([5, 7, 9], 7),
        ([5, 7.0, 9], "7"),
        (["5", "7", "9"], 7.0),
        ("5,7,9", "7.0"),
        ("5 7 9", "{7}"),
        ("5 | 7 | 9", "(7,)"),
        ("[5. 7. 9.]", "[7, 7]"),
        ("[np.int64(5), np.int64(7), np.int64(9)]", "['7', None]"),
        (np.array([5, 7, 9]), " 7 "),
    ],
)
def test_ids_are_texts_however_they_are_written(docs, gold):
    (example,) = coherence.read([flat(docs, gold)], columns=FLAT)
    assert (example.passage_ids, example.gold_ids, example.evidence) == (["5", "7", "9"], ["7"], [[1]])


@pytest.mark.parametrize(
    ("cells", "gold_ids"),
    [
        ([("a,b,c", "a, c"), ("a,b,c", "y,z")], [["a", "c"], ["y", "z"]]),
        ([(["a", "b", "c"], "a,z")], [["a", "z"]]),
        ([(["a", "b", "c"], "a c"), (["a", "b", "c"], "a z")], [["a", "c"], ["a", "z"]]),
        ([("[a, b, c]", "[a, c]"), ("[a, b, c]", "[z]")], [["a", "c"], ["z"]]),
        ([("Paris, Texas|Rome|Oslo", "Paris, Texas|Oslo")], [["Paris, Texas", "Oslo"]]),
        ([("A, B; C; D", "A, B"), ("A; C; D", "A, Z")], [["A, B"], ["A, Z"]]),
        ([(["A, B", "C", "D"], "A, B,D")], [["A, B", "D"]]),
        ([(["A, B", "C", "D"], "C"), (["A", "B", "C"], "A, B")], [["C"], ["A, B"]]),
        ([(["a", "b", "York"], "a"), (["a", "b", "York"], "New York")], [["a"], ["New York"]]),
        ([(["a", "b", "c"], "a"), (["a", "b", "c"], "Washington, D.C.")], [["a"], ["Washington, D.C."]]),
        ([(["[1]", "[2]", "[3]"], "[2]")], [["[2]"]]),
    ],
)
def test_the_separator_is_chosen_for_the_whole_file(cells, gold_ids):
    assert [e.gold_ids for e in coherence.read([flat(*pair) for pair in cells], columns=FLAT)] == gold_ids


@pytest.mark.parametrize("separator", [";", "|", "\n", " ; ", "\t"])
def test_joined_ids_read_as_their_lists(separator):
    rng, names = random.Random(0), ["Paris, Texas", "Paris", "Texas", "New York", "York", "7", "A,B", "[x] y"]
    lists = [(rng.sample(names, 3), rng.sample(names, rng.randint(1, 2))) for _ in range(30)]
    examples = coherence.read([flat(*map(separator.join, pair)) for pair in lists], columns=FLAT)
    assert [(e.passage_ids, e.gold_ids, e.evidence) for e in examples] == [
        (docs, gold, [sorted(map(docs.index, gold))] if set(gold) <= set(docs) else [])
        for docs, gold in lists
    ]


def test_copies_of_a_gold_passage_are_alternatives_whatever_their_ids(read):
    (example,) = read([row("abacd", ["a", "b"], texts=["A.", "B.", "A.", "C.", " B. "])], NESTED)
    assert example.evidence == [[0, 1], [0, 4], [1, 2], [2, 4]]


def test_different_passages_with_one_gold_id_are_one_unit(read):
    texts = ["X1.", "A1.", "B.", "A2.", "X2.", "A1.", "A2."]
    (example,) = read([row("xabaxac", ["a", "b"], texts=texts)], NESTED)
    assert (example.units, example.passage_ids) == (["X1.", "A1. A2.", "B.", "X2."], ["x", "a", "b", "x"])
    assert example.evidence == [[1, 2]]


@pytest.mark.parametrize("hits", [{"hits": []}, {"hits": None}, {"hits": ""}, {}])
def test_a_row_that_retrieved_nothing_is_a_miss(read, hits):
    example = read([HIT, {"q": "Who?", "a": "Ida", "gold": "a"} | hits], NESTED)[1]
    assert (example.size, example.is_retrieval_miss, example.retrieval.missing) == (1, True, ["a"])


@pytest.mark.parametrize("blank", [None, "", [], [""], "set()", "NA", "nan"])
def test_blank_gold_ids_are_not_annotated_unless_there_is_no_answer(read, blank):
    rows = [HIT, row("ab", blank), row("ab", blank, []), row("ab", blank, "Unanswerable"), row("a", "a", "")]
    assert [(e.answers, e.evidence) for e in read(rows, NESTED)[1:]] == [
        (["Ghent"], None),
        ([], []),
        ([], []),
        (None, None),
    ]


def test_a_log_without_gold_ids_is_not_annotated():
    rows = [row("ab", None), row("ab", None, [])]
    for columns in (NESTED, NESTED.replace("gold_ids=gold,", "")):
        assert [(e.size, e.evidence) for e in coherence.read(rows, columns=columns)] == [(2, None)] * 2


def test_other_layouts_of_hits(read):
    hits = {"doc": ["a", "b"], "title": ["Ida", ""], "text": ["She was born.", "It burned."]}
    (titled,) = read([HIT | {"hits": hits, "gold": "b"}], NESTED.replace("context=", "context=hits.title+"))
    assert (titled.units, titled.evidence) == (["Ida: She was born.", "It burned."], [[1]])
    hits = [{"doc": "a", "name": "Ida", "content": "Born.", "score": np.float32(0.5), "rank": np.nan}]
    assert read([HIT | {"hits": hits}], NESTED.replace("hits.text", "hits"))[0].units == ["Born."]
    (one,) = read([flat("a", "a") | {"texts": "Very long. " * 200}], FLAT)
    assert (one.size, one.evidence) == (1, [[0]])
    named = {"context": ["A.", "B."], "question": "?", "answers": ["A"], "passage_ids": [1, 2], "gold_ids": 2}
    assert read([named])[0].evidence == [[1]]


def test_the_offsets_of_answers_do_not_replace_the_gold_ids():
    answers = {"text": ["About a"], "answer_start": [0]}
    rows = [row("ab", "b", answers), row("ab", None, answers)]
    assert [e.evidence for e in coherence.read(rows, columns=NESTED)] == [[[1]], None]


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (row(["New_York"], "new york"), "gold: 'new york' is no passage's id, but 'New_York' is"),
        (row(["doc 1"], ["doc1"]), "'doc1' is no passage's id, but 'doc 1' is"),
        (row([7], ["007"]), "'007' is no passage's id, but '7' is"),
        (row(["A &amp; B"], ["A & B"]), "is no passage's id"),
        (row(["Bo's"], "Bo\u2019s."), "is no passage's id"),
        (row("ab", "a/b"), "'a/b' could be one id that was not retrieved, or ids that were"),
        (row("ab", "a", texts=["", "B."]), "the gold passage 'a' has no text"),
        (row([None, "b"], "b"), "hits.doc: the passage 'About None. And more.' has no id"),
        (row("ab", [["a"], ["b"]]), "gold: must be an id, or a list of ids, and has ['a']"),
        (row("ab", {"a": 1, "b": 0}), "gold: must be an id"),
        (row("ab", "{'a': 1, 'b': 0}"), "gold: must be an id"),
        (row("ab", "['a', 'b'"), "gold: "),
        (row("ab", 2.0**60), "may have lost its last digits"),
        (row("ab", "1.23457E+17"), "may have lost its last digits"),
        (
            HIT | {"hits": [{"id": "a", "body": "A."}]},
            "hits.text: is missing, as an item of hits has id, body",
        ),
        (HIT | {"hits": "[{'doc': 'a', 'text': 'Cut of"}, "hits.text: is missing, as hits is"),
        (
            HIT | {"hits": {"doc": ["a"], "text": ["A.", "B."]}},
            "has 2 passages in hits.text and 1 id in hits.doc",
        ),
    ],
)
def test_a_doubtful_row_is_refused_and_never_made_a_miss(faulty, message):
    found = problems([HIT, faulty])
    assert list(found) == [2]
    assert message in found[2]


def test_two_gold_ids_may_differ_in_case_alone():
    assert coherence.read([row("ab", ["a", "A"])], columns=NESTED).examples[0].retrieval.missing == ["A"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (
            [row("", "z"), row("ab", "y"), row("ab", None)],
            {},
            r"probably wrong: row 2 has the gold ids \['y'\]",
        ),
        ([row("ab", "A")], {}, "spell them alike"),
        ([HIT], {"units": "sentences"}, "ids name whole passages"),
        ([HIT], {"columns": NESTED.replace("passage_ids=hits.doc,", "")}, "needs passage_ids="),
        ([HIT], {"columns": f"{NESTED},quotes=a"}, "takes quotes= or passage_ids=, and not both"),
        ([flat(doc, "a") | {"texts": doc} for doc in "ab"], {"columns": FLAT}, "a row for each passage"),
    ],
)
def test_a_log_that_cannot_be_what_was_meant_is_refused(rows, options, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(rows, **{"columns": NESTED} | options)
