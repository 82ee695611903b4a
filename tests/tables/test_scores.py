"""The table's own accuracy, EM and F1, and the Δ that is from them."""

import pytest

import coherence
from tests.reporting.support import after, before, dialogues, save_run
from tests.tables.support import cells


@pytest.mark.parametrize("written", ["91.0", "80.1", "0.79", "81%", "about 79"])
def test_another_accuracy_is_refused_and_if_allowed_gets_no_delta(table, rows, tmp_path, written):
    text = f"Model,Acc\nBERT,{written}\nRoBERTa,{'0.90' if written[0] == '0' else '90.0'}\n"
    refused = table("t.csv", text, *rows, "--in-place")
    assert (refused.status, (tmp_path / "t.csv").read_text()) == (1, text)
    assert f"'BERT' has '{written}' under 'Acc', and its run's accuracy is " in refused.err
    assert "--allow-mismatch" in refused.err
    allowed = table("t.csv", text, *rows, "--allow-mismatch")
    assert [line.count("(") for line in allowed.out.splitlines()] == [0, 0, 2]
    assert f"BERT,{written}," in allowed.out
    assert "The accuracy shown for BERT is not its run's." in allowed.err


@pytest.mark.parametrize("written", ["80", "0.8", "80.00", "80.0 ± 1.2", "80.0*"])
def test_the_runs_accuracy_may_be_written_in_any_way(table, bert, written):
    assert table("t.csv", f"Model,Acc\nBERT,{written}\n", f"--row=BERT={bert}").out.count("(-") == 2


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("M,CE,ART\nBERT,91.0,1.0\nRoBERTa,92.0,2.0\n", ["--after=CE"]),
        ("M,Test\nBERT,91.0\nRoBERTa,90.0\n", []),
        ("M,Test,Strict Coherence\nBERT,91.0,41.0 (-50.0)\nRoBERTa,92.0,41.0 (-51.0)\n", []),
        ("M,Test\nBERT,91.0\nRoBERTa,92.0\n", ["--heading=accuracy=Test"]),
    ],
    ids=["named by after", "one row agrees", "the old Δ is from it", "named by heading"],
)
def test_so_is_one_whose_heading_does_not_say_accuracy(table, rows, text, more):
    assert "'BERT' has '91.0' under" in table("t.csv", text, *rows, *more).err


def test_an_accuracy_on_all_examples_is_the_runs_but_not_that_of_delta(table, tmp_path):
    """Of four examples three are right. The two that are annotated are right, and one is coherent."""
    examples = [one | ({"evidence": None} if n > 1 else {}) for n, one in enumerate(dialogues(4))]
    row = f"--row=X={save_run(tmp_path / 'run', 'cucw', examples)}"
    result = table("t.csv", "M,Acc\nX,75.0\n", row)
    assert (result.out.splitlines()[1], "No Δ for 'X'" in result.err) == ("X,75.0,50.0,91.7", True)
    filled = table("t.csv", "M,Acc\nX,\n", row, "--figures=accuracy,strict").out
    assert filled.endswith("X,100.0 (75.0),50.0 (-50.0)\n")


def test_a_table_with_no_accuracy_has_no_delta_in_its_cells_headings_or_caption(table, bert):
    result = table("t.md", "M|F1\n--|--\nX|79.0\n", f"--row=X={bert}", "--after=F1")
    assert result.out == "M|F1|Strict Coherence|Lenient Coherence\n--|--|--|--\nX|79.0|40.0|78.3\n"
    assert "Δ" not in result.err.partition("Caption:")[2]
    assert "No heading says accuracy; --heading accuracy=TEXT names its column" in result.err
    older = "M|F1|Strict Coherence (Δ)|Lenient Coherence (Δ)\n--|--|--|--\nX|79.0|40.0 (-40.0)|78.3 (-1.7)\n"
    assert table("t.md", older, f"--row=X={bert}").out == result.out


def test_nor_has_a_new_table_of_em_and_f1(reader):
    result = coherence.table(rows={"R": reader}, figures="em,f1,strict")
    assert cells(result.text)["Model"] == ["EM (%)", "F1 (%)", "Strict Coherence (%)"]
    assert (cells(result.text)["R"], "Δ" in result.caption) == (["50.0", "83.3", "50.0"], False)


def test_an_accuracy_in_the_table_is_never_changed(table, bert):
    arguments = f"--row=A={bert}", "--figures=accuracy", "--allow-mismatch"
    assert table("t.csv", "M,Acc\nA,1.5\n", *arguments).out == "M,Acc\nA,1.5\n"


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
    assert (unknown.out.endswith("Ours,-,-,40.0,78.3\n"), "No heading says accuracy" in unknown.err) == (
        True,
        True,
    )
    assert table("t.csv", text, *arguments, "--heading=accuracy=CE").out.endswith("Ours,80.0,40.0,78.3,-\n")


@pytest.mark.parametrize("heading", ["Retrieval Acc.", "NoAns Acc", "Balanced Acc.", "Δ Acc."])
def test_a_new_row_fills_a_qualified_accuracy_only_if_told(table, bert, heading):
    text, row = f"M,{heading}\nA,1.5\n", f"--add-row=Ours={bert}"
    assert "may or may not belong" in table("t.csv", text, row).err
    assert "Ours,80.0," in table("t.csv", text, row, "--after", heading).out


@pytest.mark.parametrize("place", [[], ["--after=Size"], ["--after=end"]])
def test_em_and_f1_are_added_once(table, reader, place):
    arguments = f"--row=R={reader}", "--figures=em,f1,strict,lenient", *place
    once = table("t.csv", "Model,Size\nR,82M\n", *arguments).out
    assert once == "Model,Size,EM,F1,Strict Coherence,Lenient Coherence\nR,82M,50.0,83.3,50.0,66.7\n"
    assert table("t.csv", once, *arguments).out == once


def test_coherence_follows_the_em_and_f1_of_the_runs_dataset(table, reader):
    text = "Model,SQuAD EM,SQuAD F1«,Strict Coh.,Lenient Coh.»,Hotpot EM,Hotpot F1,Strict Coh.,Lenient Coh.\n"
    text += "R,50.0,83.0«,50.0,66.7»,20.0,30.0,11.0,22.0\n"
    for place in ([], ["--after=SQuAD F1"]):
        arguments = "t.csv", before(text), f"--row=R={reader}", "--compact", *place
        assert "'R' has '83.0' under 'SQuAD F1', and its run's F1 is 83.3" in table(*arguments).err
        result = table(*arguments, "--allow-mismatch")
        assert (result.out, "The F1 shown for R is not its run's" in result.err) == (after(text), True)


def test_a_new_row_gets_em_and_f1_only_from_questions(table, reader, bert):
    text = "Model,F1,EM,Size\nOld,0.70,0.60,82M\n"
    assert table("t.csv", text, f"--add-row=R={reader}", "--compact").out.endswith(
        "R,0.83,0.50,0.50,0.67,-\n"
    )
    assert table("t.csv", text, f"--add-row=B={bert}", "--compact").out.endswith("B,-,-,-,0.40,0.78\n")
