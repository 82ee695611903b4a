"""Compact columns, the user's own headings, and EM and F1."""

import pytest

import coherence
from tests.reporting.support import after, before
from tests.support import write_lines
from tests.tables.styles import EVERY, VARIED

SIMPLE = "Model,Acc\nBERT,80.0\nRoBERTa,90.0\n"
COMPACT = "Model,Acc,Strict Coh.,Lenient Coh.\nBERT,80.0,40.0,78.3\nRoBERTa,90.0,70.0,90.0\n"


def test_compact_columns_have_short_headings_and_no_delta(table, rows):
    result = table("t.csv", SIMPLE, *rows, "--compact")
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
    assert (result.out, "has '82M' on line 2; choose another --heading" in result.err) == ("", True)


def test_a_kept_figure_keeps_its_delta_with_a_warning(table, rows, bert):
    result = table("t.csv", table("t.csv", SIMPLE, *rows).out, "--row", f"BERT={bert}", "--compact")
    assert result.out.endswith("BERT,80.0,40.0,78.3\nRoBERTa,90.0,70.0 (-20.0),90.0 (0.0)\n")
    assert "'RoBERTa' as it stood, with its Δ" in result.err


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


def test_what_a_custom_heading_overwrites_is_listed(table, bert):
    result = table(
        "t.csv", "Model,Acc,S\nX,80.0,1.5\n", f"--row=X={bert}", "--heading=strict=S", "--no-compact"
    )
    assert result.out == "Model,Acc,S,Lenient Coherence\nX,80.0,40.0 (-40.0),78.3 (-1.7)\n"
    assert "took 'S' for strict coherence, and replaced '1.5' on line 2" in result.err
    assert "S is strict coherence." in result.err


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
    result = table("t.csv", SIMPLE, *rows, *arguments)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """Of two questions, one is answered right on all three spans. The other gets half of its answer.

    So EM is 1/2, F1 (1 + 2/3) / 2, strict 1/2 and lenient (1 + 1/3) / 2.
    """
    folder = tmp_path_factory.mktemp("questions")
    question = {"task": "qa", "units": ["Ida ran.", "Where to?"], "question": "Who ran?", "evidence": [[0]]}
    examples = [question | {"id": text, "answers": [text]} for text in ("Ida", "Ida Berg")]
    data = write_lines(folder / "who.jsonl", examples)
    run = coherence.score(data, lambda spans: ["Ida" if span["first"] == 0 else None for span in spans])
    run.save(folder / "run")
    return folder / "run"


def test_a_new_table_has_the_chosen_figures(reader):
    result = coherence.table(rows={"R": reader}, format="csv", figures="EM,f1,strict", compact=True)
    assert result.text == "Model,EM,F1,Strict Coh.\nText-blind,-,-,0.0\nR,50.0,83.3,50.0\n"
    assert "EM and F1 are on all 2 labelled examples." in result.caption
    assert result.to_dict()["rows"][0]["f1"] == pytest.approx(5 / 6)


@pytest.mark.parametrize("place", [[], ["--after=Size"], ["--after=end"]])
def test_em_and_f1_are_added_once(table, reader, place):
    arguments = f"--row=R={reader}", "--figures=em,f1,strict,lenient", *place
    once = table("t.csv", "Model,Size\nR,82M\n", *arguments).out
    assert (
        once
        == "Model,Size,EM,F1,Strict Coherence,Lenient Coherence\nR,82M,50.0,83.3,50.0 (0.0),66.7 (+16.7)\n"
    )
    assert table("t.csv", once, *arguments).out == once


def test_coherence_follows_the_em_and_f1_of_the_runs_dataset(table, reader):
    text = "Model,SQuAD EM,SQuAD F1«,Strict Coh.,Lenient Coh.»,Hotpot EM,Hotpot F1,Strict Coh.,Lenient Coh.\n"
    text += "R,50.0,83.0«,50.0,66.7»,20.0,30.0,11.0,22.0\n"
    for place in ([], ["--after=SQuAD F1"]):
        result = table("t.csv", before(text), f"--row=R={reader}", "--compact", *place)
        assert result.out == after(text)
        assert "'R' has '83.0' under 'SQuAD F1', and its run's F1 is 83.3" in result.err
        assert "accuracy" not in result.err


def test_a_new_row_gets_em_and_f1_only_from_questions(table, reader, bert):
    text = "Model,F1,EM,Size\nOld,0.70,0.60,82M\n"
    assert table("t.csv", text, f"--add-row=R={reader}", "--compact").out.endswith(
        "R,0.83,0.50,0.50,0.67,-\n"
    )
    assert table("t.csv", text, f"--add-row=B={bert}", "--compact").out.endswith("B,-,-,-,0.40,0.78\n")
