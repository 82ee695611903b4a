"""Find the project that a push is meant for, or create it."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from coherence.annotation.annotations import text_digest
from coherence.annotation.label_studio import client as api
from coherence.annotation.label_studio.client import Client, NoAnswer, Project
from coherence.annotation.label_studio.edits import corrections
from coherence.annotation.label_studio.listing import Listing, by_example, earlier_texts
from coherence.annotation.label_studio.pages import Page, layout, task_of
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import origin
from coherence.data.formats.label_studio.payload import Purpose
from coherence.data.named import bundled
from coherence.errors import CoherenceError, warn
from coherence.schemas.examples import Example, as_record
from coherence.tasks import parse_example, task_for

SHORTEST_TITLE, LONGEST_TITLE = 3, 50

_PAGE_KEYS = ("question", "notice", "label", "evidence", "evidence_2", "evidence_3", "parcel")
_RARELY_USED = (
    *("inner_id", "annotations_results", "annotations_ids", "predictions_score", "predictions_results"),
    *("predictions_model_versions", "total_predictions", "file_upload", "storage_filename", "created_at"),
    *("updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)


def default_title(data: str, purpose: Purpose) -> str:
    """The data's name, cut or padded to a length that Label Studio takes."""
    suffix = "" if purpose == "annotation" else f" {purpose}"
    title = Path(data).stem.strip()[: LONGEST_TITLE - len(suffix)].strip() + suffix
    return title if len(title) >= SHORTEST_TITLE else f"{title} examples".strip()


def of_study(
    client: Client, title: str, examples: Sequence[Example], purpose: Purpose
) -> tuple[Project | None, Listing, str]:
    """Among `title`, `title (2)` and so on, the project of these examples; or else the first unused title."""
    listed = client.projects()
    titles = [title] + [f"{title[: LONGEST_TITLE - 6]} ({n})" for n in range(2, len(listed) + 2)]
    for project in (project for project in listed if project.title in titles):
        if not project.tasks:
            return project, {}, project.title
        if task_of(project.config) == examples[0].task:
            on_server = by_example(client.tasks(project.id))
            if _is_same_study(examples, on_server, purpose):
                return project, on_server, project.title
    used = {project.title: project.id for project in listed}
    if title in used:
        warn(
            f"project {used[title]} is called {title!r} too, but holds another study, so this gets a new "
            f"project. To add to that one, pass --project {used[title]}"
        )
    return None, {}, next(title for title in titles if title not in used)


def _is_same_study(examples: Sequence[Example], on_server: Listing, purpose: Purpose) -> bool:
    """Whether they share an example. To review or adjudicate, it must have the same annotations too."""
    if any(versions[-1].payload.purpose != purpose for versions in on_server.values()):
        return False
    task, texts = task_for(examples), earlier_texts(on_server)
    for example in examples:
        name = texts.get(text_digest(task, example))
        if name is None and example.id in on_server:
            pushed = parse_example(on_server[example.id][-1].payload.example)
            name = example.id if corrections(task, pushed, example) else None
        if name is None:
            continue
        here, there = _sources(as_record(example)), _sources(on_server[name][-1].payload.example)
        if purpose == "annotation" or here & there or not there:
            return True
    return False


def _sources(record: Fields) -> set[tuple[str, str]]:
    annotations = record.get("annotations") or ()
    return {(entry["annotator"], str(origin(entry).get("task"))) for entry in annotations}


def check_title(title: str) -> None:
    if not SHORTEST_TITLE <= len(title) <= LONGEST_TITLE:
        raise CoherenceError(
            f"Label Studio takes titles of {SHORTEST_TITLE} to {LONGEST_TITLE} characters, and {title!r:.80} "
            f"has {len(title)}; give another with --title"
        )


def by_title(client: Client, title: str) -> Project | None:
    same = [project for project in client.projects() if project.title == title]
    if len(same) > 1:
        ids = ", ".join(str(project.id) for project in same)
        raise CoherenceError(f"the projects {ids} are all called {title!r}; choose one with --project")
    return same[0] if same else None


def check_page(project: Project, task: str) -> None:
    """An empty project may be given our page. One with tasks must have it already."""
    if project.tasks and (kind := task_of(project.config)) != task:
        holds = f"holds {kind} examples" if kind else "was not made by coherence"
        raise CoherenceError(f"project {project.id} {holds}; push this {task} data to another with --title")


def create(client: Client, title: str, settings: Fields) -> Project:
    for pause in api.PAUSES:
        try:
            return client.create_project({"title": title} | settings)
        except NoAnswer:
            time.sleep(pause)
            if made := by_title(client, title):
                return made
    return client.create_project({"title": title} | settings)


def update(client: Client, project: Project, page: Page[Any], annotators: int, asked: int | None) -> None:
    """Give our page to an empty project, and today's to one of release 0.1. `asked` is `--annotators`."""
    if not project.tasks and project.config.strip() != page.config().strip():
        client.update_project(project.id, settings(page.config(), annotators))
        return
    if "Page version 1." in project.config:
        new = settings(page.config(has_old_tasks=True), annotators)
        of_page = ("label_config", "expert_instruction", "enable_empty_annotation")
        client.update_project(project.id, {key: new[key] for key in of_page})
    if asked not in (None, project.annotators):
        client.update_project(project.id, {"maximum_annotations": asked})


def settings(config: str, annotators: int) -> Fields:
    guide = MarkdownIt("js-default").render(bundled("guide.md").read_text(encoding="utf-8"))
    style = layout("guide.css")
    return {
        "label_config": config,
        "expert_instruction": f'<style>{style}</style><div class="coherence-guide">{guide}</div>',
        "maximum_annotations": annotators,
        "show_collab_predictions": True,
        "enable_empty_annotation": False,  # so a stray Ctrl+Enter brings no warning, which would end drafts
    }


def tidy_table(client: Client, project: int) -> None:
    """Hide the columns of the task table that only the page needs."""
    hidden = [f"tasks:data.coherence_{key}" for key in _PAGE_KEYS] + [f"tasks:{key}" for key in _RARELY_USED]
    narrow = [*hidden, "tasks:id", "tasks:completed_at", "tasks:cancelled_annotations", "tasks:annotators"]
    columns = {"explore": hidden, "labeling": narrow}
    client.ensure_view(
        project, {"title": "Examples", "type": "list", "target": "tasks", "hiddenColumns": columns}
    )
