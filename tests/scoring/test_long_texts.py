from random import Random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from coherence.metrics.signature import parse
from coherence.schemas.predictions import Span
from coherence.scoring.windows import Windows
from coherence.tasks.entailment import EntailmentExample
from coherence.tasks.spans import every_span
from tests.support import by_span, dialogue, oracle, read_lines, stories, write_lines

YES, NO = "entailment", "not_entailment"
LONG = dialogue("long", units=[f"Sentence {number}." for number in range(20)], evidence=[[8, 10]])


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "data.jsonl", [LONG])


def spans_of(run):
    frame = run.to_pandas()
    return list(zip(frame["first"], frame["last"], strict=True))


def test_a_sample_holds_the_full_text_and_the_edges_of_the_evidence(data):
    run = coherence.score(data, oracle([LONG]), max_spans=12)
    assert len(spans_of(run)) == 6 + 12
    assert {(0, 19), (8, 10), (9, 10), (8, 9), (9, 19), (0, 9)} < set(spans_of(run))
    assert dict(run.to_pandas().groupby("holds_evidence").weight.sum()) == pytest.approx(
        {True: 90, False: 120}
    )
    assert (run.strict, run.lenient, parse(run.signature)["spans"]) == (1, 1, "12-stratified-seed-0")


def test_a_seed_always_draws_the_same_sample(data):
    """Stored runs hold only these spans, so this list may never change."""
    pinned = [(0, 9), (0, 19), (1, 7), (2, 17), (4, 18), (7, 8), (8, 9), (8, 10), (9, 10), (9, 19)]
    assert spans_of(coherence.score(data, oracle([LONG]), max_spans=4, seed=1)) == pinned


def test_sampled_lenient_is_unbiased_and_sampled_strict_is_an_upper_bound(data):
    def model(spans):  # wrong on the edges of the evidence far more often than elsewhere
        return [YES if span["first"] <= 9 <= span["last"] else NO for span in spans]

    whole = coherence.score(data, model)
    sampled = [coherence.score(data, model, max_spans=16, seed=seed) for seed in range(200)]
    assert whole.lenient == pytest.approx(1 - (10 * 11 - 9 * 10) / 210)
    assert fmean(run.lenient for run in sampled) == pytest.approx(whole.lenient, abs=0.015)
    assert all(run.strict >= whole.strict for run in sampled)


def test_many_alternatives_do_not_use_up_the_sample():
    record = dialogue(units=[f"Sentence {n}." for n in range(40)], evidence=[[n] for n in range(2, 40, 6)])
    frame = coherence.score([record], oracle([record]), max_spans=8).to_pandas()
    assert (frame.weight > 1).sum() == 8


def test_sampled_figures_estimate_the_unsampled_ones():
    """The model misses the evidence in any span of over 8 units, and the spans at its edges are short."""
    rng = Random(0)
    records = [
        dialogue(str(i), units=[f"Text {i}, unit {n}." for n in range(24)], evidence=[[rng.randrange(24)]])
        for i in range(60)
    ]

    def model(spans):
        return [
            gold if s["last"] - s["first"] < 8 else NO
            for s, gold in zip(spans, oracle(records)(spans), strict=True)
        ]

    def figures(**options):
        found = coherence.explain(coherence.score(records, model, **options)).to_dict()
        assert "chance" not in found["causes"]
        places = [(at["units"], at, "with_evidence") for at in found["by_span_length"]]
        places += [("", found, name) for name in ("lenient", "with_evidence", "strict_if_independent")]
        return {(units, name): (at[name], at["intervals"][name]) for units, at, name in places}

    truth, held = figures(), []
    for seed in range(10):
        sampled = figures(max_spans=10, seed=seed)
        assert sampled.keys() == truth.keys()
        held += [low <= truth[key][0] <= high for key, (_, (low, high)) in sampled.items()]
        assert sampled["", "with_evidence"][0] == pytest.approx(truth["", "with_evidence"][0], abs=0.07)
    assert fmean(held) >= 0.92


@given(st.integers(1, 9), st.data())
def test_spans_are_counted_by_kind_and_length_without_listing_them(size, data):
    evidence = data.draw(st.lists(st.lists(st.integers(0, size - 1), min_size=1), max_size=3))
    for holds, spans in enumerate(every_span(size).by_evidence(evidence)):
        expected = [
            s
            for s in every_span(size)
            if any(s.first <= min(a) and max(a) <= s.last for a in evidence) == holds
        ]
        assert list(spans) == [spans[index] for index in range(len(spans))] == expected
        lengths = [last - first + 1 for first, last in expected]
        assert list(spans.by_length()) == [lengths.count(n) for n in range(size + 1)]


def test_a_limit_that_no_example_reaches_changes_nothing(data):
    model = by_span({}, YES)
    assert (
        coherence.score(data, model, max_spans=210, window=40).to_dict()
        == coherence.score(data, model).to_dict()
    )


