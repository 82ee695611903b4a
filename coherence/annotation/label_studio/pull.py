"""Fetch a project's examples and annotations into a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coherence.annotation.label_studio.client import Client
from coherence.annotation.label_studio.combine import combine
from coherence.data.examples import inspect
from coherence.data.formats import native
from coherence.data.formats.base import Fields
from coherence.data.formats.label_studio.export import Collected, Overwritten, collect, link, origin
from coherence.data.formats.label_studio.submissions import from_task
from coherence.data.records import refuse
from coherence.errors import CoherenceError, count, warn
from coherence.io.output import locked, write_records, writing
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.schemas.examples import Example


@dataclass(repr=False)
class Pulled(Result):
    """The result of `pull`."""

    project: int
    url: str
    path: Path
    collected: Collected
    records: list[Fields]
    """All that the file now holds."""

    @property
    def recovered(self) -> list[Overwritten]:
        """The overwritten annotations that the file has from an earlier pull."""
        sources = [origin(entry) for record in self.records for entry in record.get("annotations") or ()]
        kept = {
            (source.get("task"), source.get("annotation")) for source in sources if "overwrote" not in source
        }
        return [lost for lost in self.collected.overwritten if (lost.task, lost.annotation) in kept]

    def to_dict(self) -> Fields:
        found, recovered = self.collected, self.recovered
        return {
            "project": self.project,
            "examples": len(self.records),
            "annotations": len(found.used),
            "skips": found.skips.total(),
            "drafts": found.drafts,
            "invalid": [invalid._asdict() | {"url": link(self.url, invalid)} for invalid in found.invalid],
            "text_changed": found.stale,
            "overwritten": [
                {"id": lost.id, "annotator": lost.annotator, "by": lost.by, "url": link(self.url, lost)}
                | {"recovered": lost in recovered}
                for lost in found.overwritten
            ],
            "derived": len(found.records) - len(found.payloads),
        }

    def blocks(self) -> Iterator[str]:
        found = self.collected
        used, examples = count(len(found.used), "annotation"), count(len(found.records), "example")
        skips, drafts = count(found.skips.total(), "skip"), count(found.drafts, "draft")
        yield f"Pulled {used} of {examples} into {self.path}"
        yield f"Not used: {skips}, {drafts}, {len(found.invalid):,} invalid"
        if derived := len(found.records) - len(found.payloads):
            yield f"Evidence derived from the label, with no annotator: {derived:,}"
        if found.overwritten:
            yield f"Overwritten: {len(found.overwritten):,}, of which {len(self.recovered):,} recovered"


def fetch(client: Client, project: int) -> Collected:
    tasks, names = client.export(project), client.names()
    return collect(from_task(task, names) for task in tasks)


def pull_project(client: Client, project: int, path: Path) -> Pulled:
    client.project(project)
    found = fetch(client, project)
    if not found.records:
        raise CoherenceError(f"project {project} has no tasks that `coherence studio push` made")
    # Read after the download, which takes a while, so that an edit saved meanwhile is kept.
    with locked(path):
        records, warnings = combine(_already_in(path), found, path)
        with writing(path) as file:
            write_records(file, records, path.suffix)
    pulled = Pulled(project, client.link(project), path, found, records)
    for warning in (*found.warnings(pulled.url, pulled.recovered), *warnings):
        warn(warning)
    return pulled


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
