"""Push, pull and status against the real server."""

import json

import pytest

from tests.annotation.support import answers, counts, judged, needs_server, result, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

pytestmark = needs_server


def test_push_then_pull_loses_nothing(push, pull, data, studio):
    records = [
        dialogue("z", evidence=[[2], [0, 1]], extra={"big": 2**70, "none": None, "data": ["\u2028", 1.5]}),
        dialogue("007", units=["Plain.", {"speaker": "B", "text": "$5 <b>", "at": 3}], note="secret-note"),
        unlabelled(dialogue("7", annotations=[judged("a1", "entailment", [[1]], note="mine", mood="ok")])),
        dialogue("=1+1", label="not_entailment", evidence=None),
    ]
    project = push(data(*records)).json["project"]
    assert pull(project)[1] == records
    assert counts(push(data(*records))) == (0, 0, 4)

    records[1]["note"] = "changed"
    records[2]["hypothesis"] = "Another text."
    records[1:1] = [dialogue("new-1"), dialogue("new-2")]
    assert counts(push(data(*records), "--project", project, "--annotators", 3)) == (2, 2, 2)
    assert pull(project, "again.jsonl")[1] == records
    assert sorted(studio.ids(project)) == sorted(record["id"] for record in records)
    settings = studio.api("GET", f"projects/{project}")
    assert settings["maximum_annotations"] == 3
    assert "<h3>An answer needs its question</h3>" in settings["expert_instruction"]


def test_no_task_gives_the_gold_away(push, data, studio):
    twins = [dialogue("x", hint="secret"), dialogue("y", label="not_entailment", evidence=[])]
    first, second = studio.tasks(push(data(*twins)).json["project"])
    different = {key for key in first["data"] if first["data"][key] != second["data"][key]}
    assert different == {"coherence_id", "coherence_parcel"}
    assert "secret" not in json.dumps(first)
    assert first["predictions"] == first["annotations"] == []


def test_what_is_not_used_is_counted_and_stops_nothing(push, pull, data, studio, cli):
    project = push(data(*(unlabelled(dialogue(name)) for name in "abcde"))).json["project"]
    task, other = studio.task_ids(project), studio.new_user()
    studio.submit(task["a"], result("entailment", [0]), lead_time=99)
    studio.submit(task["a"], result("entailment", [2, 1], [0], note="second go"), lead_time=4)
    studio.submit(task["a"], result("not_entailment"), by=other)
    studio.submit(task["b"], result("entailment", [1]), was_cancelled=True)
    studio.api("POST", f"tasks/{task['c']}/drafts", json={"result": result("entailment", [1])})
    bad = {
        "d": studio.submit(task["d"], result("contradiction", [1]), by=other),
        "e": studio.submit(task["e"], result("entailment", [7]), by=other),
    }
    studio.submit(task["e"], result("entailment", [1]), lead_time=8)
    foreign = {key: value for key, value in studio.tasks(project)[0]["data"].items() if "parcel" not in key}
    studio.api("POST", f"projects/{project}/import", json=[{"data": foreign}])

    done, records = pull(project)
    assert [answers(one) for one in records] == [
        {studio.email: ("entailment", [[1, 2], [0]]), other["email"]: ("not_entailment", [])},
        *({}, {}, {}),
        {studio.email: ("entailment", [[1]])},
    ]
    assert (done.json["annotations"], done.json["skips"], done.json["drafts"]) == (3, 1, 1)
    links = [f"{studio.url}/projects/{project}/data?task={task[n]}&annotation={bad[n]}" for n in "de"]
    assert [one["url"].split("&tab=")[0] for one in done.json["invalid"]] == links
    for words in (
        *links,
        "'contradiction' is not one of",
        "7 is out of range",
        "1 task that coherence did not",
    ):
        assert words in done.err

    status = cli("studio", "status", "--project", project, "--json").json
    assert (status["finished"], status["drafts"]) == (1, 1)
    assert status["annotators"][studio.email] == {
        "annotated": 2,
        "skipped": 1,
        "invalid": 0,
        "left": 2,
        "median_seconds": 6,
    }
    assert status["annotators"][other["email"]]["invalid"] == 2
    assert "1 of 5 examples finished" in cli("studio", "status", "--project", project).out
    assert push.title in cli("studio", "status").out


def test_annotations_never_move_to_a_changed_text(push, pull, data, studio):
    old = [unlabelled(dialogue(name)) for name in "abc"]
    project = push(data(*old)).json["project"]
    task = studio.task_ids(project)
    studio.submit(task["a"], result("entailment", [1]))
    studio.api("POST", f"tasks/{task['c']}/drafts", json={"result": result("entailment", [1])})
    new = [one | {"hypothesis": "SpeakerB has a cat."} for one in old]

    pushed = push(data(*new))
    assert (counts(pushed), pushed.json["text_changed"]) == ((0, 1, 0), ["a", "c"])
    assert "changed after it was annotated: 'a', 'c'" in pushed.err
    assert task["b"] not in studio.task_ids(project).values()  # a page left open on it cannot be submitted
    fresh = pull(project)[1]
    assert (fresh[0]["hypothesis"], len(fresh[0]["annotations"])) == (old[0]["hypothesis"], 1)
    done, kept = pull(project, "data.jsonl")
    assert kept == new
    assert "has another text than the project" in done.err

    assert counts(push(data(*new), "--reannotate")) == (2, 0, 1)
    assert counts(push(data(*new), "--reannotate")) == (0, 0, 3)
    done, records = pull(project, "again.jsonl")
    [before] = records[0].pop("superseded")
    assert (before["hypothesis"], before["annotations"]) == (old[0]["hypothesis"], fresh[0]["annotations"])
    assert (records, done.json["text_changed"]) == (new, ["a"])
    assert studio.api("GET", f"tasks/{task['a']}")["is_labeled"]  # out of the queue, but kept


