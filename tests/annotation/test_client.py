"""Push and pull through a proxy that loses requests and replies."""

import subprocess
import sys

import pytest

from tests.annotation.enterprise import Enterprise
from tests.annotation.proxy import Proxy
from tests.annotation.support import answers, needs_server, result
from tests.support import dialogue, read_lines, write_lines

pytestmark = needs_server

IDS = [f"example-{number}" for number in (5, 3, 1, 4, 2)]


@pytest.fixture
def proxy(studio, monkeypatch):
    proxy = Proxy(studio.url)
    monkeypatch.setenv("LABEL_STUDIO_URL", proxy.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    monkeypatch.setattr("coherence.annotation.label_studio.client.PAUSE", 0)
    monkeypatch.setattr("coherence.annotation.label_studio.projects.SETTLE", 0.5)
    monkeypatch.setattr("coherence.annotation.label_studio.projects.BATCH", 2)
    yield proxy
    proxy.close()


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "data.jsonl", map(dialogue, IDS))


@pytest.mark.parametrize("fault", ["502 before", "502 after", "drop reply", "cut reply"])
def test_a_failed_request_duplicates_neither_project_nor_task(fault, proxy, push, data, studio):
    proxy.fail("POST", "/api/projects/", fault)
    proxy.fail("POST", "/import", None, fault)
    proxy.fail("GET", "/api/tasks", fault)
    pushed = push(data).json
    assert proxy.faults == []
    assert (pushed["created"], studio.ids(pushed["project"])) == (5, IDS)
    assert studio.api("GET", "projects", params={"title": push.title})["count"] == 1


def test_a_reply_that_comes_too_late(proxy, push, data, studio, monkeypatch):
    monkeypatch.setattr("coherence.annotation.label_studio.client.TIMEOUT", 4)
    proxy.fail("POST", "/import", "hold reply")
    pushed = push(data)
    assert "checking what arrived" in pushed.err
    assert studio.ids(pushed.json["project"]) == IDS


def test_an_import_that_lands_after_it_was_sent_again(proxy, push, data, studio, monkeypatch):
    monkeypatch.setattr("coherence.annotation.label_studio.client.TIMEOUT", 4)
    proxy.fail("POST", "/import", "hold request")

    def land_during_the_second_attempt(message):
        if message.startswith("Sent"):
            proxy.release.set()
            assert proxy.delivered.wait(60)

    monkeypatch.setattr("coherence.annotation.label_studio.projects.note", land_during_the_second_attempt)
    project = push(data).json["project"]
    assert proxy.delivered.is_set()
    assert sorted(studio.ids(project)) == sorted(IDS)


@pytest.mark.parametrize("fault", ["hold reply", "hold request"])
def test_a_push_that_is_killed(fault, proxy, push, data, studio, cli, tmp_path):
    proxy.fail("POST", "/import", fault)
    with subprocess.Popen(
        [sys.executable, "-m", "coherence", "studio", "push", data, "--title", push.title]
    ) as p:
        held = proxy.holding.wait(120)
        p.kill()
    assert held
    again = push(data).json
    project = again["project"]
    assert (again["unchanged"], studio.ids(project)) == (5 if fault == "hold reply" else 0, IDS)
    if fault == "hold request":  # it lands only now, and no push is there to see it
        studio.submit(studio.task_ids(project)[IDS[0]], result("not_entailment"))
        proxy.release.set()
        assert proxy.delivered.wait(60)
        assert (
            cli("studio", "pull", "--project", project, "-o", tmp_path / "p", "--json").json["annotations"]
            == 1
        )
        assert [one["id"] for one in read_lines(tmp_path / "p")] == IDS
        assert push(data).json["unchanged"] == 5
        assert sorted(studio.ids(project)) == sorted(IDS)
        assert sum(len(task["annotations"]) for task in studio.tasks(project)) == 1


def test_two_pushes_at_once(proxy, push, data, studio):
    project = studio.api("POST", "projects", json={"title": push.title})["id"]
    proxy.fail("POST", "/import", "hold request")
    with subprocess.Popen(
        [sys.executable, "-m", "coherence", "studio", "push", data, "--title", push.title]
    ) as p:
        assert proxy.holding.wait(60)
        assert push(data).json["created"] == 5
        proxy.release.set()
    assert p.returncode == 0
    assert sorted(studio.ids(project)) == sorted(IDS)


