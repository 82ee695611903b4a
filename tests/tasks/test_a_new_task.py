"""A new task is one class. Nothing else in the package knows of this one."""

from typing import Literal

import numpy as np
import pytest

import coherence
from coherence.schemas.examples import TextExample
from coherence.tasks.base import TASKS, Classes, Task
from tests import tiny
from tests.support import by_span, write_lines

STARS = ("unrated", "1", "2", "3", "4", "5")


@pytest.fixture
def reviews(tmp_path):
    class Rating(Task):
        """The stars of a review. An answer that is one star off is right too."""

        class Review(TextExample):
            task: Literal["rating"]

        kind = "rating"
        example_type = Review
        output = Classes(STARS)
        default = "unrated"

        def top_class(self, answer):
            return str(answer.label)

        def is_correct(self, answers, gold):
            pairs = zip(answers, gold, strict=True)
            return np.array(
                [a == b or (a.isdigit() and b.isdigit() and abs(int(a) - int(b)) == 1) for a, b in pairs]
            )

    records = [
        {
            "task": "rating",
            "id": stars,
            "units": ["I came.", f"{stars} stars."],
            "label": stars,
            "evidence": [[1]],
        }
        for stars in ("1", "3", "4", "5")
    ]
    yield write_lines(tmp_path / "reviews.jsonl", records)
    del TASKS["rating"]


def test_it_is_scored_saved_compared_and_tabulated(reviews, tmp_path):
    careful = coherence.score(reviews, by_span({(0, 0): "unrated"}, "4"))
    assert (careful.accuracy, careful.strict, careful.lenient) == pytest.approx((3 / 4, 3 / 4, 10 / 12))
    assert "task:rating|" in careful.signature
    assert careful.to_dict()["baseline"]["rules"]["accuracy"] == "always 4"
    assert list(careful.to_pandas().right) == [True, False, False, *[True] * 9]
    coherence.score(reviews, by_span({}, "4")).save(tmp_path / "hasty")

    strict = coherence.compare(careful, tmp_path / "hasty").to_dict()["strict"]
    assert (strict["difference"], strict["p"]) == (-3 / 4, 1 / 4)
    table = coherence.table(rows={"Careful": careful, "Hasty": tmp_path / "hasty"}, format="csv")
    assert table.text.endswith("Careful,75.0,75.0 (0.0),83.3 (+8.3)\nHasty,75.0,0.0 (-75.0),50.0 (-25.0)\n")
    assert "5 stars." in coherence.report(careful).html


def test_checkpoints_and_the_audit_work_on_it_too(reviews, tmp_path):
    classifier = tiny.save(tmp_path / "classifier", tiny.network(labels=STARS))
    language_model = tiny.save(tmp_path / "language-model", tiny.network("gpt2", "CausalLM"))
    for model in (classifier, language_model):
        assert coherence.score(reviews, model).to_dict()["model"]["classes"] == list(STARS)
    assert coherence.audit(reviews, classifier).baselines.majority.accuracy.total == 4
