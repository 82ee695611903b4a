"""How figures are written."""

import pytest

from tests.reporting.support import save_run


@pytest.mark.parametrize(
    ("file", "text", "more", "row"),
    [
        ("percent-heading.csv", None, ["--allow-mixed"], "A,0.625,62.5 (0.0),75.0 (+12.5)\n"),
        ("loss-column.csv", None, [], "A,62,0.41,62.5 (0.0),75.0 (+12.5)\n"),
        ("t.csv", "Model,Loss\nA,0.41\n", ["--after", "Loss"], "A,0.41,62.5,75.0\n"),
        ("t.csv", "Model,Acc,Loss\nA,,0.41\n", [], "A,,62.5,75.0,0.41\n"),
        ("t.csv", "Model,Test\nA,0.625\n", [], "A,0.625,0.625 (0.000),0.750 (+0.125)\n"),
        (
            "t.csv",
            "M,Acc,Strict Coh. (%),Lenient Coh. (%)\nA,0.625,,\n",
            [],
            "0.625,62.5 (0.0),75.0 (+12.5)\n",
        ),
        (
            "t.csv",
            "M,Acc,Strict Coh.,Lenient Coh.\nA,62.5,,\nB,50.0,0.41,0.57\n",
            ["--allow-mixed"],
            "A,62.5,0.62,0.75\n",
        ),
    ],
)
def test_the_scale_is_that_of_the_coherence_or_the_accuracy(with_run, file, text, more, row):
    assert row in with_run(file, "A", *more, run="ce", text=text).out


def test_intervals_are_the_runs_own(cli, table, tmp_path):
    run = save_run(tmp_path / "run", "cw")  # of two examples, a resample has none, one or both right
    written = table("t.csv", "M;Acc\nX;50,0\n", "--row", f"X={run}", "--intervals", "--bold")
    assert written.out.endswith('X;50,0;"50,0 (0,0) [9,5; 90,5]";"66,7 (+16,7) [19,3; 94,4]"\n')
    assert "--bold has no effect" in written.err
