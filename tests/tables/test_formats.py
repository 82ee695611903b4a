"""Tables keep every other byte, in each format and style, and the LaTeX ones compile."""

import csv
import io
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coherence.tables.latex import ColumnSpec
from coherence.tables.layout import apply
from coherence.tables.tex import Extent
from tests.reporting.support import after, as_sampled, before, save_run
from tests.tables.styles import EVERY, LATEX, PREAMBLE
from tests.tables.support import file_name, tabular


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


@pytest.mark.parametrize("name", ["tabulary", "xltabular"])
def test_other_tabulars_with_a_width(table, bert, name):
    text = rf"\begin{{{name}}}{{9cm}}{{LC«cc»}} M & Acc« & Strict Coherence ($\Delta$) & "
    text += rf"Lenient Coherence ($\Delta$)» \\ X & 80« & 40 (-40) & 78 (-2)» \end{{{name}}}"
    assert table("t.tex", before(text), "--row", f"X={bert}").out == after(text)


ON_WINDOWS = ("comments.tex", "repetition.tex", "aligned.md", "no outer pipes.md", "plain.csv", "german.csv")


@pytest.mark.parametrize(
    ("style", "line_end"), [(style, "\n") for style in EVERY] + [(style, "\r\n") for style in ON_WINDOWS]
)
def test_only_the_new_cells_and_the_column_counts_change(table, rows, style, line_end):
    marked = EVERY[style].replace("\n", line_end)
    result = table(file_name(style), before(marked), *rows)
    assert result.out == after(marked), result.err
    assert "warning" not in result.err


@pytest.mark.parametrize("style", ["booktabs.tex", "aligned.md", "german.csv", "pandas.tsv"])
def test_a_file_with_no_telling_name_is_told_by_its_content(table, rows, style):
    assert table("results.txt", before(EVERY[style]), *rows).out == after(EVERY[style])


PLAIN_COLUMNS = st.sampled_from(["l", "c", "r", "p{1cm}", ">{\\bf}l", "S[x=2]", "|l", "r|", "@{a}c"])


REPEATED = st.tuples(st.integers(1, 3), st.lists(PLAIN_COLUMNS, min_size=1, max_size=2))


@given(st.lists(REPEATED, min_size=1, max_size=3), st.data())
def test_a_column_spec_gains_two_columns_in_the_right_place(parts, data):
    code = "".join("".join(body) if n == 1 else f"*{{{n}}}{{{''.join(body)}}}" for n, body in parts)
    letter = {"p{1cm}": "p", ">{\\bf}l": "l", "S[x=2]": "S", "|l": "l", "r|": "r", "@{a}c": "c"}
    letters = "".join(letter.get(column, column) for n, body in parts for column in body * n)
    place = data.draw(st.integers(0, len(letters) - 1))
    wider = apply(code, ColumnSpec(code, Extent(0, len(code))).widen(place, 2))
    new = letters[place] if letters[place] in "lcr" else "c"
    assert (
        ColumnSpec(wider, Extent(0, len(wider))).letters
        == letters[: place + 1] + 2 * new + letters[place + 1 :]
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.lists(st.text('ab1.,;"\n\t |é', max_size=8), min_size=2, max_size=2),
)
def test_the_csv_module_reads_back_the_old_cells_and_the_new(table, rows, separator, quoting, notes):
    cells = [["Model", "Accuracy", "Notes"], ["BERT", "80.0", notes[0]], ["RoBERTa", "90.0", notes[1]]]
    file = io.StringIO(newline="")
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(cells)
    written = table("results.csv", file.getvalue(), *rows).out
    cells[0][2:2] = "Strict Coherence", "Lenient Coherence"
    cells[1][2:2] = "40.0 (-40.0)", "78.3 (-1.7)"
    cells[2][2:2] = "70.0 (-20.0)", "90.0 (0.0)"
    assert list(csv.reader(io.StringIO(written, newline=""), delimiter=separator)) == cells


