from collections import Counter
from functools import partial
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score

import coherence
from coherence.stats.agreement import alpha, kappa
from tests.annotation.support import answered, judged, question, review, unlabelled
from tests.support import dialogue, stories, write_lines

YES, NO = "entailment", "not_entailment"


@pytest.fixture
def agreement(cli, tmp_path):
    def run(*examples, make=dialogue, options=("--json",)):
        records = [unlabelled(make(str(i), annotations=own)) for i, own in enumerate(examples)]
        return cli("agreement", write_lines(tmp_path / "a.jsonl", records), "--cluster", "id", *options)

    return run


def table(first, second):
    return Counter(zip(first, second, strict=True))


def alpha_of(examples, clusters=None):
    tables = [[table(*pair) for pair in combinations(own, 2)] for own in examples if len(own) > 1]
    return alpha(tables, np.arange(len(tables)) if clusters is None else clusters)


def kappa_of(examples, clusters=None):
    return kappa(
        [table(*own) for own in examples], np.arange(len(examples)) if clusters is None else clusters
    )


def alpha_by_definition(items):
    """One minus the disagreement within items over that between all pairable values, pair by pair."""
    items = [values for values in items if len(values) > 1]
    pooled = [value for values in items for value in values]
    within = sum((a != b) / (len(values) - 1) for values in items for a, b in permutations(values, 2))
    between = sum(a != b for a, b in permutations(pooled, 2))
    return 1 - (within / len(pooled)) / (between / (len(pooled) * (len(pooled) - 1))) if between else None


def test_alpha_of_krippendorffs_example_with_missing_values():
    """Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability" (2011): 0.743."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert round(alpha_of(units).value, 3) == 0.743


def ratings(people):
    """Examples, each a list of annotators' categories for its few items."""

    def example(items):
        row = st.lists(st.integers(0, 2), min_size=items, max_size=items).map(np.array)
        return st.lists(row, min_size=people[0], max_size=people[1])

    return st.lists(st.integers(1, 3).flatmap(example), min_size=1, max_size=6)


@settings(max_examples=25)
@given(ratings((1, 4)))
def test_alpha_follows_its_definition(examples):
    expected = alpha_by_definition([list(item) for own in examples for item in zip(*own, strict=True)])
    assert alpha_of(examples).value == (expected if expected is None else pytest.approx(expected))


@settings(max_examples=25)
@given(ratings((2, 2)))
def test_kappa_equals_scikit_learns(examples):
    first, second = (np.concatenate(own) for own in zip(*examples, strict=True))
    expected = pytest.approx(cohen_kappa_score(first, second)) if len({*first, *second}) > 1 else None
    assert kappa_of(examples).value == expected


def test_intervals_are_close_to_scipys_bootstrap_and_count_a_cluster_once():
    rng = np.random.default_rng(1)
    first = rng.integers(0, 2, 60)
    second = np.where(rng.random(60) < 0.2, 1 - first, first)

    def two_class_kappa(a, b, axis):
        chance = a.mean(axis) * b.mean(axis) + (1 - a.mean(axis)) * (1 - b.mean(axis))
        return ((a == b).mean(axis) - chance) / (1 - chance)

    expected = bootstrap((first, second), two_class_kappa, paired=True, method="percentile", rng=rng)
    # Twenty items that always move together are no more evidence than one.
    for items in (1, 20):
        pairs = [(np.repeat(a, items), np.repeat(b, items)) for a, b in zip(first, second, strict=True)]
        for estimate in (kappa_of, alpha_of):
            assert estimate(pairs).interval == pytest.approx(expected.confidence_interval, abs=0.06)
            in_fives = estimate(pairs * 5, np.tile(np.arange(60), 5))
            assert in_fives.interval == pytest.approx(estimate(pairs).interval, abs=0.02)


@pytest.mark.parametrize("clusters", [10, 20])
def test_intervals_cover_the_true_kappa_where_documents_differ(clusters):
    """Two fair coins that differ with a document's own probability, 0.2 on average: κ is 0.6."""
    rng, numbers = np.random.default_rng(0), np.repeat(np.arange(clusters), 5)
    covered = 0
    for _ in range(100):
        first = rng.integers(0, 2, len(numbers))
        second = first ^ (rng.random(len(numbers)) < rng.beta(0.5, 2, clusters)[numbers])
        low, high = kappa([{pair: 1} for pair in zip(first, second, strict=True)], numbers).interval
        covered += low <= 0.6 <= high
    assert covered >= 92


