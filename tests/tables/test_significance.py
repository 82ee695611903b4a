"""Marks of significance. Where n examples differ, all in one direction, p is 2 / 2**n."""

import pytest

import coherence
from coherence import CoherenceError
from tests.reporting.support import as_sampled, by_letters, dialogues, under_subsets, with_open_annotated
from tests.tables.support import cells, tabular

UP, DOWN = r"\textsuperscript{$\Uparrow$}", r"\textsuperscript{$\Downarrow$}"


def run(pattern, **options):
    return coherence.score(dialogues(), by_letters(pattern, dialogues()), **{"cluster": "id"} | options)


@pytest.fixture(scope="module")
def coherent():
    """By the number of coherent examples, of ten. All have an accuracy of 100."""
    return {number: run("c" * number + "u" * (10 - number)) for number in (0, 3, 4, 7, 10)}


def strict(rows, **options):
    found = cells(coherence.table(rows=rows, figures="strict", **options).text)
    return [found[name][0] for name in rows]


def test_the_family_is_all_pairs_for_the_best_and_the_comparisons_for_a_baseline(coherent):
    """Seven examples give p = 1/64 and six 1/32, which pass in a family of one. Four give 1/8."""
    two = {"A": coherent[10], "B": coherent[4]}
    assert strict(two, significance=True) == ["100.0", "40.0⇓"]
    three = two | {"C": coherent[0]}
    assert strict(three, significance=True) == ["100.0", "40.0", "0.0⇓"]  # 2/32 after Holm
    assert strict(three, baseline="A") == ["100.0", "40.0⇓", "0.0⇓"]
    assert strict(three, baseline="c") == ["100.0⇑", "40.0", "0.0"]
    assert [pair["strict"]["p"] < 0.05 for pair in coherence.compare(three).to_dict()["pairs"]] == [
        False,
        True,
        False,
    ]


def test_the_caption_says_what_a_mark_means(coherent):
    rows = {"A": coherent[10], "B": coherent[3]}
    best, against = (
        coherence.table(rows=rows, **one).caption for one in ({"significance": True}, {"baseline": "B"})
    )
    assert "⇓ marks a figure that is significantly worse than the best" in best
    assert (
        "Holm's correction for all pairs of systems within each column. The tests are on 10 clusters" in best
    )
    assert (
        "⇑ and ⇓ mark a figure that is significantly higher and lower than that of B: p below 0.05" in against
    )
    assert "Holm's correction for the comparisons with B within each column" in against


def test_the_tests_are_of_clusters(coherent):
    rows = {"A": coherent[10], "B": coherence.rescore(coherent[0], cluster="label")}
    assert strict(rows, significance=True) == ["100.0", "0.0"]
    assert "1 cluster, by label, which are too few" in coherence.table(rows=rows, significance=True).caption


def test_seeds_are_tested_by_each_examples_mean(coherent):
    """Each seed fails on three examples, which alone give p = 1/4; together they fail on six."""
    rows = {"A": coherent[10], "B": [coherent[7], run("uuu" + "c" * 7)]}
    assert strict(rows, baseline="A") == ["100.0", "70.0⇓ ± 0.0"]
    assert "each example's mean over the runs" in coherence.table(rows=rows, baseline="A").caption


def test_a_higher_sufficiency_is_the_worse():
    rows = {"A": under_subsets([0.6] * 6), "B": under_subsets([0.9] * 6)}
    result = coherence.table(rows=rows, figures="sufficiency", significance=True)
    assert [cells(result.text)[name] for name in "AB"] == [["10.0⇑"], ["-20.0"]]
    assert "(for sufficiency, ⇑)" in result.caption


