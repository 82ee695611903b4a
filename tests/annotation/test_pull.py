"""Reading exported tasks, and joining them with a local file."""

import base64
import json

import pytest

from coherence.errors import CoherenceError
from tests.annotation.offline import exported, pull_into
from tests.annotation.support import answers, judged, result, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

YES = "entailment"
DOG = unlabelled(dialogue())


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pulled.jsonl"


@pytest.fixture
def pulled(file):
    def run(*tasks, **options):
        pull_into(file, tasks, **options)
        return read_lines(file)

    return run


@pytest.mark.parametrize(
    ("record", "submitted", "reason"),
    [
        (DOG, [], "has no label"),
        (DOG, None, "has no label"),
        (DOG, result(None, [1]), "has no label"),
        (DOG, result(YES, [1]) + result("not_entailment"), "has 2 labels"),
        (DOG, result("Maybe"), "'Maybe' is not one of entailment, not_entailment"),
        (DOG, result(YES), "no evidence is ticked"),
        (DOG, result(YES, [-1]), "the tick '-1' is not a unit's index"),
        (DOG, result(YES, [1], [3]), "index 3 is out of range"),
        (stories(), result("B", [0, 2]), "must reach a unit at which"),
    ],
)
def test_an_invalid_annotation_is_named_and_left_out(record, submitted, reason, pulled, caplog):
    assert pulled(exported(5, record, submitted)) == [record]
    assert reason in caplog.text
    assert "link?task=5&annotation=51" in caplog.text


@pytest.mark.parametrize(
    ("here", "there", "expected", "warned"),
    [([0], [0], [0], False), ([0], [2], [2], False), ([1], [0], [1], False), ([1], [2], [1], True)],
)
def test_an_edit_on_either_side_is_kept(here, there, expected, warned, pulled, file, caplog):
    [record] = pulled(exported(1, DOG, result(YES, [0])))
    record["annotations"][0] |= {"evidence": [here], "checked": True}
    write_lines(file, [record])
    [annotation] = pulled(exported(1, DOG, result(YES, there)))[0]["annotations"]
    assert (annotation["evidence"], annotation["checked"]) == ([expected], True)
    assert ("keeps its own version" in caplog.text) == warned


def test_an_annotation_deleted_on_the_server_is_kept_and_named(pulled, caplog):
    before = pulled(exported(1, DOG, result(YES, [0])))
    assert pulled(exported(1, DOG)) == before
    assert "no longer has, or that are now invalid there: a on 'dog'" in caplog.text


def test_an_adjudication_does_not_bring_back_old_copies_of_annotations(pulled, caplog):
    [pushed] = pulled(exported(1, DOG, result(YES, [0]), result(YES, [1])))
    pulled(exported(1, DOG, result(YES, [2]), result(YES, [1])))
    [record] = pulled(exported(2, pushed, result(YES, [1]), purpose="adjudication"))
    assert answers(record) == {"a": (YES, [[2]]), "b": (YES, [[1]]), "a (round 2)": (YES, [[1]])}
    assert caplog.text == ""


def test_a_text_edited_in_the_pulled_file_does_not_inherit_its_annotations(pulled, file, cli, tmp_path):
    both = (result(YES, [0]), result(YES, [0]))
    dog, cat = pulled(exported(1, DOG, *both), exported(2, DOG | {"id": "cat"}, *both))
    edit = {"hypothesis": "SpeakerB has a cat."}
    write_lines(file, [dog, cat | edit])
    done = cli("merge", file, "-o", tmp_path / "merged.jsonl", "--json")
    assert (done.json["unanimous"], done.json["unannotated"]) == (["dog"], ["cat"])
    assert "before the text was edited, of 'cat'" in done.err
    assert cli("agreement", file, "--json").json["examples"] == 1

    new_text = exported(3, DOG | {"id": "cat"} | edit, result("not_entailment"))
    again = pulled(exported(1, DOG, *both), new_text)[1]["annotations"][0]
    assert (again["label"], again["earlier"]["label"]) == ("not_entailment", YES)