def test_examples_of_one_text_are_one_cluster_and_no_interval_is_empty(cli, tmp_path):
    def record(n):
        given = [judged(who, YES, [[0]]) if n % 2 else judged(who, NO, []) for who in "ab"]
        return unlabelled(dialogue(str(n), units=[f"Text {n // 4}.", "More."], annotations=given))

    file = write_lines(tmp_path / "a.jsonl", map(record, range(40)))
    by_text, by_id = (cli("agreement", file, "--json", *more).json for more in ([], ["--cluster", "id"]))
    assert (by_text["clusters"], by_id["clusters"]) == (10, 40)
    assert "in 10 clusters, by text" in cli("agreement", file).out
    # Wilson's interval for 10 of 10 starts at 10 / (10 + 1.96²).
    assert by_text["annotators"]["a"]["intervals"]["strict"] == pytest.approx([0.7225, 1], abs=1e-4)
    for level in ("label", "evidence", "spans"):
        assert by_text[level]["interval"][0] < by_id[level]["interval"][0] < by_id[level]["alpha"] == 1


def test_three_levels_and_the_ceiling_by_hand(agreement):
    found = agreement(
        [judged("a", YES, [[1]]), judged("b", YES, [[1, 2]])],
        [judged("a", YES, [[0, 1, 2]]), judged("b", YES, [[0, 2]])],
        [judged("a", NO, []), judged("b", YES, [[0]])],
        [judged("a", NO, [])],
    ).json
    # Labels: 5 of 6 are YES and one pair differs. Ticks: 4 and 5 of 9, and 3 differ.
    # Spans: a has 4 + 1 + 0 of 18 entailed, b has 2 + 1 + 3, and 2 + 0 + 3 differ.
    assert found["label"]["alpha"] == pytest.approx(1 - 5 * 2 / (2 * 5 * 1))
    assert found["evidence"]["alpha"] == pytest.approx(1 - 17 * 6 / (2 * 9 * 9))
    assert found["spans"]["alpha"] == pytest.approx(1 - 35 * 10 / (2 * 11 * 25))
    [pair] = found["spans"]["pairs"]
    assert (pair["annotators"], pair["examples"], pair["observed"]) == (["a", "b"], 3, 13 / 18)
    assert pair["kappa"] == pytest.approx(1 - 5 * 18 / (5 * 12 + 13 * 6))
    a = found["annotators"]["a"]
    assert (found["examples"], a["annotated"], a["examples"]) == (3, 4, 3)
    assert (a["accuracy"], a["strict"], a["lenient"]) == pytest.approx(
        (2 / 3, 1 / 3, (4 / 6 + 1 + 3 / 6) / 3)
    )


def test_each_example_weighs_the_same_however_many_judged_it(agreement):
    found = agreement(
        [judged("a", 1, [[1, 2]]), judged("b", 1, [[1, 2]]), judged("c", 1, [[0, 1]])],
        [judged("a", 1, [[1]]), judged("c", 0, [[1]])],
        make=stories,
    ).json
    # Of the four scored spans, [1,2] and [0,1] as evidence agree on [0,2] and [1,1].
    a = found["annotators"]["a"]
    assert (a["strict"], a["lenient"]) == pytest.approx(((1 / 2 + 0) / 2, ((1 + 2 / 4) / 2 + 0) / 2))
    assert [pair["examples"] for pair in found["spans"]["pairs"]] == [1, 2, 1]


def test_different_ticks_with_the_same_span_labels(agreement):
    found = agreement([judged("a", YES, [[0, 1, 2]]), judged("b", YES, [[0, 2]])]).json
    assert (found["spans"]["alpha"], found["evidence"]["alpha"], found["spans"]["interval"]) == (1, 0, None)


def test_null_where_nothing_varies(agreement):
    same = [[judged("a", NO, []), judged("b", NO, None)]] * 3
    found = agreement(*same).json
    for level in ("label", "evidence", "spans"):
        assert (found[level]["alpha"], found[level]["interval"], found[level]["pairs"][0]["kappa"]) == (
            None,
        ) * 3
    assert found["annotators"]["a"]["strict"] == 1
    assert "undefined, because nothing varies" in agreement(*same, options=()).out


