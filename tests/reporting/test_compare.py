"""The paired tests against scipy and statsmodels, and `coherence compare`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

import coherence
from coherence.stats import paired
from coherence.stats.intervals import bootstrap
from tests.reporting.support import BERT, ROBERTA, as_sampled, dialogues, save_run
from tools.experiments.interval_coverage import coverage

FIGURES = ("accuracy", "strict", "lenient")


def scipy_permutation(differences, resamples=np.inf):
    options = {"permutation_type": "samples", "n_resamples": resamples, "rng": 0}
    return stats.permutation_test((differences,), np.mean, **options).pvalue


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 60))
def test_mcnemar_agrees_with_statsmodels(up, down, same):
    expected = mcnemar([[same, up], [down, 0]], exact=True).pvalue
    assert paired.mcnemar(np.repeat([1.0, -1.0, 0.0], [up, down, same])) == pytest.approx(expected)


@given(st.lists(st.integers(-6, 6), min_size=2, max_size=9))
def test_the_exact_permutation_test_agrees_with_scipy(sixths):
    expected = scipy_permutation(np.array(sixths, dtype=float))  # whole numbers, so scipy sees every tie
    assert paired.permutation((np.array(sixths) / 6).round(12), seed=0) == pytest.approx(expected)


def test_the_sampled_permutation_test_and_the_interval_agree_with_scipy():
    differences = np.random.default_rng(1).normal(0.03, 0.3, 172).round(2)
    p = paired.permutation(differences, seed=0)
    assert 0.05 < p < 0.95
    assert p == pytest.approx(scipy_permutation(differences, 9_999), abs=0.03)
    assert p == paired.permutation(-differences[::-1], seed=0)
    expected = stats.bootstrap((differences,), np.mean, method="percentile", rng=0).confidence_interval
    assert bootstrap(differences, seed=0) == pytest.approx(tuple(expected), abs=0.003)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_holm_agrees_with_statsmodels(no_collection, ps):
    assert paired.holm(ps) == pytest.approx(multipletests(ps, method="holm")[1].tolist())


@pytest.fixture(scope="module")
def no_collection():
    """statsmodels collects garbage on every call, which takes long once torch is loaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gc.collect", lambda: 0)
        yield


@pytest.mark.parametrize(("up", "down"), [(20, 12), (10, 2), (45, 30)])
def test_the_estimated_number_of_examples_gives_mcnemar_80_percent_power(up, down):
    n = paired.examples_needed(np.repeat([1.0, -1.0, 0.0], [up, down, 172 - up - down]), binary=True)
    chances = np.array([up, down, 172 - up - down]) / 172
    ups, downs, _ = np.random.default_rng(0).multinomial(n, chances, size=20_000).T
    power = np.mean(2 * stats.binom.cdf(np.minimum(ups, downs), ups + downs, 0.5) <= 0.05)
    assert 0.79 < power < 0.86  # an approximation, which errs upwards where few examples change


def test_the_estimated_number_of_examples_gives_lenient_80_percent_power():
    rng = np.random.default_rng(0)
    differences = rng.choice([-0.5, -0.2, 0, 0.2, 0.5], 172, p=[0.08, 0.1, 0.5, 0.17, 0.15])
    n = paired.examples_needed(differences, binary=False)
    assert 0.77 < np.mean(stats.ttest_1samp(rng.choice(differences, (n, 3000)), 0).pvalue <= 0.05) < 0.83


@pytest.mark.slow("draws thousands of bootstrap intervals")
@pytest.mark.parametrize(
    ("values", "chances"),
    [
        ([0, 1], [0.45, 0.55]),
        ([0, 1 / 3, 2 / 3, 5 / 6, 1], [0.1, 0.1, 0.1, 0.15, 0.55]),
        ([-1, 0, 1], [0.08, 0.74, 0.18]),
        ([-1, -1 / 3, 0, 1 / 6, 1], [0.03, 0.07, 0.66, 0.16, 0.08]),
    ],
    ids=["strict", "lenient", "difference in strict", "difference in lenient"],
)
def test_95_percent_intervals_cover_about_95_percent_at_172_examples(values, chances):
    population = np.repeat(values, np.round(100 * np.array(chances)).astype(int)).astype(float)
    assert 0.925 < coverage(population, examples=172, trials=600, seed=0) < 0.975


def test_the_figures_of_a_comparison(cli, bert, roberta):
    found = cli("compare", bert, roberta, "--json").json
    assert [found[figure]["difference"] for figure in FIGURES] == pytest.approx([0.1, 0.3, 7 / 60])
    # One, three and five examples get better and none worse, which fair coins do with these chances.
    assert [found[figure]["p"] for figure in FIGURES] == pytest.approx([1, 2 / 2**3, 2 / 2**5])
    assert [(found[figure]["better"], found[figure]["worse"]) for figure in FIGURES] == [
        (1, 0),
        (3, 0),
        (5, 0),
    ]
    assert found["strict"]["interval"] == pytest.approx([0, 0.6], abs=0.1)
    assert [change["id"] for change in found["changed"]] == ["e4", "e5", "e6", "e8", "e7"]
    assert found["changed"][3] == {
        "id": "e8",
        "accuracy": [0, 1],
        "strict": [0, 0],
        "lenient": pytest.approx([2 / 6, 5 / 6]),
    }
    backwards = cli("compare", roberta, bert, "--json").json
    assert backwards["strict"]["difference"] == pytest.approx(-0.3)
    assert backwards["lenient"]["p"] == found["lenient"]["p"]