def test_a_person_who_annotates_again_keeps_their_earlier_answer_on_record(pulled, file):
    earlier = judged("a", YES, [[2]])
    write_lines(file, [record := DOG | {"annotations": [earlier]}])
    [annotation] = pulled(exported(1, record, result(YES, [0])))[0]["annotations"]
    assert (annotation["evidence"], annotation["earlier"]) == ([[0]], earlier)


def test_a_converted_export_and_a_pull_do_not_count_a_person_twice(pulled, file, cli, tmp_path):
    task = exported(1, DOG, result(YES, [0]))
    (tmp_path / "export.json").write_text(json.dumps([task]))
    cli("convert", tmp_path / "export.json", "-o", file)
    assert list(answers(read_lines(file)[0])) == ["user 1"]
    assert list(answers(pulled(task)[0])) == ["a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("My thesis\n", "Nothing was written"),
        (json.dumps(DOG) + "\n{", "Nothing was written"),
        ("premise,hypothesis\nA.,B.\n", "not one that a pull wrote"),
        (json.dumps(dialogue("gold", hypothesis="Another.")), "has none of the texts of project 1"),
        (json.dumps(dialogue(hypothesis="Another.")), "has none of the texts of project 1"),
        (json.dumps(dialogue("renamed")), "under other ids"),
        (json.dumps(stories()), "holds choice examples"),
        (json.dumps(dialogue(label="neutral", evidence=[])), "would mix two-way and three-way"),
    ],
)
def test_another_file_is_replaced_only_if_the_user_says_so(content, message, pulled, file):
    file.write_text(content)
    with pytest.raises(CoherenceError, match=message):
        pulled(exported(1, DOG, result("not_entailment")))
    assert file.read_text() == content
    [record] = pulled(exported(1, DOG, result("not_entailment")), overwrite=True)
    assert record.keys() - DOG.keys() == {"annotations"}


@pytest.mark.parametrize(("task", "created"), [(2, "2025"), (1, "on another server")])
def test_two_projects_of_the_same_examples_are_not_mixed(task, created, pulled, file):
    before = pulled(exported(1, DOG, result(YES, [0])))
    with pytest.raises(CoherenceError, match="holds the annotations of another project"):
        pulled(exported(task, DOG, result(YES, [2]), result(YES, [1])), created=created)
    assert read_lines(file) == before


def test_a_verdict_from_another_server_with_the_same_ids_is_added(pulled):
    [pushed] = pulled(exported(1, DOG, result(YES, [0]), result(YES, [1])))
    [record] = pulled(exported(1, pushed, result(YES, [2]), purpose="adjudication"), created="elsewhere")
    assert answers(record) == {"a": (YES, [[0]]), "b": (YES, [[1]]), "a (round 2)": (YES, [[2]])}


def test_its_own_file_loses_nothing_even_with_overwrite(pulled, file):
    write_lines(file, records := [DOG | {"mine": 1}, dialogue("only-here")])
    assert pulled(exported(1, DOG), overwrite=True) == records


def test_exports_that_cannot_be_read_say_why(cli, tmp_path):
    def error(task):
        (tmp_path / "export.json").write_text(json.dumps([task]))
        return cli("convert", tmp_path / "export.json").err

    task = exported(1, DOG, result(YES, [0]))
    later = base64.b64encode(b'{"version": 3}').decode()
    assert "is damaged in all its tasks" in error(task | {"data": {"coherence_parcel": "cut"}})
    assert "a later release" in error(task | {"data": {"coherence_parcel": later}})
    assert "item 1: completed_by is missing" in error(task | {"annotations": [{"id": 1}]})
    assert "item 1: is not as Label Studio writes it" in error(task | {"annotations": 3})


