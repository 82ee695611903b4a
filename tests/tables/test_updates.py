"""Running the command again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from tests.reporting.support import after
from tests.tables.styles import EVERY
from tests.tables.support import FILLED, SIMPLE, cells, file_name, tabular


@pytest.mark.parametrize("style", EVERY)
def test_running_again_updates_the_columns_and_adds_none(table, rows, bert, roberta, style):
    name, done = file_name(style), after(EVERY[style])
    assert table(name, done, *rows).out == done
    # Where the table has two accuracy columns, the swapped runs no longer show which one is meant.
    place = ["--after=2"] * ("ART" in done) + ["--after=Test"] * ("Dev" in done) + ["--allow-mismatch"]
    swapped = table(name, done, "--row", f"BERT={roberta}", "--row", f"RoBERTa={bert}", *place).out
    assert swapped != done
    assert swapped.count("Strict") == done.count("Strict")
    assert table(name, swapped, *rows).out == done


def test_figures_from_elsewhere_are_refused_and_if_allowed_compete_for_bold(table, roberta):
    text = "|M|Acc|Strict Coherence|Lenient Coherence|\n|-|-|-|-|\n"
    text += "|Old|1.0|**50.6** (-1)|95.0 (+1)|\n|New|90.0|||\n"
    refused = table("t.md", text, "--row", f"New={roberta}", "--bold")
    assert (refused.out, "--allow-mixed" in refused.err) == ("", True)
    assert "the coherence of 'Old' has no run here, so its signature is unknown" in refused.err
    result = table("t.md", text, "--row", f"New={roberta}", "--bold", "--allow-mixed")
    assert cells(result.out)["Old"] == ["1.0", "50.6 (-1)", "**95.0** (+1)"]
    assert cells(result.out)["New"] == ["90.0", "**70.0** (-20.0)", "90.0 (0.0)"]
    assert "The coherence of Old is from elsewhere, and may not be comparable." in result.err


def test_a_text_blind_row_is_known_only_if_it_is_the_runs(cli, table, rows):
    written = cli("table", *rows, "--bold").out
    assert table("t.md", written, *rows, "--bold", "--figures=accuracy,strict,lenient").out == written
    assert "'Text-blind' has no run here" in table("t.md", written.replace("66.7", "55.5"), *rows).err


def test_a_missing_column_or_cell_is_added_beside_the_rest(table, rows):
    assert (
        table("t.csv", "Model,Accuracy,Lenient Coherence\nBERT,80.0,1\nRoBERTa,90.0,2\n", *rows).out == FILLED
    )
    assert table("t.csv", "Model,Accuracy,Strict Coherence\nBERT,80.0,1\nRoBERTa,90.0\n", *rows).out == FILLED
    assert table("t.csv", FILLED.replace(",70.0 (-20.0),90.0 (0.0)", ""), *rows).out == FILLED


def test_a_short_row_gets_its_figures_in_order_and_loses_none(table, rows):
    assert table("t.csv", "Model,Accuracy,Lenient Coherence\nBERT,80.0\nRoBERTa,90.0\n", *rows).out == FILLED
    shifted = "Model,Accuracy,Strict Coherence,Lenient Coherence,F1\nBERT,80.0,-,-,79.1\nRoBERTa,90.0,88.0\n"
    assert "line 3 is short of cells, so '88.0'" in table("t.csv", shifted, *rows).err


def test_a_kept_figure_keeps_its_delta(table, bert):
    result = table("t.csv", FILLED, "--row", f"BERT={bert}", "--compact", "--allow-mixed")
    assert result.out.endswith("BERT,80.0,40.0,78.3\nRoBERTa,90.0,70.0 (-20.0),90.0 (0.0)\n")


def one_cell(name, cell, heading="Strict Coherence"):
    rows = [("M", "Acc", heading), ("BERT", "80.0", cell)]
    if name == "t.tex":
        return tabular(*map(" & ".join, rows), spec="lcc")
    separator, rule = ("|", "--|--|--\n") if name == "t.md" else (",", "")
    return f"{separator.join(rows[0])}\n{rule}{separator.join(rows[1])}\n"


MARKED = [
    ("t.tex", "V$^{*}$ (D)"),
    ("t.tex", "V (D)$^{**}$"),
    ("t.tex", r"V (D)$^\dagger$"),
    ("t.tex", r"\underline{V} (D)"),
    ("t.tex", r"\cellcolor{gray!40}V (D)\footnote{On 3 GPUs (2021).}"),
    ("t.tex", r"\textbf{V}\textsuperscript{1} {\small (D)}"),
    ("t.tex", "$V^{a}$ ($D$)"),
    ("t.md", r"V\* (D)"),
    ("t.md", "*V*<sup>1</sup> (D) [^note]"),
    ("t.csv", "V* (D)"),
    ("t.csv", "V (D) see text"),
]


def filled(shape, value, delta):
    return shape.replace("V", value).replace("(D)", f"({delta})").replace("$D$", f"${delta}$")


@pytest.mark.parametrize(("name", "shape"), MARKED)
def test_a_mark_stays_on_its_figure_and_goes_on_no_other_unasked(table, bert, tmp_path, name, shape):
    arguments = f"--row=BERT={bert}", "--figures=strict"
    current, stale = (one_cell(name, filled(shape, *pair)) for pair in (("40.0", "-40.0"), ("35.0", "-45.0")))
    again = table(name, current, *arguments)
    assert (again.out, "Kept what was added by hand to 'BERT'" in again.err) == (current, True)
    refused = table(name, stale, *arguments, "--in-place")
    assert (tmp_path / name).read_text() == stale
    assert "its run gives '40.0 (-40.0)'" in refused.err
    assert "--keep-marks" in refused.err
    kept = table(name, stale, *arguments, "--keep-marks").out
    assert kept.replace("$-40.0$", "-40.0") == current.replace("$-40.0$", "-40.0")


@pytest.mark.parametrize(
    ("old", "more", "new"),
    [
        ("40.0$^{*}$ (-40.0)", "--compact", "40.0$^{*}$"),
        ("40.0$^{*}$", "--no-compact", "40.0$^{*}$ (-40.0)"),
        ("40.0$^{*}$ (-40.0)", "--intervals", "40.0$^{*}$ (-40.0) [16.8, 68.7]"),
        ("40.0$^{*}$ (-40.0)", "--bold", r"\textbf{40.0}$^{*}$ (-40.0)"),
        (r"\textbf{40.0} (-40.0)", "--no-compact", r"\textbf{40.0} (-40.0)"),
        (r"\textbf{35.0} (-45.0)", "--no-compact", r"\textbf{40.0} (-40.0)"),
        ("40.0 ($-$40.0)", "--no-compact", "40.0 ($-$40.0)"),
        (r"40.0 $\pm$ 0.3 (-40.0)", "--keep-marks", r"40.0 $\pm$ 0.3 (-40.0)"),
        (r"35.0 $\pm$ 0.3 (-45.0) [1.0, 2.0]", "--no-compact", "40.0 (-40.0)"),
        (r"40.0\footnote{Ann (2021)}", "--no-compact", r"40.0\footnote{Ann (2021)} (-40.0)"),
        ("40.0$^{*}$ [16.8, 68.7]", "--intervals", "40.0$^{*}$ (-40.0) [16.8, 68.7]"),
        ("TBD", "--no-compact", "40.0 (-40.0)"),
    ],
)
def test_only_our_own_parts_of_a_cell_change(table, bert, old, more, new):
    result = table("t.tex", one_cell("t.tex", old), f"--row=BERT={bert}", "--figures=strict", more)
    assert result.out.splitlines()[2] == rf"BERT & 80.0 & {new} \\", result.err


@pytest.mark.parametrize(
    ("old", "more", "message"),
    [
        ("40.0 (-41.0)$^{*}$", [], "--keep-marks"),
        (r"40.0 $\pm$ 0.3 (-40.0)", [], "--keep-marks"),
        ("35.0 ($-$45.0)", ["--keep-marks"], "clear the cell"),
        (r"${\leq}$40.0$^{*}$ (-40.0)", ["--keep-marks"], "clear the cell"),
        (r"\todo{ask Ann}", ["--keep-marks"], "which is no figure; clear the cell"),
        ("--$^{a}$", [], "which is no figure"),
    ],
)
def test_a_cell_that_cannot_be_brought_up_to_date_without_a_loss_is_refused(table, bert, old, more, message):
    result = table("t.tex", one_cell("t.tex", old), f"--row=BERT={bert}", "--figures=strict", *more)
    assert (result.out, f"line 3 has '{old}' under" in result.err, message in result.err) == ("", True, True)


@given(
    st.sampled_from(MARKED), st.integers(0, 999), st.sets(st.sampled_from(["compact", "intervals", "bold"]))
)
def test_an_update_keeps_each_mark_leaves_no_old_figure_and_is_final(
    tmp_path_factory, bert, marked, old, flags
):
    (name, shape), old = marked, 40.1 + old / 20
    file = tmp_path_factory.mktemp("marks") / name
    file.write_text(one_cell(name, filled(shape, f"{old:.1f}", "-1.1")))
    options = {"rows": {"BERT": bert}, "figures": "strict"} | dict.fromkeys(flags, True)
    text = coherence.table(file, in_place=True, keep_marks=True, **options).text
    assert all(piece.strip() in text for piece in re.split(r"V|\(\$?D\$?\)", shape))
    assert set(re.findall(r"\d+\.\d", text)) == {"80.0", "40.0", *["16.8", "68.7"] * ("intervals" in flags)}
    assert coherence.table(file, **options).text == text


def test_every_figure_that_is_replaced_is_listed(table, rows):
    result = table("t.csv", FILLED.replace("40.0 (-40.0)", "35.0 (-45.0)"), *rows)
    assert (result.out, "Replaced '35.0 (-45.0)' on line 2\n" in result.err) == (FILLED, True)


def test_a_mark_on_a_heading_stays(table, bert):
    text = one_cell("t.tex", "40.0 (-40.0)", r"Strict Coherence ($\Delta$) $\uparrow$")
    written = table("t.tex", text, f"--row=BERT={bert}", "--figures=strict", "--compact").out
    assert r"M & Acc & \shortstack{\strut Strict\\Coh.} $\uparrow$ \\" in written


def test_a_dagger_by_hand_never_comes_to_mean_another_signature(table, bert, old_protocol):
    arguments = f"--row=BERT={bert}", f"--row=RoBERTa={old_protocol}", "--allow-mixed"
    once = table("t.csv", SIMPLE, *arguments).out
    assert (once.count("†"), table("t.csv", once, *arguments).out) == (2, once)
    assert "choose another mark" in table("t.csv", once.replace("(-40.0)", "(-40.0)†"), *arguments).err


def test_bold_is_never_left_on_a_figure_that_is_no_longer_the_best(table, bert, roberta):
    text = "M|Acc\n--|--\nBERT|**80.0**\n"
    arguments = f"--row=BERT={bert}", f"--add-row=Ours={roberta}", "--compact"
    refused = table("t.md", text, *arguments)
    assert (refused.out, "'BERT' is bold under 'Acc'" in refused.err, "--bold" in refused.err) == (
        "",
        True,
        True,
    )
    assert table("t.md", text, *arguments, "--bold").out.endswith(
        "BERT|80.0|40.0|78.3\nOurs|**90.0**|**70.0**|**90.0**\n"
    )


@pytest.mark.parametrize(
    ("accuracy", "bold"),
    [
        ("90.0", r"\textbf{90.0}"),
        (r"$90.0_{\pm 0.3}$", r"$\textbf{90.0}_{\pm 0.3}$"),
        (r"\cellcolor{gray!10}90.0\%", r"\cellcolor{gray!10}\textbf{90.0\%}"),
        (r"\num{90.0}", r"\textbf{\num{90.0}}"),
    ],
)
def test_accuracy_is_bold_too_if_it_is_among_the_figures(table, rows, accuracy, bold):
    text = tabular("M & Acc", r"BERT & {\bf 80.0}", f"RoBERTa & {accuracy}")
    written = table("t.tex", text, *rows, "--bold", "--figures=accuracy,strict").out
    assert ("BERT & {80.0} & 40.0" in written, rf"RoBERTa & {bold} & \textbf{{" in written) == (True, True)
    assert f"RoBERTa & {accuracy} &" in table("t.tex", text, *rows, "--bold").out
