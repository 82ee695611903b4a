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


@pytest.fixture(scope="session")
def retrieval():
    """Ten passages. The first three questions have passages 0 and 7 as their evidence. The rest miss."""
    needs = {"whole": {0, 7}, "part": {7}, "memory": set(), "half": {0}, "recalled": set()}
    gold = {name: ["doc-0", "doc-7"] for name in ("whole", "part", "memory")}
    gold |= {"half": ["doc-0", "<b>lost"]} | {name: ["z"] for name in ("recalled", "abstains", "guesses")}
    rows = [
        {"id": name, "question": "Where?", "answers": ["Ghent"], "gold_ids": ids}
        | {"context": [f"Passage {n} of {name}. " + "It goes on and on. " * 25 for n in range(10)]}
        | {"passage_ids": [f"doc-{n}" for n in range(10)]}
        for name, ids in gold.items()
    ]

    def answer(line):
        knows = needs.get(line["id"], {-1}) <= set(line["units"])
        return "Ghent" if knows else "Paris" if line["id"] == "guesses" else None

    return coherence.score(rows, lambda lines: list(map(answer, lines)), protocol="subsets", control=True)


@pytest.fixture(scope="session")
def review_in_words():
    """800 words, and no default label. The model is wrong on the two that are the evidence, alone."""
    units = [f"w{n}" for n in range(800)]
    review = {
        "task": "classification",
        "id": "film",
        "units": units,
        "label": "good",
        "evidence": [[700, 701]],
    }
    other = review | {"id": "other", "label": "bad", "units": units[::-1]}

    def model(lines):
        return ["good" if len(line["units"]) > 2 else "bad" for line in lines]

    return coherence.score([review, other], model, protocol="subsets")