@pytest.mark.parametrize(
    ("annotator", "expected", "message"),
    [
        ("7", ["user 7"], ""),
        ("7.0", ["user 7"], ""),
        ("a@example.org", ["a@example.org"], ""),
        ("", [], "an unknown annotator on 'dog'"),
        ("1.7E+01", None, "line 2: annotator is '1.7E+01'"),
        ("#DIV/0!", None, "line 2: annotator is '#DIV/0!', a formula's error"),
    ],
)
def test_a_csv_that_a_spreadsheet_has_saved(annotator, expected, message, cli, tmp_path):
    payload = exported(1, DOG)["data"]["coherence_parcel"]
    rows = [
        "ID;Annotation_ID;annotator;coherence_parcel;label;evidence",
        f"1;4;{annotator};{payload};{YES};1.0",
    ]
    (tmp_path / "export.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    done = cli("convert", tmp_path / "export.csv")
    assert message in done.err
    found = answers(json.loads(done.out)) if done.status == 0 else None
    assert found == (expected if expected is None else dict.fromkeys(expected, (YES, [[1]])))


def test_an_edit_that_is_undone_leaves_each_annotation_once(pulled):
    cat = DOG | {"hypothesis": "SpeakerB has a cat."}
    tasks = [exported(1, DOG, result(YES, [0])), exported(2, cat, result(YES, [1])), exported(3, DOG)]
    for pushes in (1, 2, 3):
        [record] = pulled(*tasks[:pushes])
    assert [(version["hypothesis"], answers(version)) for version in (record, *record["superseded"])] == [
        (DOG["hypothesis"], {"a": (YES, [[0]])}),
        (DOG["hypothesis"], {}),
        (cat["hypothesis"], {"a": (YES, [[1]])}),
    ]


def overwritten(task, by, submitted):
    """The task after user `by` has saved another answer over its first annotation."""
    first, *others = task["annotations"]
    return task | {"annotations": [first | {"updated_by": by, "result": submitted}, *others]}


def test_an_answer_saved_over_anothers_counts_for_the_person_who_gave_it(pulled):
    task = exported(1, DOG, result(YES, [0]))
    pulled(task)
    for _ in range(2):
        [record] = pulled(overwritten(task, 2, result(YES, [2])))
        assert answers(record) == {"a": (YES, [[0]]), "b": (YES, [[2]])}
        assert [entry.get("saw") for entry in record["annotations"]] == [None, ["answers"]]


def test_an_overwritten_answer_that_the_first_release_pulled_loses_the_wrong_name(pulled, caplog):
    task = exported(1, DOG, result(YES, [2]), result(YES, [1]))
    pulled(task)
    assert answers(pulled(overwritten(task, 2, result(YES, [2])))[0]) == {"b": (YES, [[1]])}
    assert "b overwrote the answer of a on 'dog'. It is not counted" in caplog.text


def test_an_answer_that_another_person_saves_unchanged_stays_its_authors(pulled):
    task = exported(1, DOG, result(YES, [2]), result(YES, [1]))
    before = pulled(overwritten(task, 1, result(YES, [2])))
    assert pulled(overwritten(task, 2, result(YES, [2]))) == before


def test_an_answer_that_is_overwritten_twice_leaves_each_person_theirs(pulled):
    task = exported(1, DOG, result(YES, [0]))
    for user in (1, 2, 3):
        [record] = pulled(overwritten(task, user, result(YES, [user - 1])))
    assert answers(record) == {"a": (YES, [[0]]), "b": (YES, [[1]]), "user 3": (YES, [[2]])}


def test_annotations_that_change_after_a_merge_are_no_hand_correction(pulled, file, cli, tmp_path):
    pulled(exported(1, DOG, result(YES, [0]), result(YES, [0])))
    cli("merge", file, "-o", tmp_path / "gold.jsonl")
    (tmp_path / "gold.jsonl").replace(file)
    pulled(exported(1, DOG, result(YES, [2]), result(YES, [2])))
    assert cli("merge", file, "-o", tmp_path / "gold.jsonl", "--json").json["unanimous"] == ["dog"]
    assert read_lines(tmp_path / "gold.jsonl")[0]["evidence"] == [[2]]
