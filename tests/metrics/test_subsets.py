"""The subsets protocol. Expected values are worked by hand, or by sets in plain Python."""

import json
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from tests.support import dialogue, read_lines, stories, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def claim(name="a", size=5, evidence=((1, 3),), **more):
    label = "entailment" if evidence else "not_entailment"
    units = [f"{name}{index}." for index in range(size)]
    return dialogue(name, units=units, label=label, evidence=list(map(list, evidence))) | more


def question(name, gold, passages="abcd", answers=("Ghent",)):
    units = [f"Passage {letter} of {name}." for letter in passages]
    evidence = [[passages.index(letter) for letter in gold]] if gold and set(gold) <= set(passages) else []
    fields = {"units": units, "question": "Where?", "answers": list(answers), "evidence": evidence}
    return {"task": "qa", "id": name, "passage_ids": list(passages), "gold_ids": list(gold), **fields}


def probes(*examples, **options):
    return [line["units"] for line in coherence.spans(list(examples), protocol="subsets", **options)]


def score(examples, answer, **options):
    return coherence.score(examples, lambda lines: list(map(answer, lines)), protocol="subsets", **options)


def test_two_hops_take_five_probes():
    lines = list(coherence.spans([claim()], protocol="subsets", gold=True))
    assert {tuple(line["units"]): line["gold"] for line in lines} == {
        (0, 1, 2, 3, 4): "entailment",
        (1, 3): "entailment",
        (0, 2, 4): "not_entailment",
        (0, 1, 2, 4): "not_entailment",
        (0, 2, 3, 4): "not_entailment",
    }
    assert (len(lines), lines[-1].keys() & {"first", "last"}, lines[-1]["premise"]) == (5, set(), "a1. a3.")


@st.composite
def annotated(draw):
    size = draw(st.integers(1, 7))
    alternative = st.sets(st.integers(0, size - 1), min_size=1, max_size=3).map(sorted)
    return size, draw(st.lists(alternative, max_size=3))


@given(annotated(), st.randoms())
def test_probes_and_figures_follow_the_definition(case, rng):
    size, evidence = case
    full, alternatives = frozenset(range(size)), list(map(frozenset, evidence))
    union = frozenset(chain(*evidence))
    wanted = {full, union, *alternatives, full - union}
    wanted |= {(full - union) | (units - {unit}) for units in alternatives for unit in units}
    wanted -= {frozenset()}
    example = claim(size=size, evidence=evidence)
    assert sorted(probes(example)) == sorted(map(sorted, wanted))

    p = {units: rng.choice([0.1, 0.3, 0.6, 0.9]) for units in sorted(wanted, key=sorted)}
    run = score([example], lambda line: p[frozenset(line["units"])]).to_dict()
    right = [(p[units] > 0.5) == any(one <= units for one in alternatives) for units in wanted]
    assert (run["strict"], run["lenient"]) == (all(right), pytest.approx(sum(right) / len(right)))
    sign = 1 if p[full] > 0.5 else -1
    assert run["sufficiency"] == (pytest.approx(sign * (p[full] - p[union])) if union else None)
    has_rest = union and full - union
    assert run["comprehensiveness"] == (
        pytest.approx(sign * (p[full] - p[full - union])) if has_rest else None
    )


def test_a_text_of_any_length_takes_as_few():
    assert len(probes(claim(size=5_000))) == 5
    assert coherence.validate([claim(size=600)], protocol="subsets")
    with pytest.raises(CoherenceError, match='protocol="subsets"'):
        list(coherence.spans([claim(size=600)]))
    with pytest.raises(CoherenceError, match="would list over 10,000,000"):
        probes(claim(size=10_000, evidence=[range(2_000)]))


def test_with_no_default_label_the_rest_is_asked_and_not_scored():
    reviews = [
        {"task": "classification", "id": label, "units": ["So.", label, "Hm.", "Yes."], "label": label}
        | {"evidence": [[1, 3]]}
        for label in ("good", "bad")
    ]
    assert probes(reviews[0]) == [[0, 1, 2, 3], [1, 3], [0, 2]]

    def answer(line):
        p = {4: 0.9, 2: 0.8 if 1 in line["units"] else 0.4}[len(line["units"])]
        return {"probs": {line["id"]: p, "bad" if line["id"] == "good" else "good": 1 - p}}

    run = score(reviews, answer).to_dict()
    assert (run["spans"], run["strict"]) == (4, 1)
    assert (run["sufficiency"], run["comprehensiveness"]) == pytest.approx((0.1, 0.5))


