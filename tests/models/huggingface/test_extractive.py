import pytest
import torch

import coherence
from coherence import CoherenceError
from tests import tiny


def answers_of(frame):
    return [None if getattr(top, "texts", None) == () else top for top in frame.top]


@torch.no_grad()
def extracted(model, words, question, context, **options):
    """The definition, by brute force."""
    encoded = words(question, context, return_tensors="pt", return_offsets_mapping=True, **options)
    offsets = encoded.pop("offset_mapping")[0]
    output = model(**encoded)
    start, end = output.start_logits[0].tolist(), output.end_logits[0].tolist()
    inside = [i for i, side in enumerate(encoded.sequence_ids()) if side == 1]
    i, j = max(
        ((i, j) for i in inside for j in inside if 0 <= j - i < 30), key=lambda r: start[r[0]] + end[r[1]]
    )
    if getattr(model.config, "flags_invalid", False) and start[-1] + end[-1] > max(
        start[i] + end[j], start[0] + end[0]
    ):
        return "invalid"
    text = context[offsets[i][0] : offsets[j][1]].strip() or None
    return text if start[i] + end[j] > start[0] + end[0] else None


@pytest.mark.parametrize(
    ("architecture", "path"), [("bert", "packed"), ("roberta", "packed"), ("distilbert", "packed")]
)
def test_extractive_heads_follow_the_definition(architecture, path, questions, folder):
    model, words = tiny.network(architecture, "QuestionAnswering"), tiny.tokenizer()
    tiny.save(folder, model)
    run = coherence.score(questions, folder)
    frame = run.to_pandas()
    expected = [extracted(model, words, *pair) for pair in zip(frame.question, frame.context, strict=True)]
    assert run.record.model.path == path
    assert answers_of(frame) == expected
    again = coherence.score(questions, folder)
    assert (again.record.model.computed, answers_of(again.to_pandas())) == (0, expected)


def test_abstaining_and_flagging(questions, folder, tmp_path):
    model, words = tiny.network("bert", "QuestionAnswering", flags_invalid=True), tiny.tokenizer()
    with torch.no_grad():  # the first and the last token stand out, so that each sometimes wins
        direction = model.qa_outputs.weight.sum(0)
        model.bert.embeddings.word_embeddings.weight[[0, 2]] = direction
        for layer in model.bert.encoder.layer:
            layer.output.dense.weight *= 0.2
            layer.attention.output.dense.weight *= 0.2
    run = coherence.score(questions, tiny.save(folder, model))
    frame = run.to_pandas()
    expected = [extracted(model, words, *pair) for pair in zip(frame.question, frame.context, strict=True)]
    assert answers_of(frame) == expected
    assert {None, "invalid"} < set(expected)
    run.save(tmp_path / "run")
    assert coherence.load_run(tmp_path / "run").to_dict()["invalid"] == expected.count("invalid")


def test_only_the_span_is_cut(questions, folder):
    model, words = tiny.network("bert", "QuestionAnswering"), tiny.tokenizer()
    with pytest.raises(CoherenceError, match="too long"):
        coherence.score(questions, tiny.save(folder, model), max_length=60)
    frame = coherence.score(questions, folder, max_length=60, truncate=True).to_pandas()
    cut = {"truncation": "only_second", "max_length": 60}
    pairs = zip(frame.question, frame.context, strict=True)
    assert answers_of(frame) == [extracted(model, words, *pair, **cut) for pair in pairs]
    with pytest.raises(CoherenceError, match="leaves no room"):
        coherence.score(questions, folder, max_length=8, truncate=True)
