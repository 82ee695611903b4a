"""Columns of sufficiency and comprehensiveness, and runs in which only the open examples have evidence."""

import pytest

import coherence
from coherence import CoherenceError
from tests.reporting.support import under_subsets, with_open_annotated
from tests.tables.support import cells

ERASURE = "sufficiency,comprehensiveness"


@pytest.fixture(scope="module")
def erased():
    return {"A": under_subsets([0.6] * 4), "B": under_subsets([0.9] * 4, without=0.4)}


@pytest.fixture(scope="module")
def chosen():
    return {"Met": with_open_annotated("cccwww", 3), "Open": with_open_annotated("cuuccw", 3)}


def test_the_lowest_sufficiency_is_the_best_and_has_no_delta(erased):
    result = coherence.table(rows=erased, figures=f"accuracy,{ERASURE}", bold=True)
    assert cells(result.text)["Model"][1:] == ["Sufficiency (%)", "Comprehensiveness (%)"]
    assert [cells(result.text)[name][1:] for name in "AB"] == [["10.0", "**50.0**"], ["**-20.0**", "30.0"]]
    said = ("subsets protocol", "DeYoung et al., 2020", "Trivedi et al. (2020)", "lower is better")
    assert all(text in result.caption for text in said)
    assert result.to_dict()["rows"][1]["sufficiency"] == pytest.approx(-0.2)


def test_seeds_of_sufficiency_leave_out_the_examples_without_evidence(erased):
    """Their mean is the run that gives the evidence 0.75."""
    seeds, mean = (
        cells(coherence.table(rows={"X": runs}, figures="sufficiency", intervals=True).text)["X"][0]
        for runs in (list(erased.values()), under_subsets([0.75] * 4))
    )
    assert seeds == mean.replace("-5.0 [-", "-5.0 ± 21.2 [-") != mean


def test_a_run_without_sufficiency_is_refused(bert):
    with pytest.raises(CoherenceError, match=r"'bert' has no Sufficiency, which only .*subsets"):
        coherence.table(rows=bert, figures="strict,sufficiency")


@pytest.mark.parametrize("name", ["t.md", "t.tex", "t.csv"])
@pytest.mark.parametrize("more", [{}, {"intervals": True}, {"bold": True, "compact": True}])
def test_negative_figures_are_added_and_brought_up_to_date(erased, tmp_path, name, more):
    path, swapped = tmp_path / name, {"A": erased["B"], "B": erased["A"]}
    coherence.table(rows=erased, output=path, figures="accuracy,strict", **more)
    for rows in (erased, erased, swapped):
        coherence.table(path, rows=rows, figures=f"strict,{ERASURE}", in_place=True, **more)
    new = coherence.table(
        rows=swapped, figures=f"accuracy,strict,{ERASURE}", output=tmp_path / f"new-{name}", **more
    )

    def body(text):
        return [
            line.replace(" ", "")
            for line in text.splitlines()
            if line.lstrip("| ").startswith(("A ", "B ", "A,", "B,"))
        ]

    assert body(path.read_text()) == body(new.text) != []
    assert path.read_text().count("Suff") == 1


def test_a_chosen_run_has_strict_over_all_examples_or_its_bounds(chosen):
    result = coherence.table(rows=chosen, intervals=True)
    found = cells(result.text)
    assert (len(found["Model"]), found["Text-blind"]) == (2, ["75.0", "25.0"])
    assert (found["Met"][1][:12], found["Open"][1]) == ("62.5 (0.0) [", "37.5 to 62.5")
    assert all(text in result.caption for text in ("on all 8 labelled examples", "no random sample", "least"))
    assert not any(text in result.caption for text in ("annotated example", "emnlp2021", "no example"))
    assert "no random sample" in coherence.report(chosen["Met"]).html


def test_nothing_is_bold_that_an_open_run_may_beat(chosen):
    rows = chosen | {"Open": with_open_annotated("cucccc", 3)}
    assert cells(coherence.table(rows=chosen, bold=True).text)["Met"][1] == "**62.5** (0.0)"
    assert cells(coherence.table(rows=rows, bold=True).text)["Met"][1] == "62.5 (0.0)"


def test_bounds_in_a_table_narrow_until_they_are_a_figure(tmp_path):
    (path := tmp_path / "t.csv").write_text("Model,Acc\nX,87.5\n")
    for annotated, cell in {1: "37.5 to 87.5", 3: "37.5 to 62.5", 5: "62.5 (-25.0)"}.items():
        coherence.table(path, rows={"X": with_open_annotated("cuuccw", annotated)}, in_place=True)
        assert path.read_text() == f"Model,Acc,Strict Coherence\nX,87.5,{cell}\n"


def test_a_chosen_run_clears_an_older_lenient_figure(chosen, tmp_path):
    (path := tmp_path / "t.csv").write_text("M,Acc,Strict Coherence,Lenient Coherence\nX,62.5,1.0,2.0\n")
    assert coherence.table(path, rows={"X": chosen["Met"]}).text.endswith("X,62.5,62.5 (0.0),-\n")