def test_a_label_without_evidence_counts_for_the_label_alone(agreement):
    found = agreement([judged("a", YES, [[1]]), judged("b", YES, None), judged("c", None, None)]).json
    assert [found[level]["examples"] for level in ("label", "evidence", "spans")] == [1, 0, 0]
    assert found["annotators"]["b"]["strict"] is None
    assert "c" not in found["annotators"]


def test_the_order_of_examples_and_annotations_changes_nothing(agreement):
    examples = [[judged(who, YES, [[i * n % 3]]) for n, who in enumerate("abc")] for i in range(7)]
    assert agreement(*examples).json == agreement(*(own[::-1] for own in examples[::-1])).json


def test_what_is_not_independent_is_left_out_or_flagged(agreement):
    pair = [judged("a", YES, [[1]], saw=["suggestion"]), judged("[b]", NO, [])]
    found = agreement([*pair, judged("c", YES, [[1]], round=2)], options=())
    assert "suggestion was shown for 1 annotation" in found.err
    assert ("1 [b]" in found.out, "3 c" in found.out) == (True, False)
    assert "no agreement to measure" in agreement([pair[0], judged("c", YES, [[1]], round=2)]).err
    assert "round must be a whole number" in agreement([*pair, judged("c", NO, [], round="pilot")]).err


EVIDENCE = st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=2), min_size=1, max_size=2)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from("xy"), EVIDENCE), min_size=2, max_size=3), st.sampled_from([None, "z"])
)
def test_counted_spans_give_what_listing_them_gives(answers, default):
    spans = [set(range(first, last + 1)) for first in range(5) for last in range(first, 5)]
    listed = [
        [label if any({*one} <= span for one in ticks) else "z" for span in spans] for label, ticks in answers
    ]
    given = [judged(name, *answer) for name, answer in zip("abc", answers, strict=False)]
    found = coherence.agreement(
        [review(units=list("abcde"), default_label=default, annotations=given)]
    ).to_dict()
    assert found["spans"]["alpha"] == pytest.approx(alpha_by_definition(list(zip(*listed, strict=True))))
    assert found["spans"]["pairs"][0]["kappa"] == pytest.approx(cohen_kappa_score(*listed[:2]))


def test_a_text_with_two_million_spans(agreement):
    given = [judged("a", YES, [[999]]), judged("b", YES, [[999, 1000]])]
    found = agreement(given, make=partial(dialogue, units=["A line."] * 2000)).json
    # Only the 1,000 spans that end at unit 999 hold one's evidence and not the other's.
    assert found["spans"]["pairs"][0]["observed"] == 1 - 1000 / (2000 * 2001 / 2)


def test_answers_agree_where_they_match(agreement):
    typed = [("Ghent", "ghent."), ("Ida", "Ida Smit"), ("yes", "Yes"), ("yes", None), (None, None)]
    given = [
        [answered(name, text, [[1]] if text else []) for name, text in zip("ab", pair, strict=True)]
        for pair in typed
    ]
    found = agreement(*given, make=question).json
    labels = [("ghent", "ghent"), ("ida", "ida smit"), ("yes", "yes"), ("yes", "-"), ("-", "-")]
    spans = [pair if holds else ("-", "-") for pair in labels for holds in (0, 1, 1, 1, 1, 0)]
    for level, items in (("label", labels), ("spans", spans)):
        assert found[level]["alpha"] == pytest.approx(alpha_by_definition(items))
        assert found[level]["pairs"][0]["kappa"] == pytest.approx(
            cohen_kappa_score(*zip(*items, strict=True))
        )
    assert found["annotators"]["a"]["accuracy"] == 3 / 5
    by_f1 = agreement(*given, make=question, options=("--json", "--match", "f1")).json
    assert by_f1["annotators"]["a"]["accuracy"] == 4 / 5


def test_without_a_default_label_the_ceiling_counts_only_the_golds_spans(agreement):
    found = agreement([judged("a", "Good", [[0]]), judged("b", "good", [[0, 1]])], make=review).json
    # a scores [0,0] and [0,1], and b only [0,1].
    assert [found["annotators"][name]["lenient"] for name in "ab"] == [1, 1 / 2]
    assert (found["label"]["pairs"][0]["observed"], found["spans"]["pairs"][0]["observed"]) == (1, 2 / 3)
