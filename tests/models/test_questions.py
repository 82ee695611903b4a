import pytest
import torch
import transformers

import coherence
from coherence import CoherenceError
from coherence.models.server.free_text import read_answer
from tests import tiny
from tests.support import ROOT, SMOLLM, read_lines, write_lines

TINYROBERTA = "deepset/tinyroberta-squad2"


@pytest.fixture
def questions(tmp_path):
    dialogues = read_lines(ROOT / "annotations/starter-dialogues.jsonl")[:5]
    records = [
        {"task": "qa", "id": d["id"], "units": d["units"], "question": d["hypothesis"]}
        | {"answers": ["yes"], "evidence": [[0]]}
        for d in dialogues
    ]
    return write_lines(tmp_path / "questions.jsonl", records)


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


def test_a_head_must_suit_the_data(questions, dialogues, tmp_path):
    with pytest.raises(CoherenceError, match="questions need an extractive or a language model"):
        coherence.score(questions, tiny.save(tmp_path / "nli", tiny.network()))
    with pytest.raises(CoherenceError, match="extracts answers to questions"):
        coherence.score(dialogues, tiny.save(tmp_path / "qa", tiny.network("bert", "QuestionAnswering")))


@pytest.mark.parametrize(("architecture", "head"), [("llama", "CausalLM"), ("t5", "Seq2SeqLM")])
def test_language_models_write_greedily(architecture, head, questions, folder):
    model, words = tiny.network(architecture, head), tiny.tokenizer(framed=head != "CausalLM")
    model.generation_config.update(do_sample=True, repetition_penalty=3.0)
    tiny.save(folder, model, words)
    frame = coherence.score(
        questions, folder, prompt="{context} {question}", answer_tokens=4, limit=3
    ).to_pandas()
    for row in frame.iloc[::4].itertuples():
        ids = words(f"{row.context} {row.question}", return_tensors="pt").input_ids
        written = model.generate(ids, do_sample=False, repetition_penalty=1.0, max_new_tokens=4)[0]
        text = words.decode(
            written[ids.shape[1] :] if head == "CausalLM" else written, skip_special_tokens=True
        )
        assert row.top == read_answer(text, cut_off=False).label


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (" Ghent\nQuestion: where else?", "Ghent"),
        ('The answer is "Ghent"', "Ghent"),
        ("It says so.\n**Answer:** Ghent", "Ghent"),
        ("Final answer:\n\n-3", "-3"),
        ("<think>unanswerable?</think>\nGhent", "Ghent"),
        ("Answers to Nothing", "Answers to Nothing"),
        ("No", "No"),
        ("invalid", "Invalid"),
        ("Unanswerable.", None),
        ("The question is unanswerable from this text", None),
        ("I don\u2019t know.", None),
        ("<think>Ghent", "invalid"),
        ("", "invalid"),
    ],
)
def test_reading_a_reply(reply, answer):
    assert read_answer(reply, cut_off=False).label == answer


@pytest.mark.checkpoint
@pytest.mark.slow("runs a real checkpoint on hundreds of spans")
@pytest.mark.parametrize(
    ("data", "predictions"),
    [
        ("squad2/sample-80.jsonl", "squad-tinyroberta.jsonl"),
        ("hotpotqa/supporting-50.jsonl", "hotpot-tinyroberta.jsonl"),
    ],
)
def test_the_expected_answers_come_from_the_checkpoint(shared, data, predictions):
    run = coherence.score(shared / "data" / data, TINYROBERTA, limit=10)
    expected = coherence.score(
        shared / "data" / data, predictions=shared / "expected" / predictions, truncation="none", limit=10
    )
    assert run.answers == expected.answers
    assert run.signature == expected.signature


@pytest.mark.checkpoint
@pytest.mark.slow("runs a real language model")
def test_a_chat_model_answers_and_chooses(tmp_path):
    mill = {
        "task": "qa",
        "id": "mill",
        "units": ["Ida was born in Ghent."],
        "question": "Where was Ida born?",
    }
    run = coherence.score(
        write_lines(tmp_path / "q", [mill | {"answers": ["Ghent"], "evidence": [[0]]}]), SMOLLM
    )
    assert "Ghent" in run.to_pandas().top[0]

    frame = coherence.score("starter-stories", SMOLLM, ask=True, limit=1, threshold=0.5).to_pandas()
    model, words = (
        transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32),
        transformers.AutoTokenizer.from_pretrained(SMOLLM),
    )
    question = "Which story is more plausible? Answer with its number alone, "
    question += "or with Neither if they are equally plausible."
    message = "Story 1: {}\nStory 2: {}\n\n".format(*frame.stories[0]) + question
    chat = words.apply_chat_template(
        [{"role": "user", "content": message}], add_generation_prompt=True, return_tensors="pt"
    )
    logits = model(**chat).logits[0, -1]
    first_tokens = {
        label: words(word).input_ids[0] for label, word in ((0, "1"), (1, "2"), (None, "Neither"))
    }
    assert frame.top[0] == max(first_tokens, key=lambda label: logits[first_tokens[label]])
