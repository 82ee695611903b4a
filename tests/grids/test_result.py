"""The table, its caption and the report. Where n examples differ in one direction, p is 2 / 2**n."""

from pathlib import Path

import pytest

import coherence
from tests.grids.support import model, rows
from tests.reporting.support import ATTACK, dialogues
from tests.support import write_lines
from tests.tables.test_formats import WIDE, typeset  # noqa: F401 (a fixture)

DATA = {"Ten": {"data": "ten.jsonl", "cluster": "id"}, "Four": {"data": "four.jsonl", "cluster": "id"}}
MODELS = {"A": model("c" * 10), "B": model("c" * 4 + "u" * 6), "C": model("u" * 10)}


def test_a_group_of_columns_for_each_dataset_and_one_caption():
    grid = coherence.grid(data=DATA, models=MODELS, format="csv", figures="accuracy,strict")
    assert rows(grid) == {
        "Model": ["Ten Acc.", "Ten Strict Coh.", "Four Acc.", "Four Strict Coh."],
        "Majority": ["100.0", "-", "100.0", "-"],
        "Text-blind": ["100.0", "0.0", "100.0", "0.0"],
        "A": ["100.0", "100.0 (0.0)", "100.0", "100.0 (0.0)"],
        "B": ["100.0", "40.0 (-60.0)", "100.0", "100.0 (0.0)"],  # 1/32 is 1/16 after Holm
        "C": ["100.0", "0.0⇓ (-100.0)", "100.0", "0.0 (-100.0)"],
    }
    shared, ten, four = grid.caption.replace("On Four:", "On Ten:").split("On Ten:")
    assert "Holm's correction for all pairs" in shared
    assert grid.runs["Ten"]["A"][0].signature in ten
    assert grid.runs["Four"]["A"][0].signature in four
    assert "too few for any mark" in four


def test_marks_against_a_baseline_are_by_cluster():
    data = {"Ten": DATA["Ten"], "One text": "ten.jsonl"}
    grid = coherence.grid(data=data, models=MODELS, format="csv", figures="strict", baseline="a")
    assert [rows(grid)[name] for name in "BC"] == [["40.0⇓", "40.0"], ["0.0⇓", "0.0"]]


def test_no_other_row_stands_in_for_a_baseline_that_a_dataset_lacks():
    models = {"A": {"model": {"Four": MODELS["A"]}}, "a": MODELS["A"], "C": MODELS["C"]}
    grid = coherence.grid(data=DATA, models=models, format="csv", figures="strict", baseline="A")
    assert rows(grid)["C"] == ["0.0", "0.0"]
    assert "On Ten: Nothing could be tested against A." in grid.caption


def test_seeds_are_one_row():
    seeds = [model("cccc"), model("ccuu"), model("uuuu")]
    grid = coherence.grid(data="four.jsonl", models={"S": seeds}, format="csv", figures="strict")
    assert rows(grid)["S"] == ["50.0 ± 50.0"]
    assert grid.to_pandas()[["seed", "strict"]].to_numpy().tolist() == [[1, 1], [2, 0.5], [3, 0]]


def test_a_run_with_another_signature_is_marked_and_not_tested():
    models = MODELS | {"C": {"model": MODELS["C"], "template": "{text}"}}
    grid = coherence.grid(data={"Ten": DATA["Ten"]}, models=models, format="csv", figures="strict")
    assert [rows(grid)[name] for name in "ABC"] == [["100.0"], ["40.0⇓"], ["0.0†"]]
    assert "†Not comparable: template:" in grid.caption


def test_from_labels_to_bounds_to_exact_figures():
    """An example is open unless its full text is wrong (w), and coherent only under c."""
    write_lines(Path("labels.jsonl"), [one | {"evidence": None} for one in dialogues(4)])
    write_lines(Path("evidence.jsonl"), [one | {"open_among": 4} for one in dialogues(2)])

    def grid(**own):
        data = {"L": {"data": "labels.jsonl", **own}, "Four": "four.jsonl", "Again": "four.jsonl"}
        models = {"A": model("cuww"), "B": model("cwcw")}
        return coherence.grid(data=data, models=models, format="csv", output="out")

    labels = grid()
    assert rows(labels)["A"][:3] == ["- (50.0)", "-", "-"]
    assert "`all_spans=True`" in next(labels.next_steps())
    assert labels.caption.count("Holm") == labels.caption.count("On Four and Again:") == 1
    bounded = grid(all_spans=True)
    assert [rows(bounded)[name][1] for name in "AB"] == ["0.0 to 50.0"] * 2
    assert "Δ" not in coherence.table(rows=bounded.runs["L"]).caption
    assert list(bounded.next_steps()) == [
        "L: annotating 3 open examples makes strict coherence exact: "
        "`coherence studio push labels.jsonl --open-for 'out/runs/L/*'`"
    ]
    chosen = grid(evidence="evidence.jsonl")
    assert [rows(chosen)[name][:3] for name in ("Model", "A", "B")] == [
        ["L Acc.", "L Strict Coh.", "Four Acc."],
        ["50.0", "25.0 (-25.0)", "50.0"],
        ["50.0", "25.0 to 50.0", "50.0"],
    ]
    assert "no random sample" in chosen.caption
    assert not chosen.failed


def test_names_stay_text_in_the_report():
    html = coherence.grid(data={ATTACK: "four.jsonl"}, models={ATTACK: MODELS["A"]}).html
    assert "<img src=x" not in html
    assert html.count("</script>") == 2


@pytest.mark.slow("needs a browser")
def test_the_report_leads_to_each_datasets_own(browser):
    labels = [one | {"evidence": None} for one in dialogues(4)]
    coherence.grid(data={ATTACK: "four.jsonl", "Labels": labels}, models={"A": MODELS["A"]}, output="out")
    page = browser.new_page()
    page.goto(Path("out/report.html").resolve().as_uri())
    page.get_by_role("link", name=ATTACK).click()
    page.get_by_text("SpeakerB has dog number 3.").first.wait_for(state="attached")
    assert page.evaluate("window.ran") is None
    page.get_by_role("link", name="All datasets").click()
    page.get_by_role("link", name="The report on Labels").wait_for()
    page.close()


@pytest.mark.slow("runs pdflatex")
def test_the_latex_table_and_caption_compile(typeset):  # noqa: F811
    data = {"R&D_1 100%": DATA["Ten"], "Four": DATA["Four"]}
    models = {"[A] #1": MODELS["A"], "S": [MODELS["C"], model("m" * 10)]}
    coherence.grid(data=data, models=models, format="latex", bold=True, intervals=True, output="out")
    table = r"\begin{table}\input{inputs/out/table}\caption{\protect\input{inputs/out/caption}}\end{table}"
    text = typeset(rf"{WIDE}{table}\end{{document}}")
    assert "[A] #1 100.0" in text
    assert "0.0 ± 0.0 (-100.0)" in text
    assert text.count("⇓") == 3
    assert text.count("protocol:stated") == 2
