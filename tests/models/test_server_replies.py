"""A server's reply is read as it was meant, or not at all."""

import math
import os
import signal
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

import coherence
from coherence import CoherenceError
from coherence.models.server.client import api_key
from coherence.models.server.replies import parse
from coherence.options.settings import Settings
from tests.models.test_server import server  # noqa: F401
from tests.support import dialogue, stories, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")

# ruff: noqa: F811


def reply(text, tokens=(), finish="stop", **more):
    """`tokens` has, for each generated token, the probabilities there. The first is the one generated."""
    tops = [[{"token": t, "logprob": p and math.log(p)} for t, p in top.items()] for top in tokens]
    logprobs = {"content": [top[0] | {"top_logprobs": top} for top in tops]} if tops else None
    choice = {"message": {"content": text}, "logprobs": logprobs, "finish_reason": finish}
    return 200, {"choices": [choice], **more}


def certain(*tokens):
    return [{token: 1.0} for token in tokens]


@pytest.fixture
def score(server):
    """Scores one span, which the server answers with each of the replies in turn, and then with the last."""
    data = write_lines(Path("one.jsonl"), [dialogue(units=["A beagle."], evidence=None)])

    def run(*replies, **options):
        if replies:
            first = len(server.requests)
            server.answer = lambda *_: replies[min(len(server.requests) - first, len(replies)) - 1]
        return coherence.score(data, "m", server=server.url, **options)

    return run


def top(run):
    return run.to_pandas().top[0]


def warnings(run):
    return " ".join(run.to_dict()["warnings"])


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


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("No way to tell", None),
        ("No-one knows.", None),
        ("Yes? Let me think", None),
        ("Yes and no.", None),
        ("Yes/No", None),
        ("No, wait. Yes.", None),
        ("I cannot say whether the answer is yes.", None),
        ("The answer is not Yes.", None),
        (r"\boxed{Yes} or \boxed{No}", None),
        ("[THINK]No.", None),
        ("Yes, there is no doubt.", "Yes"),
        ("No - he has a cat", "No"),
        ("Yes it does", "Yes"),
        ("Yes\nHe says so", "Yes"),
        (r"\boxed{Yes}", "Yes"),
        (r"He has one, so $\boxed{\text{Yes}}$", "Yes"),
        ("Final answer: Yes", "Yes"),
        ("No, at first sight.\n**Final Answer:** Yes", "Yes"),
        ("He says so. Therefore, the answer is yes.", "Yes"),
        ("He has a cat.\n\n**No**", "No"),
        ('{"answer": "No"}', "No"),
        ("<answer>No</answer>", "No"),
        ("Story 2 is more plausible.", "2"),
        ("Story 1 is absurd.", None),
        ("Story 1: Mia left her bike", None),
        ("1. Mia left.\n2. It rained.", None),
        ("1.5", None),
        ("Neither story is more plausible", "Neither"),
    ],
)
def test_a_reply_counts_only_where_it_has_one_reading(text, word):
    words = ["Yes", "No", "1", "2", "Neither"]
    found = parse(text, words)
    assert (found and words[found.word]) == word


@pytest.mark.parametrize("text", ["No obvious link", "", None])
def test_a_reply_that_is_cut_off_is_unparsed(score, text):
    run = score(reply(text, [{"No": 0.9, "Yes": 0.1}], finish="length"))
    assert (top(run), "--answer-tokens" in warnings(run)) == ("invalid", True)


@pytest.mark.parametrize("tokens", [(), [{"Neither": 0.999, "1": 0.001}]])
def test_neither_is_no_story(server, tokens):
    server.answer = lambda *_: reply("Neither", tokens)
    data = write_lines(Path("s.jsonl"), [stories(label=0)])
    assert coherence.score(data, "m", server=server.url, threshold=0.5).accuracy == 0


