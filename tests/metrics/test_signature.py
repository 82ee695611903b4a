import pytest

import coherence
from coherence.metrics.signature import parse
from tests.support import by_span, dialogue, stories, write_lines

DATA = [dialogue("a"), dialogue("b", hypothesis="Another.")]
STORIES = [stories("a"), stories("b", label=0)]


@pytest.fixture
def signature(tmp_path):
    def of(records, answer="entailment", **options):
        path = write_lines(tmp_path / "data.jsonl", records)
        return parse(coherence.score(path, by_span({}, answer), **options).signature)

    return of


def differing(one, other):
    return {name for name in one if one[name] != other[name]}


def test_the_model_order_and_unknown_keys_play_no_part(signature):
    assert signature(DATA) == signature([one | {"note": "x"} for one in DATA[::-1]], "not_entailment")


@pytest.mark.parametrize(
    "change", [{"hypothesis": "Else."}, {"evidence": [[2]]}, {"evidence": None}, {"units": ["a", "b"]}]
)
def test_the_content_is_hashed(change, signature):
    assert differing(signature(DATA), signature([DATA[0] | change, DATA[1]])) == {"data"}


def test_each_setting_has_its_part(signature):
    assert differing(signature(DATA), signature(DATA, protocol="emnlp2021")) == {"protocol"}
    assert differing(signature(DATA), signature(DATA, template="{text}")) == {"template"}
    low, high = (signature(STORIES, [0.2, 0.8], threshold=rho) for rho in (0.1, 0.5))
    assert differing(low, high) == {"rho"}
    assert low["truncation"] == "unknown"


def test_order_counts_where_the_figures_depend_on_it(signature):
    forwards, backwards = (
        signature(one, [0.2, 0.8], protocol="emnlp2021") for one in (STORIES, STORIES[::-1])
    )
    assert differing(forwards, backwards) == {"data"}
