r"""Which table is meant, in one file or in a paper that takes in others with `\input`."""

from pathlib import Path

import pytest

import coherence
from coherence.tables import writing
from tests.tables.support import tabular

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


def test_the_papers_other_tables_need_not_be_understood(table, bert):
    odd = tabular("a & b", r"\multicolumn{\n}{c}{x}", spec=r"\columns") + r"\def\bt{\begin{tabularx}}"
    ours = tabular("Model & Acc", "BERT & 80.0")
    written = table("t.tex", odd + ours + r"\end{document}" + ours, "--row", f"BERT={bert}").out
    assert (written.startswith(odd), written.count("40.0 (-40.0)"), written.endswith(ours)) == (True, 1, True)


def one_row(name="BERT"):
    return f"\\begin{{tabular}}{{lc}}\nModel & Acc \\\\\n{name} & 80.0 \\\\\n\\end{{tabular}}\n"


def in_float(body, label):
    return rf"\begin{{table}}{body}\caption{{x}}\label{{{label}}}\end{{table}}" + "\n"


def contents():
    return {path.as_posix(): path.read_bytes() for path in Path("paper").rglob("*") if path.is_file()}


@pytest.fixture
def paper(cli, bert, tmp_path, monkeypatch):
    """Writes the files, runs the command on main.tex, and gives the result and the files that changed."""
    monkeypatch.chdir(tmp_path)

    def run(files, *more):
        for name, text in files.items():
            (path := Path("paper", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        old = contents()
        result = cli("table", "paper/main.tex", f"--row=BERT={bert}", *more)
        return result, [
            name.removeprefix("paper/") for name, text in contents().items() if old.get(name) != text
        ]

    return run


@pytest.mark.parametrize(
    "command",
    [
        r"\input{parts/results}",
        r"\input{ ./parts/results.tex }{\small x}",
        "\\input parts/results\n",
        r"\include{parts/results}",
        r"\subfile{parts/results}",
        r"\import{parts/}{results}",
        r"\newcommand{\folder}{parts}\input{\folder/results}",
        r"\input{parts/nested}",
        r"\subimport{parts}{relative}",
        r"\input{parts/results}\input{parts/results.tex}\input{main}\input{glyphtounicode}",
        "% \\input{old}\n\\includegraphics{old}\\input{parts/results}\\end{document}\\input{old}",
    ],
)
def test_only_the_file_that_holds_the_table_is_changed(paper, command):
    files = {"main.tex": command, "parts/results.tex": one_row(), "old.tex": one_row()}
    files |= {"parts/nested.tex": r"\input{parts/results}", "parts/relative.tex": r"\input{results}"}
    result, changed = paper(files, "--in-place")
    assert changed == ["parts/results.tex"], result.err
    assert "parts/results.tex: Added columns after 'Acc' in the table on line 2" in result.err
    assert "BERT & 80.0 & 40.0 (-40.0)" in Path("paper/parts/results.tex").read_text()


def test_macros_come_from_any_file_and_the_tables_own_come_first(paper, bert):
    files = {"main.tex": r"\input{macros}\input{t}", "macros.tex": r"\newcommand{\ours}{BERT}"}
    files["t.tex"] = one_row(r"\ours")
    assert "40.0" in paper(files)[0].out
    assert "40.0" in coherence.table("paper/main.tex", rows={r"\ours": bert}).text
    assert "the rows are 'T5'" in paper({"t.tex": r"\renewcommand{\ours}{T5}" + files["t.tex"]})[0].err


@pytest.mark.parametrize(("label", "file"), [("tab:a", "a.tex"), ("tab:b", "b.tex"), ("3", "c.tex")])
def test_a_label_may_be_in_either_file(paper, label, file):
    main = in_float(r"\resizebox{5cm}{!}{\input{a}}", "tab:a") + r"\begin{table}\input{b}\end{table}\input{c}"
    files = {"main.tex": main, "a.tex": one_row(), "b.tex": one_row() + r"\label{tab:b}", "c.tex": one_row()}
    assert "1 'tab:a' (paper/a.tex, line 2), 2 'tab:b' (paper/b.tex, line 2), 3 (" in paper(files)[0].err
    assert paper(files, "--in-place", "--table", label)[1] == [file]


def test_the_main_files_tables_are_numbered_first_and_never_preferred(paper):
    files = {"main.tex": r"\input{t}" + one_row(), "t.tex": one_row()}
    result, changed = paper(files, "--in-place")
    assert changed == []
    assert "choose one with --table, by label or number: 1 (line 2), 2 (paper/t.tex, line 2)" in result.err
    assert paper(files, "--in-place", "--table=1")[1] == ["main.tex"]


@pytest.mark.parametrize("target", ["main.tex", "t.tex", "macros.tex", "latin.tex", "nosuch/../t.tex"])
def test_no_file_of_the_paper_is_replaced_by_the_output(paper, target):
    files = {"main.tex": r"\input{macros}\input{latin}\input{t}", "t.tex": one_row()}
    result, changed = paper(
        files | {"macros.tex": "", "latin.tex": b"\xe9"}, "-o", f"paper/{target}", "--overwrite"
    )
    assert (changed, "would replace the input" in result.err) == ([], True)


def test_the_output_is_the_file_that_holds_the_table(paper, bert):
    result, changed = paper({"main.tex": r"Text. \input{t}", "t.tex": one_row()}, "-o", "paper/new.tex")
    assert (changed, "The output is that file, not paper/main.tex" in result.err) == (["new.tex"], True)
    table = coherence.table("paper/main.tex", rows={"BERT": bert})
    assert (table.text, table.file) == (Path("paper/new.tex").read_text(), Path("paper/t.tex"))
    assert table.text.startswith(r"\begin{tabular}{lccc}")


def test_a_file_that_is_saved_meanwhile_is_not_replaced(paper, monkeypatch):
    def slowly(*arguments, extend=writing.extend, **options):
        Path("paper/t.tex").write_text("Newer")
        return extend(*arguments, **options)

    monkeypatch.setattr(writing, "extend", slowly)
    result, _ = paper({"main.tex": r"\input{t}", "t.tex": one_row()}, "--in-place")
    assert ("t.tex changed while" in result.err, Path("paper/t.tex").read_text()) == (True, "Newer")


@pytest.mark.parametrize("broken", [b"\xe9", r"\def\x{", "x" * 2_000_001], ids=range(3))
def test_a_file_that_cannot_be_read_is_passed_over_if_it_has_no_table(paper, broken):
    result, _ = paper({"main.tex": r"\input{broken}" + one_row(), "broken.tex": broken})
    assert ("40.0" in result.out, "broken" in result.err) == (True, False)
    assert (
        "Could not read paper/broken.tex" in paper({"main.tex": r"\input{broken}" + one_row(r"\ours")})[0].err
    )


@pytest.mark.parametrize(
    "broken",
    [
        ("é" + one_row()).encode("cp1252"),
        one_row().encode("utf-16"),
        r"\begin{tabular}{l}",
        b"\xe9\\input{t}",
    ],
    ids=range(4),
)
def test_no_table_is_guessed_while_a_file_that_may_have_it_cannot_be_read(paper, broken):
    files = {"main.tex": r"\input{broken}" + one_row(), "broken.tex": broken}
    result, changed = paper(files, "--in-place")
    assert (changed, "with --table: 1 (line 2). Could not read paper/broken.tex" in result.err) == ([], True)
    assert paper(files, "--in-place", "--table=1")[1] == ["main.tex"]


def test_an_error_names_the_tables_file_and_those_not_found(paper):
    error = paper({"main.tex": r"\input{macros}\input{t}", "t.tex": one_row(r"\ours")})[0].err
    assert "paper/t.tex: no row is named 'BERT'" in error
    assert r"Found no file for \input{macros}" in error
    assert "Found no file" not in paper({"t.tex": one_row().replace("80.0", "70.0")})[0].err


def test_a_table_whose_rows_are_in_two_files_is_refused(paper):
    files = {"main.tex": one_row("\\input{rows}\nBERT"), "rows.tex": r"A & 1.0 \\"}
    result, changed = paper(files, "--in-place")
    assert (changed, r"line 3 takes in rows with \input{rows}" in result.err) == ([], True)
