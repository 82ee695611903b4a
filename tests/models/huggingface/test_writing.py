from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.models.base import Limit
from coherence.models.huggingface import generation
from coherence.models.huggingface.batching import Batcher
from coherence.models.huggingface.encoders import Encoded, Input
from coherence.models.huggingface.fast import prefixes, writing
from coherence.models.huggingface.fast.context import closing_up
from coherence.models.huggingface.generation import GenerationEncoder, Generator
from coherence.models.replies import read_answer
from coherence.options.settings import Settings
from coherence.tasks.qa import QuestionAnswering
from tests import tiny
from tests.models.huggingface.test_fast_paths import HYBRIDS
from tests.models.support import both, model_of

ENDS = list(range(2, tiny.VOCABULARY, 6))
"""So many end tokens that random replies stop at different steps."""


@pytest.fixture
def noise_is_an_answer(monkeypatch):
    monkeypatch.setattr(generation, "read_answer", lambda text, cut_off: read_answer(text))


def prompts(rng):
    """Some start alike, as the spans of a text do."""
    texts = [rng.choices(range(4, tiny.VOCABULARY), k=44) for _ in range(3)]
    return [Input((*rng.choice(texts)[: rng.randint(1, 44)], 5, 6)) for _ in range(16)]


@pytest.mark.parametrize(
    ("runner", "architecture", "changes"),
    [
        (writing.PrefixGenerator, "llama", {}),
        (writing.PrefixGenerator, "gpt2", {"n_positions": 48}),
        (writing.PrefixGenerator, "mistral", {"sliding_window": 30}),
        (writing.PaddedGenerator, "gpt2", {"n_positions": 48}),
        (writing.PaddedGenerator, "lfm2", HYBRIDS["lfm2"]),
        (writing.PaddedGenerator, "t5", {}),
        (writing.PaddedGenerator, "bart", {}),
    ],
)
def test_a_batch_of_mixed_lengths_writes_what_each_prompt_does_alone(
    runner, architecture, changes, monkeypatch
):
    monkeypatch.setattr(writing, "tree_budget", lambda device: 60)
    monkeypatch.setattr(prefixes, "_BLOCK", 16)
    causal = architecture not in ("t5", "bart")
    network = tiny.network(architecture, "CausalLM" if causal else "Seq2SeqLM", **changes)
    network.generation_config.eos_token_id = ENDS
    encoder = GenerationEncoder(
        QuestionAnswering("exact", "unicode", has_parts=False),
        tiny.tokenizer(),
        Limit(None, False),
        tiny.VOCABULARY,
        causal,
        Settings(answer_tokens=5),
    )
    spans = [Encoded([item], 0) for item in prompts(Random(0))]
    alone = torch.tensor(Batcher(0).logits(Generator(network, encoder), spans))
    together = torch.tensor(Batcher(100).logits(runner(network, encoder), spans))
    assert together.numpy() == pytest.approx(alone.numpy(), abs=1e-3)
    assert not causal or len(set((alone[:, :-1] >= 0).sum(1).tolist())) > 2


@given(st.sets(st.integers(0, 12)))
def test_when_replies_stop_only_the_last_rows_move(going):
    rows = closing_up(sorted(going))
    assert sorted(rows) == sorted(going)
    assert all(row == place or row >= len(going) for place, row in enumerate(rows))


@pytest.mark.usefixtures("noise_is_an_answer")
@pytest.mark.parametrize(
    ("architecture", "head", "path"),
    [
        ("llama", "CausalLM", "shared prefixes"),
        ("lfm2", "CausalLM", "padded (shared prefixes failed its check)"),
        ("t5", "Seq2SeqLM", "padded"),
    ],
)
def test_the_path_that_suits_a_model_is_taken(architecture, head, path, questions, folder):
    tiny.save(folder, tiny.network(architecture, head, **HYBRIDS.get(architecture, {})))
    quick, exact = both(questions, folder, answer_tokens=3, limit=4)
    assert model_of(quick)["path"] == path
    assert list(quick.to_pandas().top) == list(exact.to_pandas().top)


@pytest.mark.usefixtures("noise_is_an_answer")
def test_a_path_that_attends_to_its_padding_is_dropped(questions, folder, monkeypatch):
    padded = writing.PaddedGenerator._padded

    def all_real(self, runs):
        rows, is_real = padded(self, runs)
        return rows, torch.ones_like(is_real)

    monkeypatch.setattr(writing.PaddedGenerator, "_padded", all_real)
    tiny.save(folder, tiny.network("llama", "CausalLM"))
    run = coherence.score(questions, folder, answer_tokens=3, limit=4, batch_tokens=1)
    assert model_of(run)["path"].endswith("(shared prefixes failed its check) (padded failed its check)")
