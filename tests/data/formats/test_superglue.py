"""SuperGLUE's layouts, on records written for these tests."""

import pytest

import coherence
from coherence.errors import CoherenceError
from tests.support import write_lines

PASSAGE = "Ida Holm built the mill in Ghent. It burned down.\n@highlight\nHolm left\n@highlight\nGhent mourns"
BOOLQ = {"idx": 3, "question": "did the mill burn", "passage": "Ida built a mill. It burned.", "label": True}
COPA = {
    "idx": 0,
    "premise": "The seat was wet.",
    "choice1": "It rained.",
    "choice2": "It was dry.",
    "label": 0,
}
WIC = {
    "idx": 0,
    "word": "bank",
    "sentence1": "The banks, all shut.",
    "sentence2": "Banks lend.",
    "label": True,
}
WIC |= {"start1": 4, "end1": 10, "start2": 0, "end2": 6}
TARGET = {"span1_index": 0, "span1_text": "Ida", "span2_index": 4, "span2_text": "she"}
WSC = {"idx": 0, "text": "Ida thanked Bo because she was glad.", "target": TARGET, "label": True}
ANSWERS = [{"idx": 0, "text": "Ida", "label": 1}, {"idx": 1, "text": "", "label": 0}]
QUESTIONS = [{"idx": 5, "question": "Who built it?", "answers": ANSWERS}]
MULTIRC = {"idx": 2, "passage": {"text": "Ida built a mill. It burned.", "questions": QUESTIONS}}


def record(inclusive):
    names = [(PASSAGE.index(name), name) for name in ("Ghent", "Ida Holm", "Holm")]
    entities = [{"start": start, "end": start + len(name) - inclusive} for start, name in names]
    answers = [entity | {"text": name} for entity, (_, name) in zip(entities[1:], names[1:], strict=True)]
    query = {"idx": 9, "query": "@placeholder was a builder.", "answers": answers}
    return {"idx": 4, "passage": {"text": PASSAGE, "entities": entities}, "qas": [query]}


@pytest.fixture
def read(tmp_path):
    def examples(*records, **options):
        return coherence.read(write_lines(tmp_path / "val.jsonl", records), **options).examples

    return examples


def without_labels(value):
    if isinstance(value, list):
        return list(map(without_labels, value))
    if not isinstance(value, dict):
        return value
    gone = ("label", "answers") if "query" in value else ("label",)
    return {key: without_labels(item) for key, item in value.items() if key not in gone}


@pytest.mark.parametrize("label", [True, 1, "True", "1.0"])
def test_boolq(read, label):
    (example,) = read(BOOLQ | {"label": label})
    assert (example.id, example.label, example.query) == ("3", "true", "did the mill burn")
    assert example.units == ["Ida built a mill.", "It burned."]


def test_copa_tells_the_cause_first(read):
    cause, effect = read(
        COPA | {"question": "cause"}, COPA | {"question": "effect", "idx": 1, "label": "choice2"}
    )
    assert (cause.stories[cause.label], cause.unit_names) == (
        ["It rained.", "The seat was wet."],
        ["choice", "premise"],
    )
    assert effect.stories[effect.label] == ["The seat was wet.", "It was dry."]


def test_wic_compares_the_forms_whatever_their_ends_say(read):
    same, other = read(WIC, WIC | {"idx": 1, "sentence2": "Bank on it.", "label": False})
    assert (same.units, same.query, same.label) == (["The banks, all shut.", "Banks lend."], "bank", "true")
    assert (same.same_form, other.same_form, other.label) == (True, False, "false")


def test_wic_can_still_be_read_as_entailment(read):
    (example,) = read(WIC | {"label": 1}, data_labels="not_entailment,entailment")
    assert (example.hypothesis, example.label) == ("Banks lend.", "entailment")


def test_a_plain_file_with_a_passage_stays_plain(read):
    (example,) = read(BOOLQ | {"premise": "It burned.", "hypothesis": "It is gone.", "label": "neutral"})
    assert example.task == "entailment"


def test_wsc_nested_or_flat(read):
    (example,) = read(WSC)
    assert (example.query, example.label, example.distance) == ("she = Ida", "true", 4)
    assert read({key: value for key, value in WSC.items() if key != "target"} | TARGET) == [example]


def test_multirc_has_an_example_for_each_answer_blank_or_not(read):
    right, blank = read(MULTIRC)
    assert [
        (example.id, example.question_id, example.query, example.label) for example in (right, blank)
    ] == [
        ("2-5-0", "2-5", "Who built it? Ida", "true"),
        ("2-5-1", "2-5", "Who built it?", "false"),
    ]
    flat = {"paragraph": MULTIRC["passage"]["text"], "question": "Who built it?", "answer": "Ida", "label": 1}
    assert read(flat | {"idx": {"paragraph": 2, "question": 5, "answer": 0}}) == [right]


@pytest.mark.parametrize("inclusive", [True, False])
def test_record_and_rucos_end_their_entities_differently(read, inclusive):
    (example,) = read(record(inclusive))
    assert (example.id, example.answers) == ("4-9", ["Ida Holm", "Holm"])
    assert example.candidates == ["Ida Holm", "Holm", "Ghent"]
    assert example.units[2:] == ["@highlight\nHolm left", "@highlight\nGhent mourns"]
    flat = {"passage": PASSAGE, "query": example.question, "entities": example.candidates}
    assert read(flat | {"answers": example.answers, "idx": {"passage": 4, "query": 9}}) == [example]


@pytest.mark.parametrize("labelled", [BOOLQ, COPA | {"question": "cause"}, WIC, WSC, MULTIRC, record(False)])
def test_a_test_file_is_read_without_labels(read, labelled):
    assert read(without_labels(labelled)) == [e.model_copy(update={"label": None}) for e in read(labelled)]


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (BOOLQ | {"label": "Ghent"}, "must be true or false.*`columns=`"),
        (COPA | {"question": "why"}, "must be cause or effect"),
        (MULTIRC | {"idx": None}, "idx: must be a whole number"),
        (WIC | {"start1": 99}, "start1"),
        (WSC | {"target": 1}, "target: must be an object"),
        (
            MULTIRC | {"passage": {"text": "A mill.", "questions": [3]}},
            "questions: must be a list of objects",
        ),
        (record(True) | {"passage": {"text": "Ida.", "entities": [{"start": 0, "end": 70}]}}, "entities"),
    ],
)
def test_a_faulty_record_is_named(read, faulty, message):
    with pytest.raises(CoherenceError, match=f"line 1.*{message}"):
        read(faulty)


@pytest.mark.parametrize(
    ("name", "examples"),
    [("PARus", 100), ("MuSeRC", 2235), ("RUSSE", 8505), ("RWSD", 204), ("DaNetQA", 821), ("RuCoS", 5)],
)
def test_the_released_files(shared, name, examples):
    assert len(coherence.read(shared / "data/russian-superglue" / name / "val.jsonl").labelled()) == examples


def test_every_answer_of_record_is_a_candidate(shared):
    examples = coherence.read(shared / "data/record/dev32.jsonl").examples
    assert len(examples) == 32
    assert all(set(example.answers) <= set(example.candidates) for example in examples)


def test_record_and_rucos_are_matched_by_their_own_scorers(read):
    russian = {
        "passage": "Ида жила в Генте.",
        "query": "@placeholder",
        "entities": ["Ида"],
        "idx": {"passage": 0, "query": 0},
    }
    assert [read(one)[0].matching for one in (record(True), russian)] == ["record", "rucos"]