def test_identical_runs_give_p_1(cli, bert):
    found = cli("compare", bert, bert, "--json").json
    for figure in FIGURES:
        assert (found[figure]["difference"], found[figure]["p"]) == (0, 1)
        assert (found[figure]["interval"], found[figure]["more_examples"]) == ([0, 0], None)
    assert found["changed"] == []
    assert "10 annotated examples, 0 changed" in cli("compare", bert, bert).out


def test_examples_are_paired_by_content_whatever_their_order_and_ids(cli, bert, tmp_path):
    renamed = [example | {"id": f"e{i}"} for i, example in enumerate(dialogues()[::-1])]
    assert (
        cli("compare", bert, save_run(tmp_path / "run", BERT[::-1], renamed), "--json").json["changed"] == []
    )


def test_three_runs_get_holms_correction(cli, bert, roberta, tmp_path):
    arguments = "compare", bert, roberta, save_run(tmp_path / "perfect", "c" * 10)
    pairs = cli(*arguments, "--json").json["pairs"]
    assert [(pair["a"]["name"], pair["b"]["name"]) for pair in pairs] == [
        ("bert", "roberta"),
        ("bert", "perfect"),
        ("roberta", "perfect"),
    ]
    assert [pair["strict"]["p_unadjusted"] for pair in pairs] == pytest.approx([1 / 4, 1 / 32, 1 / 4])
    assert [pair["strict"]["p"] for pair in pairs] == pytest.approx([2 / 4, 3 / 32, 2 / 4])
    assert "Holm's correction for 3 pairs" in cli(*arguments).out


def test_the_terminal_lists_the_changes_as_text(cli, tmp_path):
    examples = [example | {"id": f"[red]\x1b[2J{i}"} for i, example in enumerate(dialogues(12))]
    runs = [save_run(tmp_path / letter, letter * 12, examples) for letter in "wc"]
    lines = [" ".join(line.split()) for line in cli("compare", *runs).out.splitlines()]
    assert "Strict 0.0 100.0 +100.0 [+100.0, +100.0] 0.0005 12/0 0" in lines
    assert r"[red]\x1b[2J0 wrong → right wrong → right 33.3 → 100.0" in lines
    assert "and 2 more; --all lists them" in lines
    assert cli("compare", *runs, "--all").out.count("[red]") == 12


def test_what_cannot_be_paired_is_refused(cli, bert, old_protocol, tmp_path):
    assert "two or more" in cli("compare", bert).err
    assert "protocol (stated against emnlp2021)" in cli("compare", bert, old_protocol).err
    assert "+30.0†" in cli("compare", bert, old_protocol, "--allow-mixed").out
    fewer = save_run(tmp_path / "fewer", ROBERTA[:9])
    assert "cannot be paired" in cli("compare", bert, fewer, "--allow-mixed").err
    bare = save_run(tmp_path / "bare", "cw", [one | {"evidence": None} for one in dialogues(2)])
    assert "no example with annotated evidence" in cli("compare", bare, bare).err


def test_choice_under_emnlp2021_has_a_test_for_accuracy_alone(cli, story_runs):
    found = cli("compare", story_runs / "emnlp2021", story_runs / "emnlp2021", "--json").json
    assert [found[figure]["p"] for figure in FIGURES] == [1, None, None]
    assert (found["strict"]["difference"], found["strict"]["interval"]) == (0, None)


def test_sampled_figures_are_marked(cli, bert, roberta, tmp_path):
    out = cli("compare", as_sampled(bert, tmp_path / "a"), as_sampled(roberta, tmp_path / "b")).out
    assert all(text in out for text in ("≤40.0", "≤70.0", "≈78.3", "no bound"))


@pytest.mark.parametrize(
    ("patterns", "sentence"),
    [
        (
            ["c" * 10, "u" * 10],
            "A has a higher strict coherence than B, 100.0 against 0.0, and the difference "
            "of 100.0 points is significant (p = 0.0020).",
        ),
        (
            ["cuu", "ccu"],
            "B has a higher strict coherence than A, 66.7 against 33.3, but the difference of 33.3 "
            "points is not significant (p = 1.0000).",
        ),
        (["cu", "uc"], "A and B have the same strict coherence, 50.0."),
        (
            ["ccu", "uuu", "ccc"],
            "C has the highest strict coherence, 100.0 against 66.7 for the next, A, but",
        ),
    ],
)
def test_one_sentence_says_which_run_is_better(patterns, sentence, tmp_path):
    runs = [save_run(tmp_path / name, pattern) for name, pattern in zip("ABC", patterns, strict=False)]
    assert sentence in str(coherence.compare(runs))


def test_questions_are_compared(questions, cli):
    by_f1 = coherence.rescore(questions, match="f1")
    compared = coherence.compare(questions, by_f1, allow_mixed=True)
    assert (compared.to_dict()["strict"]["a"], compared.to_dict()["strict"]["b"]) == (0.25, 0.5)
    assert [change["id"] for change in compared.to_dict()["changed"]] == ["wrong"]
    assert "their signatures differ" in str(compared)
