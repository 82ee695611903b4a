"""The wheel and a git install each work from outside the checkout."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import MINILM, ROOT

pytestmark = [pytest.mark.checkpoint, pytest.mark.slow("builds and installs the package")]


def run(*command, **options):
    return subprocess.run(
        [sys.executable, *map(str, command)], check=True, stdout=subprocess.PIPE, **options
    ).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_scores_the_starter_set(way, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("COHERENCE_CACHE", str(tmp_path_factory.getbasetemp() / "cache-of-both-installs"))
    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    run("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}

    assert str(tmp_path) in run("-c", "import coherence; print(coherence.__file__)", **outside).decode()
    result = json.loads(
        run(
            tmp_path / "site/bin/coherence",
            "score",
            "starter-dialogues",
            "--model",
            MINILM,
            "--json",
            **outside,
        )
    )
    assert result["examples"] == 40
    assert result["accuracy"] > result["majority"]
