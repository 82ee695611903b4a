import json
import pickle

import pytest

import coherence
from coherence import CoherenceError
from coherence.schemas.examples import as_record
from coherence.tasks import parse_example

MILL = {
    "task": "qa",
    "id": "mill",
    "units": ["Ida built the mill.", "She was born in Ghent.", "It burned in 1901."],
    "question": "Where was the mill's builder born?",
    "answers": ["Ghent", "in Ghent"],
    "evidence": [[0, 1]],
}


@pytest.fixture
def write(tmp_path):
    def write(*records, name="data.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        return tmp_path / name

    return write


def percents(figures, *names):
    return [round(100 * figures[name], 2) for name in names]


SQUAD = "squad2/sample-80.jsonl", "squad-tinyroberta.jsonl"
HOTPOT = "hotpotqa/supporting-50.jsonl", "hotpot-tinyroberta.jsonl"
NAMES = "accuracy", "strict", "lenient", "with_evidence", "without_evidence"


@pytest.mark.parametrize(
    ("files", "match", "expected"),
    [
        (SQUAD, "exact", [76.25, 48.75, 82.04, 76.30, 82.13]),
        (SQUAD, "f1", [77.50, 48.75, 82.10, 76.61, 82.13]),
        (HOTPOT, "exact", [30.00, 0, 61.73, 28.50, 66.91]),
        (HOTPOT, "f1", [38.00, 0, 63.12, 36.33, 66.91]),
    ],
)
def test_expected_figures(shared, tmp_path, files, match, expected):
    run = coherence.score(shared / "data" / files[0], predictions=shared / "expected" / files[1])
    run.save(tmp_path / "run")
    again = coherence.rescore(tmp_path / "run", match=match)
    assert percents(again.to_dict(), *NAMES) == expected
    assert f"match:{match}" in again.signature
    assert again.to_dict()["exact_match"] == run.accuracy


@pytest.mark.parametrize(
    ("files", "expected"), [(SQUAD, [60, 60, 81.96, 0, 100]), (HOTPOT, [0, 0, 85.42, 0, 100])]
)
def test_always_abstaining(shared, files, expected):
    run = coherence.score(shared / "data" / files[0], lambda spans: [None] * len(spans))
    assert percents(run.to_dict(), *NAMES) == expected
    assert percents(run.to_dict()["baseline"], "strict", "lenient") == expected[1:3]


def test_the_right_answer_without_the_evidence_is_counted(shared):
    run = coherence.score(shared / "data" / HOTPOT[0], predictions=shared / "expected" / HOTPOT[1])
    assert run.to_dict()["failures"]["right_answer_without_evidence"] == 14


def test_by_hand(write):
    def reader(spans):
        return ["ghent." if "Ghent" in span["context"] else "" for span in spans]

    figures = coherence.score(write(MILL), reader).to_dict()
    assert [figures[name] for name in NAMES] == [1, 0, 4 / 6, 1, 2 / 4]
    assert list(figures["by"]["label"]) == ["answerable"]


def test_an_example_is_written_as_it_was_read():
    example = parse_example(MILL | {"annotations": [{"annotator": "a1", "answers": [], "evidence": []}]})
    assert as_record(pickle.loads(pickle.dumps(example))) == MILL | {
        "annotations": [{"annotator": "a1", "answers": [], "evidence": []}]
    }


@pytest.mark.parametrize("word", ["invalid", "(no answer)"])
def test_an_answer_is_not_mistaken_for_one_of_our_words(write, word):
    data = write(MILL | {"answers": [word], "units": [f"It says {word}."], "evidence": [[0]]})
    accuracy = [
        coherence.score(data, lambda _, a=a: [a]).accuracy for a in (word, None, {"label": "invalid"})
    ]
    assert accuracy == [1, 0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"answers": "Ghent"}, "must be a list of texts"),
        ({"answers": []}, "takes no evidence"),
        ({"evidence": []}, "needs evidence"),
        ({"answers": None, "label": "Ghent", "evidence": None}, "not a label"),
    ],
)
def test_bad_questions(write, change, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(write(MILL | change))


def test_a_label_is_no_answer_and_an_answer_is_no_label(write):
    with pytest.raises(CoherenceError, match='takes an "answer"'):
        coherence.score(
            write(MILL), predictions=write({"id": "mill", "first": 0, "last": 0, "label": "x"}, name="p")
        )
    line = {"id": coherence.read("starter-stories").examples[0].id, "first": 0, "last": 2, "answer": None}
    with pytest.raises(CoherenceError, match="an answer is for a question"):
        coherence.score("starter-stories", predictions=write(line, name="p"))


def test_a_model_that_never_abstains_is_told_what_that_does():
    never, always = (
        coherence.score("starter-questions", lambda spans, answer=answer: [answer] * len(spans)).to_dict()
        for answer in ("Ghent", None)
    )
    assert any("abstains on only 0.0%" in warning for warning in never["warnings"])
    assert not any("abstains" in warning for warning in always["warnings"])


@pytest.mark.parametrize("text", ["unanswerable", "None", "I don't know."])
def test_a_refusal_in_words_abstains(text):
    in_words = coherence.score([MILL], lambda spans: [text] * len(spans))
    as_null = coherence.score([MILL], lambda spans: [None] * len(spans))
    assert in_words.lenient == as_null.lenient > 0


def test_such_words_are_an_answer_where_the_text_has_them():
    question = MILL | {"units": ["None were hurt."], "answers": ["none"], "evidence": [[0]]}
    assert coherence.score([question], lambda spans: ["None"] * len(spans)).accuracy == 1


@pytest.mark.parametrize(
    ("matching", "answer"),
    [("squad", ["Ghent", "in Ghent"]), ("squad", ["Ghent", 0.9]), ("drop", ["Ghent", 0.9])],
)
def test_several_candidates_are_not_joined_into_one_answer(write, matching, answer):
    data = write(MILL | {"matching": matching, "units": ["Ghent."], "evidence": [[0]]})
    predictions = write({"id": "mill", "first": 0, "last": 0, "answer": answer}, name="p.jsonl")
    for model in ({"model": lambda _: [tuple(answer)]}, {"predictions": predictions}):
        with pytest.raises(CoherenceError, match="give one text or null"):
            coherence.score(data, **model)


def test_annotating_every_other_question_is_no_skew():
    examples = coherence.read("starter-questions").to_dict()["examples"]
    half = [example | {"evidence": None} if i % 2 else example for i, example in enumerate(examples)]
    run = coherence.score(half, lambda spans: [None] * len(spans))
    assert not any("does not speak for the whole" in warning for warning in run.record.warnings)


def test_the_frame_has_answers_as_files_do():
    frame = coherence.score([MILL], lambda spans: [None, "Ghent"] * 3).to_pandas()
    assert (list(frame.prediction[:2]), list(frame.gold[:2])) == ([None, "Ghent"], [[], MILL["answers"]])
