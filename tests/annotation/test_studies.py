"""Studies that leave the straight path, against the real server: edited files, shortcuts, second studies."""

import csv
from random import Random
from uuid import uuid4

from tests.annotation.support import answers, counts, judged, needs_server, result, unlabelled
from tests.support import dialogue, write_lines

pytestmark = needs_server

YES, NO = "entailment", "not_entailment"


def write_rows(path, hypotheses):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("premise", "hypothesis"), *(("One. Two. Six.", h) for h in hypotheses)])
    return path


def shown(studio, project):
    """By task, the hypothesis on its page."""
    return {task["id"]: task["data"]["coherence_text"] for task in studio.tasks(project)}


def test_rows_without_ids_are_matched_by_their_text(push, pull, studio, cli, tmp_path):
    file, rows = tmp_path / "rows.csv", [f"Claim number {n}." for n in range(10)]
    project = push(write_rows(file, rows)).json["project"]
    task = {text: id for id, text in shown(studio, project).items()}
    studio.submit(task[rows[6]], result(YES, [1]))
    rows[4:4] = [f"Claim number {n}." for n in range(10, 15)]
    assert counts(push(write_rows(file, rows))) == (5, 0, 10)
    assert counts(push(write_rows(file, rows[1:]))) == (0, 0, 14)
    cli("convert", write_rows(file, rows), "-o", tmp_path / "converted.jsonl")
    for name in ("pulled.jsonl", "converted.jsonl"):
        records = pull(project, name)[1]
        assert [record["hypothesis"] for record in records] == rows
        assert [record["hypothesis"] for record in records if answers(record)] == ["Claim number 6."]


def test_an_edit_among_new_rows_needs_ids_and_is_never_doubled(push, pull, studio, tmp_path):
    def write(rows):
        with file.open("w", newline="") as out:
            csv.writer(out).writerows(rows)
        return file

    file, more = tmp_path / "rows.csv", [("A: Tea?\nB: Yes.", f"Claim {n}.") for n in range(5)]
    header, other = ("premise", "hypothesis"), ("A: Hi.\nB: Hello.", "They meet.")
    typo, fixed = ((f"A: Is it off?\nB: {reply}", "It is on.") for reply in ("On.", "No."))
    project = push(write([header, other, typo])).json["project"]
    studio.submit(studio.task_ids(project)["2"], result(YES, [0, 1]))

    rows = [other, fixed, *more]
    refused = push(write([header, *rows]), "--keep-annotations")
    assert (refused.status, "Give each row an id" in refused.err, studio.ids(project)) == (
        1,
        True,
        ["1", "2"],
    )
    pushed = push(
        write([("id", *header), *((n, *row) for n, row in enumerate(rows, 1))]), "--keep-annotations"
    )
    assert (counts(pushed), pushed.json["corrected"]) == ((5, 1, 1), ["2"])
    assert [bool(answers(record)) for record in pull(project)[1]] == [False, True, *[False] * 5]


def test_a_typo_fix_keeps_annotations_and_another_text_replaces_them(push, pull, data, studio, cli, tmp_path):
    typo = unlabelled(dialogue("typo", hypothesis="SpeakerB has a dgo."))
    moved = unlabelled(dialogue("moved"))
    project, other = push(data(typo, moved)).json["project"], studio.new_user()
    task = studio.task_ids(project)
    studio.submit(task["typo"], result(YES, [1]))
    for by in (None, other):
        studio.submit(task["moved"], result(YES, [1]), by=by)
    pull(project)

    edited = data(typo | {"hypothesis": "SpeakerB has a dog."}, moved | {"units": moved["units"][::-1]})
    assert "pass --keep-annotations" in push(edited).err
    pushed = push(edited, "--keep-annotations")
    assert (pushed.json["corrected"], pushed.json["text_changed"]) == (["typo"], ["moved"])
    assert counts(push(edited, "--reannotate")) == (1, 0, 1)
    studio.submit(task["typo"], result(YES, [1]), by=other)
    studio.submit(studio.task_ids(project)["moved"], result(NO))

    done, (fixed, replaced) = pull(project)
    assert (fixed["hypothesis"], replaced["units"]) == ("SpeakerB has a dog.", moved["units"][::-1])
    assert {entry["annotator"]: entry.get("corrections") for entry in fixed["annotations"]} == {
        studio.email: [{"was": "SpeakerB has a dgo.", "now": "SpeakerB has a dog."}],
        other["email"]: None,
    }
    assert answers(replaced) == {studio.email: (NO, [])}
    [old] = replaced["superseded"]
    assert (old["units"], len(old["annotations"])) == (moved["units"], 2)
    assert "now has the project's new text for 'moved'" in done.err
    merged = cli("merge", tmp_path / "pulled.jsonl", "-o", tmp_path / "gold.jsonl", "--json").json
    assert (merged["unanimous"], merged["waiting"]) == (["typo"], ["moved"])


