import json

import jsonschema
import pytest

import coherence
from tests.support import ROOT, dialogue, oracle, read_lines, stories
from tools.generate import generate


def validator(name):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text(encoding="utf-8"))
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_files_follow_the_models():
    for path, text in generate().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m tools.generate"


@pytest.mark.parametrize("name", ["starter-dialogues", "starter-stories"])
def test_a_saved_run_fits_the_schemas(name, tmp_path):
    coherence.score(name, oracle(read_lines(ROOT / f"annotations/{name}.jsonl"))).save(tmp_path)
    assert validator("run").is_valid(json.loads((tmp_path / "run.json").read_text(encoding="utf-8")))
    assert all(map(validator("example").is_valid, read_lines(tmp_path / "examples.jsonl")))
    assert all(map(validator("prediction").is_valid, read_lines(tmp_path / "predictions.jsonl")))


@pytest.mark.parametrize(
    "record", [dialogue(label="yes"), dialogue(evidence=[[]]), dialogue(evidence=[[-1]]), stories(stories=[])]
)
def test_the_example_schema_refuses_a_wrong_shape(record):
    assert not validator("example").is_valid(record)
