"""What a task shows and fills in, and what a push decides to change."""

from html.parser import HTMLParser
from itertools import product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.annotation.label_studio.pages import page_for, task_of
from coherence.annotation.label_studio.plan import by_example, plan, positions, surplus
from coherence.annotation.label_studio.tasks import suggest
from coherence.data.dataset import Dataset
from coherence.data.formats.label_studio.codec import COLUMNS, controls_of_result
from coherence.errors import CoherenceError
from coherence.options.settings import Settings
from coherence.tasks import task_for
from tests.annotation.offline import example, task
from tests.annotation.support import judged, question, review, unlabelled
from tests.support import dialogue, stories


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@given(st.text("<>&\"'$/ ;#ib5🐕א", min_size=1).filter(str.strip))
def test_text_stays_text(text):
    annotations = [judged("a", "entailment", [[0]], note=text)]
    record = dialogue(units=[{"speaker": text, "text": text}], hypothesis=text, evidence=None)
    page = task(record | {"annotations": annotations}, "adjudication").page
    row, question, notice = (
        page["coherence_evidence"][0]["html"],
        page["coherence_question"],
        page["coherence_notice"],
    )
    assert (Parsed(row).text, Parsed(row).tags) == (
        f"1Speaker{text}{text}",
        ["i", "span", "b", "bdi", "span"],
    )
    assert Parsed(question).text == f"Hypothesis{text}"
    assert Parsed(notice).text == f"Answer 1: Entailed, evidence 1 {text}"
    assert "$" not in row + question + notice


@pytest.mark.parametrize(
    "record", [dialogue(units=["x"] * 60), stories(), question(), review(label="a", default_label="A b")]
)
def test_the_configs_and_the_tasks_keep_in_step(record):
    config = page_for(task_for([example(record)])).config()
    page = task(record).page
    used = {
        tag.get("value")[1:] for tag in ElementTree.fromstring(config).iter() if "$" in tag.get("value", "")
    }
    assert used == page.keys() - {"coherence_id", "coherence_text"}
    assert task_of(config) == record["task"]
    keys = [
        box["hotkey"]
        for name in used
        if isinstance(page[name], list)
        for box in page[name]
        if "hotkey" in box
    ]
    assert len(keys) == len(set(keys))


@given(st.lists(st.sets(st.integers(0, 2), min_size=1).map(sorted), min_size=1, max_size=3, unique_by=tuple))
def test_a_review_fills_in_exactly_the_existing_evidence(evidence):
    made = task(dialogue(evidence=evidence), "review")
    controls = controls_of_result(made.for_import()["predictions"][0]["result"])
    assert made.payload.decode(controls) == {"label": "entailment", "evidence": evidence}


def test_what_does_not_fit_a_page_is_refused():
    with pytest.raises(CoherenceError, match="has 4 alternatives, and the page has room for 3"):
        task(dialogue(units=list("abcd"), evidence=[[0], [1], [2], [3]]), "review")
    with pytest.raises(CoherenceError, match="a page shows at most 500"):
        check(dialogue(units=["x"] * 501))
    with pytest.raises(CoherenceError, match="26 stories"):
        check(stories(stories=[[str(n)] for n in range(27)], evidence=None))


def check(record):
    page_for(task_for([example(record)])).check(example(record))


def test_stories_whose_right_answer_can_have_no_evidence_are_refused():
    each_changes_another = stories(stories=[["a", "b"], ["x", "b"], ["a", "y"]], evidence=None)
    for label in (0, None):
        with pytest.raises(CoherenceError, match="story A shares each of its sentences"):
            check(each_changes_another | {"label": label})
    check(each_changes_another | {"label": 1})


def page_accepts(tag, page, controls):
    """By Label Studio's rule: every required control that is visible must be filled in."""
    if state := tag.get("visibleWhen"):
        if not (name := tag.get("whenTagName")):
            return True  # the lock
        boxes = [box for box in page[f"coherence_{name}"] if box.get("alias", box["value"]) in controls[name]]
        wanted = tag.get("whenChoiceValue")
        is_selected = any(not wanted or box["value"] in wanted.split(",") for box in boxes)
        if is_selected != (state == "choice-selected"):
            return True
    is_missing = tag.get("required") and not controls.get(tag.get("name"))
    return not is_missing and all(page_accepts(child, page, controls) for child in tag)


STORIES = st.lists(st.lists(st.sampled_from("xyz"), min_size=3, max_size=3), min_size=2, max_size=4)
RECORDS = st.sampled_from([dialogue(), dialogue(label="contradiction"), question()])
RECORDS |= st.sampled_from([review(label="a", units=list("xyz"), default_label=d) for d in ("b", None)])


