"""Store the Label Studio projects of release 0.2 that `tests/released/0.2` lacks, a folder for each.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python -P tests/released/studio-0.2/store.py FOLDER

It needs `coherence studio start`, with COHERENCE_STUDIO_HOME set. The answers are scripted.
The stored files are never made again: they stand for what users have.
"""

import csv
import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from tests.annotation.support import Studio, question, result, review, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

YES, NO = "entailment", "not_entailment"
STUDIO = Studio(os.environ, "")
ANN, BO = (
    STUDIO.api("POST", "users/", json={"email": email, "username": email})
    for email in ("ann@example.org", "bo@example.org")
)


def run(*arguments):
    command = [sys.executable, "-P", "-m", "coherence", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def push(records, *options, file="pushed.jsonl"):
    if records:
        write_lines(Path(file), records)
    title = f"released {Path.cwd().name}"
    return json.loads(run("studio", "push", file, "--title", title, "--json", *options))["project"]


def answer(project, id, first, second=None):
    """On the example's newest task."""
    for person, given in ((ANN, first), (BO, second)):
        if given:
            STUDIO.submit(STUDIO.task_ids(project)[id], given, person, lead_time=4.0)


def typed(text, *alternatives):
    part = {"from_name": "answer", "to_name": "question", "type": "textarea", "value": {"text": [text]}}
    return [*result(None, *alternatives), part]


def three_stories():
    three = [["Mia left.", middle, "It was wet."] for middle in ("No rain.", "A drought.", "It poured.")]
    apart = [["It poured.", "Mia left.", "It was wet."] for _ in range(3)]
    apart[1][0], apart[2][2] = "No rain.", "It was dry."  # no tick can be valid
    records = [stories("two"), stories("three", stories=three), stories("apart", stories=apart)]
    project = push(list(map(unlabelled, records)))
    answer(project, "two", result("B", [1, 2]), result("B", [1, 2], [0, 1]))
    answer(project, "three", result("C", [1, 2]), result("C", [1, 2], note="Plain."))
    answer(project, "apart", result("A", [0, 2]))
    return project


def classification():
    records = [review(name, default_label="none", query=f"Review {name}?") for name in "abc"]
    project = push([records[0] | {"label": "Good"}, *records[1:]], "--labels", "bad")
    answer(project, "a", result("class-1", [0]), result("class-1", [0]))
    answer(project, "b", result("default"), result("class-2", [1]))
    return project


def questions():
    records = [
        question("given", answers=["Ghent"]),
        question("typed", question="Who built it?"),
        question("none", question="Who owns it?"),
    ]
    project = push(records, "--show-label")
    answer(project, "given", typed("Ghent", [0, 1]), typed("ghent.", [0, 1]))
    answer(project, "typed", typed("Ida", [0]), result("default"))
    answer(project, "none", result("default"))
    return project


def only_needed():
    records = [
        dialogue("no", hypothesis="SpeakerB has a cat.", label=NO, evidence=None),
        dialogue("yes", evidence=None),
        dialogue("short", units=["A beagle."], evidence=None),
        unlabelled(dialogue("open", hypothesis="SpeakerB has a pet.")),
    ]
    project = push(records, "--only-needed")
    answer(project, "yes", result(YES, [1]), result(YES, [1]))
    return project


def adjudicate():
    records = [unlabelled(dialogue(name, hypothesis=f"SpeakerB has a {name}.")) for name in ("dog", "pet")]
    write_lines(Path("first.jsonl"), records)
    first = json.loads(run("studio", "push", "first.jsonl", "--json"))["project"]
    answer(first, "dog", result(YES, [1]), result(YES, [1]))
    answer(first, "pet", result(YES, [0, 1]), result(NO, note="Unsure."))
    run("studio", "pull", "--project", first, "-o", "first.jsonl")
    run("merge", "first.jsonl", "-o", "pushed.jsonl")
    Path("first.jsonl").unlink()
    project = push(None, "--adjudicate")
    answer(project, "pet", result(YES, [1]))
    write_lines(Path("pulled.jsonl"), read_lines(Path("pushed.jsonl")))
    return project


def edited(hypothesis, option):
    records = [unlabelled(dialogue("edited", hypothesis=hypothesis)), unlabelled(dialogue("same"))]
    project = push(records)
    answer(project, "edited", result(YES, [1]))
    answer(project, "same", result(YES, [1]), result(YES, [1]))
    push([records[0] | {"hypothesis": "SpeakerB has a pet."}, records[1]], option)
    answer(project, "edited", None, result(YES, [0, 1]))
    return project


def reannotate():
    return edited("They talk about animals.", "--reannotate")


def keep_annotations():
    return edited("SpeakerB has a pte.", "--keep-annotations")


def rows_without_ids():
    for claims in (["It rains.", "Bo is late."], ["Something new.", "It rains.", "Bo is late."]):
        with Path("pushed.csv").open("w", newline="") as file:
            rows = [("premise", "hypothesis"), *(("One. Two.", claim) for claim in claims)]
            csv.writer(file, lineterminator="\n").writerows(rows)
        project = push(None, file="pushed.csv")
    answer(project, "1", result(YES, [1]), result(YES, [1]))
    return project


def store(project):
    Path("pull.json").write_text(run("studio", "pull", "--project", project, "-o", "pulled.jsonl", "--json"))
    run("merge", "pulled.jsonl", "-o", "merged.jsonl")
    export = STUDIO.api("GET", f"projects/{project}/export?exportType=JSON&download_all_tasks=true")
    Path("export.json").write_text(json.dumps(export) + "\n")
    settings = STUDIO.api("GET", f"projects/{project}")
    kept = {key: settings[key] for key in ("label_config", "maximum_annotations")}
    Path("project.json").write_text(json.dumps(kept) + "\n")


if __name__ == "__main__":
    root = Path(sys.argv[1])
    studies = (three_stories, classification, questions, only_needed, adjudicate, reannotate)
    for study in (*studies, keep_annotations, rows_without_ids):
        (folder := root / study.__name__.replace("_", "-")).mkdir()
        with chdir(folder):
            store(study())
    (root / "users.json").write_text(json.dumps({one["id"]: one["email"] for one in (ANN, BO)}) + "\n")
