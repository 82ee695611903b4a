import json
import math
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import httpx
import pytest

import coherence
from coherence import CoherenceError
from coherence.models.server.replies import GeneratedToken, parse, probabilities
from tests.support import SMOLLM, dialogue, free_port, serving, stories, write_lines


def completion(text, top=None):
    tokens = [{"token": token, "logprob": math.log(p)} for token, p in (top or {}).items()]
    logprobs = top and {"content": [tokens[0] | {"top_logprobs": tokens}]}
    return 200, {"choices": [{"message": {"content": text}, "logprobs": logprobs}]}


@pytest.fixture
def server():
    """A chat server on loopback, which says what its `answer` returns."""
    state = SimpleNamespace(
        requests=[], answer=lambda prompt, request: completion("Yes" if "beagle" in prompt else "No")
    )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state.requests.append(request)
            state.headers = self.headers
            status, body = state.answer(request["messages"][0]["content"], request)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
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


def test_log_probabilities_are_used_where_the_server_gives_them(server, data):
    server.answer = lambda *_: completion("No", {"No": 0.3, "Yes": 0.25, " yes": 0.2, "The": 0.2})
    assert list(coherence.score(data, "m", server=server.url).to_pandas().p_entailment) == pytest.approx(
        [0.6] * 6
    )


def test_an_answer_that_cannot_be_parsed_is_wrong_and_counted(server, data, cli):
    server.answer = lambda prompt, _: completion(
        "**Yes**, it does." if "beagle" in prompt else "I have no idea."
    )
    result = cli("score", data, "--model", "m", "--server", server.url, "--json")
    assert (result.json["lenient"], result.json["model"]["unparsed"]) == (pytest.approx(4 / 6), 2)
    assert "could not be parsed, and counts as wrong, in 2 spans" in result.err


def test_a_server_that_refuses_log_probabilities_is_asked_without(server, data):
    plain = server.answer
    refusal = 400, {"error": {"message": "logprobs are not supported"}}
    server.answer = lambda prompt, request: refusal if "logprobs" in request else plain(prompt, request)
    assert coherence.score(data, "m", server=server.url).strict == 1
    assert len(server.requests) == 1 + 6


def test_stories_are_chosen_by_number(server, tmp_path):
    server.answer = lambda prompt, _: completion("Story 2." if "soaked" in prompt else "Neither")
    assert coherence.score(write_lines(tmp_path / "s.jsonl", [stories()]), "m", server=server.url).strict == 1


def test_questions_are_answered_in_free_text(server, tmp_path):
    mill = {
        "task": "qa",
        "id": "mill",
        "units": ["It burned.", "Ida was born in Ghent."],
        "question": "Where?",
    }
    data = write_lines(tmp_path / "q.jsonl", [mill | {"answers": ["Ghent"], "evidence": [[1]]}])
    server.answer = lambda prompt, _: completion("Answer: Ghent." if "Ghent" in prompt else "Unanswerable.")
    runs = [coherence.score(data, "m", server=server.url) for _ in range(2)]
    assert [(run.strict, run.record.model.computed) for run in runs] == [(1, 3), (1, 0)]
    assert all(request["temperature"] == 0 for request in server.requests)


def test_passing_faults_are_retried(server, data):
    plain = server.answer
    server.answer = lambda *given: (
        ((429, {}), (502, {}))[len(server.requests) - 1] if len(server.requests) < 3 else plain(*given)
    )
    assert coherence.score(data, "m", server=server.url).strict == 1


def test_a_failure_gives_no_figure_hides_the_key_and_keeps_what_was_paid_for(
    server, data, monkeypatch, caplog
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    plain = server.answer
    server.answer = lambda *given: (
        plain(*given) if len(server.requests) <= 4 else (401, {"error": "bad sk-secret"})
    )
    with pytest.raises(CoherenceError, match=r"failed on example 'dog'.*401") as raised:
        coherence.score(data, "m", server=server.url, concurrency=1)
    assert "sk-secret" not in str(raised.value)
    server.answer = plain
    run = coherence.score(data, "m", server=server.url)
    assert (run.strict, run.to_dict()["model"]["computed"]) == (1, 2)
    assert "4 answers came from the cache" in caplog.text
    assert coherence.score(data, "m", server=server.url, revision="new").to_dict()["model"]["computed"] == 6


def test_concurrency_is_reached_and_not_exceeded(server, tmp_path):
    together, running, most = Barrier(3, timeout=20), [], []

    def answer(prompt, request):
        running.append(prompt)
        most.append(len(running))
        if len(server.requests) > 1:  # the first goes alone
            together.wait()
        running.remove(prompt)
        return completion("Yes")

    server.answer = answer
    data = write_lines(tmp_path / "data.jsonl", [dialogue(units=list("abcd"))])
    coherence.score(data, "m", server=server.url, concurrency=3)
    assert (max(most), len(most)) == (3, 10)


def test_a_dry_run_counts_what_a_real_one_sends(server, tmp_path, cli):
    data = write_lines(tmp_path / "data.jsonl", [dialogue("a"), dialogue("b")])
    command = "score", data, "--model", "m", "--server", server.url, "--json"
    cost = cli(*command, "--dry-run").json
    assert not server.requests
    cli(*command)
    assert (cost["spans"], cost["requests"], cost["answer_tokens"]) == (12, len(server.requests), 6 * 16)
    assert cost["prompt_tokens"] == round(
        sum(len(one["messages"][0]["content"]) for one in server.requests) / 4
    )
    assert cli(*command, "--dry-run").json["requests"] == 0


def test_a_password_in_the_address_is_refused_unprinted(data, cli):
    result = cli("score", data, "--model", "m", "--server", "http://me:hunter2@127.0.0.1:1/v1")
    assert ("OPENAI_API_KEY" in result.err, "hunter2" in result.err) == (True, False)


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("yes", 0),
        (" No, because", 1),
        ('The answer is "No".', 1),
        ("<think>Yes? Hm.</think>\nNo", 1),
        ("Nothing says so", None),
        ("There is no error_bound", None),
        ("Yes or No?", None),
        ("<think>Yes", None),
        ("", None),
    ],
)
def test_parsing(text, index):
    assert getattr(parse(text, ["Yes", "No"]), "word", None) == index


def test_words_that_start_with_the_same_token_are_told_by_the_whole_reply():
    words, position = ["very good", "very bad", "bad"], GeneratedToken("very", [("very", -0.1), ("bad", -3)])
    assert probabilities("very bad", parse("very bad", words), [position], words) is None


@pytest.mark.checkpoint
@pytest.mark.slow("starts `transformers serve`")
def test_a_real_server_agrees_with_its_checkpoint(data):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMOLLM, "--dtype", "float32"]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as process:
        try:
            for _ in range(300):
                assert process.poll() is None
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health")
                    break
                except httpx.TransportError:
                    time.sleep(0.5)
            served = coherence.score(
                data, SMOLLM, server=f"http://127.0.0.1:{port}/v1", answer_tokens=3, concurrency=2
            )
        finally:
            process.kill()
    assert served.to_dict()["model"]["unparsed"] == 0
    assert list(served.to_pandas().top) == list(coherence.score(data, SMOLLM).to_pandas().top)
