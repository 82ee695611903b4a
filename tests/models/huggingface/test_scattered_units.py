"""Every kind of checkpoint under `subsets`, whose probes may have gaps."""

import pytest

import coherence
from coherence.models.huggingface import generation
from coherence.models.replies import read_answer
from coherence.schemas.predictions import Scattered
from tests import tiny
from tests.models.support import model_of

UNITS = ["We met at noon.", "It rained.", "Ida has a beagle.", "It barks.", "She walks it daily."]
ENTAILMENT = {"task": "entailment", "hypothesis": "Ida has a dog.", "label": "entailment"}
TOPIC = {"task": "classification", "label": "pets", "default_label": "other"}
QUESTION = {"task": "qa", "question": "Who has a dog?", "answers": ["Ida"]}


def examples(fields):
    """Seven of five probes each, which is enough for the fast paths."""
    return [
        fields | {"id": str(n), "units": [*UNITS[:3], f"Day {n}.", *UNITS[3:]], "evidence": [[1, 3]]}
        for n in range(7)
    ]


@pytest.mark.parametrize(
    ("fields", "kind", "options"),
    [
        (ENTAILMENT, ("bert",), {}),
        (ENTAILMENT, ("bert", "SequenceClassification", ["LABEL_0"]), {"hypothesis_first": True}),
        (ENTAILMENT, ("llama", "CausalLM"), {}),
        (ENTAILMENT, ("t5", "Seq2SeqLM"), {}),
        (TOPIC, ("bert",), {"hypothesis_template": "It is about {}."}),
        (QUESTION, ("bert", "QuestionAnswering"), {}),
        (QUESTION, ("gpt2", "CausalLM"), {"answer_tokens": 2}),
    ],
    ids=["classifier", "reranker", "causal", "seq2seq", "zero-shot", "extractive", "writing"],
)
def test_a_probe_gets_the_answer_of_a_text_with_only_its_units(fields, kind, options, monkeypatch):
    monkeypatch.setattr(
        generation, "read_answer", lambda text, cut_off: read_answer(text)
    )  # noise never ends
    network, data = tiny.network(*kind), examples(fields)
    options |= {"tokenizer": tiny.tokenizer()}
    probes = coherence.score(data, network, protocol="subsets", **options).answers["0"]
    assert {tuple(units.indices) for units in probes} == {
        (0, 1, 2, 3, 4, 5),
        (1, 3),
        (0, 2, 4, 5),
        (0, 1, 2, 4, 5),
        (0, 2, 3, 4, 5),
    }
    texts = [
        fields | {"id": str(units), "units": [data[0]["units"][index] for index in units.indices]}
        for units in probes
    ]
    alone = coherence.score(texts, network, exact=True, **options).answers
    for units, answer in probes.items():
        (expected,) = alone[str(units)].values()
        assert (answer.label, answer.probs) == (expected.label, pytest.approx(expected.probs, abs=1e-4))


def test_subsets_reuses_what_stated_has_cached(folder):
    data, model = examples(ENTAILMENT)[:1], tiny.save(folder, tiny.network())
    assert model_of(coherence.score(data, model))["computed"] == 21
    assert coherence.dry_run(data, model, protocol="subsets").requests == 4  # all but the full text have gaps
    assert model_of(coherence.score(data, model, protocol="subsets"))["computed"] == 4
    # Of 4, 2, 4, 2, 2 and 4 words, the windows are [0, 3] and [2, 5]. Spans are cached, as is {1, 3}.
    windowed = coherence.score(data, model, protocol="subsets", window=12)
    gaps = {units.indices for units in windowed.plan.asked["0"] if isinstance(units, Scattered)}
    assert (gaps, model_of(windowed)["computed"]) == ({(0, 2), (1, 3), (0, 2, 3), (2, 4, 5)}, 3)