@pytest.mark.parametrize(
    "given",
    [
        reply([{"type": "thinking", "thinking": "No."}, {"type": "text", "text": "Y"}, {"text": "es"}]),
        reply("Yes", [{"Yes": None, "No": 0.1}]),
    ],
)
def test_parts_and_null_log_probabilities_are_read(score, given):
    assert top(score(given)) == "entailment"


FAULTS = [
    reply(None),
    (200, {"error": {"message": "busy"}}),
    (200, {"choices": []}),
    reply("No", finish="error"),
]


@pytest.mark.parametrize("fault", [*FAULTS, reply("")])
def test_an_empty_reply_is_asked_again(score, fault):
    assert top(score(fault, reply("Yes"))) == "entailment"


def test_a_lasting_fault_is_named_and_never_cached(score):
    with pytest.raises(CoherenceError, match=r"6 times with the error .*busy"):
        score(FAULTS[1])
    assert top(score(reply(""))) == "invalid"
    assert top(score(reply("Yes"))) == "entailment"


def test_a_reasoning_models_refusals_are_met_and_recorded(server, score):
    def answer(prompt, request):
        refused = [name for name in ("max_tokens", "temperature") if name in request]
        refused += ["top_logprobs"] * (request["top_logprobs"] > 5)
        error = 400, {"error": {"message": f"Unsupported parameter: {refused[:1]}"}}
        return error if refused else reply("Yes", [{"Yes": 0.8, "No": 0.2}])

    server.answer = answer
    sent = {"max_completion_tokens": 16, "logprobs": True, "top_logprobs": 5}
    for run in (score(), score()):  # the second from the cache
        assert (run.to_dict()["model"]["parameters"], "temperature" in warnings(run)) == (sent, True)
        assert run.to_pandas().p_entailment[0] == pytest.approx(0.8)


def test_lost_probabilities_and_another_model_are_warnings(score):
    run = score((400, {"error": "no logprobs here"}), reply("Yes", model="other"))
    assert "refuses to give log-probabilities" in warnings(run)
    assert "answered as the model 'other'" in warnings(run)


def test_other_parameters_are_sent_and_are_part_of_the_caches_key(server, score, cli):
    score(reply("Yes"))
    more = ("--parameter", "effort=low", "--parameter", "temperature=null", "--parameter", 'x={"y": 1}')
    assert cli("score", "one.jsonl", "--model", "m", "--server", server.url, *more).status == 0
    _, request = server.requests
    assert (request["effort"], request["x"], "temperature" in request) == ("low", {"y": 1}, False)


def test_the_user_chooses_the_key_and_no_organisation_is_sent(server, score, monkeypatch, caplog):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "MINE"):
        monkeypatch.setenv(name, name.lower())
    for variable, key in [("MINE", "mine"), ("", "none"), (None, "openai_api_key")]:
        assert "is sent to" not in caplog.text
        score(reply("Yes"), api_key_env=variable, cache=False)
        assert server.headers["Authorization"] == f"Bearer {key}"
        assert "_id" not in str(server.headers)
    assert "OPENAI_API_KEY is sent to 127.0.0.1" in caplog.text
    with pytest.raises(CoherenceError, match="--api-key-env"):
        score(api_key_env="UNSET", cache=False)


@pytest.mark.parametrize(
    ("address", "warns"),
    [("http://models.invalid", True), ("https://models.invalid", False), ("http://[::1]", False)],
)
def test_a_key_over_plain_http_is_a_warning(address, warns, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert api_key(Settings(server=address)) == "secret"  # nothing is sent
    assert ("plain HTTP" in caplog.text) == warns


def test_a_server_that_hangs_times_out(server, score, monkeypatch):
    monkeypatch.setattr("coherence.models.server.client.RETRIES", 0)
    released = Event()
    server.answer = lambda *_: released.wait(60) and reply("Yes")
    with pytest.raises(CoherenceError, match="--timeout"):
        score(timeout=0.05)
    released.set()


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_one_ctrl_c_ends_a_run_that_hangs(server):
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
    arguments = ["score", write_lines(Path("d.jsonl"), [dialogue()]), "--model", "m", "--server", server.url]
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
