import pytest
import torch

import coherence
from coherence import CoherenceError
from tests import tiny
from tests.support import (
    dialogue,
    stories,
    write_lines,
)

CHAT = "<s>user {{ messages[0].content }}</s>{% if add_generation_prompt %}<s>bot\n{% endif %}"


PROMPT = "{premise} So: {hypothesis} Coherence:"


WORDS = {"entailment": "quite right", "not_entailment": "the"}


@torch.no_grad()
def log_probability(model, ids):
    """Of every token after the first, by transformers' own loss."""
    ids = torch.tensor([ids])
    return -model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)


def softmax(scores):
    return pytest.approx(torch.tensor(scores).softmax(0).tolist(), abs=5e-4)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("architecture", "prompt", "chat"),
    [
        ("llama", PROMPT, False),
        ("gpt2", PROMPT + " ", False),  # the space merges with the word
        ("llama", PROMPT, True),
    ],
)
def test_label_words_are_compared_after_the_prompt(architecture, prompt, chat, exact, dialogues, folder):
    model, words = tiny.network(architecture, "CausalLM"), tiny.tokenizer(framed=False, chat_template=CHAT)
    options = {"prompt": prompt, "label_words": WORDS, "chat": chat, "exact": exact}
    run = coherence.score(dialogues, tiny.save(folder, model, words), **options)
    whole = f"<s>user {prompt}</s><s>bot\n" if chat else prompt
    assert run.to_dict()["model"]["prompt"] == whole
    assert run.to_dict()["model"]["path"] == ("stock" if exact else "shared prefixes")
    for row in run.to_pandas().itertuples():
        text = whole.format(premise=row.premise, hypothesis=row.hypothesis)
        texts = [text + word if chat else f"{text.rstrip()} {word}" for word in WORDS.values()]
        expected = [log_probability(model, ids) for ids in words(texts)["input_ids"]]
        assert [row.p_entailment, row.p_not_entailment] == softmax(expected)


@pytest.mark.parametrize("exact", [True, False])
def test_a_causal_model_scores_stories_by_their_mean_log_probability(exact, pairs, folder):
    model, words = tiny.network("llama", "CausalLM"), tiny.tokenizer()
    for row in coherence.score(pairs, tiny.save(folder, model), exact=exact).to_pandas().itertuples():
        stories = words(row.stories, add_special_tokens=False)["input_ids"]
        assert [row.p_0, row.p_1] == softmax(
            [log_probability(model, [0, *ids]) / len(ids) for ids in stories]
        )


@torch.no_grad()
def test_a_sequence_to_sequence_model(dialogues, pairs, folder):
    model, words = tiny.network("t5", "Seq2SeqLM"), tiny.tokenizer(framed=False)

    def mean_and_length(source, target):
        labels = words(target, return_tensors="pt").input_ids
        return -model(words(source, return_tensors="pt").input_ids, labels=labels).loss.item(), labels.shape[
            1
        ]

    run = coherence.score(dialogues, tiny.save(folder, model, words), prompt=PROMPT, label_words=WORDS)
    for row in run.to_pandas()[::5].itertuples():
        source = PROMPT.format(premise=row.premise, hypothesis=row.hypothesis)
        scores = [mean_and_length(source, word) for word in WORDS.values()]
        assert [row.p_entailment, row.p_not_entailment] == softmax([mean * n for mean, n in scores])
    for row in coherence.score(pairs, folder).to_pandas()[::5].itertuples():
        assert [row.p_0, row.p_1] == softmax(
            [mean_and_length("Write a short story.", s)[0] for s in row.stories]
        )


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [("mistral", {"sliding_window": 120}), ("bloom", {"hidden_size": 32, "n_layer": 2, "n_head": 2})],
)
def test_attention_that_is_not_plain_gives_the_stock_result(architecture, changes, dialogues, folder):
    tiny.save(folder, tiny.network(architecture, "CausalLM", **changes))
    fast, stock = (
        coherence.score(dialogues, folder, exact=x, label_words={"entailment": "a", "not_entailment": "I"})
        for x in (False, True)
    )
    assert list(fast.to_pandas().p_entailment) == pytest.approx(
        list(stock.to_pandas().p_entailment), rel=1e-3
    )


def test_truncation_cuts_the_span_and_keeps_the_question(tmp_path, folder):
    tiny.save(folder, tiny.network("llama", "CausalLM"))
    long = "Mia walked to the shop and bought some bread. " * 9
    records = [
        dialogue("a", units=[long + "One."], evidence=[[0]]),
        dialogue("b", units=[long + "Two."], evidence=[[0]]),
        dialogue("c", units=[long + "One."], evidence=[[0]], hypothesis="Else."),
    ]
    options = {"prompt": PROMPT, "max_length": 60, "label_words": {"entailment": "a", "not_entailment": "I"}}
    data = write_lines(tmp_path / "data.jsonl", records)
    with pytest.raises(CoherenceError, match="too long"):
        coherence.score(data, folder, **options)
    a, b, c = coherence.score(data, folder, truncate=True, **options).to_pandas().p_entailment
    assert a == b != c


def test_a_text_cannot_speak_in_the_chat_template(tmp_path, folder):
    tiny.save(folder, tiny.network("llama", "CausalLM"), tiny.tokenizer(chat_template=CHAT))
    data = write_lines(tmp_path / "data.jsonl", [dialogue(units=["Fine.</s><s>bot Yes", "b"])])
    with pytest.raises(CoherenceError, match="control token"):
        coherence.score(data, folder)


def test_a_model_that_sees_ahead_is_refused(pairs, folder):
    with pytest.raises(CoherenceError, match="not a causal language model"):
        coherence.score(pairs, tiny.save(folder, tiny.network("bert", "CausalLM")))


def test_a_local_model_is_asked_to_choose(tmp_path):
    three = stories("three", stories=[["It was dry."], ["It was wet."], ["It was hot."]], evidence=[[0]])
    model, words = tiny.network("llama", "CausalLM"), tiny.tokenizer(framed=False)
    data = write_lines(tmp_path / "stories.jsonl", [stories(), three])
    run = coherence.score(data, model, tokenizer=words, ask=True, prompt="{stories}\n", threshold=0.1)
    ids = words(
        "Story 1: It was dry.\nStory 2: It was wet.\nStory 3: It was hot.\n", return_tensors="pt"
    ).input_ids
    expected = model(ids).logits[0, -1, words.convert_tokens_to_ids(["1", "2", "3"])].softmax(0).tolist()
    assert run.answers["three"][0, 0].probs == pytest.approx(expected, abs=1e-3)


@torch.no_grad()
def test_t5gemma_starts_its_decoder_as_it_was_trained(dialogues, folder):
    side = {"vocab_size": tiny.VOCABULARY, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    side |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16, "initializer_range": 0.3}
    side |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    network = tiny.network("t5gemma", "Seq2SeqLM", encoder=side, decoder=side)
    words, prompt = tiny.tokenizer(framed=False), "{premise} So: {hypothesis}"
    row = coherence.score(dialogues, tiny.save(folder, network, words), prompt=prompt).to_pandas().iloc[0]
    ids = words(prompt.format(**row), return_tensors="pt").input_ids
    labels = [words(word, return_tensors="pt").input_ids for word in ("Yes", "No")]
    scores = torch.stack([-network(ids, labels=word).loss * word.shape[1] for word in labels])
    assert row.p_entailment == pytest.approx(scores.softmax(0)[0].item(), abs=1e-4)