def test_random_edits_leave_every_annotation_on_its_text_once(push, pull, data, studio):
    rng, people, made = Random(1), [studio.new_user() for _ in range(3)], {}

    def fresh():
        return " ".join("".join(rng.choices("abcdefghij", k=6)) for _ in range(4))

    def typo(text):
        place = rng.randrange(1, len(text) - 1)
        return text[:place] + rng.choice("xyz") + text[place:]

    rows = [(f"id-{n}", fresh()) for n in range(8)]
    first_texts = dict(rows)
    for step in range(8):
        for edit in rng.choices(["insert", "delete", "move", "typo", "rewrite", "undo"], k=4) if step else ():
            name, text = rows.pop(place := rng.randrange(len(rows)))
            if edit == "insert":
                rows[place:place] = [(name, text), (f"id-{fresh()[:6]}", fresh())]
            elif edit == "move":
                rows.insert(rng.randrange(len(rows) + 1), (name, text))
            elif edit == "undo":
                rows.insert(place, (name, first_texts.get(name, text)))
            elif edit != "delete":
                rows.insert(place, (name, typo(text) if edit == "typo" else fresh()))
        file = data(*(unlabelled(dialogue(name, hypothesis=text)) for name, text in rows))
        project = push(file, "--reannotate", *["--keep-annotations"] * (step % 2)).json["project"]

        pages = shown(studio, project)
        tasks = {text: id for id, text in sorted(pages.items())}
        for _, text in rng.sample(rows, 3):
            done = {email for email, _, task in made.values() if pages[task] == text}
            if person := next((person for person in people if person["email"] not in done), None):
                note = f"note {len(made)}"
                studio.submit(tasks[text], result(YES, [1], note=note), by=person)
                made[note] = person["email"], text, tasks[text]

        if step in (1, 2, 5):  # some texts are replaced before their annotations were ever pulled
            continue
        records, found = pull(project)[1], []
        texts = [record["hypothesis"] for record in records]
        assert (len(set(texts)), {text for _, text in rows} - set(texts)) == (len(texts), set())
        for version in (version for record in records for version in (record, *record.get("superseded", ()))):
            for entry in version.get("annotations", ()):
                changes = entry.get(
                    "corrections", [{"was": version["hypothesis"], "now": version["hypothesis"]}]
                )
                assert changes[-1]["now"] == version["hypothesis"]
                found.append((entry["note"], entry["annotator"], changes[0]["was"]))
        assert sorted(found) == sorted((note, email, text) for note, (email, text, _) in made.items())


def test_only_what_needs_a_person_is_sent(push, pull, data, studio, cli, tmp_path):
    records = [
        dialogue("no", label=NO, evidence=None),
        dialogue("yes", evidence=None),
        dialogue("short", units=["A beagle."], evidence=None),
        unlabelled(dialogue("open")),
        dialogue("last", label=NO, evidence=None),
    ]
    project = push(data(*records[:2])).json["project"]
    assert push(data(*records), "--only-needed").json["derived"] == 3
    assert studio.ids(project) == ["yes", "open"]
    records[3]["hypothesis"] = "Its task is replaced, and carries the others still."
    assert counts(push(data(records[3]), "--annotators", 2, "--project", project)) == (
        0,
        1,
        0,
    )
    for by in (None, studio.new_user()):
        studio.submit(studio.task_ids(project)["yes"], result(YES, [1]), by=by)

    data(*records)
    for name in ("pulled.jsonl", "data.jsonl"):
        done, pulled = pull(project, name)
        assert done.err == ""
        assert [(record.get("evidence"), record.get("evidence_source")) for record in pulled] == [
            ([], "derived"),
            (None, None),
            ([[0]], "derived"),
            (None, None),
            ([], "derived"),
        ]
    agreement = cli("agreement", tmp_path / "pulled.jsonl", "--json")
    assert (agreement.json["examples"], "3 examples with derived evidence" in agreement.err) == (1, True)
    merged = cli("merge", tmp_path / "pulled.jsonl", "-o", tmp_path / "gold.jsonl", "--json").json
    assert (merged["derived"], merged["unanimous"]) == (["no", "short", "last"], ["yes"])
    assert cli("studio", "status", "--project", project, "--json").json["examples"] == 2
    assert (counts(again := push(data(*records))), again.json["derived"]) == ((0, 0, 2), 3)
    assert counts(push(data(*records), "--no-only-needed")) == (3, 0, 2)
    assert [record["id"] for record in pull(project, "again.jsonl")[1]] == [r["id"] for r in records]


