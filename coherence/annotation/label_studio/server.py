"""A Label Studio server on this machine: install it, start it, find it again, stop it."""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import httpx
import platformdirs
import psutil
from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError
from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from coherence.annotation.label_studio.pages import layout
from coherence.data.catalog import cache_folder
from coherence.errors import CoherenceError, note
from coherence.io.files import reading
from coherence.io.output import writing

VERSION = "1.23.2"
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
_INHERITED = re.compile(
    "PATH|HOME|USER|LOGNAME|LANG|LC_.*|TZ|TMPDIR|TEMP|TMP|(DY)?LD_LIBRARY_PATH"
    "|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|HOMEDRIVE|HOMEPATH|(LOCAL)?APPDATA"
)
"""What any program needs. Label Studio would take others, such as DEBUG or DATABASE_NAME, for its own."""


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
        if not wait_until(lambda: server.process() is None and bool(_bound(server.port)), 10, 0.1):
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
    raise CoherenceError(f"port {asked or usual} is in use or not allowed; choose another with `port=`")


def _launch(python: Path, server: Server) -> None:
    _save(server)  # before the server can make an account with credentials that we might lose
    # The credentials are variables, not arguments: every user of a machine can list a process's arguments.
    ours = {"USERNAME": server.email, "PASSWORD": server.password, "USER_TOKEN": server.token}
    ours["BASE_DATA_DIR"] = str(home() / "data")  # it makes its default folder before it reads --data-dir
    ours |= {**_NO_TELEMETRY, "DJANGO_DB": "sqlite", "DISABLE_SIGNUP_WITHOUT_LINK": "true"}
    variables = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    variables |= {f"LABEL_STUDIO_{name}": value for name, value in ours.items()}
    variables |= {**_NO_TELEMETRY, "XDG_CONFIG_HOME": str(home() / "config")}
    variables["fflag_fix_all_optic_79_task_count_is_wrong_short"] = "true"  # "137 of 200", not "137 of 137"
    arguments = ["start", "--no-browser", "--enable-legacy-api-token", "--data-dir", str(home() / "data")]
    arguments += ["--internal-host", HOST, "--port", str(server.port)]
    with (home() / "server.log").open("w") as log:
        server.pid = subprocess.Popen(
            [python, layout("serve.py"), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home(),
            env=variables,
            start_new_session=True,
        ).pid
    _save(server)


def _wait_until_healthy(server: Server) -> None:
    log = home() / "server.log"

    def answers() -> bool:
        if (process := server.process()) is None:
            raise CoherenceError(f"Label Studio ended as it started; see {log}")
        with suppress(psutil.Error, httpx.HTTPError):
            # Ask the process for its port: if ours was taken meanwhile, it has silently moved to the next.
            # On Windows the process is a launcher, and the port is its child's.
            family = (process, *process.children(recursive=True))
            for connection in (entry for member in family for entry in member.net_connections("tcp")):
                if connection.status == psutil.CONN_LISTEN:
                    server.port = connection.laddr.port
                    return httpx.get(f"{server.url}/health", trust_env=False).is_success
        return False

    time.sleep(0.3)  # until it has started, the process has our own command line
    if not wait_until(answers, START_WITHIN, 0.3):
        raise CoherenceError(f"Label Studio did not answer within {START_WITHIN} s; see {log}")


def wait_until(is_done: Callable[[], bool], seconds: float, pause: float) -> bool:
    """Whether it became true in that time."""
    polling = Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(pause),
        retry_error_callback=lambda _: False,
    )
    return polling(is_done)


def environment() -> Path:
    chosen = os.environ.get("COHERENCE_STUDIO_ENV")
    return (Path(chosen) if chosen else cache_folder() / f"label-studio-{VERSION}").absolute()


def installed_python() -> Path:
    """The interpreter of Label Studio's own environment, installed if need be. Its pins clash with ours."""
    folder = environment()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    marker = folder / f"installed-{VERSION}"  # written last, so that an interrupted install is taken up again
    if marker.exists() and python.exists():
        return python
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        raise CoherenceError(f"{folder} holds other files; set COHERENCE_STUDIO_ENV to a new folder")
    if folder.resolve() == Path(sys.prefix).resolve():
        raise CoherenceError("Label Studio cannot share coherence's environment; unset COHERENCE_STUDIO_ENV")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (marker.exists() and python.exists()):
            note(f"Installing Label Studio {VERSION} in {folder} (about 1 GB, once)")
            _uv(["venv", "--quiet", "--allow-existing", "--python", sys.executable, str(folder)])
            _uv(["pip", "install", "--python", str(python), f"label-studio=={VERSION}"])
            marker.touch()
    return python


def _uv(arguments: list[str]) -> None:
    """uv takes a quarter of pip's time over these 160 packages, and needs no `ensurepip`."""
    last: deque[str] = deque(maxlen=8)
    with subprocess.Popen(
        [sys.executable, "-m", "uv", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        cwd=environment().parent,  # away from the uv settings of the user's own project
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTHON")},
    ) as process:
        for line in process.stdout or ():
            last.append(f"  {line.strip():.300}")
            if line.strip().startswith(("Resolved", "Downloaded", "Prepared", "Installed")):
                note(last[-1])
    if process.returncode:
        raise CoherenceError(
            "\n".join(["cannot install Label Studio. The installer, uv, ended with:", *last])
        )
