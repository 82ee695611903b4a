"""One `Predictor` for several plans, as a grid uses it."""

import gc
import weakref
from functools import partial

import pytest

import coherence
from coherence import CoherenceError
from coherence.models.huggingface import loading
from coherence.scoring.pipeline import planned, scored
from coherence.scoring.predict import Identity, Predictor
from tests import tiny
from tests.support import dialogue

THREE_WAY = [dialogue(), dialogue("cat", hypothesis="No pets.", label="contradiction")]


@pytest.fixture
def model(tmp_path):
    return tiny.save(tmp_path / "model", tiny.network())


@pytest.fixture
def loaded(monkeypatch):
    """A weak reference to each network that is loaded."""
    networks, load = [], loading.load_network

    def noting(*given):
        networks.append(weakref.ref(network := load(*given)))
        return network

    monkeypatch.setattr(loading, "load_network", noting)
    gc.freeze()  # or freeing a network would go through every object of the libraries
    return networks


def test_the_weights_are_loaded_once_and_each_run_equals_a_separate_one(model, loaded):
    cells = [
        ("starter-dialogues", {"limit": 3}),  # enough spans for a fast path
        ([dialogue()], {"threshold": 0.2, "template": "{text}"}),
        (THREE_WAY, {"protocol": "subsets"}),
        (THREE_WAY, {"labels": tiny.NLI[::-1]}),
    ]
    plans = [planned(data, None, options | {"cache": False}) for data, options in cells]
    with Predictor(model, plans[0][1]) as first:
        runs = [scored(plan, first.under(settings)) for plan, settings in plans]
        assert [network() is not None for network in loaded] == [True]
    assert loaded[0]() is None
    for run, (data, options) in zip(runs, cells, strict=True):
        alone = coherence.score(data, model, cache=False, **options)
        assert (run.to_dict(), run.answers) == (alone.to_dict(), alone.answers)


def test_another_type_is_loaded_in_place_of_the_first(model, loaded):
    plan, settings = planned([dialogue()], None, {})
    first = Predictor(model, settings)
    runs = [scored(plan, one) for one in (first, first.under(settings.updated(dtype="bfloat16")))]
    assert [run.record.model.dtype for run in runs] == ["float32", "bfloat16"]
    assert [network() is None for network in loaded] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "entailment,not_entailment"}, "names 2 classes"),
        ({"max_length": 12}, "too long"),
        ({"device": "cuda:99"}, "not available"),
        ({"served_as": "m"}, "applies only to"),
        ({"server": "http://127.0.0.1:9/v1", "api_key_env": "NO_SUCH_KEY"}, "must name a variable"),
    ],
)
def test_mistakes_are_found_without_the_weights(options, message, model):
    (model / "model.safetensors").unlink()
    plan, settings = planned([dialogue()], None, {})
    first = Predictor(model, settings)
    first.check_fully(plan)
    with pytest.raises(CoherenceError, match=message):
        first.under(settings.updated(**options)).check_fully(plan)


def test_a_saved_run_is_seen_to_be_stale_without_the_weights(model, loaded):
    saved = coherence.score([dialogue()], model).record
    assert Predictor(model, saved.settings).identity == Identity.of(saved.model)
    tiny.save(model, tiny.network(seed=1))
    assert Predictor(model, saved.settings).identity.revision not in (saved.model.revision, None)
    assert len(loaded) == 1
    served = saved.settings.updated(server="http://127.0.0.1:9/v1", revision="may")
    assert Predictor("m", served).identity == Identity("server", "m", "may")
    assert Predictor(len, saved.settings).identity == Identity("callable", "len")


@pytest.mark.parametrize(
    "function", [coherence.spans, coherence.dry_run, partial(coherence.score, model=print)]
)
def test_a_full_set_with_none_of_the_annotated_examples_is_refused(function):
    with pytest.raises(CoherenceError, match="has none of the annotated examples"):
        function([dialogue()], full_set=[dialogue(hypothesis="SpeakerB has a cat.")])
