"""One real Label Studio for the whole session, started as a user starts it."""

import os
import subprocess
import sys
from uuid import uuid4

import pytest

from tests.annotation.support import Studio, Tab
from tests.support import read_lines, write_lines

_RUNNING = pytest.StashKey[Studio]()


@pytest.fixture(scope="session")
def running_studio(tmp_path_factory, pytestconfig):
    """Installed once in the user's cache, or in COHERENCE_STUDIO_ENV.

    COHERENCE_TEST_STUDIO_HOME keeps the database, and the server, from one run to the next.
    """
    from coherence.annotation.label_studio.server import environment

    # A module that imports this fixture gets a copy, and a second server would cost a minute.
    if _RUNNING in pytestconfig.stash:
        return pytestconfig.stash[_RUNNING]
    kept = os.environ.get("COHERENCE_TEST_STUDIO_HOME")
    variables = {
        "COHERENCE_STUDIO_HOME": kept or str(tmp_path_factory.mktemp("studio")),
        "COHERENCE_STUDIO_ENV": str(environment()),
    }

    def run(command):
        arguments = [sys.executable, "-m", "coherence", "studio", command]
        return subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)

    if not kept:
        pytestconfig.add_cleanup(lambda: run("stop"))
    started = run("start")
    assert started.returncode == 0, started.stderr
    return pytestconfig.stash.setdefault(_RUNNING, Studio(variables, started.stdout + started.stderr))


@pytest.fixture(autouse=True)
def no_other_server(tmp_path, monkeypatch):
    """A test must never reach the server of the person who runs it."""
    monkeypatch.delenv("LABEL_STUDIO_URL", raising=False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY", raising=False)
    monkeypatch.setenv("COHERENCE_STUDIO_HOME", str(tmp_path / "studio"))


@pytest.fixture
def studio(running_studio, no_other_server, monkeypatch):
    for name, value in running_studio.variables.items():
        monkeypatch.setenv(name, value)
    return running_studio


@pytest.fixture
def push(studio, cli):
    """Pushes to a project of this test's own, unless the options name another."""
    title = f"test {uuid4().hex}"

    def run(data, *options):
        where = () if {"--project", "--title"} & set(options) else ("--title", title)
        return cli("studio", "push", data, "--json", *where, *options)

    run.title = title
    return run


@pytest.fixture(scope="session")
def owner(browser, running_studio):
    tab = Tab(browser, running_studio.url)
    tab.enter("/user/login/", running_studio.email, running_studio.password)
    yield tab
    tab.page.context.close()


@pytest.fixture(scope="session")
def colleague(browser, running_studio):
    """Signs up through the invitation link, as the guide says."""
    tab = Tab(browser, running_studio.url)
    invitation = running_studio.api("GET", "invite")["invite_url"]
    tab.enter(invitation, f"colleague-{uuid4().hex[:6]}@example.org", uuid4().hex)
    yield tab
    tab.page.context.close()


@pytest.fixture
def pull(cli, tmp_path):
    def run(project, name="pulled.jsonl"):
        done = cli("studio", "pull", "--project", project, "-o", tmp_path / name, "--json")
        return done, read_lines(tmp_path / name)

    return run


@pytest.fixture
def data(tmp_path):
    return lambda *records: write_lines(tmp_path / "data.jsonl", records)
