"""The tutorial's commands run and print what it shows, and the docs name only files that exist."""

import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.annotation.conftest import no_other_server, running_studio, studio  # noqa: F401 (fixtures)
from tests.annotation.support import result
from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def trimmed(text):
    return "\n".join(line.rstrip() for line in text.splitlines())


@pytest.mark.slow("runs the tutorial with Label Studio and its two real checkpoints")
def test_the_tutorial(tmp_path, studio):  # noqa: F811
    """It has no `checkpoint` marker, so that CI runs it in the job that has a server already."""
    tutorial = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", tutorial, re.DOTALL)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert len(steps) == 7
    project = None
    for commands, shown in steps:
        script = commands.replace("--project 1", f"--project {project}")
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        assert all("text-blind" in line for line in done.stderr.splitlines() if "warning" in line)
        assert trimmed(shown) in trimmed(done.stdout)
        if "studio push" in commands:
            project = re.search(r"/projects/(\d+)", done.stdout)[1]
            annotate(studio, project, tutorial)
    studio.api("DELETE", f"projects/{project}/")


def annotate(server, project, tutorial):
    """As the tutorial's table says."""
    ticks = dict(re.findall(r"^\| ([a-z]+) \| (.*) \|$", tutorial, re.MULTILINE))
    tasks = server.task_ids(project)
    assert tasks.keys() == ticks.keys()
    for name, task in tasks.items():
        sentences = re.search(rf"^{name},(.*?)\.,", tutorial, re.MULTILINE)[1].split(". ")
        server.submit(
            task, result("entailment", [i for i, one in enumerate(sentences) if one in ticks[name]])
        )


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
