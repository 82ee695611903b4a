import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.annotation import merge
from coherence.data.reader import read_examples
from coherence.tasks import task_for
from coherence.tasks.spans import minimal
from tests.annotation.support import answered, judged, question, review, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

YES, NO = "entailment", "not_entailment"
ONE, TWO, NONE, BARE = (YES, [[1]]), (YES, [[2]]), (NO, []), (YES, None)


def people(*answers, **more):
    return [judged(f"a{number}{more or ''}", *answer, **more) for number, answer in enumerate(answers)]


def disputed(file):
    examples = read_examples(file)
    return [example.id for example in merge.disputed(examples, task_for(examples))]


@pytest.fixture
def merged(cli, tmp_path):
    def run(records, *options):
        done = cli(
            "merge",
            write_lines(tmp_path / "in.jsonl", records),
            "-o",
            tmp_path / "out.jsonl",
            "--overwrite",
            *options,
        )
        assert done.status == 0, done.err
        return done, read_lines(tmp_path / "out.jsonl")

    return run


@pytest.mark.parametrize(
    ("answers", "options", "outcome", "expected"),
    [
        ([ONE, ONE], [], "unanimous", ONE),
        ([NONE, (NO, None)], [], "unanimous", NONE),
        ([(YES, [[0, 1, 2]]), (YES, [[2, 0]])], [], "unanimous", (YES, [[0, 2]])),
        ([ONE, (YES, [[1], [0, 1]])], [], "unanimous", ONE),
        ([ONE, TWO], [], "disputed", BARE),
        ([ONE, NONE], ["--majority"], "disputed", (None, None)),
        ([ONE, ONE, NONE], [], "disputed", (None, None)),
        ([ONE, ONE, NONE], ["--majority"], "majority", ONE),
        ([ONE, ONE, TWO, TWO], ["--majority"], "disputed", BARE),
        ([ONE, ONE, TWO, NONE], ["--majority"], "disputed", BARE),
        ([ONE, ONE, NONE], ["--majority", "--min-annotators", 4], "waiting", (None, None)),
        ([ONE, BARE], [], "label_only", BARE),
        ([BARE, BARE], ["--min-annotators", 3], "waiting", (None, None)),
        ([BARE], [], "label_only", BARE),
        ([NONE, NONE, BARE], [], "disputed", (None, None)),
        ([ONE], [], "single", ONE),
    ],
)
def test_what_is_accepted(answers, options, outcome, expected, merged):
    record = unlabelled(dialogue(annotations=people(*answers), mine=1))
    done, [found] = merged([record], "--json", *options)
    assert done.json[outcome] == ["dog"]
    assert found == record | {"label": expected[0], "evidence": expected[1], "merge_outcome": outcome}


def test_one_annotation_waits_where_others_annotate_too(merged):
    records = [
        unlabelled(dialogue("a", annotations=people(ONE))),
        unlabelled(dialogue("b", annotations=people(ONE, ONE))),
        dialogue("c"),
    ]
    done, found = merged(records)
    assert "Accepted 1 of 3 examples: 1 unanimous" in done.out
    assert [one["evidence"] for one in found] == [None, [[1]], [[1]]]
    assert merged(records, "--min-annotators", 1)[1][0]["evidence"] == [[1]]


def test_the_files_own_answer_breaks_no_tie_and_is_never_lost(merged):
    records = [
        stories("tie", annotations=people((1, [[1, 2]]), (0, [[1, 2]]))),
        stories("overruled", annotations=people((0, [[1]]), (0, [[1]]))),
    ]
    done, found = merged(records)
    assert [(one["label"], one["evidence"]) for one in found] == [(1, None), (0, [[1]])]
    assert [one["before_merge"] for one in found] == [{"label": 1, "evidence": [[1, 2]]}] * 2
    assert "Disputed, and given no evidence: 1 ('tie')" in done.out
    assert "before_merge: 1 ('overruled')" in done.out
    assert merged(found)[1] == found


def test_the_latest_round_decides_unless_it_is_split_too(merged, tmp_path):
    first, split = people(ONE, TWO), people(ONE, NONE, round=2)
    records = [
        unlabelled(dialogue("settled", annotations=first + people(NONE, round=2))),
        unlabelled(dialogue("split", annotations=first + split)),
        unlabelled(dialogue("third", annotations=first + split + people(TWO, round=3))),
        unlabelled(dialogue("outvoted", annotations=people(ONE, ONE, TWO))),
    ]
    found = merged(records, "--majority")[1]
    assert [(one["label"], one["evidence"]) for one in found] == [NONE, (None, None), TWO, ONE]
    assert disputed(tmp_path / "in.jsonl") == ["split", "outvoted"]
    assert disputed(tmp_path / "out.jsonl") == ["split"]


