import json
import os
import shutil
from dataclasses import dataclass
from functools import cache

import pytest
import typer.main
from hypothesis import settings

from coherence.cli import main
from tests.support import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
_get_command = cache(typer.main.get_command)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    if getattr(config.option, "numprocesses", None):  # torch's threads crawl when they share a core
        os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if (marker := item.get_closest_marker("slow")) and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason=f"{marker.args[0]}; run with --slow"))


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path / "coherence-cache"))


@pytest.fixture(autouse=True)
def one_parser(monkeypatch):
    """Building every command's flags anew would be most of a quick test's time."""
    monkeypatch.setattr(typer.main, "get_command", _get_command)


@pytest.fixture
def among_the_inputs(request, tmp_path, monkeypatch):
    """Work in a folder of the test's own, with a copy of any `inputs/` beside its module."""
    folder, inputs = tmp_path / "inputs", request.path.with_name("inputs")
    folder.mkdir()
    if inputs.exists():
        shutil.copytree(inputs, folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)


@pytest.fixture(scope="session")
def shared():
    """Public data and expected figures, which state no licence and so are not in the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "expected").is_dir():
        pytest.skip("needs the public data and expected figures in ../shared")
    return folder


@pytest.fixture(scope="session")
def ce(shared):
    return shared / "data/ce/ConvEnt_test_annotation_merged2.json"


@pytest.fixture(scope="session")
def art(shared):
    return shared / "data/art/ART_test_rand200_annotation_merged2.json"


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, through playwright."""
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process. An exception that would print a traceback fails the test."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return Result(exit.value.code or 0, *capsys.readouterr())

    return run
