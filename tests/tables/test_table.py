"""What `coherence table` chooses, refuses and warns of."""

import csv
import io
import os
import statistics

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from coherence.tables.markup import Markdown
from tests.reporting.support import BERT, ROBERTA, after, as_sampled, before, dialogues, save_run

SIMPLE = "Model,Accuracy\nBERT,80.0\nRoBERTa,90.0\n"
FILLED = (
    "Model,Accuracy,Strict Coherence,Lenient Coherence\n"
    "BERT,80.0,40.0 (-40.0),78.3 (-1.7)\nRoBERTa,90.0,70.0 (-20.0),90.0 (0.0)\n"
)


def cells(markdown):
    """By its first cell, the other cells of each row."""
    lines = (line.strip("|").split("|") for line in markdown.splitlines() if line.startswith("|"))
    return {first.strip(): [cell.strip() for cell in rest] for first, *rest in lines}


def tabular(*lines, spec="lc"):
    return (
        f"\\begin{{tabular}}{{{spec}}}\n" + "".join(f"{line} \\\\\n" for line in lines) + "\\end{tabular}\n"
    )


def test_output_goes_to_a_file_or_in_place(table, rows, tmp_path):
    assert table("t.csv", SIMPLE, *rows, "-o", tmp_path / "new.csv").out == ""
    assert [(tmp_path / name).read_text() for name in ("t.csv", "new.csv")] == [SIMPLE, FILLED]
    assert table("t.csv", SIMPLE, *rows, "--in-place").status == 0
    assert (tmp_path / "t.csv").read_text() == FILLED


