r"""A paper in several files: `\input` is followed, for tables and for macros."""

from pathlib import Path

import pytest

import coherence
from coherence.api import tables


def tabular(name="BERT"):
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
    files = {"main.tex": command, "parts/results.tex": tabular(), "old.tex": tabular()}
    files |= {"parts/nested.tex": r"\input{parts/results}", "parts/relative.tex": r"\input{results}"}
    result, changed = paper(files, "--in-place")
    assert changed == ["parts/results.tex"], result.err
    assert "parts/results.tex: Added columns after 'Acc' in the table on line 2" in result.err
    assert "BERT & 80.0 & 40.0 (-40.0)" in Path("paper/parts/results.tex").read_text()


def test_macros_come_from_any_file_and_the_tables_own_come_first(paper, bert):
    files = {"main.tex": r"\input{macros}\input{t}", "macros.tex": r"\newcommand{\ours}{BERT}"}
    files["t.tex"] = tabular(r"\ours")
    assert "40.0" in paper(files)[0].out
    assert "40.0" in coherence.table("paper/main.tex", rows={r"\ours": bert}).text
    assert "the rows are 'T5'" in paper({"t.tex": r"\renewcommand{\ours}{T5}" + files["t.tex"]})[0].err


@pytest.mark.parametrize(("label", "file"), [("tab:a", "a.tex"), ("tab:b", "b.tex"), ("3", "c.tex")])
def test_a_label_may_be_in_either_file(paper, label, file):
    main = in_float(r"\resizebox{5cm}{!}{\input{a}}", "tab:a") + r"\begin{table}\input{b}\end{table}\input{c}"
    files = {"main.tex": main, "a.tex": tabular(), "b.tex": tabular() + r"\label{tab:b}", "c.tex": tabular()}
    assert "1 'tab:a' (paper/a.tex, line 2), 2 'tab:b' (paper/b.tex, line 2), 3 (" in paper(files)[0].err
    assert paper(files, "--in-place", "--table", label)[1] == [file]


def test_the_main_files_tables_keep_their_numbers_and_come_first(paper):
    files = {"main.tex": r"\input{t}" + tabular(), "t.tex": tabular()}
    assert paper(files, "--in-place", "--table=1")[1] == ["main.tex"]
    result, changed = paper(files, "--in-place")
    assert (changed, "--table chooses another: 2 (paper/t.tex, line 2)" in result.err) == (["main.tex"], True)


@pytest.mark.parametrize("target", ["main.tex", "t.tex", "macros.tex", "latin.tex", "nosuch/../t.tex"])
def test_no_file_of_the_paper_is_replaced_by_the_output(paper, target):
    files = {"main.tex": r"\input{macros}\input{latin}\input{t}", "t.tex": tabular()}
    result, changed = paper(
        files | {"macros.tex": "", "latin.tex": b"\xe9"}, "-o", f"paper/{target}", "--overwrite"
    )
    assert (changed, "would replace the input" in result.err) == ([], True)


def test_the_output_is_the_file_that_holds_the_table(paper, bert):
    result, changed = paper({"main.tex": r"Text. \input{t}", "t.tex": tabular()}, "-o", "paper/new.tex")
    assert (changed, "The output is that file, not paper/main.tex" in result.err) == (["new.tex"], True)
    table = coherence.table("paper/main.tex", rows={"BERT": bert})
    assert (table.text, table.file) == (Path("paper/new.tex").read_text(), Path("paper/t.tex"))
    assert table.text.startswith(r"\begin{tabular}{lccc}")


def test_a_file_that_is_saved_meanwhile_is_not_replaced(paper, monkeypatch):
    monkeypatch.setattr(tables, "warn_of_gaps", lambda *_: Path("paper/t.tex").write_text("Newer"))
    result, _ = paper({"main.tex": r"\input{t}", "t.tex": tabular()}, "--in-place")
    assert ("t.tex changed while" in result.err, Path("paper/t.tex").read_text()) == (True, "Newer")


@pytest.mark.parametrize(
    "broken", [b"\xe9", r"\def\x{", r"\begin{tabular}{l}", "x" * 2_000_001], ids=range(4)
)
def test_a_file_that_cannot_be_read_is_passed_over_with_a_warning(paper, broken):
    result, _ = paper({"main.tex": r"\input{broken}" + tabular(), "broken.tex": broken})
    assert ("40.0" in result.out, "in paper/broken.tex" in result.err) == (True, True)


def test_an_error_names_the_tables_file_and_those_not_found(paper):
    error = paper({"main.tex": r"\input{macros}\input{t}", "t.tex": tabular(r"\ours")})[0].err
    assert "paper/t.tex: no row is named 'BERT'" in error
    assert r"Found no file for \input{macros}" in error


def test_a_table_whose_rows_are_in_two_files_is_refused(paper):
    files = {"main.tex": tabular("\\input{rows}\nBERT"), "rows.tex": r"A & 1.0 \\"}
    result, changed = paper(files, "--in-place")
    assert (changed, r"line 3 takes in rows with \input{rows}" in result.err) == ([], True)