@pytest.mark.parametrize("where", ["in.jsonl", "out.jsonl"])
@pytest.mark.parametrize(
    ("answers", "correction"),
    [([ONE, ONE], TWO), ([ONE, ONE], NONE), ([ONE, ONE, TWO], TWO), ([ONE, TWO], TWO), ([ONE], BARE)],
)
def test_a_hand_correction_is_kept_and_named(answers, correction, where, merged, tmp_path):
    pulled = [dialogue(annotations=people(*answers))]
    [record] = merged(pulled, "--majority")[1]
    corrected = [record | dict(zip(("label", "evidence"), correction, strict=True))]
    write_lines(tmp_path / where, corrected)
    done, found = merged(corrected if where == "in.jsonl" else pulled, "--majority")
    assert found == [corrected[0] | {"merge_outcome": "corrected"}]
    assert "Corrected by hand, and kept so: 1 ('dog')" in done.out
    assert merged(found)[1] == found
    assert disputed(tmp_path / "out.jsonl") == []


@pytest.mark.parametrize("where", ["in.jsonl", "out.jsonl"])
@pytest.mark.parametrize(
    ("record", "correction"),
    [
        (unlabelled(dialogue(annotations=people(ONE, NONE))), {"label": YES}),
        (unlabelled(dialogue(annotations=people(ONE, ONE, NONE))), {"label": YES}),
        (dialogue(annotations=people(ONE, NONE)), {"label": NO}),
        (dialogue(label=NO, evidence=[], annotations=people(ONE, TWO)), {"label": NO}),
        (stories(annotations=people((1, [[1]]), (1, [[1]]))), {"label": 0}),
        (review(annotations=people(("good", [[0]]), ("good", [[0]]))), {"label": "Good"}),
        (
            question(annotations=[answered(text, text, [[1]]) for text in ("Ghent", "ghent.")]),
            {"answers": ["Ghent"]},
        ),
    ],
)
def test_a_correction_of_the_label_alone_is_kept(record, correction, where, merged, tmp_path):
    corrected = [merged([record])[1][0] | correction]
    write_lines(tmp_path / where, corrected)
    done, found = merged(corrected if where == "in.jsonl" else [record], "--json")
    assert (found, done.json["corrected"]) == (
        [corrected[0] | {"merge_outcome": "corrected"}],
        [record["id"]],
    )
    assert merged([record])[1] == found


@pytest.mark.parametrize("annotations", [None, people(ONE)])
def test_a_label_given_in_the_output_to_an_undecided_example_is_kept(annotations, merged, cli, tmp_path):
    records = [
        unlabelled(dialogue(name, annotations=given))
        for name, given in (("a", annotations), ("b", people(ONE, ONE)))
    ]
    first, second = merged(records)[1]
    output = write_lines(tmp_path / "out.jsonl", [first | {"label": NO}, second])
    other = write_lines(tmp_path / "other.jsonl", [records[0] | {"label": YES}, records[1]])
    assert "for 'a', and either may be the correction" in cli("merge", other, "-o", output, "--overwrite").err
    done, found = merged(records)
    assert (found[0]["label"], "in no coherence figure: 1 ('a')" in done.out) == (NO, True)


@pytest.mark.parametrize("where", ["in.jsonl", "out.jsonl"])
def test_a_label_that_a_majority_or_a_person_gave_stays_and_can_be_adjudicated(where, merged, tmp_path):
    pulled = unlabelled(dialogue(annotations=people(ONE, TWO, NONE)))
    [record] = merged([pulled], "--majority")[1]
    assert (record["label"], record["merge_outcome"]) == (YES, "disputed")
    assert merged([record if where == "in.jsonl" else pulled])[1] == [record]
    assert disputed(tmp_path / "out.jsonl") == ["dog"]
    [settled] = merged([record | {"annotations": record["annotations"] + people(NONE, round=2)}])[1]
    assert (settled["label"], settled["merge_outcome"]) == (NO, "adjudicated")


def test_corrections_that_differ_or_cannot_be_read_stop_the_merge(merged, cli, tmp_path):
    [record] = merged([dialogue(annotations=people(ONE, ONE))])[1]
    source = write_lines(tmp_path / "in.jsonl", [record | {"evidence": [[0]]}])
    for edit, message in (
        ({"evidence": [[2]]}, "make them agree"),
        ({"label": NO}, "takes no evidence; write []"),
    ):
        output = write_lines(tmp_path / "out.jsonl", [record | edit])
        assert message in cli("merge", source, "-o", output, "--overwrite").err
        assert read_lines(output) == [record | edit]