def test_a_failed_write_leaves_the_table_whole(table, rows, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert "No space left" in table("t.csv", SIMPLE, *rows, "--in-place").err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.csv": SIMPLE}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.tex", r"\input{results}", r"Found no file for \input{results}"),
        ("t.md", "No table.", "found no pipe table"),
        ("t.csv", "", "found no header"),
        ("t.csv", "Model,Accuracy\nBERT,80,0\nRoBERTa,90,0\n", "line 2 has 3 cells"),
        ("t.tex", "\n\\begin{tabular}{lc} a & b", r"line 2 has no \end{tabular}"),
        ("t.tex", tabular("Model & Acc", "BERT & R&D & 80.0"), "line 3 has 4 cells"),
        ("t.tex", tabular("Model & Acc", "BERT & 80.0", spec=r"\columns"), "cannot count the columns"),
        (
            "t.tex",
            tabular("Model & Acc", "BERT & 80.0", spec="*{99999999999}{c}"),
            "cannot count the columns",
        ),
        (
            "t.tex",
            tabular("Model & Acc", r"BERT & \multicolumn{\n}{c}{x}"),
            "line 3 needs its columns as a plain",
        ),
        (
            "t.tex",
            tabular("M & Acc & F1", r"BERT & \multicolumn{2}{c}{1.0}", spec="lcc"),
            "line 3 has a cell",
        ),
        ("t.tex", tabular("Model & Acc", r"BERT & \multicolumn{0}{c}{x}"), "needs its columns as a plain"),
        ("t.tex", tabular("Model & Acc", "BERT & 80.0}", "X & 1.0"), "braces of the cell on line 3"),
        ("t.csv", "x" * 2_000_001, "longer than 2,000,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_table_that_cannot_be_read_is_refused_and_kept(table, bert, tmp_path, name, text, message):
    result = table(name, text, "--row", f"BERT={bert}", "--in-place")
    assert result.status == 1
    assert name in result.err
    assert message in result.err
    assert (tmp_path / name).read_text() == text


def test_mistakes_in_the_command_are_named(cli, table, rows, bert, tmp_path):
    assert "--in-place if you mean that" in table("t.csv", SIMPLE, *rows, "-o", tmp_path / "t.csv").err
    assert "ends in .csv" in table("t.csv", SIMPLE, *rows, "-o", tmp_path / "t.tex").err
    assert "only one of" in table("t.csv", SIMPLE, *rows, "--in-place", "-o", tmp_path / "u.csv").err
    assert "need a TABLE" in cli("table", *rows, "--in-place").err
    assert "--row NAME=RUN" in cli("table", bert, *rows).err
    assert "names no run's folder" in cli("table", "--row", "BERT=nowhere").err
    assert "names no run's folder" in cli("table", "--row", "BERT=").err
    assert "given twice" in cli("table", *rows, "--row", f"BERT={bert}").err
    (tmp_path / "old.csv").write_bytes("Modèle,Accuracy\n".encode("cp1252"))
    assert "not UTF-8" in cli("table", tmp_path / "old.csv", *rows).err


PAPER = "\n".join(
    f"\\begin{{table}}\n{tabular('Model & Acc', *lines)}\\caption{{x}}\\label{{{label}}}\n\\end{{table}}"
    for label, lines in [
        ("tab:data", ["Train & 80.0"]),
        ("tab:dev", ["BERT & 80.0"]),
        ("tab:test", ["BERT & 80"]),
    ]
)


@pytest.mark.parametrize(
    ("which", "row"), [("tab:dev", "BERT & 80.0 & 40.0 (-40.0)"), ("3", "BERT & 80 & 40 (-40)")]
)
def test_a_table_is_chosen_by_label_or_number(table, bert, which, row):
    written = table("paper.tex", PAPER, "--row", f"BERT={bert}", "--table", which).out
    assert row in written
    assert written.count("Strict") == 1


def test_the_rows_choose_the_table_only_if_one_has_them(table, bert):
    assert "Train & 80.0 & 40.0" in table("paper.tex", PAPER, "--row", f"Train={bert}").out
    several = table("paper.tex", PAPER, "--row", f"BERT={bert}").err
    assert "2 'tab:dev' (line 10), 3 'tab:test' (line 17)" in several
    assert "1 'tab:data'" in table("paper.tex", PAPER, "--row", f"BERT={bert}", "--table", "tab:x").err


def test_a_subtable_has_its_own_label_and_a_readme_its_headings(table, bert):
    parts = (
        rf"\begin{{subtable}}{{5cm}}{tabular('M & Acc', f'BERT & {value}')}\label{{{label}}}\end{{subtable}}"
        for label, value in (("a", "80.0"), ("b", "80"))
    )
    paper = rf"\begin{{table}}{''.join(parts)}\label{{both}}\end{{table}}"
    assert "80 & 40 (-40)" in table("p.tex", paper, "--row", f"BERT={bert}", "--table", "b").out
    assert "2 tables have" in table("p.tex", paper, "--row", f"BERT={bert}", "--table", "both").err
    readme = "".join(f"## {name} set\n\n|M|Acc|\n|-|-|\n|BERT|80|\n\n" for name in ("Dev", "Test"))
    dev, test = table("r.md", readme, "--row", f"BERT={bert}", "--table", "test set").out.split("## Test")
    assert ("Strict" in dev, "Strict" in test) == (False, True)


GROUPS = tabular(
    "Model & Size & Acc",
    r"\multirow{2}{*}{BERT} & base & 80.0",
    "& large & 80.0",
    "& 1.3B & 80.0",
    r"\multirow{-2}{*}{GPT} & 13B & 80.0",
    r"RoBERTa + MNLI & large & 80.0",
    r"T5$_{\mathrm{small}}$ & -- & 80.0",
    r"\elsewhere & -- & 80.0",
    spec="llc",
)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("BERT / large", 4),
        ("bert-base", 3),
        ("GPT 1.3B", 5),
        ("13B", 6),
        ("RoBERTa+MNLI", 7),
        ("T5-small", 8),
        (r"\elsewhere", 9),
        ("#2", 4),
    ],
)
def test_a_name_finds_its_row(table, bert, name, line):
    lines = table("t.tex", GROUPS, "--row", f"{name}={bert}").out.splitlines()
    assert [number for number, text in enumerate(lines, start=1) if "40.0" in text] == [line]


def test_an_unknown_or_ambiguous_name_lists_the_candidates(table, bert, roberta):
    unknown = table("t.tex", GROUPS, "--row", f"RoBERTa={bert}").err
    assert "no row is named 'RoBERTa'; the rows are 'BERT / base', 'BERT / large', 'GPT / 1.3B'" in unknown
    ambiguous = table("t.tex", GROUPS, "--row", f"BERT={bert}").err
    assert "#1 'BERT / base' (line 3), #2 'BERT / large' (line 4)" in ambiguous
    assert "both the row" in table("t.csv", SIMPLE, "--row", f"BERT={bert}", "--row", f"bert={roberta}").err


