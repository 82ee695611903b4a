"""Every public function shows a call, and the call gives what its docstring says."""

import doctest
import inspect
import shutil
from pathlib import Path

import pytest

import coherence
from tests import tiny
from tests.annotation.conftest import no_other_server, running_studio, studio  # noqa: F401
from tests.annotation.support import needs_server
from tests.support import ROOT, by_span, write_lines

WITH_A_SERVER = ("start", "push", "pull", "status")
FUNCTIONS = [name for name in coherence.__all__ if inspect.isfunction(getattr(coherence, name))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the docstrings name."""
    folder = tmp_path_factory.mktemp("docstrings")
    for name, label in (("never", "not_entailment"), ("always", "entailment")):
        coherence.score("starter-dialogues", by_span({}, label)).save(folder / "runs" / name)
    tiny.save(folder / "tiny-model", tiny.network())
    shutil.copy(ROOT / "tests/released/0.1/pulled.jsonl", folder)
    argument = {"task": "choice", "id": "a", "stories": [["Rain wets.", "Stay."], ["Rain dries.", "Stay."]]}
    write_lines(folder / "arguments.jsonl", [argument | {"label": 0}])
    (folder / "claims.csv").write_text("original,negated\nStay.,Go.\n")
    return folder


def run_docstring(name):
    (test,) = doctest.DocTestFinder().find(getattr(coherence, name), globs={"coherence": coherence})
    assert test.examples
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.fixture(autouse=True)
def among_the_files(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, Path(tmp_path, "files")))


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name not in WITH_A_SERVER])
def test_the_call_in_a_docstring(name):
    run_docstring(name)


@needs_server
@pytest.mark.parametrize("name", WITH_A_SERVER)
def test_the_call_in_a_docstring_that_needs_label_studio(name, studio):  # noqa: F811
    run_docstring(name)
