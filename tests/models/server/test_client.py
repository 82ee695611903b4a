from threading import Event

import pytest

import coherence
from coherence import CoherenceError
from tests.models.server.support import reply, top, warnings


def test_a_server_that_refuses_log_probabilities_is_asked_without(server, data):
    plain = server.answer
    refusal = 400, {"error": {"message": "logprobs are not supported"}}
    server.answer = lambda prompt, request: refusal if "logprobs" in request else plain(prompt, request)
    assert coherence.score(data, "m", server=server.url).strict == 1
    assert len(server.requests) == 1 + 6
    with pytest.raises(CoherenceError, match="`threshold=` needs probabilities"):
        coherence.score(data, "m", server=server.url, threshold=0.9)


def test_passing_faults_are_retried(server, data):
    plain = server.answer
    server.answer = lambda *given: (
        ((429, {}), (502, {}))[len(server.requests) - 1] if len(server.requests) < 3 else plain(*given)
    )
    assert coherence.score(data, "m", server=server.url).strict == 1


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
    reply(""),
    reply(" \n"),
    reply("Error: upstream timed out"),
    reply("[Proxy error] no workers"),
    reply('{"error": {"code": 503}}'),
    reply("502 Bad Gateway"),
]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_comes_as_a_success_is_asked_again(score, fault):
    assert top(score(fault, reply("Yes"))) == "entailment"


def test_a_reasoning_models_refusals_are_met_and_recorded(server, score):
    def answer(prompt, request):
        refused = [name for name in ("max_tokens", "temperature") if name in request]
        refused += ["top_logprobs"] * (request["top_logprobs"] > 5)
        error = 400, {"error": {"message": f"Unsupported parameter: {refused[:1]}"}}
        return error if refused else reply("Yes", [{"Yes": 0.8, "No": 0.2}])

    server.answer = answer
    sent = {"max_completion_tokens": 16, "logprobs": True, "top_logprobs": 5}
    for run in (score(revision="1"), score(revision="1")):  # the second from the cache
        assert (run.to_dict()["model"]["parameters"], "temperature" in warnings(run)) == (sent, True)
        assert run.to_pandas().p_entailment[0] == pytest.approx(0.8)


def test_other_parameters_are_sent_and_are_part_of_the_caches_key(server, score, cli, tmp_path):
    score(reply("Yes"), revision="1")
    more = ("--parameter", "effort=low", "--parameter", "temperature=null", "--parameter", 'x={"y": 1}')
    assert (
        cli(
            "score", tmp_path / "one.jsonl", "--model", "m", "--revision", 1, "--server", server.url, *more
        ).status
        == 0
    )
    _, request = server.requests
    assert (request["effort"], request["x"], "temperature" in request) == ("low", {"y": 1}, False)


def test_a_server_that_hangs_times_out(server, score, monkeypatch):
    monkeypatch.setattr("coherence.models.server.client.RETRIES", 0)
    released = Event()
    server.answer = lambda *_: released.wait(60) and reply("Yes")
    with pytest.raises(CoherenceError, match="`timeout=`"):
        score(timeout=0.05)
    released.set()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_stops_the_run_after_a_backoff_and_is_never_cached(score, fault, waits):
    with pytest.raises(CoherenceError, match="after 6 tries"):
        score(fault, revision="1")
    assert list(map(int, waits)) == [1, 2, 4, 8, 16]
    assert top(score(reply("Yes"), revision="1")) == "entailment"


def test_silence_on_one_prompt_alone_is_the_models_reply(server, score):
    server.answer = lambda prompt, _: reply("" if "beagle" in prompt else "OK")
    run = score()
    assert (top(run), run.record.model.unparsed) == ("invalid", 1)


def test_an_error_message_that_the_span_holds_is_an_answer(server):
    record = {"task": "qa", "id": "q", "units": ["It showed 502 Bad Gateway."], "question": "What showed?"}
    server.answer = lambda *_: reply("502 Bad Gateway.")
    assert (
        coherence.score([record | {"answers": ["502 Bad Gateway"]}], "m", server=server.url).accuracy_all == 1
    )


