import json

import pytest

import coherence
from coherence import CoherenceError
from tests.support import by_span, dialogue, read_lines, stories, write_lines

LEANING = by_span({(0, 2): [0.1, 0.9], (1, 2): [0.1, 0.9]}, [0.4, 0.6])


@pytest.fixture
def saved(tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [stories(str(i), topic="bikes") for i in range(10)])
    coherence.score(data, LEANING, threshold=0.1).save(tmp_path / "run")
    data.unlink()
    return tmp_path / "run"


def test_a_run_opens_without_its_data_or_model(saved):
    run = coherence.load_run(saved)
    assert (run.accuracy, run.strict, run.lenient) == (1, 0, 0.5)
    assert read_lines(saved / "examples.jsonl")[0] == stories("0", topic="bikes")
    assert run.to_pandas().loc[0, ["first", "last", "gold", "prediction", "right", "p_1"]].tolist() == [
        *(0, 1, None, 1, False, 0.6)
    ]


def test_rescoring_under_another_threshold(saved, cli):
    assert cli("rescore", saved, "--threshold", 0.5, "--json").json["strict"] == 1
    assert cli("rescore", saved, "--cross-validate", "--json").json["threshold"]["values"] == [0.25] * 5


def test_rescoring_warns_of_a_truncation_that_is_not_the_protocols(saved, cli):
    result = cli("rescore", saved, "--protocol", "emnlp2021", "--json")
    assert result.json["intervals"]["strict"] is None
    assert (
        "emnlp2021 cuts inputs at 128 tokens, but the truncation of these predictions is unknown"
        in result.err
    )


def test_a_run_with_a_full_set_opens_whole(tmp_path):
    larger = write_lines(tmp_path / "all.jsonl", [dialogue(), dialogue("b", hypothesis="B.", evidence=None)])
    run = coherence.score(
        write_lines(tmp_path / "data.jsonl", [dialogue()]), by_span({}, "entailment"), full_set=larger
    )
    run.save(tmp_path / "run")
    assert coherence.rescore(tmp_path / "run").to_dict() == run.to_dict()


def test_saving_destroys_nothing_unasked(saved, tmp_path):
    run = coherence.load_run(saved)
    with pytest.raises(CoherenceError, match="overwrite=True"):
        run.save(saved)
    run.save(saved, overwrite=True)
    (tmp_path / "predictions.jsonl").write_text("mine")
    with pytest.raises(CoherenceError, match="not a run"):
        run.save(tmp_path, overwrite=True)
    assert (tmp_path / "predictions.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("predictions.jsonl", "[0.4, 0.6]", "[0.5, 0.5]", "no longer give the figures"),
        ("examples.jsonl", "Mia", "Ana", "no longer give the figures"),
        ("run.json", '"version": 1', '"version": 2', "upgrade"),
        ("run.json", "{", "", "damaged"),
    ],
)
def test_an_edited_run_is_refused(name, old, new, message, saved):
    (saved / name).write_text((saved / name).read_text().replace(old, new))
    with pytest.raises(CoherenceError, match=message):
        coherence.load_run(saved)


def test_the_record_is_versioned(saved):
    assert json.loads((saved / "run.json").read_text())["version"] == 1
