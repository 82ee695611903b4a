import numpy as np
import pytest
import torch

import coherence
from coherence import CoherenceError
from tests.support import (
    dialogue,
    write_lines,
)


@pytest.mark.parametrize(
    ("returned", "options", "top"),
    [
        (0.7, {}, "entailment"),
        (np.float32(0.7), {"threshold": 0.8}, "not_entailment"),
        (np.array([0.2]), {}, "not_entailment"),
        (np.True_, {}, "entailment"),
        (False, {}, "not_entailment"),
        (1, {"labels": "not_entailment,entailment"}, "entailment"),
        (torch.tensor([0.9, 0.1]), {"labels": "unsupported,supported"}, "not_entailment"),
        ({"label": "SUPPORTED", "score": 0.6}, {}, "entailment"),
        ({"label": "LABEL_0", "score": 0.6}, {"labels": "entailment,not_entailment"}, "entailment"),
        ({"label": "LABEL_0", "score": 0.1}, {"labels": "supported"}, "not_entailment"),
        ([0.9], {"labels": "not_entailment"}, "not_entailment"),
        (True, {"labels": "hallucinated"}, "not_entailment"),
    ],
)
def test_what_a_function_may_return(tmp_path, returned, options, top):
    run = coherence.score(write_lines(tmp_path / "d", [dialogue()]), lambda s: [returned] * len(s), **options)
    assert set(run.to_pandas().top) == {top}


@pytest.mark.parametrize(
    ("returned", "labels", "message"),
    [
        (1, None, "could be any class"),
        (3.2, None, "sigmoid"),
        (float("nan"), None, "no probability"),
        ([0.1, 0.9], None, "labels="),
        (1.0, "entailment,not_entailment", "a probability or an index"),
        (True, "entailment,not_entailment", "a probability or an index"),
        ({"label": "supported", "score": 0.1}, None, "too low for a top class"),
    ],
)
def test_what_a_function_may_not_return(tmp_path, returned, labels, message):
    data = write_lines(tmp_path / "d", [dialogue()])
    with pytest.raises(CoherenceError, match=message):
        coherence.score(data, lambda spans: [returned] * len(spans), labels=labels)


@pytest.mark.parametrize(("classes", "accuracy"), [(["bad", "good"], 2 / 3), (["1", "2"], 1 / 3)])
def test_a_number_is_an_index_unless_the_classes_are_numbers(classes, accuracy):
    rows = [{"task": "classification", "id": i, "units": ["A."], "label": classes[i > 0]} for i in range(3)]
    assert coherence.score(rows, lambda spans: [1] * len(spans), labels=classes).accuracy_all == accuracy


def test_a_function_is_called_in_batches(tmp_path):
    sizes = []
    data = write_lines(tmp_path / "d", [dialogue()])
    coherence.score(data, lambda spans: sizes.append(len(spans)) or [True] * len(spans), batch_size=4)
    assert sizes == [4, 2]