def test_a_text_with_two_million_spans(merged):
    given = people((YES, [[0, 999, 1999]]), (YES, [[0, 1999]]))
    assert merged([dialogue(units=["A line."] * 2000, annotations=given)])[1][0]["evidence"] == [[0, 1999]]


def test_a_new_annotation_is_not_taken_for_a_hand_correction(merged):
    [record] = merged([unlabelled(dialogue(annotations=people(ONE, ONE)))])[1]
    assert merged([record | {"annotations": people(ONE, ONE, TWO)}])[1][0]["merge_outcome"] == "disputed"
    overruled = record | {"annotations": people(ONE, ONE) + people(TWO, round=2)}
    assert merged([overruled])[1][0]["evidence"] == [[2]]


def test_a_correction_that_cannot_be_carried_over_is_not_overwritten(merged, cli, tmp_path):
    [record] = merged([dialogue(annotations=people(ONE, ONE))])[1]
    output = write_lines(tmp_path / "out.jsonl", [record | {"evidence": [[2]]}])
    other = write_lines(tmp_path / "other.jsonl", [dialogue("cat", annotations=people(ONE, ONE))])
    assert "has hand corrections of 'dog'" in cli("merge", other, "-o", output).err
    assert read_lines(output)[0]["evidence"] == [[2]]


def test_matching_answers_become_the_references(merged):
    def asked(name, *texts, **keys):
        given = [answered(f"a{n}", text, [[1]] if text else []) for n, text in enumerate(texts)]
        return question(name, annotations=given, **keys)

    records = [
        asked("same", "Ghent", "ghent."),
        asked("given", "Ghent", "Ghent", answers=["in Ghent", "Ghent"]),
        asked("near", "Ghent", "in Ghent"),
        asked("none", None, None, answers=["Ghent"]),
        asked("split", "Ghent", None),
    ]
    done, found = merged(records, "--json")
    assert [(record["answers"], record["evidence"]) for record in found] == [
        (["Ghent", "ghent."], [[1]]),
        (["in Ghent", "Ghent"], [[1]]),
        (None, None),
        ([], []),
        (None, None),
    ]
    assert (done.json["relabelled"], found[3]["before_merge"]["answers"]) == (["none"], ["Ghent"])
    assert merged(found)[1] == found
    assert merged(records, "--match", "f1")[1][2]["answers"] == ["Ghent", "in Ghent"]
    found[0]["answers"].append("Gent")
    assert merged(found, "--json")[0].json["corrected"] == ["same"]


def test_classes_merge_whatever_their_letter_case(merged):
    records = [
        review("same", annotations=people(("Good", [[0]]), ("good", [[0]]))),
        review("ticks", annotations=people(("good", [[0]]), ("good", [[1]]))),
        review("neutral", annotations=people(("neutral", [[1]]), ("neutral", [[1]]))),
        review("default", default_label="none", annotations=people(("None", None), ("none", []))),
    ]
    assert [(record["label"].lower(), record["evidence"]) for record in merged(records)[1]] == [
        ("good", [[0]]),
        ("good", None),
        ("neutral", [[1]]),
        ("none", []),
    ]


def test_refusals(cli, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [dialogue(annotations=people(ONE))])
    assert "would replace the input" in cli("merge", data, "-o", data).err
    assert "no example has annotations" in cli("merge", "starter-stories", "-o", tmp_path / "o").err
    assert "--match applies to questions" in cli("agreement", data, "--match", "f1").err
    assert not (tmp_path / "o").exists()


EVIDENCE = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=3), min_size=1, max_size=3)


def held(evidence):
    return [any(set(one) <= set(range(a, b + 1)) for one in evidence) for a in range(3) for b in range(a, 3)]


@given(st.lists(EVIDENCE, min_size=2, max_size=5), st.booleans())
def test_evidence_is_accepted_just_when_enough_people_give_its_span_labels(ticks, majority):
    def outcome(annotations):
        return coherence.merge([unlabelled(dialogue(annotations=annotations))], majority=majority).records[0][
            "evidence"
        ]

    annotations, votes = people(*((YES, one) for one in ticks)), [held(one) for one in ticks]
    needed = len(votes) // 2 + 1 if majority else len(votes)
    winners = [vote for vote in votes if votes.count(vote) >= needed]
    accepted = outcome(annotations)
    assert (accepted and held(accepted)) == (winners[0] if winners else None)
    assert outcome(annotations[::-1]) == accepted


@given(EVIDENCE)
def test_minimal_evidence_gives_the_same_span_labels_with_nothing_to_spare(evidence):
    fewest = minimal(evidence)
    assert held(fewest) == held(evidence)
    assert all(held(fewest[:i] + fewest[i + 1 :]) != held(evidence) for i in range(len(fewest)))
