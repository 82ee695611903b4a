"""From flags, keywords and TOML files to cells."""

from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from coherence.grids.cells import Arguments, cells_of, read_grid
from tests.grids.support import model, toml

DATA = '[data.Ten]\ndata = "ten.jsonl"\n'
MODEL = '[models.A]\nmodel = "org/a"\n'


def cells(text, name="grid.toml", **flags):
    return cells_of(read_grid(Path(toml(text, name)), flags))


def test_own_options_win_over_the_files_and_flags_over_both():
    found = cells(
        f'seed = 1\ntruncate = true\ncluster = "a"\n{DATA}seed = 2\n[data.Four]\ndata = "four.jsonl"\n'
        f'{MODEL}cluster = "b"\n[models.B]\nmodel = "b"\nserver = "http://localhost:1/v1"\n',
        cluster="id",
    )
    assert {str(cell): cell.options for cell in found} == {
        "A on Ten": {"seed": 2, "truncate": True, "cluster": "id"},
        "B on Ten": {"seed": 2, "cluster": "id", "server": "http://localhost:1/v1"},
        "A on Four": {"seed": 1, "truncate": True, "cluster": "id"},
        "B on Four": {"seed": 1, "cluster": "id", "server": "http://localhost:1/v1"},
    }


def test_paths_start_at_the_file_and_names_stay_names():
    for seed in (2, 1):
        Path(f"paper/bert-{seed}").mkdir(parents=True)
    found = cells(
        f'{DATA}evidence = "e.jsonl"\nfull_set = "../all.jsonl"\n[data.Starter]\ndata = "starter-dialogues"\n'
        f'{MODEL}[models.BERT]\nmodel = {{Ten = "bert-*"}}\n'
        '[models.P]\npredictions = {starter = "p.jsonl"}\n',
        "paper/grid.toml",
    )
    assert [(str(cell), cell.data, cell.model) for cell in found] == [
        ("A on Ten", "paper/ten.jsonl", "org/a"),
        ("BERT (seed 1) on Ten", "paper/ten.jsonl", "paper/bert-1"),
        ("BERT (seed 2) on Ten", "paper/ten.jsonl", "paper/bert-2"),
        ("A on Starter", "starter-dialogues", "org/a"),
        ("P on Starter", "starter-dialogues", "paper/p.jsonl"),
    ]
    assert found[0].options == {"evidence": "paper/e.jsonl", "full_set": "paper/../all.jsonl"}


def test_a_model_in_the_current_folder_is_not_taken_for_the_files():
    for folder in ("paper", "org/a"):
        Path(folder).mkdir(parents=True)
    with pytest.raises(
        CoherenceError, match="org/a is in the current folder, but the grid's paths start from"
    ):
        cells(DATA + MODEL, "paper/grid.toml")


def test_titles_are_short_unless_that_makes_two_alike():
    Path("lr=1").mkdir()
    models = ["org/a", "x/b", "y/b", "S=one", "S=two", "lr=1"]
    found = cells_of(Arguments(["ten.jsonl", "Small=four.jsonl"], models, {}))
    assert [cell.label for cell in found[:6]] == ["a", "x/b", "y/b", "S (seed 1)", "S (seed 2)", "lr=1"]
    assert [cell.dataset.title for cell in found[5:7]] == ["ten", "Small"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"basline = 'A'\n{DATA}{MODEL}", "grid.toml cannot have the key 'basline'; did you mean baseline?"),
        (
            f"{DATA}all-spans = true\n{MODEL}",
            "'Ten' cannot have the key 'all-spans'; did you mean all_spans?",
        ),
        (f"{DATA}{MODEL}trunkate = true", "'A' cannot have the key 'trunkate'; did you mean truncate?"),
        (f"{DATA}[model.A]\nmodel = 'a'", "did you mean models?"),
        (f"[data.Ten]\nfile = 'ten.jsonl'\n{MODEL}", "'file'; it takes data and the options of score"),
        (f"{DATA}{MODEL}limit = 3", "it is for a dataset"),
        (f"{DATA}{MODEL}baseline = 'A'", "it is for the whole grid"),
        (f"out = 'results'\n{DATA}{MODEL}", "give `output=` beside the file"),
        (f"{DATA}[models.GPT-3.5]\nmodel = 'a'", "put a name with a dot in quotes"),
        (f"{DATA}[models]\nA = 'a'\ntruncate = true", "truncate stands under [models]"),
        (f"[[data]]\ndata = 'ten.jsonl'\n{MODEL}", "start each with [data.NAME], in place of [[data]]"),
        (DATA, "has no models"),
        (f"{DATA}[models.A]\ntruncate = true", "needs either the key model or the key predictions"),
        (f"{DATA}[models.A]\nmodel = {{Tne = 'a'}}", "the grid has no dataset 'Tne'; it has Ten"),
        (f"{DATA}[models.A]\nmodel = ['a', 'a']", "would count as two seeds"),
        (f"{DATA}[models.A]\nmodel = 'seed-*'", "no folder matches seed-*"),
        (f"{DATA}seed = 1\n{MODEL}seed = 2", "'Ten' and 'A' each have their own seed"),
        (f"{DATA}max_spans = 'many'\n{MODEL}", "A on Ten: bad option max_spans"),
        (f"baseline = 'B'\n{DATA}{MODEL}", "the grid has no model 'B'; it has A"),
        (f"figures = 'f1'\n{DATA}{MODEL}", "F1 needs a dataset of questions"),
        (f"version = 2\n{DATA}{MODEL}", "format version 2, and this release reads 1; upgrade"),
        ("[data", "grid.toml is not TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, message):
    with pytest.raises(CoherenceError) as error:
        coherence.grid(toml(text), output="out")
    assert message in str(error.value)
    assert not Path("out").exists()


def test_a_grid_is_given_in_one_way(cli):
    assert "either FILE.toml, or both" in cli("grid", toml(DATA + MODEL), "--model", "a").err
    with pytest.raises(CoherenceError, match="or both its data and its models"):
        coherence.grid(models=[model("c" * 10)])