def test_the_figures_of_probability_have_intervals_and_are_null_without_it():
    examples = [claim(str(number)) for number in range(12)]
    run = score(examples, lambda line: 0.9 if {1, 3} <= set(line["units"]) else 0.2).to_dict()
    low, high = run["intervals"]["comprehensiveness"]
    assert low < 0.7 < high
    labels = score(examples, lambda line: "entailment").to_dict()
    assert (labels["sufficiency"], labels["intervals"]["sufficiency"]) == (None, None)
    stated = coherence.score(examples, lambda lines: [0.9] * len(lines)).to_dict()
    assert (stated["sufficiency"], list(stated["intervals"])) == (None, ["accuracy", "strict", "lenient"])


def test_the_audit_gives_the_runs_own_sufficiency_and_comprehensiveness():
    examples = [claim("a"), claim("b", 2, [[0, 1]]), claim("c", 3, [[0]]), claim("d", 2, [])]

    def model(lines):
        return [0.5 + 0.08 * len(line["premise"].split()) for line in lines]

    run = coherence.score(examples, model, protocol="subsets").to_dict()
    audit = coherence.audit(examples, model, parts="model", only="evidence")
    drops = [outcome.probability_drop.value for outcome in audit.evidence]
    assert drops == pytest.approx([run["sufficiency"], run["comprehensiveness"]])
    assert drops == pytest.approx([(0.24 + 0 + 0.16) / 3, (0.16 + 0.08) / 2])


def test_controls_are_seeded_and_count_in_no_coherence():
    example = claim(size=12)
    kept, removed = sorted(probes(example, control=True)[5:], key=len)
    assert (len(kept), sorted(kept + removed), {1, 3} & set(kept)) == (2, list(range(12)), set())
    assert (
        probes(example, control=True)
        == probes(example, control=True)
        != probes(example, control=True, seed=1)
    )

    def answer(line):  # wrong on both controls
        return 0.9 if ({1, 3} <= set(line["units"])) != (line["units"] in (kept, removed)) else 0.3

    run, plain = score([example], answer, control=True), score([example], answer)
    assert (run.strict, run.to_dict()["spans"], run.signature) == (1, 5, plain.signature)
    control = run.to_dict()["control"]
    values = {name: [figure["value"] for figure in control[name].values()] for name in ("evidence", "random")}
    assert values == {"evidence": pytest.approx([0, 0.6, 1, 0]), "random": pytest.approx([0, 0.6, 1, 0])}
    run.save("run")
    assert coherence.load_run("run").to_dict() == run.to_dict()
    with pytest.raises(CoherenceError, match="needs the model"):
        coherence.rescore(run, seed=1)


def test_predictions_go_through_files_and_the_run_opens_again(cli):
    data = write_lines(Path("d.jsonl"), [claim(str(number)) for number in range(3)])
    assert cli("spans", data, "--protocol", "subsets", "--gold", "-o", "probes.jsonl").status == 0
    lines = [
        {"id": line["id"], "units": line["units"][::-1], "label": line["gold"]}
        for line in read_lines(Path("probes.jsonl"))
    ]
    command = ("score", data, "--protocol", "subsets", "--predictions")
    result = cli(*command, write_lines(Path("p.jsonl"), lines[::-1]), "--out", "run", "--json")
    assert json.loads(result.out)["signature"].startswith("protocol:subsets|")
    assert coherence.load_run("run").to_pandas()["right"].tolist() == [True] * 15
    assert "units" in read_lines(Path("run/predictions.jsonl"))[0]
    missing = cli(*command, write_lines(Path("p.jsonl"), lines[1:]))
    assert "id '0' units {0-4}. `coherence spans --protocol subsets`" in missing.err
    outside = cli(*command, write_lines(Path("p.jsonl"), [lines[0] | {"units": [0, 9]}, *lines]))
    assert "line 1" in outside.err
    assert "0 to 4" in outside.err


