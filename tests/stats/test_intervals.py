import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from coherence.stats.confusion import class_scores
from coherence.stats.intervals import DIFFERENCE, SHARE, Rate, estimate, mean_of
from tools.experiments.interval_coverage import CLUSTERS, SIZES, simulate


@given(st.integers(2, 500), st.data())
def test_a_share_of_independent_examples_has_wilsons_interval(total, data):
    hits = data.draw(st.integers(0, total))
    rate = Rate.among(np.arange(total) < hits, np.arange(total))
    assert rate.interval == pytest.approx(proportion_confint(hits, total, method="wilson"), abs=1e-9)


@pytest.mark.parametrize("size", [1, 17])
def test_none_of_twenty_clusters(size):
    none = np.zeros(20 * size)
    assert mean_of(none, np.arange(20).repeat(size)).interval == pytest.approx((0, 0.161), abs=1e-3)


@given(st.lists(st.tuples(st.integers(-6, 6), st.integers(0, 5)), min_size=1, max_size=30), st.randoms())
def test_an_interval_has_width_holds_its_value_and_ignores_the_order(pairs, rng):
    def interval():
        sixths, clusters = np.array(pairs).T
        return mean_of(sixths / 6, clusters, DIFFERENCE)

    found = interval()
    if len({cluster for _, cluster in pairs}) == 1:
        assert found.interval is None
    else:
        assert -1 <= found.interval[0] <= found.value <= found.interval[1] <= 1
        assert found.interval[1] - found.interval[0] > 0.01
        rng.shuffle(pairs)
        assert interval().interval == pytest.approx(found.interval, abs=1e-9)


def test_with_many_clusters_it_is_the_usual_cluster_robust_interval():
    rng, clusters = np.random.default_rng(0), np.arange(2000).repeat(8)
    values = rng.binomial(6, rng.beta(2, 2, 2000)[clusters]) / 6
    fit = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    assert mean_of(values, clusters).interval == pytest.approx(tuple(fit.conf_int()[0]), abs=2e-4)
    (jackknifed,) = estimate(
        lambda n, rows: n @ rows / n.sum(1, keepdims=True), values[:, None], clusters, SHARE
    )
    assert jackknifed.interval == pytest.approx(tuple(fit.conf_int()[0]), abs=1.5e-3)


def test_the_interval_of_f1_is_near_the_bootstraps_and_copies_do_not_narrow_it():
    rng = np.random.default_rng(0)
    gold = rng.integers(2, size=200)
    given = np.where(rng.random(200) < 0.5, gold, rng.integers(2, size=200))

    def f1(a, b, axis):
        return 2 * (a * b).sum(axis) / (a + b).sum(axis)

    expected = stats.bootstrap((gold, given), f1, paired=True, n_resamples=2000, rng=0).confidence_interval
    for times in (1, 5):
        found = class_scores(gold.repeat(times), given.repeat(times), "ab", np.arange(200).repeat(times))
        assert found.f1["b"].interval == pytest.approx(tuple(expected), abs=0.01)
    assert class_scores(gold, gold, "ab", np.arange(200)).macro_f1.interval[0] == pytest.approx(
        0.981, abs=1e-3
    )


@pytest.mark.parametrize("sizes", SIZES)
@pytest.mark.parametrize("clusters", CLUSTERS)
def test_intervals_cover_and_tests_hold_their_level(clusters, sizes):
    *covered, rejected = simulate(clusters, sizes, mean=0.7, correlation=0.2, trials=250)
    assert min(covered) >= 0.92
    assert rejected <= 0.07


def test_the_f1_of_a_rare_class_rests_on_its_own_examples():
    """None of 4 is right. Wilson's interval of that ends at 0.490, which is an F1 of 0.658."""
    gold = np.array([0] * 196 + [1] * 4)
    scores = class_scores(gold, np.zeros(200, dtype=int), ["common", "rare"], np.arange(200))
    assert scores.f1["rare"].interval == pytest.approx((0, 0.658), abs=1e-3)