@pytest.fixture
def typeset(tmp_path):
    """Compiles a document, and gives the text of its PDF on one line."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")

    def run(document):
        (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-1500:]
        text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
        return " ".join(text.split())

    return run


WIDE = PREAMBLE.replace(r"\begin{document}", r"\paperwidth=60cm \textwidth=45cm \begin{document}")


@pytest.mark.slow("runs pdflatex")
@pytest.mark.parametrize("style", LATEX)
def test_latex_compiles_before_and_after(table, rows, typeset, style):
    original = before(LATEX[style]).replace(PREAMBLE, WIDE)
    assert "Coherence" not in typeset(original)
    assert "Lenient Coherence" in typeset(table("results.tex", original, *rows, "--bold", "--intervals").out)


@pytest.mark.slow("runs pdflatex")
def test_marks_of_significance_compile_in_text_and_in_formulas(table, typeset, tmp_path):
    rows = [f"--row={name}={save_run(tmp_path / name, name * 10)}" for name in "cw"]
    cells = r"c & $\mathbf{100.0}^{a}$ & \underline{100.0}$^{*}$ (0.0)", r"w & $0.0 \pm 0.0$ & --"
    text = tabular("Model & Acc & Strict Coherence", *cells, spec="lcc")
    written = table("t.tex", text, *rows, "--baseline=w", "--bold").out
    assert typeset(rf"{WIDE}{written}\end{{document}}").count("⇑") == 3


@pytest.mark.slow("runs pdflatex")
def test_marks_stay_where_they_were_in_the_typeset_table(table, rows, typeset):
    cells = (
        r"BERT & $80.0$ & \underline{35.0}$^{*}$ (-45.0)",
        r"RoBERTa & $90.0_{\pm 0.3}$ & $70.0^{a}$ ($-20.0$)",
    )
    text = tabular("Model & Acc & Strict Coherence", *cells, spec="lcc")
    more = "--keep-marks", "--bold", "--intervals", "--figures=accuracy,strict"
    shown = typeset(rf"{WIDE}{table('t.tex', text, *rows, *more).out}\end{{document}}").replace(" ", "")
    assert "40.0\u2217(\u221240.0)[16.8,68.7]" in shown
    assert "70.0a(\u221220.0)[39.7,89.2]" in shown


@pytest.mark.slow("runs pdflatex")
def test_a_new_table_and_its_caption_compile_with_any_name(cli, typeset, tmp_path, bert, roberta):
    names = [r"\input{x} 100% R&D #1 a_b $5 ^~", "[CLS] é <|> --x", "*star"]
    sampled = as_sampled(bert, tmp_path / "sampled")
    runs = [(names[0], bert), (names[0], roberta), (names[1], roberta), (names[2], sampled)]
    arguments = ["table", "--format", "latex", "--bold", "--intervals", "--allow-mixed"]
    arguments += [f"--row={name}={run}" for name, run in runs]
    body = rf"\begin{{table}}\caption{{{cli(*arguments, '--caption').out}}}{cli(*arguments).out}\end{{table}}"
    text = typeset(rf"{WIDE}{body}\end{{document}}")
    for shown in (r"\input{x} 100% R&D #1", "[CLS]", "<|> --x", "*star", "55.0 ± 21.2", "≤40.0", "spans:6"):
        assert shown in text


@pytest.mark.slow("runs pdflatex")
def test_compact_tables_with_a_new_row_and_a_custom_heading_compile(table, rows, roberta, typeset):
    more = "--compact", "--bold", f"--add-row=[R&D] 5%={roberta}", "--heading=lenient=#L & $5"
    papers = (table("results.tex", before(text), *rows, *more).out for text in LATEX.values())
    tables = "\n\n".join(paper.removeprefix(PREAMBLE).removesuffix("\\end{document}\n") for paper in papers)
    text = typeset(rf"{WIDE}{tables}\end{{document}}")
    assert text.count("[R&D] 5%") == text.count("#L & $5") == text.count("Coh.") == len(LATEX)


@pytest.mark.slow("runs pdflatex")
def test_a_compact_table_fits_a_column_of_an_acl_paper(cli, rows, typeset):
    def points(*more):
        tabular = cli("table", *rows, "--format=latex", *more).out.strip()
        start = PREAMBLE.replace("{article}", "[11pt]{article}")
        return float(typeset(rf"{start}\pagestyle{{empty}}\sbox0{{{tabular}}}\the\wd0\end{{document}}")[:-2])

    assert points("--compact") < 219 < points()