def test_a_section_tells_two_rows_of_one_name_apart(table, bert):
    text = "Model,Acc\nZero-shot,\nBERT,80.0\nFine-tuned,\nBERT,80.0\n"
    assert "#2 'Zero-shot / BERT' (line 3)" in table("t.csv", text, "--row", f"BERT={bert}").err
    written = table("t.csv", text, "--row", f"Fine-tuned / BERT={bert}").out
    assert written.endswith("BERT,80.0,-,-\nFine-tuned,,,\nBERT,80.0,40.0 (-40.0),78.3 (-1.7)\n")


def test_names_and_folders_may_hold_an_equals_sign(cli, tmp_path):
    run = save_run(tmp_path / "lr=0.1", BERT)
    assert list(cells(cli("table", "--row", f"k=5={run}", "--row", run).out))[-2:] == ["k=5", "lr=0.1"]


@pytest.mark.parametrize(
    ("written", "warns"), [("78.5", True), ("80.1", True), ("80", False), ("0.8", False)]
)
def test_another_accuracy_is_a_warning_and_delta_stays_the_runs(table, bert, written, warns):
    result = table("t.csv", f"Model,Acc\nBERT,{written}\n", "--row", f"BERT={bert}")
    assert ("run's accuracy is 80.0; Δ is taken from the run's" in result.err) == warns
    assert ("(-40.0)" in result.out) == warns


def test_an_accuracy_that_cannot_be_checked_is_a_warning(table, bert):
    assert (
        "cannot read the accuracy of 'X'" in table("t.csv", "M,Acc\nX,about 79\n", "--row", f"X={bert}").err
    )
    assert "none was checked" in table("t.csv", "M,F1\nX,79.0\n", "--row", f"X={bert}").err


def test_each_dataset_can_have_its_own_pair_of_columns(table, bert, roberta):
    text, row = "Model,CE acc,ART acc,F1\nX,11.0,2.0,3.0\n", ["--row", f"X={bert}"]
    assert "2 'CE acc', 3 'ART acc'" in table("t.csv", text, *row).err
    assert "there are 1 'Model', 2 'CE acc'" in table("t.csv", text, *row, "--after", "EM").err
    once = table("t.csv", text, *row, "--after", "CE acc").out
    twice = table("t.csv", once, "--row", f"X={roberta}", "--after", "art acc").out
    assert twice.endswith("X,11.0,40.0 (-40.0),78.3 (-1.7),2.0,70.0 (-20.0),90.0 (0.0),3.0\n")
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


def test_the_papers_other_tables_need_not_be_understood(table, bert):
    odd = tabular("a & b", r"\multicolumn{\n}{c}{x}", spec=r"\columns") + r"\def\bt{\begin{tabularx}}"
    ours = tabular("Model & Acc", "BERT & 80.0")
    written = table("t.tex", odd + ours + r"\end{document}" + ours, "--row", f"BERT={bert}").out
    assert (written.startswith(odd), written.count("40.0 (-40.0)"), written.endswith(ours)) == (True, 1, True)


@pytest.mark.parametrize("title", ["Table 2, accuracy on CE", "Results, 2021", "By,Me\nYear,2021\n"])
def test_a_title_is_not_taken_for_the_header(table, bert, title):
    text = f"{title}\nModel,Accuracy«,Strict Coherence,Lenient Coherence»\nHuman,pending«,-,-»\n"
    text += "BERT,80.0«,40.0 (-40.0),78.3 (-1.7)»\nAccuracy is on the test set.\n"
    assert table("t.csv", before(text), "--row", f"BERT={bert}").out == after(text)


def test_a_cell_that_pylatexenc_cannot_read_is_left_alone(table, bert):
    text = tabular("Model & Acc", r"BERT & 80.0", r"X & \sqrt")
    assert r"X & \sqrt & -- & -- " in table("t.tex", text, "--row", f"BERT={bert}").out


def test_a_table_may_start_on_a_lists_bullet(table, bert):
    written = table("t.md", "- |M|Acc|\n  |-|-|\n  |BERT|80|\n", "--row", f"BERT={bert}").out
    assert written.startswith("- |M|Acc|Strict")
    assert written.endswith("  |BERT|80|40 (-40)|78 (-2)|\n")