def test_bounds_and_other_signatures_have_no_test(coherent, tmp_path):
    rows = {
        name: with_open_annotated(letters, 6)
        for name, letters in (("A", "ccccccw"), ("B", "uuuuuuw"), ("C", "uuuuuuc"))
    }
    assert strict(rows, significance=True) == ["88.9", "22.2⇓", "22.2 to 33.3"]
    assert "Not tested: strict coherence of C." in coherence.table(rows=rows, significance=True).caption
    for number in (0, 10):
        coherent[number].save(tmp_path / str(number))
    sampled = {name: as_sampled(tmp_path / name, tmp_path / f"sampled-{name}") for name in ("0", "10")}
    assert strict(sampled, significance=True) == ["≤0.0", "≤100.0"]
    mixed = {"A": coherent[10], "B": coherent[0], "C": sampled["0"]}
    assert strict(mixed, significance=True, allow_mixed=True) == ["100.0", "0.0⇓", "≤0.0†"]
    with pytest.raises(CoherenceError, match="'C' needs evidence, and the other rows' signature"):
        strict(mixed, baseline="C", allow_mixed=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"significance": True}, "needs two rows"),
        ({"baseline": "Majority"}, "has no row with a run 'Majority'; it has A"),
        ({"baseline": "A", "significance": False}, "give one"),
    ],
)
def test_what_cannot_be_tested_is_refused(coherent, options, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.table(rows={"A": coherent[0]}, **options)


@pytest.mark.parametrize("name", ["t.md", "t.tex", "t.csv"])
@pytest.mark.parametrize("more", [{}, {"bold": True, "intervals": True}])
def test_our_marks_follow_the_runs(coherent, tmp_path, name, more):
    """B's own figures never change, and its marks come and go with A's."""
    path, weak = tmp_path / name, run("w" * 10)
    coherence.table(rows={"A": coherent[10], "B": coherent[3], "C": weak}, output=path, baseline="A", **more)
    steps = [
        (10, {"baseline": "A"}),
        (7, {"baseline": "A"}),
        (7, {"baseline": "C"}),
        (10, {"significance": True}),
        (10, {}),
    ]
    for number, marks in steps:
        rows = {"A": coherent[number], "B": coherent[3], "C": weak}
        result = coherence.table(path, rows=rows, in_place=True, **marks | more)
        new = coherence.table(rows=rows, output=tmp_path / f"new-{name}", overwrite=True, **marks | more)
        assert result.text.replace(" ", "").splitlines()[2:] == new.text.replace(" ", "").splitlines()[2:]
    assert "Removed marks of significance from 'B', 'C'; `significance=True`" in result.change


def test_marks_made_by_hand_stay_beside_ours(coherent, tmp_path):
    def lines(up, star=r"$^{*}$"):
        return tabular(
            "Model & Acc & Strict Coherence ($\\Delta$)",
            rf"A & $100.0${up} & \underline{{100.0}}{up}{star} (0.0)",
            "B & $0.0$ & 0.0 (0.0)",
            r"Theirs & $50.0$$^\uparrow$ & --",
            spec="lcc",
        )

    (path := tmp_path / "t.tex").write_text(lines(""))
    rows = {"A": coherent[10], "B": run("w" * 10)}
    result = coherence.table(path, rows=rows, figures="strict", baseline="B", in_place=True)
    assert (path.read_text(), "The tests are of A, B, on" in result.caption) == (lines(UP), True)
    assert coherence.table(path, rows=rows, figures="strict").text == lines("")
    path.write_text(lines("", star=r"$^\Uparrow$"))
    with pytest.raises(CoherenceError, match="would now read as a mark of significance"):
        coherence.table(path, rows=rows, figures="strict", baseline="B")


def test_new_columns_get_marks_but_not_an_accuracy_that_is_another(cli, coherent, tmp_path):
    coherent[10].save(tmp_path / "A")
    run("w" * 10).save(tmp_path / "B")
    (path := tmp_path / "t.csv").write_text("M,Acc\nA,100.0\nB,5.0\n")
    result = cli("table", path, "--row", tmp_path / "[AB]", "--significance", "--allow-mismatch")
    assert result.out.endswith("B,5.0,0.0⇓,33.3⇓\n")
    assert "Not tested: accuracy." in result.err
