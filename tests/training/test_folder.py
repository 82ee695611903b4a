"""Training never replaces a file of the user's."""

import pytest

import coherence
from coherence.training import folder
from tests.training.support import interrupted_after, reviews


def test_nothing_is_overwritten(train, file, out):
    data = file(reviews(6))
    out.mkdir()
    (notes := out / "notes.txt").write_text("mine")
    assert "not empty" in train(data).err
    assert list(out.iterdir()) == [notes]
    notes.unlink()
    assert train(data, "--epochs", 1).status == 0
    before = (out / "model.safetensors").read_bytes()
    assert "finished training" in train(data, "--epochs", 2).err
    assert (out / "model.safetensors").read_bytes() == before


@pytest.mark.parametrize("name", ["README.md", "config.json", "runs/test-0/run.json"])
def test_nor_a_file_that_came_during_a_break(train, file, out, name):
    arguments = (file(reviews(6)), "--epochs", 2, "--test", file(reviews(3, 1)))
    with interrupted_after(1):
        train(*arguments)
    (mine := out / name).parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("mine")
    assert f"needs the name of {mine}" in train(*arguments).err
    assert (mine.read_text(), (out / "model.safetensors").exists()) == ("mine", False)
    mine.rename(out / "notes.md")
    finished = train(*arguments)
    assert (finished.json["run"]["model"]["name"], "epoch 2" in finished.err) == (str(out), False)
    assert (out / "notes.md").read_text() == "mine"


def test_nor_a_folder_that_is_called_unfinished(train, file, out):
    (plan := out / "unfinished/plan.json").parent.mkdir(parents=True)
    plan.write_text('{"monday": "write"}')
    assert "not ours" in train(file(reviews(6))).err
    assert plan.read_text() == '{"monday": "write"}'


def test_a_kill_while_the_results_are_put_in_place_is_resumed(train, file, out, monkeypatch):
    arguments, copy = (file(reviews(6)), "--epochs", 1, "--folds", 2), folder.copy_file

    def dying(source, target, *check):
        copy(source, target, *check)
        if target == out / "run.json":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(folder, "copy_file", dying)
        assert train(*arguments).status == 130
    assert train(*arguments).json["run"]["accuracy_all"] == coherence.load_run(out).accuracy_all
