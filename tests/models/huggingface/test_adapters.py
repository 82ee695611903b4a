import shutil
import sys
from pathlib import Path

import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.models.support import model_of, probs, save_adapter

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize("beside_its_base", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [(("bert",), {}), (("llama", "CausalLM"), {"task": "CAUSAL_LM", "targets": ["q_proj", "v_proj"]})],
)
def test_an_adapter_is_applied(kind, options, beside_its_base, dialogues):
    base = tiny.save(Path("base"), tiny.network(*kind))
    folder = shutil.copytree(base, Path("adapter")) if beside_its_base else Path("adapter")
    before = probs(coherence.score(dialogues, folder if beside_its_base else base))
    merged = save_adapter(tiny.network(*kind), folder, **options)
    run = coherence.score(dialogues, folder)
    assert probs(run) == pytest.approx(probs(coherence.score(dialogues, merged)), abs=1e-4)
    assert probs(run) != pytest.approx(before, abs=0.01)
    assert model_of(run)["base"] == ("adapter" if beside_its_base else "base")


def test_an_adapters_base_is_in_the_caches_key(dialogues):
    save_adapter(tiny.network(), "adapter")
    runs = [
        coherence.score(
            dialogues, tiny.save(Path("base"), tiny.network(seed=s)) and "adapter", labels=tiny.NLI
        )
        for s in (0, 1)
    ]
    assert len({model_of(run)["base_revision"] for run in runs}) == 2
    assert probs(runs[0]) != pytest.approx(probs(runs[1]), abs=0.01)


def test_an_adapter_may_bring_the_head_but_none_is_left_random(dialogues):
    network = tiny.network("roberta")
    headless = tiny.network("roberta", "MaskedLM")
    headless.roberta.load_state_dict(network.roberta.state_dict())
    tiny.save(Path("base"), headless)
    merged = save_adapter(network, "adapter")
    run = coherence.score(dialogues, "adapter", labels=tiny.NLI)
    assert probs(run) == pytest.approx(probs(coherence.score(dialogues, merged)), abs=1e-4)
    save_adapter(tiny.network("roberta"), "headless", task=None)
    with pytest.raises(CoherenceError, match="no trained classification head"):
        coherence.score(dialogues, "headless", labels=tiny.NLI)


def test_without_peft_an_adapter_is_refused(dialogues, monkeypatch):
    save_adapter(tiny.network(), tiny.save(Path("base"), tiny.network()))
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(CoherenceError, match="pip install peft"):
        coherence.score(dialogues, "base")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_weights_that_hold_their_adapter_do_not_get_it_twice(dtype, dialogues):
    tiny.save(Path("base"), tiny.network())
    merged = save_adapter(tiny.network(), "adapter")
    tiny.save(merged, transformers.BertForSequenceClassification.from_pretrained(merged).to(dtype))
    expected = probs(coherence.score(dialogues, merged))
    both = shutil.copytree(merged, Path("adapter"), dirs_exist_ok=True)
    assert probs(coherence.score(dialogues, both)) == pytest.approx(expected, abs=1e-5)

    tiny.save(Path("base"), tiny.network(seed=1))
    for _ in ("another base", "none"):
        with pytest.raises(CoherenceError, match='`adapter="merged"`'):
            coherence.score(dialogues, both, cache=False)
        shutil.rmtree("base", ignore_errors=True)
    assert probs(coherence.score(dialogues, both, adapter="merged")) == pytest.approx(expected, abs=1e-5)
    assert probs(coherence.score(dialogues, both, adapter="unmerged")) != pytest.approx(expected, abs=0.01)


def test_a_head_that_was_trained_again_does_not_borrow_the_bases_names(dialogues):
    tiny.save(Path("base"), network := tiny.network())
    network.classifier.weight.data = network.classifier.weight.data.flip(0)
    merged = save_adapter(network, "adapter")
    with pytest.raises(CoherenceError, match=r"its own head.*`labels=`"):
        coherence.score(dialogues, "adapter")
    shutil.copy(merged / "config.json", "adapter")
    expected = probs(coherence.score(dialogues, merged))
    assert probs(coherence.score(dialogues, "adapter")) == pytest.approx(expected, abs=1e-4)