@pytest.mark.parametrize(
    "filtered",
    [
        (400, {"error": {"code": "content_filter", "message": "The response was filtered"}}),
        (400, {"error": {"code": "invalid_prompt", "message": "Your prompt was flagged"}}),
        (400, {"error": {"message": "Could not finish the message because max_tokens was reached"}}),
        (200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "message": None}]}),
        (200, {"choices": [], "prompt_feedback": {"block_reason": "OTHER"}}),
        (200, {"choices": [{"message": {"content": None, "refusal": "I cannot help."}}]}),
        *(reply(None, finish=why) for why in ("SAFETY", "RECITATION", "BLOCKLIST", "SPII")),
        reply("Yes", finish="content_filter"),
    ],
)
def test_a_filtered_span_is_unparsed_and_the_run_goes_on(server, data, filtered):
    plain = server.answer
    server.answer = lambda prompt, request: filtered if "pets" in prompt else plain(prompt, request)
    run = coherence.score(data, "m", server=server.url)
    assert (run.record.model.unparsed, run.lenient) == (3, 0.5)
    assert "counts as wrong, in 3 spans" in warnings(run)


def test_a_refusal_that_quotes_the_request_drops_only_what_it_names(server, score):
    server.answer = lambda _, request: (
        (422, {"detail": "logprobs: not allowed", "input": request})
        if "logprobs" in request
        else reply("Yes")
    )
    assert score().record.model.parameters == {"temperature": 0, "max_tokens": 16}


@pytest.mark.parametrize("cut", [reply("", finish="length"), reply("No, but", finish="length")])
def test_the_default_limit_grows_for_a_model_that_thinks(server, data, cut):
    plain = server.answer
    server.answer = lambda prompt, request: cut if request["max_tokens"] < 1000 else plain(prompt, request)
    run = coherence.score(data, "m", server=server.url)
    assert (run.strict, run.record.model.parameters["max_tokens"]) == (1, 4096)
    assert [request["max_tokens"] for request in server.requests] == [16, 256, *[4096] * 6]


@pytest.mark.parametrize(
    ("options", "paid"), [({}, 4), ({"answer_tokens": 16}, 2), ({"parameters": {"max_tokens": 99}}, 2)]
)
def test_a_limit_that_cuts_the_replies_stops_the_run_at_once(server, options, paid):
    server.answer = lambda *_: reply("No", finish="length")
    with pytest.raises(CoherenceError, match="raise `answer_tokens=`"):
        coherence.score("starter-dialogues", "m", server=server.url, **options)
    assert len(server.requests) == paid


def test_one_cut_reply_is_unparsed(score):
    run = score(reply("Yes", [{"Yes": 0.9, "No": 0.1}], finish="length"), answer_tokens=1)
    assert (top(run), "`answer_tokens=`" in warnings(run)) == ("invalid", True)


def test_a_reply_that_speaks_of_an_error_is_none(score, waits):
    assert (top(score(reply("No logical error: the answer is yes."))), waits) == ("entailment", [])


def test_a_server_that_answers_as_vllm_does(score):
    """It caps the log-probabilities, gives -9999 for a token that cannot come, and keeps thoughts apart."""
    capped = "Requested sample logprobs of 20, which is greater than max allowed: 5"
    refusal = 400, {"error": {"message": capped, "type": "BadRequestError", "param": None, "code": 400}}
    status, body = reply("Yes", [{"Yes": 0.6, "No": 0.2}, {"<|im_end|>": 1.0}], model="m")
    (choice,) = body["choices"]
    choice["logprobs"]["content"][0]["top_logprobs"].append({"token": "no", "logprob": -9999.0, "bytes": []})
    choice["message"] |= {"role": "assistant", "reasoning_content": None, "tool_calls": []}
    run = score(refusal, (status, body | {"prompt_logprobs": None}))
    assert run.to_pandas().p_entailment[0] == pytest.approx(0.75)
    assert run.record.model.parameters["top_logprobs"] == 5
