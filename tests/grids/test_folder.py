"""A grid replaces only what it wrote itself."""

import json
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests.grids.support import model


def grid(models=None, **options):
    return coherence.grid(data="four.jsonl", models=models or {"A": model("cccc")}, output="out", **options)


@pytest.mark.parametrize("name", ["table.md", "report.html", "grid.json", "runs/four/A/predictions.jsonl"])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_file_is_refused_before_any_model_runs(name, is_edited):
    if is_edited:
        grid()
    (path := Path("out", name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    asked = []
    with pytest.raises(CoherenceError, match="`overwrite=True`"):
        grid({"A": asked.append})
    assert (asked, path.read_text()) == ([], "mine")


def test_overwrite_replaces_an_edited_table_and_no_other_file():
    table = grid().text
    for name in ("table.md", "notes.txt"):
        Path("out", name).write_text("mine")
    grid(overwrite=True)
    assert [Path("out", name).read_text("utf-8") for name in ("table.md", "notes.txt")] == [table, "mine"]


def test_no_table_of_an_earlier_grid_stays_and_its_runs_are_named(caplog):
    grid()
    grid({"B": model("uuuu")}, format="latex")
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == ["caption.tex", "grid.json", "report.html", "runs", "table.tex"]
    assert "earlier runs, which are left in place: out/runs/four/A" in caplog.text
    assert coherence.load_run("out/runs/four/A").strict == 1


def test_every_name_gets_a_folder_of_its_own_inside_the_grids():
    names = ["a b", "A/b", "..", "../../x"]
    entries = grid({name: model("cccc") for name in names}).to_dict()["runs"]
    folders = [Path(entry["folder"]).resolve() for entry in entries]
    assert {folder.parent for folder in folders} == {Path("out/runs/four").resolve()}
    assert len({folder.name.casefold() for folder in folders}) == 4


def test_a_later_format_is_refused():
    grid()
    record = json.loads(Path("out/grid.json").read_text())
    assert record["version"] == 1
    Path("out/grid.json").write_text(json.dumps(record | {"version": 2}))
    with pytest.raises(CoherenceError, match="format version 2, and this release reads 1"):
        grid(overwrite=True)
