"""Starting a server, finding one, and keeping tokens out of sight."""

import json
import os
import socket
import stat
import sys
from contextlib import closing

import psutil
import pytest

from coherence.annotation.label_studio import server
from tests.annotation.proxy import Handler, Proxy
from tests.annotation.support import needs_server
from tests.support import free_port


@needs_server
def test_start_prints_the_login_and_keeps_the_rest_private(studio, cli):
    for words in (studio.url, studio.email, studio.password):
        assert words in studio.printed
    assert studio.token not in studio.printed + (studio.home / "server.log").read_text()
    assert stat.S_IMODE(studio.home.stat().st_mode) == 0o700
    assert stat.S_IMODE((studio.home / "server.json").stat().st_mode) == 0o600

    process = psutil.Process(studio.pid)
    assert {one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"} == {"127.0.0.1"}
    assert not any(secret in " ".join(process.cmdline()) for secret in (studio.token, studio.password))
    assert process.environ()["COLLECT_ANALYTICS"] == "false"

    assert studio.url in cli("studio", "start").out
    assert json.loads((studio.home / "server.json").read_text())["pid"] == studio.pid
    assert "already running" in cli("studio", "start", "--port", 1).err


@needs_server
def test_a_restart_keeps_the_address_the_login_and_the_projects(studio, cli, push):
    project = push("starter-stories").json["project"]
    assert cli("studio", "stop").out == "Stopped Label Studio\n"
    assert "is not running" in cli("studio", "status").err
    started = cli("studio", "start")
    studio.pid = json.loads((studio.home / "server.json").read_text())["pid"]
    assert (studio.url in started.out, studio.password in started.out) == (True, True)
    assert len(studio.ids(project)) == 40


@needs_server
def test_a_teams_server_takes_either_kind_of_token(studio, cli, push, pull, monkeypatch, tmp_path):
    personal = studio.api("POST", "token/")["token"]
    monkeypatch.setenv("COHERENCE_STUDIO_HOME", str(tmp_path))
    monkeypatch.setenv("LABEL_STUDIO_URL", f"{studio.url}/")
    try:
        for token in (studio.token, personal):
            monkeypatch.setenv("LABEL_STUDIO_API_KEY", f"{token}\n")
            assert cli("studio", "status", "--json").json["url"] == studio.url
            monkeypatch.setenv("LABEL_STUDIO_API_KEY", token[:-4] + "0000")
            refused = cli("studio", "status")
            assert "refused the token" in refused.err
            assert token[:20] not in refused.err
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", personal)
        project = push("starter-stories").json["project"]
        assert pull(project)[0].json["examples"] == 40
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.token)
        monkeypatch.setenv("LABEL_STUDIO_URL", f"{studio.url}/projects/1/data")
        assert "check the address" in cli("studio", "status").err
    finally:
        studio.api("POST", "token/blacklist/", json={"refresh": personal})


@needs_server
def test_the_variable_stands_in_for_a_token_that_was_reset(studio, cli, monkeypatch):
    token = studio.api("POST", "current-user/reset-token/")["token"]
    try:
        assert "Set LABEL_STUDIO_API_KEY" in cli("studio", "status").err
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        assert cli("studio", "status", "--json").json["url"] == studio.url
    finally:
        studio.adopt_token(token)


LAUNCHER = """#!{python}
import subprocess, sys
port = sys.argv[sys.argv.index("--port") + 1]
open("health", "w").close()
subprocess.run([sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port])
"""


def test_a_server_under_a_launcher_as_on_windows_gets_only_the_variables_it_needs(cli, tmp_path, monkeypatch):
    unwanted = {"DATABASE_NAME", "DEBUG", "DJANGO_SETTINGS_MODULE", "LABEL_STUDIO_HOST", "OPENAI_API_KEY"}
    for name in unwanted:
        monkeypatch.setenv(name, "1")
    launcher = tmp_path / "python"
    launcher.write_text(LAUNCHER.format(python=sys.executable))
    launcher.chmod(0o700)
    monkeypatch.setattr(server, "installed_python", lambda: launcher)
    monkeypatch.setattr(server, "START_WITHIN", 60)
    port = free_port()
    try:
        assert f"running at http://127.0.0.1:{port}" in cli("studio", "start", "--port", port).out
        variables = server.saved().process().environ()
        assert (unwanted & variables.keys(), variables["PATH"]) == (set(), os.environ["PATH"])
    finally:
        assert cli("studio", "stop").out == "Stopped Label Studio\n"
    socket.create_server(("127.0.0.1", port)).close()