def test_a_server_that_stays_down_gets_a_message_and_the_next_push_finishes(proxy, push, data, studio):
    proxy.fail("POST", "/import", None, *["502 before"] * 4)
    failed = push(data)
    assert (failed.status, failed.out) == (1, "")
    assert "(HTTP 502). Run the same command again" in failed.err
    again = push(data).json
    assert (again["created"], again["unchanged"], studio.ids(again["project"])) == (3, 2, IDS)


def test_a_listing_of_several_pages(proxy, push, data, monkeypatch):
    monkeypatch.setattr("coherence.annotation.label_studio.client.PAGE_SIZE", 2)
    push(data)
    proxy.fail("GET", "/api/tasks", None, "502 before")
    assert push(data).json["unchanged"] == 5


def test_a_failed_pull_leaves_the_file_alone(proxy, push, data, cli, studio):
    project, before = push(data).json["project"], data.read_bytes()
    proxy.fail("GET", "/download", "cut reply", "drop reply", "502 after", "cut reply")
    failed = cli("studio", "pull", "--project", project, "-o", data)
    assert (failed.status, data.read_bytes()) == (1, before)
    assert "no answer from Label Studio" in failed.err
    assert studio.api("GET", f"projects/{project}/exports/") == []
    assert cli("studio", "pull", "--project", project, "-o", data, "--json").json["examples"] == 5


def test_an_export_that_outlasts_its_request_is_made_once_and_removed(proxy, push, pull, data, studio):
    project = push(data).json["project"]
    mine = studio.api("POST", f"projects/{project}/exports/", json={"title": "Mine"})
    proxy.fail("POST", "/exports", "502 after", "502 before")
    assert [record["id"] for record in pull(project)[1]] == IDS
    assert len(proxy.faults) == 1
    assert [one["id"] for one in studio.api("GET", f"projects/{project}/exports/")] == [mine["id"]]
    assert len(list(studio.home.glob(f"data/**/project-{project}-at-*"))) == 1


def test_batches_shrink_to_a_proxys_limit(proxy, push, data, studio, monkeypatch):
    monkeypatch.setattr("coherence.annotation.label_studio.projects.BATCH", 100)
    proxy.largest_import = 500
    assert "cannot send example 'example-5'" in push(data).err
    proxy.largest_import = 5000
    assert studio.ids(push(data).json["project"]) == IDS


def test_a_token_that_expires_early_by_the_servers_clock_is_renewed(
    proxy, push, pull, data, studio, monkeypatch
):
    personal = studio.api("POST", "token/")["token"]
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", personal)
    try:
        proxy.fail("POST", "/import", None, "expire token")
        project = push(data).json["project"]
        proxy.fail("GET", "/exports/", "expire token")
        assert [record["id"] for record in pull(project)[1]] == IDS
        assert (len(proxy.expired), studio.ids(project)) == (2, IDS)
    finally:
        studio.api("POST", "token/blacklist/", json={"refresh": personal})


def test_a_stand_in_for_enterprise(push, pull, data, studio, monkeypatch):
    server = Enterprise(studio.url)
    monkeypatch.setenv("LABEL_STUDIO_URL", server.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
    monkeypatch.setattr("coherence.annotation.label_studio.client.POLL", 0.01)
    try:
        server.import_error = "item 2 is invalid"
        failed = push(data)
        assert (failed.status, failed.out, "item 2 is invalid" in failed.err) == (1, "", True)
        server.import_error = None
        project = push(data).json["project"]
        assert (studio.ids(project), len(server.jobs)) == (IDS, 2)

        studio.submit(studio.task_ids(project)[IDS[1]], result("entailment", [1]))
        found = [(record["id"], answers(record)) for record in pull(project)[1]]
        assert found == [
            (name, {studio.email: ("entailment", [[1]])} if name == IDS[1] else {}) for name in IDS
        ]
        assert studio.api("GET", f"projects/{project}/exports/") == []

        other = studio.new_user()
        theirs = studio.submit(studio.task_ids(project)[IDS[0]], result("entailment", [1]), by=other)
        pull(project)
        studio.api("PATCH", f"annotations/{theirs}/", json={"result": result("not_entailment")})
        [lost] = pull(project)[0].json["overwritten"]
        assert (lost["annotator"], lost["by"], lost["recovered"]) == (other["email"], studio.email, True)
    finally:
        server.close()
