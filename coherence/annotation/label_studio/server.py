"""A Label Studio server on this machine: start it, find it again, stop it."""

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import httpx
import platformdirs
import psutil
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from coherence.annotation.label_studio.install import clean_variables, installed_python
from coherence.errors import CoherenceError, note
from coherence.io.files import reading
from coherence.io.output import writing

HOST = "127.0.0.1"
DEFAULT_PORT = 8080
START_WITHIN = 900
"""Seconds. The first start builds the database, which is slow on a busy machine."""

_NO_TELEMETRY = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


class Server(BaseModel):
    """`server.json`, format version 1."""

    version: Literal[1] = 1
    email: str = "owner@coherence.localhost"
    password: str = Field(default_factory=lambda: secrets.token_hex(10), repr=False)
    token: str = Field(default_factory=lambda: secrets.token_hex(20), repr=False)
    port: int = DEFAULT_PORT
    pid: int | None = None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def process(self) -> psutil.Process | None:
        """None if it has ended, even where another program has since been given its id."""
        with suppress(psutil.Error):
            if self.pid and str(home() / "data") in (process := psutil.Process(self.pid)).cmdline():
                return process
        return None


def home() -> Path:
    """Where the annotations live. Not in the cache, which people delete."""
    chosen = os.environ.get("COHERENCE_STUDIO_HOME")
    return (Path(chosen) if chosen else platformdirs.user_data_path("coherence") / "studio").resolve()


def saved() -> Server | None:
    path = home() / "server.json"
    if not path.exists():
        return None
    with reading(path) as file:
        try:
            return Server.model_validate_json(file.read())
        except ValidationError:  # its text would quote the token
            raise CoherenceError(f"{path} is damaged, or was written by a later release") from None


def start(port: int | None) -> Server:
    """Return once the server answers. One that is already running is left as it is."""
    try:
        home().mkdir(parents=True, exist_ok=True)
        home().chmod(0o700)
        with FileLock(home() / "start.lock"):
            server = saved() or Server()
            if server.process() is None:
                _free_port(port, server.port)  # refuse a busy one before minutes of installing
                python = installed_python()
                server.port = _free_port(port, server.port)
                first = not (home() / "data").exists()
                note("Starting Label Studio" + (" (the first start takes a minute or two)" if first else ""))
                _launch(python, server)
            elif port not in (None, server.port):
                raise CoherenceError(
                    f"Label Studio is already running at {server.url}; run `coherence studio stop` first"
                )
            _wait_until_healthy(server)
            _save(server)
    except OSError as error:
        raise CoherenceError(f"cannot start Label Studio: {error}") from None
    return server


def stop() -> bool:
    """Whether there was a server to stop."""
    server = saved()
    if server is None or (process := server.process()) is None:
        return False
    with suppress(psutil.NoSuchProcess):
        family = (*process.children(recursive=True), process)
        _signal(family, psutil.Process.terminate)
        # It gives up its port a moment after it seems to have ended, and a restart should get the same one.
        for _ in range(100):
            if server.process() is None and _bound(server.port):
                return True
            time.sleep(0.1)
        _signal(family, psutil.Process.kill)
    return True


def _signal(processes: Iterable[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def _save(server: Server) -> None:
    with writing(home() / "server.json") as file:
        Path(file.name).chmod(0o600)
        file.write(server.model_dump_json(indent=2))


def _bound(port: int) -> int | None:
    """The port that a server would get if it asked for this one. 0 asks for any."""
    with suppress(OSError), socket.create_server((HOST, port)) as listener:
        return int(listener.getsockname()[1])
    return None


def _free_port(asked: int | None, usual: int) -> int:
    if port := _bound(asked) if asked else _bound(usual) or _bound(0):
        return port
    raise CoherenceError(f"port {asked or usual} is in use or not allowed; choose another with --port")


def _launch(python: Path, server: Server) -> None:
    _save(server)  # before the server can make an account with credentials that we might lose
    # The credentials are variables, not arguments: every user of a machine can list a process's arguments.
    ours = {"USERNAME": server.email, "PASSWORD": server.password, "USER_TOKEN": server.token}
    ours["BASE_DATA_DIR"] = str(home() / "data")  # it makes its default folder before it reads --data-dir
    ours |= {**_NO_TELEMETRY, "DJANGO_DB": "sqlite", "DISABLE_SIGNUP_WITHOUT_LINK": "true"}
    variables = clean_variables() | {f"LABEL_STUDIO_{name}": value for name, value in ours.items()}
    variables |= {**_NO_TELEMETRY, "XDG_CONFIG_HOME": str(home() / "config")}
    variables["fflag_fix_all_optic_79_task_count_is_wrong_short"] = "true"  # "137 of 200", not "137 of 137"
    arguments = ["start", "--no-browser", "--enable-legacy-api-token", "--data-dir", str(home() / "data")]
    arguments += ["--internal-host", HOST, "--port", str(server.port)]
    with (home() / "server.log").open("w") as log:
        server.pid = subprocess.Popen(
            [python, "-m", "label_studio.server", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home(),
            env=variables,
            start_new_session=True,
        ).pid
    _save(server)


def _wait_until_healthy(server: Server) -> None:
    deadline = time.monotonic() + START_WITHIN
    while time.monotonic() < deadline:
        time.sleep(0.3)
        if (process := server.process()) is None:
            raise CoherenceError(f"Label Studio ended as it started; see {home() / 'server.log'}")
        with suppress(psutil.Error, httpx.HTTPError):
            # Ask the process for its port: if ours was taken meanwhile, it has silently moved to the next.
            # On Windows the process is a launcher, and the port is its child's.
            family = (process, *process.children(recursive=True))
            for connection in (entry for member in family for entry in member.net_connections("tcp")):
                if connection.status == psutil.CONN_LISTEN:
                    server.port = connection.laddr.port
                    httpx.get(f"{server.url}/health", trust_env=False).raise_for_status()
                    return
    raise CoherenceError(f"Label Studio did not answer within {START_WITHIN} s; see {home() / 'server.log'}")