def test_json_lines_are_not_written_under_a_tables_name(cli, tmp_path):
    for command in (("studio", "pull", "--project", 1), ("merge", "starter-stories")):
        assert "must end in .jsonl" in cli(*command, "-o", tmp_path / "out.CSV").err
    assert list(tmp_path.iterdir()) == []


def test_without_a_server(cli):
    assert "run `coherence studio start`" in cli("studio", "push", "starter-stories").err
    assert cli("studio", "stop").out == "Label Studio is not running\n"


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("labels.example.org", "sesame", "must be an address"),
        ("http://me:sesame@127.0.0.1:{port}", "sesame", "must be an address"),
        ("http://127.0.0.1:{port}", "", "must hold a token"),
        ("http://127.0.0.1:{port}", "Token sesame", "must hold a token"),
        ("http://127.0.0.1:{port}", "sesame\nsesame", "must hold a token"),
        ("http://127.0.0.1:{port}", "sesame", "no answer from Label Studio"),
    ],
)
def test_a_bad_address_or_token_is_explained_and_not_printed(url, token, message, cli, monkeypatch):
    monkeypatch.setattr("coherence.annotation.label_studio.client.ATTEMPTS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LABEL_STUDIO_URL", url.format(port=deaf.getsockname()[1]))
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
        failed = cli("studio", "status")
    assert (failed.status, message in failed.err, "sesame" in failed.err) == (1, True, False)


@pytest.mark.parametrize(
    ("status", "location", "message"),
    [
        (301, "https://127.0.0.1:{port}/studio/health", "is at https://127.0.0.1:{port}/studio, not http:"),
        (400, None, "is at https://127.0.0.1:{port}/studio, not http:"),
        (
            302,
            "https://127.0.0.1:{port}/login?next=1",
            "sends requests on to https://127.0.0.1:{port}/login;",
        ),
    ],
)
def test_a_server_that_wants_https_is_named_before_it_is_sent_the_token(
    status, location, message, cli, monkeypatch
):
    tokens = []

    class Redirect(Handler):
        def relay(self):
            tokens.append(self.headers["Authorization"])
            self.send_response(status)
            if location:
                self.send_header("Location", location.format(port=front.server_port))
            self.end_headers()
            self.wfile.write(b"The plain HTTP request was sent to HTTPS port")

    with closing(Proxy("", Redirect)) as front:
        monkeypatch.setenv("LABEL_STUDIO_URL", f"{front.url}/studio")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "sesame")
        assert message.format(port=front.server_port) in cli("studio", "push", "starter-stories").err
    assert tokens == [None]


def test_a_busy_port_is_refused_before_anything_is_installed(cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        failed = cli("studio", "start", "--port", busy.getsockname()[1])
    assert "is in use" in failed.err
    assert "Installing" not in failed.err


def test_a_folder_with_other_files_is_not_installed_into(cli, tmp_path, monkeypatch):
    (tmp_path / "thesis.tex").touch()
    monkeypatch.setenv("COHERENCE_STUDIO_ENV", str(tmp_path))
    assert "holds other files" in cli("studio", "start").err


def test_a_failed_install_says_why_and_is_tried_again(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COHERENCE_STUDIO_ENV", str(tmp_path / "environment"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    for _ in range(2):
        failed = cli("studio", "start")
        assert "cannot install Label Studio" in failed.err
        assert "label-studio" in failed.err.split("ended with")[1]


def test_stop_spares_another_process_that_has_the_saved_id(cli, tmp_path):
    (tmp_path / "studio").mkdir()
    (tmp_path / "studio/server.json").write_text(json.dumps({"pid": os.getpid()}))
    assert cli("studio", "stop").out == "Label Studio is not running\n"


def test_a_damaged_record_is_not_quoted(cli, tmp_path):
    (tmp_path / "studio").mkdir()
    (tmp_path / "studio/server.json").write_text('{"token": "sesame"')
    failed = cli("studio", "status")
    assert ("is damaged" in failed.err, "sesame" in failed.err) == (True, False)
