"""What is held out is held out."""

import pytest

import coherence
from coherence.options.settings import Settings
from coherence.training import splits
from tests.training.support import entailments


def test_dev_texts_that_training_has_get_a_warning(train, file):
    records = entailments(8)
    shouted = records[0] | {"id": "same", "hypothesis": records[0]["hypothesis"].upper()}
    dev = file([shouted, records[1] | {"id": "premise", "hypothesis": "New."}, *entailments(2, 1)])
    whole, text = train(file(records), "--dev", dev, "--epochs", 1).json["warnings"]
    assert whole.endswith("1 example also in the training data, which flatters its figures: 'same'")
    assert text.endswith("'premise'")


def test_copies_of_test_examples_are_neither_learnt_nor_chosen_on(train, file, out):
    records, dev = entailments(8), entailments(4, 1)
    test = file([records[0] | {"id": "a"}, dev[0] | {"id": "b"}, *entailments(2, 2)])
    found = train(file(records), "--dev", file(dev), "--test", test, "--epochs", 1).json
    assert {role: split["examples"] for role, split in found["splits"].items()} == {
        "train": 7,
        "dev": 3,
        "test": 4,
    }
    assert ["left out" in warning for warning in found["warnings"]] == [True, True]
    assert "was trained on" not in str(coherence.score(test, out).record.warnings)


def test_a_test_on_the_training_data_needs_leave(train, file):
    arguments = (data := file(entailments(4)), "--test", data, "--epochs", 1)
    assert "--allow-leaks" in train(*arguments).err
    assert (
        "4 examples also in the training data"
        in train(*arguments, "--allow-leaks").json["run"]["warnings"][0]
    )


def test_the_examples_of_one_text_share_a_fold_by_default(train, file):
    records = [one | {"id": one["id"] + n, "hypothesis": n} for one in entailments(6) for n in ("a0", "a1")]
    found = train(file(records), "--folds", 2, "--epochs", 1).json
    assert len({(tuple(one["units"]), found["folds"][one["id"]]) for one in records}) == 6
    assert (found["recipe"]["group_by"], found["warnings"]) == ("premise", [])
    assert len(set(splits.assign_folds(coherence.read(records), 12, "id", Settings()))) == 12


def test_so_do_those_of_one_source_document():
    records = [one | {"dialog_source": one["talk"]} for one in entailments(32)]
    folds = splits.assign_folds(coherence.read(records), 4, None, Settings())
    assert len({(one["talk"], fold) for one, fold in zip(records, folds, strict=True)}) == 4
    with pytest.raises(coherence.CoherenceError, match='the data has 4; `group_by="id"`'):
        splits.assign_folds(coherence.read(records), 5, None, Settings())
