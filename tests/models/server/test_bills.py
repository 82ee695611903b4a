"""What a server is sent, and what the user is told and asked before."""

import io
import sys

import pytest

import coherence
from coherence import CoherenceError
from coherence.scoring import cost
from coherence.scoring.pipeline import planned, scored
from coherence.scoring.predict import Predictor, confirm
from tests.models.server.support import reply
from tests.support import dialogue

AUDIT = {"parts": ["model", "groups"], "only": ["only-unit2", "only-last", "only-unit1", "only-evidence"]}
"""On one dialogue, each of these asks about one of its six spans."""


def prompts(server):
    return [request["messages"][0]["content"] for request in server.requests]


@pytest.fixture
def typing(monkeypatch):
    """Puts the command on a terminal, at which the user types this. Six requests are a large job."""
    monkeypatch.setattr(cost, "LARGE_REQUESTS", 5)

    def at_a_terminal(text):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))
        for stream in (sys.stdin, sys.stderr):
            monkeypatch.setattr(stream, "isatty", lambda: True)

    return at_a_terminal


@pytest.mark.parametrize(
    ("command", "typed"), [(["score"], "n\n"), (["audit"], "\n"), (["audit", "groups"], "")]
)
def test_a_large_job_is_not_sent_without_a_yes(command, typed, typing, server, data, cli):
    typing(typed)
    only = ["--only", "only-last"] * (command == ["audit"])
    result = cli(*command, data, *only, "--model", "m", "--server", server.url)
    assert (result.status, server.requests) == (1, [])
    assert "sends the server 6 requests and about 187 tokens" in result.err  # 748 bytes
    assert "[y/N]" in result.err


@pytest.mark.parametrize(
    ("typed", "flags", "questions"), [("y\n", [], 1), ("n\n", ["--yes"], 0), (None, [], 0)]
)
def test_a_large_job_goes_on_after_a_yes_or_with_no_terminal(
    typed, flags, questions, typing, server, data, cli
):
    if typed:
        typing(typed)
    result = cli("score", data, "--model", "m", "--server", server.url, *flags)
    assert (result.status, len(server.requests), result.err.count("[y/N]")) == (0, 6, questions)
    assert "sends the server 6 requests" in result.err


def test_only_what_is_not_cached_makes_a_job_large(typing, server, data, cli):
    command = "score", data, "--model", "m", "--server", server.url, "--revision", 1
    cli(*command, "--protocol", "subsets")
    typing("n\n")
    assert (cli(*command).status, len(server.requests)) == (0, 7)  # the six spans, and {0, 2}


def test_python_gives_the_cost_of_several_jobs_once_and_asks_nothing(typing, server, capsys):
    typing("n\n")
    plans = [planned([dialogue(units=list(text))], None, {"server": server.url}) for text in ("ab", "cd")]
    cells = [(Predictor("m", settings), plan) for plan, settings in plans]
    confirm(cells)
    for predictor, plan in cells:
        scored(plan, predictor)
    assert (capsys.readouterr().err.count("sends the server 6 requests"), len(server.requests)) == (1, 6)


@pytest.mark.parametrize("options", [{}, {"cache": False}, {"revision": "1"}])
def test_an_audit_sends_each_prompt_once_as_its_dry_run_says(options, server, data, tmp_path, monkeypatch):
    monkeypatch.setattr("coherence.models.cache.model.CHUNK_REQUESTS", 4)
    (rules := tmp_path / "rules.toml").write_text(
        '[[rule]]\nwhen = { words = "dog", in = "hypothesis" }\nlabel = "entailment"\n'
    )
    options |= {"server": server.url, "rules": rules, **AUDIT}
    priced = coherence.dry_run_audit(data, "m", **options)
    found = coherence.audit(data, "m", **options)
    assert (priced.spans, priced.requests, len(server.requests), len(set(prompts(server)))) == (11, 6, 6, 6)
    assert priced.prompt_tokens == round(len("".join(prompts(server))) / 4)
    assert [one.accuracy.count for one in (*found.perturbations, *found.evidence)] == [0, 0, 1, 1]


def test_a_stopped_audit_resumes_and_a_finished_one_is_asked_again(server, data):
    options = {"server": server.url, "concurrency": 1, "parts": "model", "only": AUDIT["only"]}
    server.answer = lambda *_: (404, {}) if len(server.requests) == 3 else reply("No")
    with pytest.raises(CoherenceError, match=r"'dog:only-unit1'.*404"):
        coherence.audit(data, "m", **options)
    coherence.audit(data, "m", **options)
    assert (len(server.requests), coherence.dry_run_audit(data, "m", **options).requests) == (4, 3)


def test_texts_that_make_one_prompt_are_sent_once(server):
    rows = [
        {"task": "classification", "id": query, "units": ["A beagle."], "query": query, "label": label}
        for query, label in (("Dog?", "Yes"), ("Cat?", "No"))
    ]
    run = coherence.score(rows, "m", server=server.url, prompt="{text}")
    assert (prompts(server), run.record.model.computed) == (["A beagle."], 1)


def test_a_text_that_does_not_fit_is_found_by_the_first_request(server, data):
    too_long = 400, {"error": {"message": "This model's maximum context length is 30 tokens."}}
    server.answer = lambda prompt, _: too_long if "pets" in prompt and "Nice" in prompt else reply("No")
    with pytest.raises(CoherenceError, match=r"span \[0, 2\].*`window=`.*subsets.* 3 requests"):
        coherence.score(data, "m", server=server.url)
    assert len(server.requests) == 1
