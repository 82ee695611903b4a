"""Training an extractive head."""

import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from tokenizers.processors import TemplateProcessing

import coherence
from coherence.models.outputs.free_text import answer_ranges
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.schemas.predictions import Span
from coherence.tasks.qa import QuestionExample
from coherence.training import extractive
from coherence.training.instances import InstanceBuilder
from tests import tiny
from tests.training.support import interrupted_after, questions, save_base


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """An extractive model with random weights, whose tokenizer splits words."""
    return tiny.save(tmp_path_factory.mktemp("reader"), tiny.network("roberta", "QuestionAnswering"))


def question(units, answers, evidence=None, **more):
    texts = {"units": units, "question": "Who built the old mill?"}
    return {"task": "qa", "id": "q", **texts, "answers": answers, "evidence": evidence} | more


@pytest.mark.parametrize(
    ("units", "answers", "evidence", "marked"),
    [
        (["Ida left.", "Ida built it."], ["Ida"], [[1]], "Ida left. [Ida] built it."),
        (["Ida left.", "Ida built it."], ["Ida"], None, "[Ida] left. [Ida] built it."),
        (["Ida left.", "She built it."], ["ida"], [[1]], "[Ida] left. She built it."),
        (["It was Ida.", "Roe, a smith."], ["Ida.\nRoe", "smith"], [[0, 1]], "It was [Ida. Roe], a [smith]."),
        (["Nobody knows, not I."], ["no"], None, "Nobody knows, not I."),
        (["2,500 or 1.2 or 12 or 2."], ["2"], None, "2,500 or 1.2 or 12 or [2]."),
        (["Anno no no, he said."], ["no no"], None, "Anno [no no], he said."),
        (["It cost US$5 (a lot)."], ["$5 (a"], None, "It cost US[$5 (a] lot)."),
        (["磨坊建于1901年。"], ["1901", "磨坊"], None, "[磨坊]建于[1901]年。"),
    ],
)
def test_answers_are_found_as_whole_words_and_in_the_evidence_first(units, answers, evidence, marked):
    example, text = QuestionExample(**question(units, answers, evidence)), " ".join(units)
    ranges = answer_ranges(example, Span(0, len(units) - 1), "{text}")
    for found in sorted(ranges, key=lambda found: -found.start):
        text = f"{text[: found.start]}[{text[found.start : found.stop]}]{text[found.stop :]}"
    assert text == marked


def micro_batches(base, file, records, tokens=10_000, max_length=None, **options):
    dataset, recipe = coherence.read(file(records)), Recipe(**options)
    trainable = extractive.prepare(str(base), dataset.task, recipe, Settings())
    encoder = extractive.ExtractiveCollator.encoder_of(
        dataset.task, trainable.network, trainable.tokenizer, max_length, may_cut=True
    )
    builder = InstanceBuilder(dataset.task, "{text}", recipe, 0)
    collator = extractive.ExtractiveCollator(trainable, builder, encoder, tokens)
    return collator, collator(dataset.examples)["micro_batches"]


def targets(collator, parts):
    """The text of each instance's first right run, or the special token that stands for its answer."""
    return sorted(
        collator.tokenizer.decode(ids[first : last + 1]).strip()
        for part in parts
        for ids, (first, last) in zip(part["inputs"]["input_ids"], part["runs"][:, 0].tolist(), strict=True)
    )


@given(st.lists(st.text("abé磨.,", min_size=1, max_size=5), min_size=1, max_size=6), st.data())
def test_any_words_of_the_text_are_found(words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    answer, text = " ".join(words[first : first + 2]), " ".join(words)
    ranges = answer_ranges(QuestionExample(**question(words, [answer])), Span(0, len(words) - 1), "{text}")
    assert ranges
    assert {"".join(text[found.start : found.stop].split()) for found in ranges} == {answer.replace(" ", "")}


def test_each_span_and_a_shuffled_copy_get_their_targets(reader, file):
    record = question(["The mill is old.", "Zoë Quill built it."], ["Zoë Quill"], [[1]])
    found = targets(*micro_batches(reader, file, [record], spans=True, invalidate=True))
    assert found == ["</s>", "<s>", "Zoë Quill", "Zoë Quill"]


def test_a_span_whose_answer_stands_elsewhere_is_left_out(reader, file):
    record = question(["Ida came.", "She built it."], ["Ida"], [[1]])
    assert targets(*micro_batches(reader, file, [record], spans=True)) == ["<s>", "Ida"]


def test_an_answer_that_is_cut_becomes_no_answer(reader, file):
    records = [question(["It was built by Zoë Quill"], ["Zoë Quill"])]
    length = micro_batches(reader, file, records)[1][0]["inputs"]["input_ids"].shape[1]
    assert targets(*micro_batches(reader, file, records, max_length=length)) == ["Zoë Quill"]
    assert targets(*micro_batches(reader, file, records, max_length=length - 1)) == ["<s>"]


@pytest.mark.parametrize("tokens", [10_000, 30])
def test_the_loss_is_that_of_transformers_however_a_step_is_padded(reader, file, tokens):
    texts = {"Ida built it.": "Ida", "It was built, long ago, by old Tom Roe.": "Tom Roe", "It burned.": None}
    network = transformers.AutoModelForQuestionAnswering.from_pretrained(reader)
    records, expected = [], []
    for text, answer in texts.items():
        records.append(question([text], [answer] if answer else [], id=text))
        inputs = tiny.tokenizer()(records[-1]["question"], text, return_tensors="pt")
        characters = (text.index(answer), text.index(answer) + len(answer) - 1) if answer else ()
        start, end = torch.tensor([[inputs.char_to_token(0, at, 1)] for at in characters] or [[0], [0]])
        expected.append(network(**inputs, start_positions=start, end_positions=end).loss.item())
    collator, parts = micro_batches(reader, file, records, tokens)
    losses = [collator.loss(collator.trainable.network(**part["inputs"]), part).item() for part in parts]
    assert sum(losses) == pytest.approx(sum(expected) / 3, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "head"), [((), "extractive, the base's"), (["--new-head"], "extractive, new")]
)
def test_the_head_of_a_reader_is_kept(train, file, reader, out, options, head):
    found = train(file(questions(4)), "--epochs", 1, "--learning-rate", "1e-9", *options, model=reader).json
    before, after = (load_file(folder / "model.safetensors")["qa_outputs.weight"] for folder in (reader, out))
    assert found["trials"][0]["head"] == head
    assert torch.allclose(before, after, atol=1e-6) == (not options)


