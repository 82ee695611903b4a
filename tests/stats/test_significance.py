"""The tests against scipy and statsmodels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from coherence.stats.significance import (
    design_effect,
    design_effects,
    examples_needed,
    holm,
    log_p_binomial,
    log_p_fisher,
    sign_flip,
)


def alone(values):
    return values, np.arange(len(values))


def scipy_permutation(differences, resamples=np.inf):
    options = {"permutation_type": "samples", "n_resamples": resamples, "rng": 0}
    return stats.permutation_test((differences,), np.mean, **options).pvalue


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 60))
def test_mcnemar_agrees_with_statsmodels(up, down, same):
    expected = mcnemar([[same, up], [down, 0]], exact=True).pvalue
    assert sign_flip(*alone(np.repeat([1.0, -1.0, 0.0], [up, down, same])), 0) == pytest.approx(expected)


@given(st.lists(st.integers(-6, 6), min_size=2, max_size=9))
def test_the_exact_permutation_test_agrees_with_scipy(sixths):
    expected = scipy_permutation(np.array(sixths, dtype=float))  # whole numbers, so scipy sees every tie
    assert sign_flip(*alone(np.array(sixths) / 6), 0) == pytest.approx(expected)


def test_the_sampled_permutation_test_agrees_with_scipy():
    differences = np.random.default_rng(1).normal(0.03, 0.3, 172)
    p = sign_flip(*alone(differences), 0)
    assert 0.05 < p < 0.95
    assert p == pytest.approx(scipy_permutation(differences, 9_999), abs=0.03)
    assert p == sign_flip(*alone(-differences[::-1]), 0)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm_agrees_with_statsmodels(no_collection, ps):
    assert holm(ps) == pytest.approx(multipletests(ps, method="holm")[1].tolist())


@pytest.fixture(scope="module")
def no_collection():
    """statsmodels collects garbage on every call, which takes long once torch is loaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gc.collect", lambda: 0)
        yield


@pytest.mark.parametrize(("up", "down"), [(20, 12), (10, 2), (45, 30)])
def test_the_estimated_number_of_examples_gives_mcnemar_80_percent_power(up, down):
    n = examples_needed(*alone(np.repeat([1.0, -1.0, 0.0], [up, down, 172 - up - down])))
    chances = np.array([up, down, 172 - up - down]) / 172
    ups, downs, _ = np.random.default_rng(0).multinomial(n, chances, size=20_000).T
    power = np.mean(2 * stats.binom.cdf(np.minimum(ups, downs), ups + downs, 0.5) <= 0.05)
    assert 0.79 < power < 0.86  # an approximation, which errs upwards where few examples change


def test_the_estimated_number_of_examples_gives_lenient_80_percent_power():
    rng = np.random.default_rng(0)
    differences = rng.choice([-0.5, -0.2, 0, 0.2, 0.5], 172, p=[0.08, 0.1, 0.5, 0.17, 0.15])
    n = examples_needed(*alone(differences))
    assert 0.77 < np.mean(stats.ttest_1samp(rng.choice(differences, (n, 3000)), 0).pvalue <= 0.05) < 0.83


@given(st.integers(10, 2000), st.data())
def test_p_values_are_scipys_above_the_mean(total, data):
    drawn, marked = (data.draw(st.integers(1, total - 1)) for _ in range(2))
    hits = data.draw(st.integers(drawn * marked // total + 1, min(drawn, marked)))
    assert log_p_fisher(hits, drawn, marked, total)[0] == pytest.approx(
        stats.hypergeom.logsf(hits - 1, total, marked, drawn), abs=1e-6
    )
    terms = stats.binom.logpmf(np.arange(hits, drawn + 1), drawn, marked / total)
    assert log_p_binomial(hits, drawn, drawn * marked / total)[0] == pytest.approx(
        np.logaddexp.reduce(terms), abs=1e-6
    )


def test_whole_clusters_are_swapped():
    differences, clusters = np.array([1.0, 1, 1, 1, -1, 1, 0, 1]), np.array([0, 0, 0, 3, 3, 5, 6, 7])
    assert sign_flip(differences, clusters, 0) == pytest.approx(scipy_permutation(np.array([3, 0, 1, 0, 1])))


def test_copies_of_each_example_tell_no_more_than_the_example():
    differences, clusters = alone(np.repeat([1.0, -1.0, 0.0], [9, 2, 20]))
    copies = np.repeat(differences, 4), np.repeat(clusters, 4)
    assert sign_flip(*copies, 0) == pytest.approx(sign_flip(differences, clusters, 0))
    assert examples_needed(*copies) == pytest.approx(4 * examples_needed(differences, clusters), rel=0.15)
    assert (
        design_effect(*copies)
        == design_effects(csr_array(copies[0][:, None] != 0), copies[1], copies[0] > 0)[0]
        == 4
    )
    assert log_p_fisher(36, 44, 60, 124, 4) == pytest.approx(log_p_fisher(9, 11, 15, 31))
    assert log_p_binomial(36, 44, 22, 4) == pytest.approx(log_p_binomial(9, 11, 5.5))
