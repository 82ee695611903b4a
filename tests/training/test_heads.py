"""What is kept of a base's head, and the loss on it."""

import numpy as np
import pytest
import torch
import transformers

import coherence
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.tasks import task_for
from coherence.tasks.choice import Choice
from coherence.training import network
from coherence.training.collator import Collator
from coherence.training.instances import EVEN_SPANS, InstanceBuilder, shuffled_copy
from tests import tiny
from tests.support import dialogue, stories
from tests.training.support import entailments, reviews, save_base, tales

STILL = ("--learning-rate", "1e-12", "--epochs", 1)
SCRAMBLED = ("contradiction", "ENTAILMENT", "neutral")


def nli(folder, architecture="roberta", labels=SCRAMBLED):
    return save_base(
        folder / "nli", architecture, "SequenceClassification", labels=labels, initializer_range=0.5
    )


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "deberta-v2", "bart", "llama"])
def test_an_nli_head_is_kept_whole_on_two_way_data_and_grown(train, file, out, tmp_path, architecture):
    base, data = nli(tmp_path, architecture), file(entailments(8))
    assert train(data, *STILL, "--invalidate", model=base).status == 0
    before, after = (coherence.score(data, model).to_pandas() for model in (base, out))
    assert list(after.top) == list(before.top)
    columns = [f"p_{name}" for name in tiny.NLI]
    kept = after[columns].div(1 - after.p_invalid, axis=0)
    np.testing.assert_allclose(kept, before[columns], atol=1e-5)


def test_a_two_way_head_on_three_way_data_keeps_its_entailments(train, file, out, tmp_path):
    base, records = nli(tmp_path, labels=("not_entailment", "entailment")), entailments(12)
    three_way = [one | {"label": one["label"].replace("not_entailment", "neutral")} for one in records]
    assert train(file(three_way), *STILL, model=base).status == 0
    before, after = (coherence.score(file(records), model).to_pandas() for model in (base, out))
    np.testing.assert_allclose(
        after.p_entailment / after.p_neutral, before.p_entailment / before.p_not_entailment, rtol=1e-4
    )


@pytest.mark.parametrize("architecture", ["bert", "roberta", "deberta-v2"])
def test_a_story_starts_with_the_logit_of_entailment_less_that_of_contradiction(tmp_path, architecture):
    base, ids = nli(tmp_path, architecture), torch.tensor([[0, 9, 14, 20, 2]])
    trainable = network.prepare(str(base), Choice(), Recipe(), Settings())
    logits = transformers.AutoModelForSequenceClassification.from_pretrained(base)(ids).logits[0]
    assert type(trainable.network).__name__.endswith("ForMultipleChoice")
    assert trainable.network(ids[None]).logits.item() == pytest.approx(
        (logits[1] - logits[0]).item(), abs=1e-4
    )


def test_classes_that_are_named_like_entailment_are_the_outputs(train, file, out, tmp_path):
    names = {"Good": "entailment", "Bad": "not_entailment", "So-so": "not_entailment"}
    data = file([one | {"label": names[one["label"]]} for one in reviews(9)])
    assert train(data, *STILL, model=nli(tmp_path)).json["trials"][0]["outputs"] == [
        "entailment",
        "not_entailment",
    ]
    assert coherence.score(data, out).to_dict()["examples_all"] == 9


def test_unnamed_outputs_are_never_guessed(train, file, tmp_path):
    base, data = nli(tmp_path, labels=("LABEL_0", "LABEL_1", "LABEL_2")), file(entailments(8))
    assert "--labels" in train(data, model=base).err
    named = train(data, *STILL, "--labels", ",".join(SCRAMBLED), model=base, out=tmp_path / "a").json
    assert named["trials"][0]["head"].startswith("made from the base's")
    assert (
        train(data, *STILL, "--new-head", model=base, out=tmp_path / "b").json["trials"][0]["head"] == "new"
    )


def step(base, file, records, tokens=10_000, **options):
    """The loss of one step, and the number of its parts."""
    dataset, recipe = coherence.read(file(records)), Recipe(**options)
    trainable = network.prepare(str(base), dataset.task, recipe, Settings())
    encoder = Collator.encoder_of(dataset.task, trainable.network, trainable.tokenizer, None, may_cut=False)
    collator = Collator(trainable, InstanceBuilder(dataset.task, "{text}", recipe, 0), encoder, tokens)
    parts = collator(dataset.examples)["micro_batches"]
    return sum(collator.loss(trainable.network(**part["inputs"]), part).item() for part in parts), len(parts)


def test_the_loss_is_that_of_the_probabilities_that_scoring_gives(file, tmp_path):
    base, records = nli(tmp_path), entailments(6)
    frame = coherence.score(file(records), base).to_pandas()
    other = frame[["p_neutral", "p_contradiction"]].max(axis=1)
    losses = -np.log(
        np.where(frame.gold == "entailment", frame.p_entailment, other) / (frame.p_entailment + other)
    )
    whole = (frame["first"] == 0) & (frame["last"] == 2)
    assert step(base, file, records)[0] == pytest.approx(losses[whole].mean(), rel=1e-4)
    expected = (losses[whole].mean() + losses[~whole].mean()) / 2
    for tokens, least_parts in ((10_000, 1), (60, 10)):
        loss, parts = step(base, file, records, tokens, spans=True, sampling="even")
        assert loss == pytest.approx(expected, rel=1e-4)
        assert parts >= least_parts


def test_examples_with_different_numbers_of_stories_share_a_step(train, file, out):
    records = tales(160)
    for record in records[::2]:
        record["stories"].append([record["stories"][0][0], "no no no.", record["stories"][0][2]])
    assert train(file(records), "--epochs", 6).status == 0
    assert coherence.score(file(records), out).accuracy > 0.95


@pytest.mark.parametrize("size", [1, 3, 40])
def test_an_example_weighs_one_however_long(file, size):
    dataset = coherence.read(file([dialogue(units=["Hi."] * size, evidence=[[0]])]))
    instances = list(
        InstanceBuilder(dataset.task, "{text}", Recipe(spans=True, sampling="even"), 0).instances(
            dataset.examples[0], 0
        )
    )
    assert sum(instance.weight for instance in instances) == pytest.approx(1)
    assert len(instances) == min(size * (size + 1) // 2, EVEN_SPANS + 1)
    assert all(
        (instance.answer == "entailment") == (instance.request.units.first == 0) for instance in instances
    )


def test_a_copy_has_one_field_shuffled(file):
    dataset, changed = coherence.read(file(entailments(60))), []
    for example in dataset.examples:
        copy = shuffled_copy(task_for([example]), example, 0)
        changed.append((copy.hypothesis != example.hypothesis, copy.units != example.units))
        assert copy.label == "invalid"
    assert set(changed) == {(True, False), (False, True)}
    short = coherence.read(file([reviews(1)[0] | {"units": ["Far too short."]}]))
    assert shuffled_copy(task_for([short.examples[0]]), short.examples[0], 0) is None
    (tale,) = coherence.read(file([stories()])).examples
    copy = shuffled_copy(task_for([tale]), tale, 0)
    assert copy.stories[copy.label] == tale.stories[0]
    assert copy.stories[1 - copy.label] not in tale.stories
