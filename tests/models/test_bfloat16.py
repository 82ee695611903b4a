"""Each kind of model with a first pass in bf16, which is the default on a GPU and on some processors."""

import pytest
import torch

import coherence
from coherence.models.huggingface.fast import selection
from tests import tiny

DIALOGUES, STORIES, QUESTIONS = "starter-dialogues", "starter-stories", "starter-questions"


@pytest.mark.parametrize(
    ("architecture", "head", "data"),
    [
        *((name, "SequenceClassification", DIALOGUES) for name in [*selection.FAMILIES, "albert"]),
        *((name, "QuestionAnswering", QUESTIONS) for name in ("roberta", "deberta-v2", "modernbert")),
        ("bert", "MultipleChoice", STORIES),
        ("llama", "CausalLM", DIALOGUES),
        ("llama", "CausalLM", STORIES),
        ("t5", "Seq2SeqLM", DIALOGUES),
    ],
)
def test_the_answers_are_those_of_fp32(architecture, head, data, folder, monkeypatch):
    monkeypatch.setattr(selection, "reduced_precision", lambda device: torch.bfloat16)
    monkeypatch.setattr(selection, "_MOST_UNSTABLE", 1)  # a random model is unsure of most spans
    tiny.save(folder, tiny.network(architecture, head, initializer_range=0.15))
    quick, exact = (coherence.score(data, folder, limit=12, exact=exact) for exact in (False, True))
    last = quick.to_dict()["model"]["paths"][-1]
    assert (last["dtype"], last["dropped"]) == ("bfloat16", None)
    assert quick.to_pandas()[["top", "prediction"]].equals(exact.to_pandas()[["top", "prediction"]])
