"""Where the columns go, compact ones, and the user's own headings."""

from pathlib import Path

import pytest

from tests.reporting.support import after, before
from tests.tables.styles import EVERY, VARIED
from tests.tables.support import tabular


def test_each_dataset_can_have_its_own_pair_of_columns(table, bert, roberta):
    text, row = "Model,CE acc,ART acc,F1\nX,80.0,90.0,3.0\n", ["--row", f"X={bert}"]
    assert "2 'CE acc', 3 'ART acc'" in table("t.csv", text.replace("90.0", "80.0"), *row).err
    assert "there are 1 'Model', 2 'CE acc'" in table("t.csv", text, *row, "--after", "EM").err
    once = table("t.csv", text, *row, "--after", "CE acc").out
    twice = table("t.csv", once, "--row", f"X={roberta}", "--after", "art acc").out
    assert twice.endswith("X,80.0,40.0 (-40.0),78.3 (-1.7),90.0,70.0 (-20.0),90.0 (0.0),3.0\n")
    assert table("t.csv", twice, *row, "--after", "CE acc").out == twice


@pytest.mark.parametrize("headings", ["Acc,F1", "EM,F1", "CE acc,ART acc"])
def test_the_columns_can_go_at_the_end(table, bert, headings):
    arguments = "--row", f"X={bert}", "--after", "end"
    once = table("t.csv", f"Model,{headings}\nX,80.0,3.0\n", *arguments).out
    assert once.endswith("X,80.0,3.0,40.0 (-40.0),78.3 (-1.7)\n")
    assert table("t.csv", once, *arguments).out == once


def test_another_metric_named_strict_is_not_overwritten(table, bert):
    written = table("t.csv", "Model,Acc,Strict,Lenient\nX,80.0,1.5,2.5\n", "--row", f"X={bert}").out
    assert written.endswith("X,80.0,40.0 (-40.0),78.3 (-1.7),1.5,2.5\n")


def test_kappa_columns_are_left_alone(with_run):
    assert with_run("kappa-columns.csv", "A", run="ce").out.endswith(
        "A,62.5,62.5 (0.0),75.0 (+12.5),0.41,0.58\n"
    )


@pytest.mark.parametrize(
    "heading", ["Topic coherence (strict)", "Strict Coherence (human)", "Strict cohesion"]
)
def test_another_metric_with_a_like_heading_is_left_alone(with_run, heading):
    written = with_run("t.csv", "A", text=f"Model,Acc,{heading}\nA,80.0,0.41\n").out
    assert written.endswith("A,80.0,40.0 (-40.0),78.3 (-1.7),0.41\n")


def test_a_heading_that_adds_the_datasets_name_is_updated(with_run):
    text = "Model,CE Acc,CE Strict Coherence,CE Lenient Coh.\nA,80.0,1,2\n"
    assert with_run("t.csv", "A", text=text).out.endswith("Coh.\nA,80.0,40.0 (-40.0),78.3 (-1.7)\n")


@pytest.mark.parametrize(
    ("file", "steps"),
    [
        ("two-datasets.md", [("ce", "CE Acc"), ("art", "ART")]),
        ("two-datasets.md", [("art", "ART"), ("ce", "CE Acc")]),
        ("two-datasets.tex", [("ce", "CE"), ("art", "ART")]),
        ("two-datasets.tex", [("art", "ART"), ("ce", "CE")]),
    ],
)
def test_two_datasets_get_a_pair_of_columns_each(with_run, file, steps):
    for run, column in steps * 2:
        result = with_run(file, "BERT", "--after", column, "--in-place", run=run)
        assert (result.status, "warning" in result.err) == (0, False), result.err
    row = " ".join(Path(file).read_text().replace("|", " ").replace("&", " ").split())
    assert "BERT 62.5 62.5 (0.0) 75.0 (+12.5) 32.5 32.5 (0.0) 55.0 (+22.5)" in row


@pytest.mark.parametrize("file", ["two-datasets.md", "two-datasets.tex"])
def test_a_second_dataset_never_takes_the_firsts_columns(with_run, file):
    assert with_run(file, "BERT", "--in-place", run="ce").status == 0
    before = Path(file).read_text()
    assert "ART" in with_run(file, "BERT", "--in-place", run="art").err
    assert Path(file).read_text() == before


@pytest.mark.parametrize("corner", ["", "split"])
@pytest.mark.parametrize(
    ("after", "groups"), [("2", "dev,dev,dev,dev,test,test"), ("5", "dev,dev,test,test,test,test")]
)
def test_a_repeated_group_heading_covers_the_new_columns(with_run, corner, after, groups):
    text = corner + Path("two-header-rows.csv").read_text()
    assert with_run("t.csv", "BERT", "--after", after, text=text).out.startswith(f"{corner},{groups}\n")


SHORT = "Model,Acc\nBERT,80.0\nRoBERTa,90.0\n"


COMPACT = "Model,Acc,Strict Coh.,Lenient Coh.\nBERT,80.0,40.0,78.3\nRoBERTa,90.0,70.0,90.0\n"


def test_compact_columns_have_short_headings_and_no_delta(table, rows):
    result = table("t.csv", SHORT, *rows, "--compact")
    assert result.out == COMPACT
    assert "Δ" not in result.err
    latex = table("t.tex", before(EVERY["booktabs.tex"]), *rows, "--compact").out
    assert r"(\%) & \shortstack{\strut Strict\\Coh.} & \shortstack{\strut Lenient\\Coh.} & F1" in latex


