import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Barrier, Event

import httpx
import pytest

import coherence
from coherence import CoherenceError
from coherence.models.server.backend import is_same_model
from tests.models.server.support import certain, completion, reply
from tests.support import (
    SMOLLM,
    dialogue,
    free_port,
    stories,
    write_lines,
)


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
    runs = [coherence.score(data, "m", server=server.url, revision="1") for _ in range(2)]
    assert [(run.strict, run.record.model.computed) for run in runs] == [(1, 3), (1, 0)]
    assert all(request["temperature"] == 0 for request in server.requests)


def test_a_failure_gives_no_figure_hides_the_key_and_keeps_what_was_paid_for(server, data, monkeypatch):
    monkeypatch.setenv("MINE", "sk-secret")
    plain = server.answer
    server.answer = lambda *given: (
        plain(*given) if len(server.requests) <= 4 else (401, {"error": "bad sk-secret"})
    )
    with pytest.raises(CoherenceError, match=r"failed on example 'dog'.*401") as raised:
        coherence.score(data, "m", server=server.url, concurrency=1, api_key_env="MINE")
    assert "sk-secret" not in str(raised.value)
    server.answer = plain
    run = coherence.score(data, "m", server=server.url)
    assert (run.strict, run.to_dict()["model"]["computed"]) == (1, 2)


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
    command = "score", data, "--model", "m", "--server", server.url, "--revision", 1, "--json"
    cost = cli(*command, "--dry-run").json
    assert not server.requests
    cli(*command)
    assert (cost["spans"], cost["requests"], cost["answer_tokens"]) == (12, len(server.requests), 6 * 16)
    assert cost["prompt_tokens"] == round(
        sum(len(one["messages"][0]["content"]) for one in server.requests) / 4
    )
    assert cli(*command, "--dry-run").json["requests"] == 0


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
            served = coherence.score(data, SMOLLM, server=f"http://127.0.0.1:{port}/v1", concurrency=2)
        finally:
            process.kill()
    assert served.to_dict()["model"]["unparsed"] == 0
    assert list(served.to_pandas().top) == list(coherence.score(data, SMOLLM).to_pandas().top)


@pytest.mark.parametrize(
    ("text", "before"),
    [
        ("The answer is No.", [{"The": 0.98, "Yes": 0.015}, *certain(" answer", " is")]),
        ("<think>Yes?</think>No.", [{"<think>": 0.98, "Yes": 0.015}, *certain("Yes", "?", "</think>")]),
        (
            "No.",
            [{"Hm": 0.98, "Yes": 0.015}, *certain(",", " No", ".", "</think>")],
        ),  # the server hid the thought
    ],
)
def test_probabilities_come_from_the_token_that_holds_the_answer(score, text, before):
    tokens = [*before, {" No": 0.6, " Yes": 0.2}, *certain(".", "<|end|>")]
    assert score(reply(text, tokens)).to_pandas().p_not_entailment[0] == pytest.approx(0.75)
    frame = score(reply(text, before[:1]), cache=False).to_pandas()
    assert (frame.top[0], "p_entailment" in frame) == ("not_entailment", False)


@pytest.mark.parametrize("tokens", [(), [{"Neither": 0.999, "1": 0.001}]])
def test_neither_is_no_story(server, tokens, tmp_path):
    server.answer = lambda *_: reply("Neither", tokens)
    data = write_lines(tmp_path / "s.jsonl", [stories(label=0)])
    assert coherence.score(data, "m", server=server.url, threshold=0.5).accuracy == 0


@pytest.mark.slow("starts another interpreter")
@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_one_ctrl_c_ends_a_run_that_hangs(server, data):
    hanging, released = Event(), Event()

    def answer(*_):
        if server.requests[1:]:
            hanging.set()
            released.wait(120)
        return reply("Yes")

    server.answer = answer
    start = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import coherence.__main__"
    )
    arguments = ["score", data, "--model", "m", "--server", server.url]
    with subprocess.Popen(
        [sys.executable, "-c", start, *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert hanging.wait(60)
            process.send_signal(signal.SIGINT)
            assert ("Traceback" in process.communicate(timeout=60)[1], process.returncode) == (False, 130)
        finally:
            released.set()
            process.kill()


def test_a_finished_runs_answers_are_reused_only_under_a_revision(server, data):
    def accuracy(answer, **options):
        server.answer = lambda *_: reply(answer)
        return coherence.score(data, "m", server=server.url, **options).accuracy

    assert [accuracy("Yes"), accuracy("No"), accuracy("Yes")] == [1, 0, 1]
    assert [accuracy("No", revision="a"), accuracy("Yes", revision="a")] == [0, 0]
    assert accuracy("Yes", revision="b") == 1


def test_an_unfinished_run_serves_no_other(server, data):
    server.answer = lambda *_: reply("No") if len(server.requests) < 6 else (404, {})
    with pytest.raises(CoherenceError, match="404"):
        coherence.score(data, "m", server=server.url, concurrency=1)
    assert coherence.dry_run(data, "m", server=server.url).requests == 1
    assert (
        coherence.dry_run([dialogue(), dialogue("b", hypothesis="So.")], "m", server=server.url).requests
        == 12
    )


@pytest.mark.parametrize(
    ("asked", "served", "is_same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("gpt-4", "gpt-4-0613", True),
        ("openai/gpt-4o", "GPT-4o", True),
        ("gpt-4o-2024-08-06", "gpt-4o", True),
        ("claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("llama3.2", "llama3.2:latest", True),
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B@main", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-mini", "gpt-4o", False),
        ("gpt-4", "gpt-4o", False),
        ("gpt-4", "gpt-4-1", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("llama3.2", "llama3.2:1b", False),
        ("mine/bert", "yours/bert", False),
    ],
)
def test_which_names_are_one_model(asked, served, is_same):
    assert is_same_model(asked, served) == is_same


def test_another_model_stops_the_run_unless_it_is_named(server, score):
    assert score(reply("Yes", model="m-2025-01-31")).to_dict()["model"]["served"] == "m-2025-01-31"
    assert (
        score(reply("Yes", model="m-mini"), served_as="m-mini", revision="1").record.model.served == "m-mini"
    )
    with pytest.raises(CoherenceError, match=r'answered as m-mini.*`served_as="m-mini"`'):
        score(revision="1")


def test_two_snapshots_make_no_run(server, data):
    server.answer = lambda *_: reply("Yes", model="m-0613" if len(server.requests) < 3 else "m-1106")
    with pytest.raises(CoherenceError, match="part of this run as m-0613, and part as m-1106"):
        coherence.score(data, "m", server=server.url, concurrency=1)


def test_replies_that_are_all_unparsed_stop_the_run_early_and_are_not_kept(server):
    server.answer = lambda *_: reply("Please top up your account")
    with pytest.raises(CoherenceError, match=r"first 8 spans.*top up your account"):
        coherence.score("starter-dialogues", "m", server=server.url)
    assert len(server.requests) == 8
    assert coherence.dry_run("starter-dialogues", "m", server=server.url).requests == 458