def test_a_project_remembers_how_it_was_pushed(push, data, studio):
    first, more = dialogue("first"), [dialogue("yes"), dialogue("no", label="contradiction", evidence=None)]
    project = push(data(first), "--only-needed", "--show-label", "--two-way", "--annotators", 3).json[
        "project"
    ]
    assert counts(push(data(first, *more))) == (1, 0, 1)
    assert ["Given label" in task["data"]["coherence_notice"] for task in studio.tasks(project)] == [True] * 2
    assert studio.api("GET", f"projects/{project}")["maximum_annotations"] == 3
    assert counts(push(data(first, *more), "--no-show-label")) == (0, 2, 0)
    assert counts(push(data(first, *more))) == (0, 0, 2)

    for_review = ("--title", f"{push.title} again")
    push(data(first), "--review", *for_review)
    assert counts(push(data(first, more[0]), *for_review)) == (1, 0, 1)


def test_a_namesake_with_the_same_ids_and_other_texts_is_not_guessed_at(studio, cli, tmp_path):
    def push(hypothesis, *options):
        return cli("studio", "push", write_lines(file, [dialogue(hypothesis=hypothesis)]), "--json", *options)

    file = tmp_path / f"{uuid4().hex}.jsonl"
    project = push("SpeakerB has a dgo.").json["project"]
    assert f"To update it, pass --project {project}" in push("SpeakerB has a dog.").err
    assert push("SpeakerB has a dog.", "--keep-annotations").json["project"] == project


def test_an_edit_of_a_derived_example_reaches_the_pulled_file(push, pull, data):
    no, yes = dialogue("no", label=NO, evidence=None), dialogue("yes", evidence=None)
    for text in ("First.", "Second.", "Third."):
        project = push(data(no | {"hypothesis": text}, yes), "--only-needed").json["project"]
        if text != "Second.":
            record = pull(project)[1][0]
            assert (record["hypothesis"], record["evidence"]) == (text, [])


def test_a_file_with_a_short_name_gets_a_title(studio, cli, tmp_path):
    file = write_lines(tmp_path / "ce.json", [dialogue(uuid4().hex, hypothesis=uuid4().hex)])
    assert "ce examples" in cli("studio", "push", file).out


def test_ce_needs_a_person_for_a_third_of_its_examples(ce, push, pull, studio):
    project = push(ce, "--only-needed").json["project"]
    assert (len(studio.ids(project)), len(pull(project)[1])) == (57, 172)


def test_two_studies_with_one_file_name_get_two_projects(studio, cli, tmp_path):
    def adjudicate(*names, task):
        given = [judged(who, YES, [[n]], studio={"task": task}) for n, who in enumerate("ab")]
        records = [unlabelled(dialogue(name, hypothesis=name, annotations=given)) for name in names]
        return cli("studio", "push", write_lines(file, records), "--adjudicate", "--json")

    file = tmp_path / f"{uuid4().hex * 2}.jsonl"  # too long for a title
    first, second = adjudicate("dog", task=1), adjudicate("dog", task=2)
    assert first.json["project"] != second.json["project"]
    assert f"pass --project {first.json['project']}" in second.err
    for task, pushed in ((1, first), (2, second)):
        again = adjudicate("dog", "cat", task=task)
        assert (again.json["project"], counts(again)) == (pushed.json["project"], (1, 0, 1))


def test_three_way_can_be_added_until_someone_has_annotated(push, data, studio):
    records = [unlabelled(dialogue(name)) for name in "ab"]
    project = push(data(*records)).json["project"]
    assert "that this file lacks ('b')" in push(data(records[0]), "--three-way").err
    assert counts(push(data(*records), "--three-way")) == (0, 2, 0)
    assert [len(task["data"]["coherence_label"]) for task in studio.tasks(project)] == [3, 3]
