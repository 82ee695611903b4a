"""The Label Studio projects of releases 0.1 and 0.2 still pull whole, and a later push loses nothing."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest

import coherence
from tests.annotation.conftest import no_other_server, owner, running_studio, studio  # noqa: F401
from tests.annotation.offline import pull_into
from tests.annotation.support import answers, needs_browser, needs_server
from tests.support import read_lines

RELEASED = Path(__file__).parent
STORED = RELEASED / "studio-0.2"
STUDIES = sorted(path.parent.name for path in STORED.glob("*/export.json"))


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def as_in_0_2(records):
    """Without the one key that a pull has added since."""
    return json.loads(json.dumps(records).replace(', "project_created": "2025"', ""))


@pytest.mark.parametrize("study", STUDIES)
def test_a_project_gives_the_files_that_it_gave(study, tmp_path):
    folder, names = STORED / study, {int(id): email for id, email in load(STORED / "users.json").items()}
    fresh, earlier = tmp_path / "fresh.jsonl", shutil.copy(folder / "pulled.jsonl", tmp_path / "old.jsonl")
    if study == "adjudicate":  # its verdicts are pulled into the file that was pushed
        shutil.copy(folder / "pushed.jsonl", fresh)
    for file in (fresh, earlier):
        printed = pull_into(file, load(folder / "export.json"), names).to_dict()
        assert as_in_0_2(read_lines(file)) == read_lines(folder / "pulled.jsonl")
        for key, value in load(folder / "pull.json").items():
            assert key == "project" or (
                len(printed[key]) == len(value) if key == "invalid" else printed[key] == value
            )

    merged = shutil.copy(folder / "merged.jsonl", tmp_path / "merged.jsonl")
    for source in ("pulled.jsonl", "merged.jsonl"):
        coherence.merge(folder / source, merged, overwrite=True)
        assert read_lines(merged) == read_lines(folder / "merged.jsonl")


@needs_server
@pytest.mark.parametrize("study", STUDIES)
def test_a_later_push_locks_the_page_and_changes_no_answer(study, studio, tmp_path):  # noqa: F811
    project, _ = studio.restore(STORED / study, f"released {uuid4().hex}")
    [pushed] = (STORED / study).glob("pushed.*")
    before = coherence.pull(project, tmp_path / "before.jsonl").records
    work = {task["id"]: task["annotations"] for task in studio.tasks(project)}

    done = coherence.push(pushed, project=project).to_dict()
    assert (done["created"], done["updated"], done["text_changed"]) == (0, 0, [])
    assert 'name="unlocked"' in studio.api("GET", f"projects/{project}")["label_config"]
    results = [
        {id: [one["result"] for one in made] for id, made in tasks.items()}
        for tasks in (work, {task["id"]: task["annotations"] for task in studio.tasks(project)})
    ]
    assert results[0] == results[1]
    assert coherence.pull(project, tmp_path / "after.jsonl").records == before


@needs_browser
def test_old_tasks_can_be_annotated_under_todays_rules(studio, owner, tmp_path):  # noqa: F811
    def open_example(folder, id, cue):
        project, _ = studio.restore(folder, f"released {uuid4().hex}")
        task = studio.task_ids(project)[id]
        for annotation in studio.api("GET", f"tasks/{task}/annotations"):
            studio.api("DELETE", f"annotations/{annotation['id']}")
        assert coherence.push(folder / "pushed.jsonl", project=project).to_dict()["created"] == 0
        owner.page.goto(f"{studio.url}/projects/{project}/data?task={task}")
        owner.see(cue)
        return lambda: {
            r["id"]: answers(r) for r in coherence.pull(project, tmp_path / f"{project}.jsonl").records
        }[id]

    first = read_lines(RELEASED / "0.1/pushed.jsonl")[0]
    pulled = open_example(RELEASED / "0.1", first["id"], first["hypothesis"])
    owner.submit("e 2")
    assert pulled() == {owner.email: ("entailment", [[1]])}

    pulled = open_example(STORED / "three-stories", "apart", "No rain.")
    owner.refused("a 1 3", "highlighted in story A")
    owner.submit("b")
    assert pulled() == {owner.email: (1, [[0, 2]])}
