"""Tasks as the server would hold them, for the tests that need no server."""

from types import SimpleNamespace

from coherence.annotation.label_studio.pages import page_for
from coherence.annotation.label_studio.pull import pull_project
from coherence.annotation.label_studio.tasks import Presentation, new_task
from coherence.io.output import Output
from coherence.options.reading import ReadingOptions
from coherence.tasks import parse_example, task_for


def example(record):
    return parse_example(record)


def task(record, purpose="annotation", show_label=False):
    one = example(record)
    return new_task(one, Presentation(page_for(task_for([one])), purpose, show_label, {}))


def exported(id, record, *results, purpose="annotation"):
    """A task of the JSON export, with one annotation each by users 1, 2, ..."""
    annotations = [
        {"id": 10 * id + user, "completed_by": user, "result": result}
        for user, result in enumerate(results, start=1)
    ]
    return {"id": id, "project": 1, "annotations": annotations, **task(record, purpose).for_import()}


def pull_into(file, tasks, names=None, created="2025", overwrite=False):
    """A pull from a server whose export is these tasks."""
    client = SimpleNamespace(
        project=lambda id: SimpleNamespace(id=id, created=created, config='className="coherence qa"'),
        export=lambda project: tasks,
        names=lambda: names or {1: "a", 2: "b"},
        link=lambda project: "link",
    )
    return pull_project(client, 1, Output(file, overwrite), ReadingOptions())
