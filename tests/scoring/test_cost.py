"""Dry runs, and what is said of a large job. Those for a server are with its tests."""

import pytest

import coherence
from coherence import CoherenceError
from coherence.models.huggingface.backend import CheckpointBackend
from coherence.scoring import cost
from tests import tiny
from tests.support import dialogue, stories, write_lines


def long(name="long", size=12, **changes):
    """Units of 7 bytes and a hypothesis of 4, so a text of n units has 8n + 3."""
    units = [f"Unit {index:02}" for index in range(size)]
    return dialogue(name, units=units, hypothesis="Yes.", evidence=[[2, 9]]) | changes


def never(lines):
    raise AssertionError("a dry run called the function")


def test_a_function_is_counted_by_line_and_no_model_by_text():
    data = [long("a"), long("b")]
    # 78 spans of 364 units between them
    assert coherence.dry_run(data).to_dict().items() >= {"spans": 156, "requests": 78}.items()
    assert coherence.dry_run(data).prompt_tokens == round((8 * 364 + 3 * 78) / 4)
    by_line = coherence.dry_run(data, never)
    assert (by_line.requests, by_line.prompt_tokens) == (156, (8 * 364 + 3 * 78) // 2)
    assert "10 requests for 10 probes" in repr(coherence.dry_run(data, never, protocol="subsets"))
    assert coherence.dry_run([stories()], protocol="emnlp2021").requests == 4


def test_a_dry_run_with_no_model_refuses_what_it_would_ignore(cli, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [dialogue()])
    assert "--prompt needs --model" in cli("score", data, "--dry-run", "--prompt", "{premise}").err
    assert "leave --predictions out" in cli("score", data, "--dry-run", "--predictions", data).err


def test_a_large_job_is_also_priced_under_subsets(cli, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", [long(size=64)])
    # Five probes, of 64, 2, 62, 63 and 63 units
    offer = f"With --protocol subsets it takes 5 requests and about {round((8 * 254 + 3 * 5) / 4)} tokens"
    assert offer in cli("score", data, "--dry-run").out
    assert cli("score", data, "--dry-run", "--json").json["subsets"]["requests"] == 5
    assert coherence.dry_run([long()]).subsets is None


@pytest.mark.parametrize(
    ("record", "options"),
    [(stories(), {}), (long(evidence=None), {"all_spans": True}), (long(), {"protocol": "subsets"})],
    ids=["stories", "unannotated", "subsets"],
)
def test_subsets_is_offered_only_where_it_applies(record, options, monkeypatch):
    monkeypatch.setattr(cost, "LARGE_REQUESTS", 1)
    assert coherence.dry_run([record], **options).subsets is None


def test_a_very_dear_job_for_a_function_gives_its_cost_and_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(cost, "LARGE_REQUESTS", 7)
    coherence.score([long(size=11)], lambda lines: [True] * len(lines))
    assert "This job" not in capsys.readouterr().err
    coherence.score([long(size=12)], lambda lines: [True] * len(lines))
    said = capsys.readouterr().err
    assert "This job takes 78 requests" in said
    assert 'With `protocol="subsets"` it takes 5 requests' in said


@pytest.mark.parametrize("function", [coherence.score, coherence.dry_run])
def test_a_text_that_does_not_fit_gives_the_cost_under_subsets(function):
    options = {"model": tiny.network(), "tokenizer": tiny.tokenizer(), "max_length": 30}
    with pytest.raises(
        CoherenceError, match=r"too long.* 78 requests.* 5 requests.*full text must still fit"
    ):
        function([long()], **options)
    with pytest.raises(CoherenceError, match=r"units \{0-11\} is too long.*cut the text$"):
        function([long()], protocol="subsets", **options)


def test_a_checkpoints_tokens_are_estimated_where_counting_is_slow(monkeypatch):
    data, options = [long(size=30)], {"model": tiny.network(), "tokenizer": tiny.tokenizer()}
    counted = coherence.dry_run(data, **options)
    monkeypatch.setattr(CheckpointBackend, "most_counted", 1000)
    estimated = coherence.dry_run(data, **options)
    assert (counted.sample, estimated.sample, estimated.requests) == (None, 100, 465)
    assert estimated.prompt_tokens == pytest.approx(counted.prompt_tokens, rel=0.01)
    assert "estimated from a sample of 100" in repr(estimated)
