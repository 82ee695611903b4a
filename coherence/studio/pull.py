"""Fetch a project's examples and annotations into a file."""

from pathlib import Path
from typing import NamedTuple

from coherence.data.examples import inspect
from coherence.data.files import locked, write_json_lines, writing
from coherence.data.formats import native
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import Harvest, from_task, harvest
from coherence.data.records import refuse
from coherence.errors import CoherenceError, warn
from coherence.schemas.examples import Example
from coherence.schemas.settings import Settings
from coherence.studio.client import Client
from coherence.studio.combine import combine


class Pulled(NamedTuple):
    harvest: Harvest
    records: list[Fields]


def fetch(client: Client, project: int) -> Harvest:
    tasks, names = client.export(project), client.names()
    return harvest(from_task(task, names) for task in tasks)


def pull(client: Client, project: int, path: Path) -> Pulled:
    client.project(project)
    found = fetch(client, project)
    if not found.records:
        raise CoherenceError(f"project {project} has no tasks that `coherence studio push` made")
    # Read after the download, which takes a while, so that an edit saved meanwhile is kept.
    with locked(path):
        records, cautions = combine(_already_in(path), found, path)
        with writing(path) as file:
            write_json_lines(file, records)
    for caution in (*found.cautions(client.link(project)), *cautions):
        warn(caution)
    return Pulled(found, records)


def _already_in(path: Path) -> list[Example]:
    path = path.resolve()  # as it is written
    if not path.is_file() or not path.stat().st_size:
        return []
    try:
        found = inspect(path, Settings())
        refuse(path, found.problems)
    except CoherenceError as error:
        raise CoherenceError(f"{error}\nNothing was written; repair it, or pull into another file") from None
    if found.format != native.FORMAT.name:
        raise CoherenceError(f"{path} is in the {found.format} format, and would be replaced; choose another")
    return found.examples
