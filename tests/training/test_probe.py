from random import Random

import numpy as np
import pytest
import torch
import transformers

import coherence
from coherence.options.settings import Settings
from coherence.training.probe import layer_vectors
from tests.training.support import entailments, reviews, save_base, tales


def test_a_probe_reads_what_is_in_the_text_and_nothing_else(cli, file, base, tmp_path):
    records = [one | {"coin": Random(one["units"][0]).choice("ht")} for one in reviews(150)]
    plot, features = tmp_path / "probe.svg", ("--feature", "label", "--feature", "Coin")
    label, coin = cli("probe", file(records), "--model", base, *features, "-o", plot, "--json").json["probes"]
    assert [layer["layer"] for layer in label["layers"]] == [0, 1, 2]
    assert (label["majority"]["count"], label["majority"]["total"]) == (50, 150)
    assert min(layer["accuracy"]["value"] for layer in label["layers"]) > 0.9
    assert max(layer["control"]["value"] for layer in label["layers"]) < 0.45
    assert max(layer["accuracy"]["value"] for layer in coin["layers"]) < 0.62
    assert all(text in plot.read_text() for text in ("coin", "Shuffled labels", "Majority"))


@pytest.mark.parametrize(
    ("pooling", "pool"), [("mean", lambda x: x.mean(0)), ("first", lambda x: x[0]), ("last", lambda x: x[-1])]
)
def test_the_vectors_are_those_of_plain_transformers(file, base, pooling, pool):
    records = entailments(5)
    records[2]["units"] *= 2
    found = layer_vectors(str(base), coherence.read(file(records)), Settings(), pooling)
    model, words = (
        auto.from_pretrained(base) for auto in (transformers.AutoModel, transformers.AutoTokenizer)
    )
    for index, record in enumerate(records):
        with torch.no_grad():
            inputs = words(" ".join(record["units"]), record["hypothesis"], return_tensors="pt")
            states = model(**inputs, output_hidden_states=True).hidden_states
        np.testing.assert_allclose(found[:, index], [pool(state[0]) for state in states], atol=1e-5)


@pytest.mark.parametrize(("architecture", "head"), [("t5", "Seq2SeqLM"), ("llama", "CausalLM")])
def test_language_models_and_stories_can_be_probed(cli, file, tmp_path, architecture, head):
    model = save_base(tmp_path / "model", architecture, head)
    result = cli("probe", file(tales(20)), "--model", model, "--feature", "label", "-o", tmp_path / "p.pdf")
    assert "Majority: 50.0" in result.out
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")


def test_examples_without_the_feature_are_left_out_with_a_warning(cli, file, base):
    records = [one | {"kind": one["label"] if index % 2 else ""} for index, one in enumerate(reviews(30))]
    result = cli("probe", file(records), "--model", base, "--feature", "kind", "--json")
    assert "15 examples with no kind" in result.err
    assert result.json["probes"][0]["majority"]["total"] == 15


@pytest.mark.parametrize(("feature", "message"), [("mood", "no column 'mood'"), ("same", "has 1 value")])
def test_a_feature_that_cannot_be_probed_is_refused(cli, file, base, feature, message):
    data = file([one | {"same": 1} for one in reviews(9)])
    assert message in cli("probe", data, "--model", base, "--feature", feature).err