@given(
    RECORDS
    | STORIES.filter(lambda texts: texts[0] != texts[1]).map(lambda texts: unlabelled(stories(stories=texts)))
)
def test_the_page_accepts_exactly_what_pull_does(record):
    page, payload = task(record)
    config = ElementTree.fromstring(page_for(task_for([example(record)])).config([page]))
    labels = [{"label": []}, *({"label": [option]} for option in payload.labels)]
    labels += [{"label": [], "answer": ["Ghent"]}] * ("question" in record)
    for label, ticks in product(labels, product(["", "0", "12"], ["", "1"], ["", "2"])):
        controls = label | dict(zip(COLUMNS, map(list, ticks), strict=True))
        try:
            is_valid = bool(payload.decode(controls))
        except ValueError:
            is_valid = False
        assert page_accepts(config, page, controls) == is_valid, controls


@given(st.permutations("abcdefgh"), st.lists(st.sets(st.sampled_from("abcdefgh")), max_size=4))
def test_a_file_that_grows_keeps_its_order(order, additions):
    known, present = {}, set()
    for added in additions:
        present |= added
        ids = [name for name in order if name in present]
        known = dict(zip(ids, positions(ids, known), strict=True))
        assert list(known.values()) == sorted(set(known.values()))


def on_server(*tasks):
    return by_example(
        {"id": id, "data": made.for_import()["data"], "touched": touched}
        for id, (made, touched) in enumerate(tasks, start=1)
    )


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [("a a", [1]), ("A a", [2]), ("A A", []), ("a b", [1]), ("A b", []), ("A B a", []), ("a A a", [1, 3])],
)
def test_only_untouched_copies_are_surplus(tasks, expected):
    """Each letter is a task with that text, and a capital has been worked on."""
    made = [(task(dialogue(hypothesis=text.lower())), text.isupper()) for text in tasks.split()]
    assert surplus(on_server(*made)) == expected


def test_a_page_that_people_have_seen_stays_as_they_saw_it():
    server = on_server((task(dialogue("a")), True), (task(dialogue("b")), False))
    todo = plan([task(dialogue(name), show_label=True) for name in "ab"], server, reannotate=False)
    assert ([one.payload.id for one in todo.create], todo.frozen, todo.update) == (["b"], ["a"], {})


def suggestion(record, probs, for_gold=False, shown=None):
    def model(spans):
        return [probs[span["first"], span["last"]] for span in spans]

    model.__qualname__ = "m"
    data, one = (
        Dataset.of("data", [example(record | {"evidence": None})], Settings()),
        example(shown or record),
    )
    found = suggest(
        coherence.score(data, model, all_spans=len(probs) > 1), [one], page_for(task_for([one])), for_gold
    )
    return found.get(one.id)


def entailed(*shares):
    spans = [(a, b) for a in range(3) for b in range(a, 3)]
    return {s: {"entailment": p, "not_entailment": 1 - p} for s, p in zip(spans, shares, strict=True)}


def test_the_suggestion_is_the_shortest_supporting_span_and_then_the_surest():
    assert suggestion(dialogue(), entailed(0, 0.6, 1, 0, 0.9, 0))["evidence"] == [[1, 2]]
    assert suggestion(dialogue(), entailed(0.6, 1, 1, 0, 1, 0))["evidence"] == [[0]]
    against = entailed(0, 0, 0.1, 0, 0, 0.9)
    assert suggestion(dialogue(), against) == {"label": "not_entailment", "evidence": [], "model": "m"}
    assert suggestion(dialogue(), against, for_gold=True)["evidence"] == [[2]]
    close = {(0, 1): [0.9, 0.1], (0, 2): [0.1, 0.9], (1, 1): [0.4, 0.6], (1, 2): [0.2, 0.8]}
    assert suggestion(stories(), close) == {"label": 1, "evidence": [[1, 2]], "model": "m"}
    assert suggestion(stories(), close | {(0, 2): [0.5, 0.5]}) is None


def test_a_run_of_another_text_or_of_full_texts_alone_suggests_nothing():
    with pytest.raises(CoherenceError, match="--all-spans"):
        suggestion(dialogue(), entailed(*[1] * 6), shown=dialogue(hypothesis="Another."))
    with pytest.raises(CoherenceError, match="--all-spans"):
        suggestion(stories(), {(0, 2): [0.1, 0.9]})
