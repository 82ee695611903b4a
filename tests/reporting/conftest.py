import pytest

import coherence
from tests.reporting.support import BERT, ROBERTA, save_run
from tests.support import by_span, dialogue, stories, write_lines


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_run(tmp_path_factory.mktemp("runs") / "bert", BERT)


@pytest.fixture(scope="session")
def roberta(tmp_path_factory):
    return save_run(tmp_path_factory.mktemp("runs") / "roberta", ROBERTA)


@pytest.fixture(scope="session")
def old_protocol(tmp_path_factory):
    return save_run(tmp_path_factory.mktemp("runs") / "old", ROBERTA, protocol="emnlp2021")


@pytest.fixture(scope="session")
def story_runs(tmp_path_factory):
    """The right story leads by 0.8 on the two spans with the evidence, and by 0.3 on the other two."""
    folder = tmp_path_factory.mktemp("stories")
    data = write_lines(folder / "rain.jsonl", [stories("one"), stories("two")])
    model = by_span({(0, 2): [0.1, 0.9], (1, 2): [0.1, 0.9]}, [0.35, 0.65])
    coherence.score(data, model, threshold=0.5, cluster="id").save(folder / "stated")
    coherence.score(data, model, protocol="emnlp2021", cluster="id").save(folder / "emnlp2021")
    return folder


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """Classification with no default label, so only the spans around unit 1 are scored. [1, 1] is wrong."""
    folder = tmp_path_factory.mktemp("reviews")
    review = {"task": "classification", "units": ["I saw it.", "A joy.", "It ended."], "evidence": [[1]]}
    examples = [review | {"id": label, "label": label, "query": "Any good?"} for label in ("<good>", "bad")]
    data = write_lines(folder / "reviews.jsonl", examples)
    coherence.score(data, by_span({(1, 1): "bad"}, "<good>")).save(folder / "run")
    return folder / "run"


@pytest.fixture(scope="session")
def long_text(tmp_path_factory):
    """Forty units read in windows, with 34 of the 820 spans scored."""
    folder = tmp_path_factory.mktemp("long")
    data = write_lines(folder / "long.jsonl", [dialogue(units=[f"Unit {i}." for i in range(40)])])
    coherence.score(data, by_span({}, "not_entailment"), max_spans=30, window=20).save(folder / "run")
    return folder / "run"


@pytest.fixture(scope="session")
def questions(tmp_path_factory):
    """Both units are the evidence. By id, the answers on [0, 0], [0, 1] and [1, 1]."""
    answers = {
        "coherent": (None, "Ghent", None),
        "unsupported": ("Ida", "Ghent", "the Ghent."),
        "unfounded": ("Ida", "Ghent", None),
        "wrong": (None, "in Ghent", None),
    }
    question = {
        "task": "qa",
        "units": ["Ida built the mill.", "She was born in Ghent."],
        "evidence": [[0, 1]],
    }
    examples = [question | {"id": id, "question": f"Where ({id})?", "answers": ["Ghent"]} for id in answers]
    folder = tmp_path_factory.mktemp("questions")
    data = write_lines(folder / "mill.jsonl", examples)
    run = coherence.score(data, lambda spans: [answers[s["id"]][s["first"] + s["last"]] for s in spans])
    run.save(folder / "run")
    return folder / "run"
