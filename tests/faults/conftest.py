import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def among_the_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("inputs"), tmp_path / "inputs"))