def test_a_pull_keeps_local_work_and_can_be_pushed_back(push, pull, data, studio, tmp_path):
    project = push(data(*(unlabelled(stories(name)) for name in "ab"))).json["project"]
    task = studio.task_ids(project)
    made = {name: studio.submit(task[name], result("B", [1, 2])) for name in "ab"}
    records = pull(project)[1]
    assert counts(push(tmp_path / "pulled.jsonl")) == (0, 0, 2)

    records[0]["annotations"][0]["evidence"] = [[0, 1]]
    records[1]["annotations"].append(judged("offline", 0, [[1]]))
    write_lines(tmp_path / "pulled.jsonl", [*records, stories("only-here")])
    studio.api("PATCH", f"annotations/{made['b']}/", json={"result": result("B", [1])})
    done, records = pull(project)
    assert done.err == ""
    assert [answers(one) for one in records] == [
        {studio.email: (1, [[0, 1]])},
        {studio.email: (1, [[1]]), "offline": (0, [[1]])},
        {},
    ]


def test_a_task_annotated_during_a_push_is_not_deleted(push, data, studio):
    from coherence.annotation.label_studio.client import Client

    project = push(data(*(dialogue(name) for name in "abc"))).json["project"]
    task = studio.task_ids(project)
    studio.submit(task["a"], result("not_entailment"))
    Client.find().delete_untouched(project, [task["a"], task["b"]])
    assert studio.ids(project) == ["a", "c"]


def test_data_that_does_not_belong_in_a_project_is_refused(push, data, studio, cli):
    project = push(data(unlabelled(dialogue())), "--three-way").json["project"]
    assert counts(push(data(unlabelled(dialogue())))) == (0, 0, 1)
    assert "holds entailment examples" in push(data(stories())).err
    studio.submit(studio.task_ids(project)["dog"], result("neutral"))
    assert "offers the labels" in push(data(dialogue(label="not_entailment", evidence=[]))).err
    assert "is for annotation" in push(data(dialogue()), "--review").err
    assert "3 to 50 characters" in push(data(dialogue()), "--title", "ab").err
    assert "has no project 999999" in push(data(dialogue()), "--project", 999_999).err
    empty = studio.api("POST", "projects", json={"title": push.title})["id"]
    assert f"the projects {project}, {empty} are all called" in push(data(dialogue())).err
    assert counts(push(data(stories()), "--project", empty)) == (1, 0, 0)
    assert "coherence choice" in studio.api("GET", f"projects/{empty}")["label_config"]
    assert studio.ids(project) == ["dog"]


@pytest.mark.parametrize("kind", ["JSON", "JSON_MIN", "CSV"])
@pytest.mark.parametrize("make", [dialogue, stories])
def test_convert_reads_the_export_buttons_files(kind, make, push, data, studio, cli, tmp_path):
    (yes, label), note = (("entailment",) * 2 if make is dialogue else ("B", 1)), 'a, "b"\nü'
    records = [unlabelled(make(name, evidence_2="mine")) for name in ("007", "b", "c")]
    project = push(data(*records)).json["project"]
    task, other = studio.task_ids(project), studio.new_user()
    studio.submit(task["007"], result(yes, [1], note=note), by=other)
    studio.submit(task["007"], result(yes, [0, 1], [1]))
    studio.submit(task["b"], result(yes, [1], [1, 2]), by=other)
    studio.submit(task["b"], result(yes, [1]), was_cancelled=True)
    export = tmp_path / "export"
    export.write_bytes(
        studio.http.get(f"{studio.url}/api/projects/{project}/export?exportType={kind}").content
    )

    converted = cli("convert", export)
    assert converted.status == 0, converted.err
    found = [json.loads(line) for line in converted.out.splitlines()]
    assert [answers(one) for one in found] == [
        {f"user {other['id']}": (label, [[1]]), "user 1": (label, [[0, 1], [1]])},
        {f"user {other['id']}": (label, [[1], [1, 2]])},
    ]
    assert [one["note"] for one in found[0]["annotations"] if "note" in one] == [note]
    assert [{key: one[key] for key in records[0]} for one in found] == records[:2]


def span_labels(record, label, evidence):
    size = len(record.get("units") or record["stories"][0])
    spans = [set(range(first, last + 1)) for first in range(size) for last in range(first, size)]
    return label, [any(set(one) <= span for one in evidence) for span in spans]


@pytest.mark.parametrize(("name", "size"), [("ce", 172), ("art", 189)])
def test_the_authors_annotations_survive(name, size, request, push, pull, studio, cli, tmp_path):
    """Twice: in the payload, and as the page's controls, each submitted unchanged by a reviewer."""
    source = request.getfixturevalue(name)
    original = [json.loads(line) for line in cli("convert", source).out.splitlines()]
    project = push(source, "--review").json["project"]
    assert (pull(project, "first.jsonl")[1], len(original)) == (original, size)

    accept = {"model_version": ["coherence"], "selectedItems": {"all": True, "excluded": []}}
    studio.api("POST", f"dm/actions?id=predictions_to_annotations&project={project}", json=accept)
    assert pull(project)[0].json["annotations"] == size
    assert (
        len(cli("merge", tmp_path / "pulled.jsonl", "-o", tmp_path / "m", "--json").json["adjudicated"])
        == size
    )
    merged = read_lines(tmp_path / "m")
    assert [span_labels(one, one["label"], one["evidence"]) for one in merged] == [
        span_labels(one, one["label"], one["evidence"]) for one in original
    ]
