"""Find the project that a push is meant for, or create it."""

import time
from pathlib import Path

from markdown_it import MarkdownIt

from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.payload import Purpose
from coherence.data.named import bundled
from coherence.errors import CoherenceError
from coherence.studio import client as api
from coherence.studio.client import Client, NoAnswer, Project
from coherence.studio.pages import layout, task_of

SHORTEST_TITLE, LONGEST_TITLE = 3, 50

_PAGE_KEYS = ("question", "notice", "label", "evidence", "evidence_2", "evidence_3", "parcel")
_RARELY_USED = (
    *("inner_id", "annotations_results", "annotations_ids", "predictions_score", "predictions_results"),
    *("predictions_model_versions", "total_predictions", "file_upload", "storage_filename", "created_at"),
    *("updated_at", "updated_by", "avg_lead_time", "draft_exists"),
)


def default_title(data: str, purpose: Purpose) -> str:
    name = Path(data).stem.strip()
    title = name if purpose == "annotation" else f"{name} {purpose}"
    return title if len(title) >= SHORTEST_TITLE else f"{title} examples".strip()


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


def settings(config: str, annotators: int) -> Fields:
    guide = MarkdownIt("js-default").render(bundled("guide.md").read_text(encoding="utf-8"))
    style = layout("guide.css")
    return {
        "label_config": config,
        "expert_instruction": f'<style>{style}</style><div class="coherence-guide">{guide}</div>',
        "maximum_annotations": annotators,
        "show_collab_predictions": True,
    }


def tidy_table(client: Client, project: int) -> None:
    """Hide the columns of the task table that only the page needs."""
    hidden = [f"tasks:data.coherence_{key}" for key in _PAGE_KEYS] + [f"tasks:{key}" for key in _RARELY_USED]
    narrow = [*hidden, "tasks:id", "tasks:completed_at", "tasks:cancelled_annotations", "tasks:annotators"]
    columns = {"explore": hidden, "labeling": narrow}
    client.ensure_view(
        project, {"title": "Examples", "type": "list", "target": "tasks", "hiddenColumns": columns}
    )
