"""The tutorial's commands run and print what it shows, and the docs name only files that exist."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.splitlines())


@pytest.mark.checkpoint
@pytest.mark.slow("runs the tutorial with its real checkpoint")
def test_the_tutorial(tmp_path):
    tutorial = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", tutorial, re.DOTALL)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert len(steps) == 6
    for commands, shown in steps:
        done = subprocess.run(
            ["bash", "-e", "-c", commands], cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8"
        )
        assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
        assert trimmed(shown) in trimmed(done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    text = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_guide_to_retrieval(tmp_path, monkeypatch, capsys):
    guide = (ROOT / "docs/guides/retrieval.md").read_text(encoding="utf-8")
    log, program = (re.search(rf"```{kind}\n(.*?)```", guide, re.DOTALL)[1] for kind in ("json", "python"))
    monkeypatch.chdir(tmp_path)
    Path("log.jsonl").write_text(log, encoding="utf-8")
    system = SimpleNamespace(generate=lambda question, context: "Ghent" if "Ghent" in context else None)
    monkeypatch.setitem(sys.modules, "my_system", system)
    names = {}
    exec(program, names)
    assert len([line for line in program.splitlines() if line]) <= 10
    assert (names["run"].accuracy, names["run"].strict, names["run"].to_dict()["spans"]) == (1, 0.5, 6)
    assert "retrieved for 1 of 2 questions" in capsys.readouterr().out
    assert "Who dug the canal?" in Path("report.html").read_text(encoding="utf-8")