def test_a_classifier_becomes_a_stock_reader_that_answers_and_abstains(train, file, out, tmp_path):
    base = save_base(tmp_path / "base", head="SequenceClassification")
    found = train(file(questions(128)), "--epochs", 6, "--test", file(questions(40, 1)), model=base).json
    assert found["run"]["accuracy"] > 0.95
    assert type(transformers.AutoModelForQuestionAnswering.from_pretrained(out)).__name__.startswith("Bert")
    card = ModelCard.load(out / "README.md")
    assert "question-answering" in card.data.tags
    assert "Exact match" in card.text


def test_span_supervision_teaches_a_model_to_abstain(train, file, tmp_path):
    data, test = (file(questions(n, n, unanswerable=False)) for n in (128, 40))
    plain = train(data, "--epochs", 6, "--test", test, out=tmp_path / "plain").json
    taught = train(data, "--epochs", 6, "--test", test, "--spans", out=tmp_path / "spans").json
    assert min(plain["run"]["accuracy"], taught["run"]["accuracy"]) > 0.95
    assert plain["run"]["strict"] < 0.3 < 0.9 < taught["run"]["strict"]
    assert ["never to abstain" in "".join(found["warnings"]) for found in (plain, taught)] == [True, False]


@pytest.mark.slow("trains for many epochs")
def test_shuffles_are_flagged_and_told_from_no_answer(train, file, out):
    found = train(file(questions(192)), "--invalidate", "--epochs", 14, "--dev", file(questions(24, 1))).json
    assert max(epoch["flagged"] for epoch in found["trials"][0]["epochs"]) > 0.9
    new = questions(24, 2)
    assert coherence.score(file(new), out).accuracy > 0.9  # a quarter of them need an abstention
    backwards = [
        record | {"question": " ".join(record["question"][:-1].split()[::-1]) + "."} for record in new
    ]
    frame = coherence.score(file(backwards), out).to_pandas()
    assert list(frame.prediction[(frame["first"] == 0) & (frame["last"] == 1)].mode()) == ["invalid"]
    assert "last token" in (out / "README.md").read_text()


def test_folds_by_passage_score_even_the_questions_that_cannot_be_learnt(train, file, out):
    records = questions(6)
    records += [record | {"id": f"again-{record['id']}", "question": "a0 b0?"} for record in records]
    records[0] |= {"answers": ["yes"]}
    found = train(file(records), "--folds", 2, "--group-by", "Context", "--epochs", 1).json
    assert len({(tuple(record["units"]), found["folds"][record["id"]]) for record in records}) == 6
    assert sorted(trial["examples"] for trial in found["trials"]) == [5, 6]
    assert [warning.partition(" of ")[0] for warning in found["warnings"]] == ["1 question"]
    assert coherence.load_run(out).to_pandas().id.nunique() == 12


def test_a_killed_training_resumes_to_the_same_weights(train, file, tmp_path, out):
    arguments = (file(questions(16)), "--spans", "--invalidate", "--epochs", 2)
    assert train(*arguments, out=tmp_path / "unbroken").status == 0
    with interrupted_after(1):
        assert train(*arguments).status != 0
    assert "resuming after step 1" in train(*arguments).err
    torch.testing.assert_close(
        *(load_file(folder / "model.safetensors") for folder in (out, tmp_path / "unbroken")), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--ablate", "only-question"], "under --ablate only-question has an answer that stands in its text"),
        (["--ablate", "random-labels"], "questions have none"),
        (["--labels", "a,b"], "--labels "),
        (["--max-length", 12], "--truncate"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(train, file, out, options, message):
    result = train(file(questions(8)), "--dev", file(questions(4, 1)), *options)
    assert (result.status, out.exists()) == (1, False)
    assert message in result.err


def test_invalidation_needs_a_closing_separator(train, file, tmp_path):
    words = tiny.tokenizer()
    words.backend_tokenizer.post_processor = TemplateProcessing("<s> $A", "<s> $A <s> $B", [("<s>", 0)])
    base = tiny.save(tmp_path / "base", tiny.network(head="QuestionAnswering"), words)
    assert "closing separator" in train(file(questions(4)), "--invalidate", model=base).err


def test_a_probe_of_the_label_asks_whether_there_is_an_answer(cli, file, reader):
    (probe,) = cli("probe", file(questions(40)), "--model", reader, "--feature", "label", "--json").json[
        "probes"
    ]
    assert probe["values"] == {"answerable": 30, "unanswerable": 10}