def test_it_is_never_mixed_with_stated():
    examples = [claim(str(number), 2, [[0]]) for number in range(3)]
    stated = coherence.score(examples, lambda lines: [0.9] * len(lines))
    subsets = coherence.rescore(stated, protocol="subsets")
    assert subsets.to_dict()["spans"] == 9
    with pytest.raises(CoherenceError, match="protocol"):
        coherence.compare(stated, subsets)


@pytest.mark.parametrize(
    ("example", "options", "message"),
    [
        (stories(), {"protocol": "subsets"}, "not defined for a choice"),
        (claim(), {"protocol": "subsets", "max_spans": 4}, "has neither"),
        (claim(), {"control": True}, 'needs `protocol="subsets"`'),
    ],
)
def test_what_it_does_not_define_is_refused(example, options, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.spans([example], **options)


@given(st.integers(4, 14), st.integers(2, 5), st.data())
def test_in_windows_a_model_that_finds_the_evidence_is_coherent(size, words, data):
    unit = data.draw(st.integers(0, size - 1))
    seen = []

    def answer(line):
        seen.append(line["units"])
        return 0.9 if unit in line["units"] else 0.1

    assert score([claim(size=size, evidence=[[unit]])], answer, window=words, control=True).strict == 1
    assert max(map(len, seen)) <= words


LOG = [question("hit", "ac"), question("half", "az"), question("miss", "z"), question("no", "", answers=())]


def test_after_a_retrieval_miss_an_answer_is_right_and_incoherent():
    def honest(line):
        return "Ghent" if line["id"] == "hit" and {0, 2} <= set(line["units"]) else None

    careful, memory = (score(LOG, answer).to_dict() for answer in (honest, lambda line: "Ghent"))
    figures = ("accuracy", "accuracy_all", "exact_match", "strict", "spans")
    assert [careful[name] for name in figures] == [1, 1, 0.5, 1, 8]
    assert [memory[name] for name in figures] == [0.25, 0.25, 0.75, 0, 8]
    assert (careful["majority"], list(careful["by"]["label"])) == (
        0.75,
        ["answerable", "not retrieved", "unanswerable"],
    )
    with pytest.raises(CoherenceError, match="an answer needs evidence"):
        coherence.read([question("hit", "a") | {"evidence": []}])


def test_explain_answers_the_questions_of_a_retrieval_system():
    def answer(line):
        name, units = line["id"], set(line["units"])
        needs = {"hit": {0, 2}, "partial": {0}, "memory": set(), "half": {0}, "noisy": {0}}.get(name, {9})
        return "Ghent" if needs <= units and not (name == "noisy" and 3 in units) else None

    examples = [*LOG, question("partial", "ac"), question("memory", "a"), question("noisy", "a")]
    explanation = coherence.explain(score(examples, answer))
    assert {name: (one["ids"], one["of"]) for name, one in explanation.to_dict()["evidence_use"].items()} == {
        "retrieved": (["hit", "partial", "memory", "noisy"], 6),
        "right_with_evidence": (["hit", "partial", "memory"], 4),
        "right_with_part": (["half", "partial"], 3),
        "right_with_none": (["memory"], 5),
        "distracted": (["noisy"], 4),
        "abstains_when_removed": (["hit", "noisy"], 4),
        "abstains_when_missed": (["miss"], 2),
        "right_when_missed": (["half"], 2),
        "abstains_when_unanswerable": (["no"], 1),
    }
    assert explanation.sentences[0].startswith("All the gold passages were retrieved for 4 of 6 questions.")
    assert explanation.to_dict()["inconsistent"] == {"count": 1, "of": 7}
    assert "span" not in str(explanation).partition("Signature")[0]


@pytest.mark.parametrize("protocol", ["stated", "subsets"])
def test_a_part_of_the_evidence_and_none_are_counted_apart(protocol):
    examples = [claim(name) for name in ("part", "none", "whole")]

    def model(lines):
        needs = {"part": ["part1."], "none": [], "whole": ["whole1.", "whole3."]}
        return [all(word in line["premise"] for word in needs[line["id"]]) for line in lines]

    failures = coherence.score(examples, model, protocol=protocol).to_dict()["failures"]
    assert (failures["right_answer_without_evidence"], failures["right_answer_with_no_unit"]) == (2, 1)


def test_a_model_that_needs_no_evidence_is_named():
    examples = [claim(str(number)) for number in range(8)]
    assert coherence.explain(score(examples, lambda line: "entailment")).causes == ["no_evidence"]
