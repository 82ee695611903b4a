import pytest

import coherence
from coherence import CoherenceError
from coherence.models.huggingface import generation
from coherence.models.replies import read_answer
from tests import tiny


@pytest.mark.parametrize(("architecture", "head"), [("llama", "CausalLM"), ("t5", "Seq2SeqLM")])
def test_language_models_write_greedily(architecture, head, questions, folder, monkeypatch):
    monkeypatch.setattr(
        generation, "read_answer", lambda text, cut_off: read_answer(text)
    )  # noise never ends
    model, words = tiny.network(architecture, head), tiny.tokenizer(framed=head != "CausalLM")
    model.generation_config.update(do_sample=True, repetition_penalty=3.0)
    tiny.save(folder, model, words)
    options = {"prompt": "{context} {question}", "answer_tokens": 4, "limit": 1}
    for row in coherence.score(questions, folder, **options).to_pandas().iloc[::4].itertuples():
        ids = words(f"{row.context} {row.question}", return_tensors="pt").input_ids
        written = model.generate(ids, do_sample=False, repetition_penalty=1.0, max_new_tokens=4)[0]
        text = words.decode(written[ids.shape[1] if head == "CausalLM" else 0 :], skip_special_tokens=True)
        assert row.top == read_answer(text).label


def score_saying(reply, units=("Ida was born in Ghent.",), **options):
    """The run of a language model that writes this reply over and over, and the tokens that it wrote."""
    network, words, written = tiny.network("llama", "CausalLM"), tiny.tokenizer(framed=False), []
    script = words(reply).input_ids

    def say(module, args, given, output):
        if given.get("use_cache"):  # as in `generate`
            step = 0 if given["input_ids"].shape[1] > 1 else written[-1] + 1
            written.append(step)
            output.logits[..., script[step % len(script)]] = 1e4

    network.register_forward_hook(say, with_kwargs=True)
    record = {"task": "qa", "id": "q", "units": list(units), "question": "Where?", "answers": ["Ghent"]}
    return coherence.score([record | {"evidence": [[0]]}], network, tokenizer=words, **options), len(written)


def test_a_reply_goes_on_past_the_default_limit_until_its_answer_ends():
    reply = r"She was born in that old town, as the text says, so \boxed{Ghent}"
    run, written = score_saying(reply)
    assert (run.accuracy, written) == (1, len(tiny.tokenizer(framed=False)(reply).input_ids))
    assert written > 16 == score_saying("Ghent\n")[1]


def test_a_reply_that_never_ends_is_unparsed(monkeypatch):
    monkeypatch.setattr(generation, "MOST_TOKENS", 20)
    run, written = score_saying("Ghent ")
    assert (run.accuracy, run.record.model.unparsed, written) == (0, 1, 20)
    with pytest.raises(CoherenceError, match="gave no answer on any span"):
        score_saying("Ghent ", list("abcd"))


def test_a_limit_that_cuts_the_replies_stops_the_run():
    with pytest.raises(CoherenceError, match="raise `answer_tokens=`"):
        score_saying("Ghent, in Flanders</s>", ["One.", "Two."], answer_tokens=2)