@pytest.mark.parametrize("style", VARIED)
def test_a_table_goes_from_wide_to_compact_and_back(table, rows, style):
    name, wide = "t." + style.rpartition(".")[2], after(EVERY[style])

    def written(text, *more):
        result = table(name, text, *rows, *more)
        assert "warning" not in result.err
        return result.out

    def unpadded(text):
        return text.replace(" ", "").replace("-", "")

    compact = written(before(EVERY[style]), "--compact")
    assert "Coherence" not in compact
    assert written(compact) == compact
    assert unpadded(written(wide, "--compact")) == unpadded(compact)
    assert unpadded(written(compact, "--no-compact")) == unpadded(wide)


def test_compact_leaves_another_metric_named_strict(table, bert):
    written = table("t.csv", "Model,Acc,Strict,Lenient\nX,80.0,1.5,2.5\n", "--row", f"X={bert}", "--compact")
    assert written.out.endswith("X,80.0,40.0,78.3,1.5,2.5\n")


def test_compact_columns_of_another_dataset_are_not_overwritten(table, bert):
    text = "Model,CE Acc,ART Acc,Strict Coh.,Lenient Coh.\nX,80.0,66.0,11.0,22.0\n"
    assert "follow the accuracy in 3 'ART Acc'" in table("t.csv", text, f"--row=X={bert}", "--after=end").err
    assert table("t.csv", text, f"--row=X={bert}", "--compact").out.endswith(
        "X,80.0,40.0,78.3,66.0,11.0,22.0\n"
    )


def test_nor_are_they_where_the_headings_name_only_the_datasets(table, bert):
    text = "Model,CE,Strict Coh.,Lenient Coh.,ART\nX,66.0,11.0,22.0,80.0\n"
    assert "follow the accuracy in 2 'CE'" in table("t.csv", text, f"--row=X={bert}").err


def test_a_custom_heading_overwrites_no_words(table, bert):
    result = table("t.csv", "Model,Acc,Size\nX,80.0,82M\n", f"--row=X={bert}", "--heading=strict=Size")
    assert (result.out, "has '82M' on line 2, which may not be strict" in result.err) == ("", True)


@pytest.mark.parametrize(
    "style", ["booktabs.tex", "multirow.tex", "longtable.tex", "aligned.md", "quoted.csv"]
)
@pytest.mark.parametrize("heading", ["Coh-S", '=Strict "Acc." 5% & $x_1$ | Δ'])
def test_a_custom_heading_is_found_again(table, rows, bert, style, heading):
    name, own = "t." + style.rpartition(".")[2], [f"--heading=strict={heading}", "--heading=lenient=L"]
    once = table(name, before(EVERY[style]), *rows, *own).out
    assert "Coherence" not in once
    again = table(name, once, *rows, *own)
    assert (again.out, "Updated the columns" in again.err, "warning" in again.err) == (once, True, False)
    renamed = table(name, after(EVERY[style]), *rows, *own).out
    assert renamed.replace(" ", "").replace("-", "") == once.replace(" ", "").replace("-", "")


def test_a_column_that_only_a_custom_heading_calls_coherence_is_not_replaced_unasked(table, bert):
    text, arguments = "Model,Acc,S\nX,80.0,1.5\n", (f"--row=X={bert}", "--heading=strict=S", "--no-compact")
    refused = table("t.csv", text, *arguments)
    assert (refused.out, "or pass --overwrite to replace its figures" in refused.err) == ("", True)
    result = table("t.csv", text, *arguments, "--overwrite")
    assert result.out == "Model,Acc,S,Lenient Coherence\nX,80.0,40.0 (-40.0),78.3 (-1.7)\n"
    assert "Replaced '1.5' on line 2" in result.err
    assert "S is strict coherence." in result.err
    assert table("t.csv", text.replace("1.5", "30.0 (-50.0)"), *arguments).out == result.out


@pytest.mark.parametrize("accuracies", ["80.0 & 80.0", "1.0 & 2.0"])
def test_no_accuracy_is_guessed_among_those_under_one_heading(table, bert, accuracies):
    text = tabular(r"& \multicolumn{2}{c}{Accuracy}", "M & Dev & Test", f"X & {accuracies}", spec="lcc")
    result = table("t.tex", text, f"--row=X={bert}")
    assert (result.out, "3 'Accuracy Test'. Choose one with --after" in result.err) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--heading=strict"], "needs a letter"),
        (["--heading=recall=R"], "'recall' is no figure"),
        (["--heading=strict=Acc"], "both strict and accuracy"),
        (["--heading=strict=C", "--heading=lenient=c"], "both strict and lenient"),
        (["--heading=strict=A", "--heading=strict=B"], "two headings"),
        (["--heading=accuracy=Dev"], "no column is headed 'Dev'; there are 1 'Model', 2 'Acc'"),
        (["--figures=strict,f1"], "'BERT' has no F1"),
        (["--figures=strict,,lenient"], "'' is no figure"),
    ],
)
def test_bad_headings_and_figures_are_refused(table, rows, arguments, message):
    result = table("t.csv", SHORT, *rows, *arguments)
    assert (result.status, result.out) == (1, "")
    assert message in result.err
