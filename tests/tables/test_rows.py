"""Finding rows by name, and adding them."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import coherence
from tests.reporting.support import after, before
from tests.tables.styles import EVERY, VARIED
from tests.tables.support import SIMPLE, tabular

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


def test_names_may_come_after_dates_and_figures(table, bert):
    text = "Date,Size,Acc,Model\n2021-03-04,82,80.0,BERT\n"
    assert "80.0,40.0 (-40.0),78.3 (-1.7),BERT" in table("t.csv", text, f"--row=BERT={bert}").out


def test_a_section_tells_two_rows_of_one_name_apart(table, bert):
    text = "Model,Acc\nZero-shot,\nBERT,80.0\nFine-tuned,\nBERT,80.0\n"
    assert "#2 'Zero-shot / BERT' (line 3)" in table("t.csv", text, "--row", f"BERT={bert}").err
    written = table("t.csv", text, "--row", f"Fine-tuned / BERT={bert}").out
    assert written.endswith("BERT,80.0,-,-\nFine-tuned,,,\nBERT,80.0,40.0 (-40.0),78.3 (-1.7)\n")


@pytest.mark.parametrize("name", ["Longformer", "Gemma-2-7B", "BERT (2000 examples)", "BERT [128]"])
def test_a_near_name_is_refused_with_the_candidates(with_run, name):
    result = with_run("near-names.csv", name)
    assert (result.out, "'Longformer (2048 tokens)', 'Gemma-27B', 'BERT'" in result.err) == ("", True)


@pytest.mark.parametrize(
    ("row", "name", "found"),
    [
        ("k<5", "k>5", False),
        ("BERT (-ctx)", "BERT ctx", False),
        ("BERT 10%", "BERT 10", False),
        ("p=.5", "p=5", False),
        ("BERT [128]", "BERT", False),
        ("BERT (Liu et al. 2020)", "BERT (Devlin et al. 2019)", False),
        ("BERT (Devlin et al. 2019)", "bert", True),
        ("BERT", "BERT (Devlin et al. 2019)", True),
        ("GPT-2†", "gpt2", True),
    ],
)
def test_names_match_loosely_only_where_they_say_the_same(with_run, row, name, found):
    assert (with_run("t.csv", name, text=f"Model,Acc\n{row},80.0\n").status == 0) == found


@pytest.mark.parametrize("blank", ["~", "{}", r"\quad", r"\phantom{News}", r"\,"])
def test_a_blank_cell_under_a_multirow_belongs_to_it(with_run, blank):
    text = Path("tilde-multirow.tex").read_text().replace("~", blank)
    lines = with_run("t.tex", "News / Baseline", text=text).out.splitlines()
    assert [number for number, line in enumerate(lines, start=1) if "40.0" in line] == [6]


@pytest.mark.parametrize(
    "definition", [r"\def\b#1{\textbf{#1}}", r"\newcommand{\b}[2][x]{\emph{#2}}", r"\let\b\textbf"]
)
def test_a_documents_own_command_comes_before_an_accent(with_run, definition):
    text = Path("short-macros.tex").read_text().replace(r"\def\b#1{\textbf{#1}}", definition)
    assert "LSTM & 80.0 & 47.5 & 40.0" in with_run("t.tex", "LSTM", "--after", "Test", text=text).out


BODIES = {
    "booktabs": "HEAD \\\\ \\midrule\n  OLD \\\\ % old«\n  OURS \\\\»\n\\bottomrule",
    "a rule on the last line": "HEAD \\\\ \\hline\nOLD \\\\«\nOURS \\\\» \\hline",
    "a rule after each row": "HEAD \\\\ \\hline\nOLD \\\\ \\hline\nOLD \\\\ \\hline«\nOURS \\\\ \\hline»",
    "lines of rules": "HEAD \\\\\n\\hline\nOLD \\\\\n\\hline\nOLD \\\\«\n\\hline\nOURS \\\\»\n\\hline",
    "no end to the last row": "HEAD \\\\\nOLD« \\\\\nOURS» % last",
    "tabularnewline": "HEAD \\tabularnewline\nOLD \\tabularnewline«\nOURS \\tabularnewline»",
    "a note": "HEAD \\\\\nOLD \\\\[2pt]«\nOURS \\\\»\n\\multicolumn{4}{l}{A note.}",
}


def with_body(body):
    body = body.replace("HEAD", "Model & Acc & Strict Coh. & Lenient Coh.")
    body = body.replace("OLD", "A & 1.5 & 2.5 & 3.5").replace("OURS", "Ours & 90.0 & 70.0 & 90.0")
    return f"\\begin{{tabular}}{{lccc}}\n{body}\n\\end{{tabular}}\n"


TABLES = {f"{name}.tex": with_body(body) for name, body in BODIES.items()} | {
    "aligned.md": (
        "| Model | Acc  | Strict Coh. | Lenient Coh. |\n"
        "|-------|-----:|------------:|-------------:|\n"
        "| **A** |  1.5 |         2.5 |          3.5 |«\n"
        "| Ours  | 90.0 |        70.0 |         90.0 |»\n\nText.\n"
    ),
    "quoted.md": (
        "> M | Acc | Strict Coh. | Lenient Coh.\n> --|--|--|--\n"
        "> A | .15 | .25 | .35«\n> Ours | .90 | .70 | .90»"
    ),
    "short row.csv": "M;Acc;Strict Coh.;Lenient Coh.;Size\nA;1,5;2,5;3,5«\nOurs;90,0;70,0;90,0;-»\nA note\n",
    "trailing.csv": "M,Acc,Strict Coh.,Lenient Coh.,\nA,1.5,2.5,3.5,«\nOurs,90.0,70.0,90.0,»\n",
    "index.tsv": "\tModel\tAcc\tStrict Coh.\tLenient Coh.\n0\tA\t1.5\t2.5\t3.5«\n-\tOurs\t90.0\t70.0\t90.0»",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", TABLES)
def test_a_new_row_is_written_like_the_others(table, roberta, name, line_end):
    marked = TABLES[name].replace("\n", line_end)
    result = table(name, before(marked), "--add-row", f"Ours={roberta}", "--allow-mixed")
    assert result.out == after(marked), result.err


@pytest.mark.parametrize("style", VARIED)
def test_a_new_row_can_be_found_and_updated_in_any_style(table, rows, roberta, style):
    name, place = "t." + style.rpartition(".")[2], ["--after=2"] if "ART" in EVERY[style] else []
    result = table(name, before(EVERY[style]), *rows, f"--add-row=R&D_5%={roberta}")
    assert "Added 'R&D_5%' below" in result.err.replace("Large / ", "").replace("- / ", "")
    assert "warning" not in result.err
    again = table(name, result.out, *rows, f"--row=R&D_5%={roberta}", *place)
    assert (again.out, "warning" in again.err) == (result.out, False)


def test_new_rows_go_below_a_named_row_in_their_order(table, bert, roberta):
    arguments = f"--row=#2={bert}", f"--add-row=Z={roberta}", f"--add-row=Y={bert}", "--below=A", "--compact"
    assert table("t.csv", "M,Acc\nA,1.5\nB,80.0\n", *arguments).out == (
        "M,Acc,Strict Coh.,Lenient Coh.\nA,1.5,-,-\nZ,90.0,70.0,90.0\nY,80.0,40.0,78.3\nB,80.0,40.0,78.3\n"
    )


def test_a_name_goes_in_the_column_of_models_or_is_spread(table, bert):
    text = "Setting,Model,Acc\nZero-shot,GPT,1.5\n"
    arguments = f"--add-row=Ours={bert}", f"--add-row=Tuned / Big={bert}", "--figures=accuracy"
    assert table("t.csv", text, *arguments).out == text + "-,Ours,80.0\nTuned,Big,80.0\n"


GROUP = (
    r"\begin{tabular}{llc} Size & Model & Acc \\ \multirow{2}{*}{Base} & A & 1.5 \\ & B & 2.5 \end{tabular}"
)


@pytest.mark.parametrize(
    ("name", "text", "more", "message"),
    [
        ("t.csv", "M,Acc\nours,1.5\n", [], "already has the row #1 'ours' (line 2); update it with --row"),
        ("t.csv", "M,Acc\nA,1.5\n", ["--below=B"], "no row is named 'B'"),
        ("t.md", "|M|Acc|\n|-|-|\n", [], "no row for a new one to follow"),
        ("t.tex", GROUP, ["--below=A"], r"would split the \multirow"),
        ("t.tex", GROUP + GROUP, [], "there are several tables"),
    ],
)
def test_a_row_that_cannot_be_added_is_refused(table, bert, tmp_path, name, text, more, message):
    assert message in table(name, text, f"--add-row=Ours={bert}", "--in-place", *more).err
    assert (tmp_path / name).read_text() == text


def test_a_name_that_would_end_a_markdown_table_is_refused(table, bert):
    assert "read differently" in table("t.md", "M|Acc\n--|--\nA|1.5\n", f"--add-row=# Ours={bert}").err


def test_siunitx_columns_get_their_dashes_in_braces(table, bert):
    text = r"\begin{tabular}{lSS} M & {Acc} & {Loss} \\ A & 1.5 & 2.5 \\ \end{tabular}"
    assert (
        r"Ours & 80.0 & {--} \\" in table("t.tex", text, f"--add-row=Ours={bert}", "--figures=accuracy").out
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.sampled_from(",;\t"), st.text('b1.,;" |é', max_size=8).map(lambda text: f"x{text}".strip()))
def test_the_csv_module_reads_back_any_name(tmp_path, bert, separator, name):
    (tmp_path / "t.csv").write_text(f"M{separator}Acc\nA{separator}1.5\n")
    text = coherence.table(tmp_path / "t.csv", add_rows={name: bert}, figures=["accuracy"]).text
    assert list(csv.reader(io.StringIO(text), delimiter=separator))[2] == [" ".join(name.split()), "80.0"]
