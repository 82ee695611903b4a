import gzip
import json
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import saved
from tests.support import by_span, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def review(id, label, default):
    units = ["I saw it.", "A joy."]
    return {
        "task": "classification",
        "id": id,
        "units": units,
        "label": label,
        "default_label": default,
        "evidence": [[1]],
    }


def test_null_is_no_class_even_where_one_is_called_none():
    data = write_lines(Path("d.jsonl"), [review("a", "good", "none")])
    with pytest.raises(CoherenceError, match="label null means undecided"):
        coherence.score(data, by_span({(0, 0): None}, "good"))


@pytest.mark.parametrize(("label", "default"), [(True, False), (2.5, 0.5), (1, 0)])
def test_a_label_reads_in_predictions_as_in_data(label, default):
    data = write_lines(Path("d.jsonl"), [review("a", label, default)])
    lines = [
        {"id": "a", "first": a, "last": b, "label": label if b else default}
        for a, b in [(0, 0), (0, 1), (1, 1)]
    ]
    assert coherence.score(data, predictions=write_lines(Path("p.jsonl"), lines)).strict == 1


LINES = [
    {"id": "a", "first": a, "last": b, "label": "good" if b else "none"} for a, b in [(0, 0), (0, 1), (1, 1)]
]
JSON_LINES = "".join(f"{json.dumps(line)}\r\n" for line in LINES).encode()


@pytest.mark.parametrize(
    "content",
    [gzip.compress(JSON_LINES), b"\xef\xbb\xbf\n" + json.dumps(LINES, indent=1).encode()],
    ids=["gz", "array"],
)
def test_predictions_as_people_save_them(content):
    assert coherence.score([review("a", "good", "none")], predictions=saved(Path("p"), content)).strict == 1


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("coherence.io.files.MAX_LINE", 20)
    with pytest.raises(CoherenceError, match="has a line of over 20 characters"):
        coherence.score([review("a", "good", "none")], predictions=saved(Path("p"), JSON_LINES))