def test_figures_from_elsewhere_stay_and_compete_for_bold(table, roberta):
    text = "|M|Acc|Strict Coherence|Lenient Coherence|\n|-|-|-|-|\n"
    text += "|Old|1.0|**50.6** (-1)|95.0 (+1)|\n|New|90.0|||\n"
    result = table("t.md", text, "--row", f"New={roberta}", "--bold")
    assert cells(result.out)["Old"] == ["1.0", "50.6 (-1)", "**95.0** (+1)"]
    assert cells(result.out)["New"] == ["90.0", "**70.0** (-20.0)", "90.0 (0.0)"]
    assert "kept the coherence of 'Old'" in result.err


def test_intervals_are_the_runs_own(cli, table, tmp_path):
    run = save_run(tmp_path / "run", "cw")  # of two examples, a resample has none, one or both right
    written = table("t.csv", "M;Acc\nX;50,0\n", "--row", f"X={run}", "--intervals", "--bold")
    assert written.out.endswith('X;50,0;"50,0 (0,0) [9,5; 90,5]";"66,7 (+16,7) [19,3; 94,4]"\n')
    assert "--bold has no effect" in written.err


def test_other_signatures_are_refused_or_marked(cli, bert, roberta, old_protocol):
    arguments = ["table", "--row", f"Old={old_protocol}", "--row", f"A={bert}", "--row", f"B={roberta}"]
    refused = cli(*arguments)
    assert (refused.status, refused.out) == (1, "")
    assert "'A' and 'Old' differ in protocol (stated against emnlp2021), so" in refused.err
    marked = cli(*arguments, "--allow-mixed", "--bold")
    assert cells(marked.out)["Old"][:2] == ["90.0†", "70.0 (-20.0)†"]
    assert cells(marked.out)["B"][:2] == ["**90.0**", "**70.0** (-20.0)"]
    assert "†Not comparable: `protocol:emnlp2021`" in marked.err
    seeds = cli("table", "--row", f"A={bert}", "--row", f"A={old_protocol}", "--allow-mixed")
    assert "cannot be averaged" in seeds.err


def test_the_caption_has_the_signature(cli, table, rows, bert):
    signature = cli("rescore", bert, "--json").json["signature"]
    caption = table("t.csv", SIMPLE, *rows, "--caption").out
    assert caption.startswith("Strict and lenient coherence (Storks and Chai, 2021) on 10 annotated examples")
    assert caption.endswith(f"Signature: {signature}.\n")
    assert caption in table("t.csv", SIMPLE, *rows).err


def test_a_new_table_has_the_baselines_and_can_be_updated(cli, table, rows):
    written = cli("table", *rows).out
    assert written == (
        "| Model      | Accuracy (%) | Strict Coherence (Δ; %) | Lenient Coherence (Δ; %) |\n"
        "| ---------- | -----------: | ----------------------: | -----------------------: |\n"
        "| Majority   |        100.0 |                       - |                        - |\n"
        "| Text-blind |        100.0 |                     0.0 |                     66.7 |\n"
        "| BERT       |         80.0 |            40.0 (-40.0) |              78.3 (-1.7) |\n"
        "| RoBERTa    |         90.0 |            70.0 (-20.0) |               90.0 (0.0) |\n"
    )
    for kind, name in {"markdown": "t.md", "latex": "t.tex", "csv": "t.csv", "tsv": "t.tsv"}.items():
        written = cli("table", *rows, "--format", kind).out
        assert table(name, written, *rows).out == written


@pytest.mark.parametrize("name", ["t.tex", "t.md", "t.csv"])
def test_a_table_with_fewer_rows_replaces_none_unasked(cli, rows, tmp_path, name):
    assert [cli("table", *rows[:n], "-o", tmp_path / name).status for n in (4, 4, 2)] == [0, 0, 1]
    assert "RoBERTa" in (tmp_path / name).read_text()


@pytest.mark.parametrize("name", ["tabulary", "xltabular"])
def test_other_tabulars_with_a_width(table, bert, name):
    text = rf"\begin{{{name}}}{{9cm}}{{LC«cc»}} M & Acc« & Strict Coherence ($\Delta$) & "
    text += rf"Lenient Coherence ($\Delta$)» \\ X & 80« & 40 (-40) & 78 (-2)» \end{{{name}}}"
    assert table("t.tex", before(text), "--row", f"X={bert}").out == after(text)


