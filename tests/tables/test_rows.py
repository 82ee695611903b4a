"""New rows."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import coherence
from tests.reporting.support import after, before
from tests.tables.styles import EVERY, VARIED

LATEX = {
    "booktabs": "HEAD \\\\ \\midrule\n  OLD \\\\ % old«\n  OURS \\\\»\n\\bottomrule",
    "a rule on the last line": "HEAD \\\\ \\hline\nOLD \\\\«\nOURS \\\\» \\hline",
    "a rule after each row": "HEAD \\\\ \\hline\nOLD \\\\ \\hline\nOLD \\\\ \\hline«\nOURS \\\\ \\hline»",
    "lines of rules": "HEAD \\\\\n\\hline\nOLD \\\\\n\\hline\nOLD \\\\«\n\\hline\nOURS \\\\»\n\\hline",
    "no end to the last row": "HEAD \\\\\nOLD« \\\\\nOURS» % last",
    "tabularnewline": "HEAD \\tabularnewline\nOLD \\tabularnewline«\nOURS \\tabularnewline»",
    "a note": "HEAD \\\\\nOLD \\\\[2pt]«\nOURS \\\\»\n\\multicolumn{4}{l}{A note.}",
}


def tabular(body):
    body = body.replace("HEAD", "Model & Acc & Strict Coh. & Lenient Coh.")
    body = body.replace("OLD", "A & 1.5 & 2.5 & 3.5").replace("OURS", "Ours & 90.0 & 70.0 & 90.0")
    return f"\\begin{{tabular}}{{lccc}}\n{body}\n\\end{{tabular}}\n"


TABLES = {f"{name}.tex": tabular(body) for name, body in LATEX.items()} | {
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
    result = table(name, before(marked), "--add-row", f"Ours={roberta}")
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


@pytest.mark.parametrize("place", [[], ["--after=end"], ["--after=Size"]])
@pytest.mark.parametrize("header", ["M,Size,CE Acc,ART Acc", "M,Size,Accuracy (dev),Accuracy (test)"])
def test_the_column_of_a_new_rows_accuracy_is_never_guessed(table, bert, header, place):
    result = table("t.csv", f"{header}\nA,1,1.5,2.5\n", f"--add-row=Ours={bert}", *place)
    assert (result.status, "--after" in result.err) == (1, True)


def test_a_new_row_is_filled_one_dataset_at_a_time(table, bert, roberta):
    text = "M,CE Acc,ART Acc\nA,1.5,2.5\n"
    once = table(
        "t.csv", text, f"--add-row=Ours={bert}", "--after=CE Acc", "--figures=strict", "--compact"
    ).out
    arguments = f"--row=Ours={roberta}", "--after=ART Acc", "--figures=accuracy,strict", "--compact"
    assert table("t.csv", once, *arguments).out.endswith("A,1.5,-,2.5,-\nOurs,80.0,40.0,90.0,70.0\n")


def test_accuracy_goes_only_under_a_heading_that_is_known_for_it(table, bert):
    text, arguments = "M,CE,F1\nA,1.5,2.5\n", [f"--add-row=Ours={bert}", "--compact"]
    unknown = table("t.csv", text, *arguments, "--after=F1")
    assert (unknown.out.endswith("Ours,-,-,40.0,78.3\n"), "new rows got none" in unknown.err) == (True, True)
    assert table("t.csv", text, *arguments, "--heading=accuracy=CE").out.endswith("Ours,80.0,40.0,78.3,-\n")


def test_an_accuracy_in_the_table_is_never_changed(table, bert):
    result = table("t.csv", "M,Acc\nA,1.5\n", f"--row=A={bert}", "--figures=accuracy")
    assert (result.out, "its run's accuracy is 80.0" in result.err) == ("M,Acc\nA,1.5\n", True)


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


def test_a_row_is_either_old_or_new(cli, bert, roberta):
    assert "both --row and --add-row" in cli("table", f"--row=A={bert}", f"--add-row=A={roberta}").err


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


@pytest.mark.parametrize("heading", ["Retrieval Acc.", "NoAns Acc", "Balanced Acc.", "Δ Acc."])
def test_a_new_row_fills_a_qualified_accuracy_only_if_told(table, bert, heading):
    text, row = f"M,{heading}\nA,1.5\n", f"--add-row=Ours={bert}"
    assert "may or may not belong" in table("t.csv", text, row).err
    assert "Ours,80.0," in table("t.csv", text, row, "--after", heading).out


def test_a_table_and_a_column_are_chosen_by_number_in_python(tmp_path, bert):
    (tmp_path / "t.md").write_text("M|Acc\n--|--\nA|80.0\n")
    assert "40.0 (-40.0)" in coherence.table(tmp_path / "t.md", rows={"A": bert}, label=1, after=2).text
    with pytest.raises(coherence.CoherenceError, match="rows="):
        coherence.table({"A": bert})
