"""Which spans `--spans` trains on."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.options.settings import Settings
from coherence.options.training import Recipe
from coherence.tasks.spans import every_span, holds_evidence
from coherence.training.instances import InstanceBuilder, longest_misses, shortest_hits
from tests.support import dialogue, stories
from tests.training.support import entailments, interrupted_after


def drawn(record, sampling="edges", epoch=0):
    dataset = coherence.read([record])
    builder = InstanceBuilder(dataset.task, "{text}", Recipe(spans=True, sampling=sampling), 0)
    return list(builder.instances(dataset.examples[0], epoch))


@st.composite
def annotated(draw):
    size = draw(st.integers(1, 9))
    alternative = st.lists(st.integers(0, size - 1), min_size=1, max_size=3, unique=True)
    return dialogue(units=["Hi."] * size, evidence=draw(st.lists(alternative, min_size=1, max_size=4)))


@given(annotated())
def test_the_edges_are_where_one_unit_changes_the_answer(record):
    (example,) = coherence.read([record]).examples
    spans = list(every_span(example.size))
    holds = dict(zip(spans, holds_evidence(spans, example.evidence), strict=True))
    assert shortest_hits(example) == [
        (i, j) for i, j in spans if holds[i, j] and not (holds.get((i + 1, j)) or holds.get((i, j - 1)))
    ]
    assert longest_misses(example) == [
        (i, j) for i, j in spans if not holds[i, j] and holds.get((i - 1, j), 1) and holds.get((i, j + 1), 1)
    ]


@given(annotated())
def test_an_example_weighs_one_in_at_most_seven_distinct_spans(record):
    instances = drawn(record)
    spans = [instance.request.units for instance in instances]
    assert sum(instance.weight for instance in instances) == pytest.approx(1)
    assert len(set(spans)) == len(spans) <= 7
    assert [item.answer == "entailment" for item in instances] == holds_evidence(spans, record["evidence"])


def test_every_epoch_has_the_edges_and_any_span_comes_in_time():
    record = dialogue(units=["Hi."] * 7, evidence=[[2, 4]])
    epochs = [{item.request.units for item in drawn(record, epoch=epoch)} for epoch in range(200)]
    assert set.intersection(*epochs) == {(0, 6), (2, 4), (0, 3), (3, 6)}
    assert all(spans & {(2, 3), (3, 4)} for spans in epochs)
    assert set.union(*epochs) == set(every_span(7))


def test_an_example_without_evidence_gets_two_spans_that_change_with_the_epoch():
    record = dialogue(units=["Hi."] * 7, label="not_entailment", evidence=[])
    epochs = [tuple(item.request.units for item in drawn(record, epoch=epoch)) for epoch in range(5)]
    assert {len(spans) for spans in epochs} == {3}
    assert len(set(epochs)) > 1


def test_no_span_is_drawn_on_which_the_stories_agree():
    record = stories(stories=[["A.", "B.", "C.", "D."], ["A.", "B.", "X.", "D."]], evidence=[[2]])
    spans = {item.request.units for epoch in range(40) for item in drawn(record, epoch=epoch)}
    assert spans == {(first, last) for first in (0, 1, 2) for last in (2, 3)}


def test_even_sampling_draws_the_spans_that_release_0_1_drew():
    instances = drawn(dialogue("a", units=["Hi."] * 9, evidence=[[2]]), "even")
    spans = " ".join("{}{}".format(*instance.request.units) for instance in instances)
    assert spans == "08 13 17 05 24 66 25 48 56 06 23 26 18 58 03 12 14"


def interrupt_as_release_0_1(train, out, *arguments):
    with interrupted_after(1):
        assert train(*arguments).status != 0
    plan = json.loads((path := out / "unfinished/plan.json").read_bytes())
    del plan["recipe"]["sampling"]
    path.write_text(json.dumps(plan))


def test_a_training_from_release_0_1_resumes_only_with_its_own_sampling(train, file, out):
    arguments = (file(entailments(16)), "--spans", "--epochs", 2)
    interrupt_as_release_0_1(train, out, *arguments, "--sampling", "even")
    assert "unfinished training with sampling 'even'" in train(*arguments).err
    resumed = train(*arguments, "--sampling", "even")
    assert "resuming after step 1" in resumed.err
    assert resumed.json["recipe"]["sampling"] == "even"


def test_without_spans_the_sampling_does_not_stop_a_training_from_resuming(train, file, out):
    arguments = (file(entailments(16)), "--epochs", 2)
    interrupt_as_release_0_1(train, out, *arguments)
    assert "resuming after step 1" in train(*arguments).err


def test_the_record_and_the_card_name_the_sampling(train, file, out):
    assert train(file(entailments(8)), "--spans", "--epochs", 1).json["recipe"]["sampling"] == "edges"
    assert "`--sampling edges`" in (out / "README.md").read_text(encoding="utf-8")


def test_even_sampling_also_teaches_where_the_evidence_is(train, file, steady_base):
    data, test = file(entailments(160, 0, shortcut=True)), file(entailments(60, 1, shortcut=True))
    options = ("--epochs", 6, "--seeds", 1, "--test", test, "--spans", "--sampling", "even")
    assert train(data, *options, model=steady_base).json["run"]["strict"] > 0.9


def test_a_question_is_answered_only_on_the_spans_with_its_evidence():
    units = ["The mill is old.", "It rained.", "Ida built it.", "She left."]
    record = {"task": "qa", "id": "mill", "units": units, "question": "Who built it?"}
    instances = drawn(record | {"answers": ["Ida"], "evidence": [[2]]})
    answered = {item.request.units: bool(getattr(item.answer, "texts", ())) for item in instances}
    assert answered.items() > {(0, 3): True, (2, 2): True, (0, 1): False, (3, 3): False}.items()


def test_under_subsets_it_trains_on_the_probes_and_is_tested_on_them(train, file, out):
    dataset = coherence.read([dialogue(units=list("abcd"), evidence=[[0, 2]])])
    builder = InstanceBuilder(dataset.task, "{text}", Recipe(spans=True), 0, Settings(protocol="subsets"))
    taught = {
        one.request.texts[0]: (one.answer, one.weight) for one in builder.instances(dataset.examples[0], 0)
    }
    assert taught == {"a b c d": ("entailment", 0.5), "a c": ("entailment", 0.125)} | dict.fromkeys(
        ["b d", "b c d", "a b d"], ("not_entailment", 0.125)
    )
    result = train(
        file(entailments(8)), "--spans", "--protocol", "subsets", "--test", file(entailments(4, 1))
    )
    run = json.loads(result.out)["run"]
    assert (run["protocol"], run["spans"], run["sufficiency"] is None) == ("subsets", 8, False)
    assert "the probes of `subsets`" in (out / "README.md").read_text(encoding="utf-8")
