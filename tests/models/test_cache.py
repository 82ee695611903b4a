import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import coherence
from coherence.models.cache.store import FILE_NAME, Cache
from coherence.models.huggingface import batching, eager
from tests import tiny
from tests.support import dialogue, read_lines, write_lines


@pytest.fixture
def model(folder):
    return tiny.save(folder, tiny.network())


@pytest.fixture
def database(tmp_path):
    return tmp_path / "coherence-cache" / FILE_NAME


def computed(run):
    return run.to_dict()["model"]["computed"]


def probs(run):
    return list(run.to_pandas().p_entailment)


def test_fixing_an_annotation_needs_neither_inference_nor_torch(dialogues, model):
    first = coherence.score(dialogues, model)
    write_lines(
        dialogues, [one | {"label": "entailment", "evidence": [[0]]} for one in read_lines(dialogues)]
    )
    again = coherence.score(dialogues, model)
    assert (computed(first) > 0, computed(again), probs(again)) == (True, 0, probs(first))
    program = "import coherence, sys; coherence.score(*sys.argv[1:]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, dialogues, model], text=True) == "False\n"


@pytest.mark.parametrize("cache", [True, False])
def test_identical_spans_are_computed_once_across_chunks(cache, tmp_path, model, database, monkeypatch):
    monkeypatch.setattr("coherence.models.cache.model.CHUNK_REQUESTS", 4)
    data = write_lines(tmp_path / "data.jsonl", [dialogue(name) for name in "abc"])
    run = coherence.score(data, model, cache=cache)
    assert (computed(run), probs(run)) == (6, probs(run)[:6] * 3)
    assert database.exists() == cache


def test_new_weights_in_the_same_folder_are_another_model(dialogues, model, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 2**63)  # so that a file's hash is remembered at once
    before = coherence.score(dialogues, model)
    other = tiny.save(tmp_path / "other", tiny.network(seed=1))
    shutil.copystat(model / "model.safetensors", other / "model.safetensors")  # the same size and time
    shutil.copy2(other / "model.safetensors", model)
    after = coherence.score(dialogues, model)
    assert computed(after) == computed(before)
    assert probs(after) != probs(before)
    assert computed(coherence.score(dialogues, other)) == 0


@pytest.mark.parametrize(
    "options", [{"exact": True}, {"labels": tiny.NLI[::-1]}, {"template": "{text}"}, {"cache": False}]
)
def test_whatever_can_change_a_prediction_is_in_the_key(options, dialogues, model):
    assert computed(coherence.score(dialogues, model)) == computed(
        coherence.score(dialogues, model, **options)
    )


def test_a_new_tokenizer_is_another_model(dialogues, model):
    before = coherence.score(dialogues, model)
    tiny.tokenizer(framed=False).save_pretrained(model)
    assert probs(coherence.score(dialogues, model)) != probs(before)


def test_only_cut_spans_depend_on_the_limit(dialogues, model):
    whole = coherence.score(dialogues, model)
    cut = coherence.score(dialogues, model, max_length=60, truncate=True)
    assert 0 < computed(cut) == cut.to_dict()["model"]["truncation"]["cut"] < computed(whole)
    afresh = coherence.score(dialogues, model, max_length=60, truncate=True, cache=False)
    assert probs(cut) == pytest.approx(probs(afresh), abs=2e-5)
    assert probs(coherence.score(dialogues, model)) == probs(whole)
    with pytest.raises(coherence.CoherenceError, match="too long"):
        coherence.score(dialogues, model, max_length=60)


def test_an_interrupted_run_resumes(dialogues, model, monkeypatch):
    options = {"exact": True, "batch_tokens": 1}
    expected = coherence.score(dialogues, model, cache=False, **options)
    run_batch, calls = eager.Classifier.__call__, iter(range(1000))

    def interrupted(self, batch):
        if next(calls) == 10:
            raise KeyboardInterrupt
        return run_batch(self, batch)

    monkeypatch.setattr(batching, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(eager.Classifier, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        coherence.score(dialogues, model, **options)
    resumed = coherence.score(dialogues, model, **options)
    assert (computed(resumed), probs(resumed)) == (computed(expected) - 10, probs(expected))


def test_two_writers_share_a_cache(tmp_path):
    def write(name):
        with closing(Cache(tmp_path)) as cache:
            for number in range(30):
                cache.put({f"{name}{number}": number, "both": 1})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, "ab"))
    with closing(Cache(tmp_path)) as cache:
        assert len(cache.get([f"{name}{number}" for name in "ab" for number in range(30)])) == 60


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"not a database" * 99,
        lambda old: old[: len(old) // 2],
        lambda old: old.replace(b"[[0.", b"[[9."),
    ],
    ids=["overwritten", "cut short", "changed digits"],
)
def test_a_damaged_cache_gives_a_message_and_the_right_figures(damage, dialogues, model, database, caplog):
    expected = coherence.score(dialogues, model)
    database.write_bytes(damage(database.read_bytes()))
    assert probs(coherence.score(dialogues, model)) == pytest.approx(probs(expected), abs=2e-5)
    assert str(database) in caplog.text
    assert "damaged" in caplog.text


def test_a_full_disk_gives_a_message_and_the_right_figures(dialogues, model, monkeypatch, caplog):
    expected, connect = coherence.score(dialogues, model, cache=False), sqlite3.connect

    def on_a_small_disk(*given, **options):
        connection = connect(*given, **options)
        connection.execute("PRAGMA max_page_count = 2")
        return connection

    monkeypatch.setattr(sqlite3, "connect", on_a_small_disk)
    assert probs(coherence.score(dialogues, model)) == probs(expected)
    assert "database or disk is full" in caplog.text
