import json
import os
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import pytest
from tenacity import Retrying

import coherence
from coherence.models.server import client
from tests.models.server.support import completion
from tests.support import (
    dialogue,
    serving,
    write_lines,
)


@pytest.fixture
def server():
    """A chat server on loopback, which says what its `answer` returns."""
    state = SimpleNamespace(
        requests=[],
        extra={},
        answer=lambda prompt, request: completion("Yes" if "beagle" in prompt else "No"),
    )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append(request)
            state.headers = self.headers
            status, body = state.answer(request["messages"][0]["content"], request)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            for name, value in ({"Retry-After-Ms": "1"} | state.extra).items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # the client may have given up
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with serving(Handler) as state.url:
        yield state


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "data.jsonl", [dialogue()])


@pytest.fixture
def score(server, tmp_path):
    """Scores one span, which the server answers with each of the replies in turn, and then with the last."""
    data = write_lines(tmp_path / "one.jsonl", [dialogue(units=["A beagle."], evidence=None)])

    def run(*replies, **options):
        if replies:
            first = len(server.requests)
            server.answer = lambda *_: replies[min(len(server.requests) - first, len(replies)) - 1]
        return coherence.score(data, "m", server=server.url, **options)

    return run


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have waited between its tries."""
    seconds = []
    monkeypatch.setattr(client, "Retrying", partial(Retrying, sleep=seconds.append))
    return seconds


@pytest.fixture(autouse=True)
def no_ambient_keys(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