def test_predictions_made_elsewhere_on_sampled_windows(data, tmp_path, cli):
    options = "--max-spans", 20, "--window", 12, "--seed", 3
    cli("spans", data, *options, "-o", tmp_path / "spans")
    spans = read_lines(tmp_path / "spans")
    assert max(len(span["premise"].split()) for span in spans) == 12
    write_lines(
        tmp_path / "p", [s | {"label": label} for s, label in zip(spans, oracle([LONG])(spans), strict=True)]
    )
    out = cli("score", data, "--predictions", tmp_path / "p", *options, "--out", tmp_path / "run").out
    assert all(
        part in out
        for part in ("≤100.0", "≈100.0", "upper bound", "window:12-less-0|spans:20-stratified-seed-3")
    )
    assert coherence.rescore(tmp_path / "run").to_dict()["spans"] == 26
    with pytest.raises(CoherenceError, match="sample of spans"):
        coherence.rescore(tmp_path / "run", seed=4)


def pieces_of(placed, span):
    if placed.fits(span):
        return [span]
    start, within, end = placed._cover(span)
    return [start, *(placed.spans[index] for index in within), end]


def windows(lengths, words, evidence=None):
    record = dialogue(units=["w " * length for length in lengths], evidence=evidence)
    return Windows(EntailmentExample(**record), words, 2)


def test_windows_overlap_by_half_whatever_the_evidence():
    assert windows([1] * 9, 4).spans == windows([1] * 9, 4, [[3]]).spans == [(0, 3), (2, 5), (4, 7), (6, 8)]
    assert windows([1, 9, 1, 1], 4).spans == [(0, 0), (1, 1), (2, 3)]
    assert pieces_of(windows([1] * 9, 4), Span(3, 7)) == [(3, 5), (4, 7)]


@pytest.mark.parametrize(
    "sentence",
    [
        "I forgot to take my umbrella today.",
        "我今天忘了带雨伞。",
        "今日は傘を持っていくのを忘れました。",
        "วันนี้ฉันลืมเอาร่มมาด้วยเลยเปียกฝน",
    ],
)
def test_a_window_is_of_comparable_size_in_every_script(sentence):
    record = dialogue(units=[sentence] * 40)
    assert 11 <= Windows(EntailmentExample(**record), 100, 2).spans[0].last + 1 <= 17
    run = coherence.score([record], oracle([record]), window=100)
    assert parse(run.signature)["window"] == ("100-less-0" if sentence.isascii() else "100-by-script-less-0")


@given(st.integers(0, 10**6))
def test_pieces_fit_cover_their_span_and_keep_what_a_window_holds(seed):
    rng = Random(seed)
    lengths, words = [rng.randint(1, 8) for _ in range(rng.randint(1, 12))], rng.randint(1, 20)
    placed = windows(lengths, words)
    for span in every_span(placed.example.size):
        pieces = [set(range(first, last + 1)) for first, last in pieces_of(placed, span)]
        assert all(len(piece) == 1 or sum(lengths[i] for i in piece) <= words for piece in pieces)
        assert set().union(*pieces) == set(range(span.first, span.last + 1))
        for first, last in placed.spans:
            shared = set(range(max(first, span.first), min(last, span.last) + 1))
            assert any(shared <= piece for piece in pieces)


def test_examples_whose_evidence_fits_in_no_window_are_counted_and_left_out(tmp_path):
    records = [LONG, LONG | {"id": "wide", "evidence": [[2, 17]]}]
    result = coherence.score(write_lines(tmp_path / "d", records), oracle(records), window=12).to_dict()
    assert [result[key] for key in ("examples", "examples_all", "left_out", "spans", "strict")] == [
        1,
        1,
        1,
        210,
        1,
    ]
    assert "'wide'" in result["warnings"][0]
    assert parse(result["signature"])["window"] == "12-less-1"


def test_the_most_confident_window_that_is_not_the_default_answers(tmp_path):
    answers = {
        (0, 0): {YES: 0.6, "neutral": 0.3, "contradiction": 0.1},
        (1, 1): {YES: 0.0, "neutral": 1.0, "contradiction": 0.0},
        (2, 2): {YES: 0.1, "neutral": 0.2, "contradiction": 0.7},
    }
    data = write_lines(tmp_path / "d", [dialogue(label="contradiction", evidence=[[2]])])
    run = coherence.score(data, by_span(answers, None), window=1)
    assert list(run.to_pandas().top) == [
        YES,
        YES,
        "contradiction",
        "neutral",
        "contradiction",
        "contradiction",
    ]
    assert list(coherence.rescore(run, ways=2).to_pandas().top) == [YES, YES, YES, NO, NO, NO]


def test_stories_take_the_window_with_the_widest_margin(tmp_path):
    data = write_lines(tmp_path / "d", [stories(evidence=[[1]])])
    assert (
        coherence.score(data, by_span({(1, 1): [0.2, 0.8]}, [0.5, 0.5]), window=5, threshold=0.5).strict == 1
    )