def test_seeds_give_the_mean_and_the_sample_deviation(cli, tmp_path):
    for seed, pattern in enumerate((BERT, ROBERTA, "c" * 10)):
        save_run(tmp_path / f"seed-{seed}", pattern)
    assert round(statistics.stdev([47 / 0.6, 90, 100]), 1) == 10.8
    result = cli("table", "--row", f"X={tmp_path}/seed-*")
    assert cells(result.out)["X"] == ["90.0 ± 10.0", "70.0 ± 30.0 (-20.0)", "89.4 ± 10.8 (-0.6)"]
    assert "standard deviation of 3 runs" in result.err


def test_the_interval_of_seeds_pairs_their_examples(cli, tmp_path):
    """Each example is right under exactly one seed, so the interval is narrower than one seed's."""
    save_run(tmp_path / "seed-0", "ccww")
    save_run(tmp_path / "seed-1", "ccww", dialogues(4)[::-1])
    written = cli("table", "--row", f"X={tmp_path}/seed-*", "--intervals").out
    assert cells(written)["X"][1] == "50.0 ± 0.0 (0.0) [25.4, 74.6]"


def test_runs_that_lack_a_figure_say_so(cli, tmp_path, story_runs):
    bare = save_run(tmp_path / "bare", "cw", [one | {"evidence": None} for one in dialogues(2)])
    result = cli("table", "--row", bare)
    assert cells(result.out)["bare"] == ["- (50.0)", "-", "-"]
    assert "no example with annotated evidence" in result.err
    result = cli("table", "--row", story_runs / "emnlp2021", "--intervals")
    assert ["[" in cell for cell in cells(result.out)["emnlp2021"]] == [True, False, False]
    assert "no interval for coherence" in result.err


def test_sampled_figures_are_marked(cli, bert, tmp_path):
    result = cli("table", "--row", f"X={as_sampled(bert, tmp_path / 'sampled')}")
    assert cells(result.out)["X"] == ["80.0", "≤40.0 (-40.0)", "≈78.3 (-1.7)"]
    assert "upper bound" in result.err


@pytest.mark.parametrize("kind", ["csv", "tsv"])
@pytest.mark.parametrize(
    ("name", "written"),
    [("=SUM(A1)", "'=SUM(A1)"), ("+x", "'+x"), ("-x", "'-x"), ("@x", "'@x"), ('a,"b"\tc', 'a,"b" c')],
)
def test_a_name_cannot_become_a_formula(cli, bert, kind, name, written):
    text = cli("table", f"--row={name}={bert}", "--format", kind).out
    assert list(csv.reader(io.StringIO(text), delimiter="," if kind == "csv" else "\t"))[-1][0] == written


@given(st.text("ab \\`*_[]()<>|~&#;!$é", min_size=1).map(lambda name: " ".join(name.split())).filter(bool))
def test_any_name_reads_as_it_was_given_in_markdown(name):
    written = Markdown().table([[["Model", "Accuracy"]], [[Markdown().escape(name), "80.0"]]])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(written)
    read = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert read[2:] == [[("text", name)], [("text", "80.0")]]


def test_the_hubs_own_parser_reads_the_model_index(cli, bert):
    name = "yes: #1 {x}"
    block = cli("table", f"--row={name}={bert}", "--format", "model-index").out
    card = ModelCard(f"---\n{block}---\n").data
    assert card.model_name == name
    assert [(one.metric_type, one.metric_value, one.dataset_name) for one in card.eval_results] == [
        ("accuracy", 0.8, "dogs"),
        ("strict_coherence", 0.4, "dogs"),
        ("lenient_coherence", 0.783333, "dogs"),
    ]
    assert card.eval_results[1].metric_args["signature"].startswith("protocol:stated|")


def test_a_model_index_is_of_one_model_and_replaces_no_card(cli, rows, tmp_path):
    assert "one model" in cli("table", *rows, "--format", "model-index").err
    (card := tmp_path / "README.md").write_text("My card")
    assert cli("table", *rows[:2], "--format", "model-index", "-o", card).status == 1
    assert card.read_text() == "My card"
