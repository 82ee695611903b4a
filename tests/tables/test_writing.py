"""Where a table is written, and mistakes in the command."""

import os
from pathlib import Path

import pytest

import coherence
from tests.reporting.support import BERT, save_run
from tests.tables.support import FILLED, SIMPLE, cells


def test_output_goes_to_a_file_or_in_place(table, rows, tmp_path):
    assert table("t.csv", SIMPLE, *rows, "-o", tmp_path / "new.csv").out == ""
    assert [(tmp_path / name).read_text() for name in ("t.csv", "new.csv")] == [SIMPLE, FILLED]
    assert table("t.csv", SIMPLE, *rows, "--in-place").status == 0
    assert (tmp_path / "t.csv").read_text() == FILLED


def test_a_failed_write_leaves_the_table_whole(table, rows, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert "No space left" in table("t.csv", SIMPLE, *rows, "--in-place").err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.csv": SIMPLE}


def test_mistakes_in_the_command_are_named(cli, table, rows, bert, tmp_path):
    assert "--in-place if you mean that" in table("t.csv", SIMPLE, *rows, "-o", tmp_path / "t.csv").err
    assert "ends in .csv" in table("t.csv", SIMPLE, *rows, "-o", tmp_path / "t.tex").err
    assert "only one of" in table("t.csv", SIMPLE, *rows, "--in-place", "-o", tmp_path / "u.csv").err
    assert "need a table" in cli("table", *rows, "--in-place").err
    assert "give a run with --row" in cli("table", bert, *rows).err
    assert "names no run's folder" in cli("table", "--row", "BERT=nowhere").err
    assert "names no run's folder" in cli("table", "--row", "BERT=").err
    assert "given twice" in cli("table", *rows, "--row", f"BERT={bert}").err
    (tmp_path / "old.csv").write_bytes("Modèle,Accuracy\n".encode("cp1252"))
    assert "not UTF-8" in cli("table", tmp_path / "old.csv", *rows).err


@pytest.mark.parametrize("name", ["t.tex", "t.md", "t.csv"])
def test_a_table_with_fewer_rows_replaces_none_unasked(cli, rows, tmp_path, name):
    assert [cli("table", *rows[:n], "-o", tmp_path / name).status for n in (4, 4, 2)] == [0, 0, 1]
    assert "RoBERTa" in (tmp_path / name).read_text()


def test_names_and_folders_may_hold_an_equals_sign(cli, tmp_path):
    run = save_run(tmp_path / "lr=0.1", BERT)
    assert list(cells(cli("table", "--row", f"k=5={run}", "--row", run).out))[-2:] == ["k=5", "lr=0.1"]


USERS_FILES = {
    "results.csv": "Model,Acc,Strict Coherence,Lenient Coherence\nMine,70.0,50.0 (-20.0),60.0 (-10.0)\n",
    "README.md": "# Strict Coherence\n\nOur results.\n",
    "config.yaml": "learning_rate: 0.1\n",
    "card.yml": "license: mit\nmodel-index:\n- name: x\n",
    "notes.txt": "Strict Coherence\n",
}


@pytest.mark.parametrize("name", USERS_FILES)
@pytest.mark.parametrize("prefix", ["", "nosuch/../"])
def test_a_users_file_is_replaced_only_with_overwrite(with_run, name, prefix):
    Path(name).write_text(USERS_FILES[name])
    assert "--overwrite" in with_run(None, "B", "-o", prefix + name).err
    assert Path(name).read_text() == USERS_FILES[name]
    assert with_run(None, "B", "-o", prefix + name, "--overwrite").status == 0
    assert Path(name).read_text() != USERS_FILES[name]


def test_a_row_is_either_old_or_new(cli, bert, roberta):
    assert "both --row and --add-row" in cli("table", f"--row=A={bert}", f"--add-row=A={roberta}").err


def test_a_table_and_a_column_are_chosen_by_number_in_python(tmp_path, bert):
    (tmp_path / "t.md").write_text("M|Acc\n--|--\nA|80.0\n")
    assert "40.0 (-40.0)" in coherence.table(tmp_path / "t.md", rows={"A": bert}, label=1, after=2).text
    with pytest.raises(coherence.CoherenceError, match="rows="):
        coherence.table({"A": bert})
