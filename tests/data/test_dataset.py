"""Choosing some of the examples."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError

ROWS = [{"premise": f"Room {n}.", "hypothesis": "So.", "label": "entailment"} for n in range(12)]


@given(st.permutations(ROWS), st.integers(1, 11), st.integers(0, 99), st.booleans())
def test_a_sample_does_not_depend_on_the_order_and_lies_within_a_larger_one(shuffled, n, seed, has_ids):
    def drawn(rows, n):
        rows = [row | {"id": row["premise"]} for row in rows] if has_ids else rows
        return {example.units[0] for example in coherence.read(rows, sample=n, seed=seed)}

    assert len(drawn(ROWS, n)) == n
    assert drawn(ROWS, n) == drawn(shuffled, n) < drawn(ROWS, n + 1)


def test_every_example_is_drawn_about_as_often():
    dataset = coherence.read(ROWS)
    ids = [example.id for seed in range(400) for example in coherence.read(dataset, sample=3, seed=seed)]
    assert all(70 < ids.count(example.id) < 130 for example in dataset)


def test_a_subset_keeps_the_label_set_and_says_what_it_is():
    first = coherence.read([*ROWS, ROWS[0] | {"label": "neutral"}], limit=2)
    assert (first.name, coherence.read(first).task.output.ways) == ("list (first 2)", 3)
    reviews = coherence.read([{"sentence": "Hm.", "label": label} for label in "abc"], sample=1, seed=4)
    assert reviews.name == "list (sample of 1, seed 4)"
    assert coherence.read(reviews).task.output.names == ("a", "b", "c")


@pytest.mark.parametrize(
    "options", [{"sample": 0}, {"limit": -1}, {"sample": 0.5}, {"sample": 1, "limit": 1}]
)
def test_a_size_that_means_nothing_is_refused(options):
    with pytest.raises(CoherenceError, match=min(options)):
        coherence.read(ROWS, **options)
