"""Everything that would stop a file from being scored."""

from pathlib import Path

from coherence.data.examples import Inspection, inspect
from coherence.data.records import Problem
from coherence.schemas.settings import Settings
from coherence.tasks import task_for
from coherence.tasks.spans import MAX_UNITS, too_many_spans


def inspect_for_scoring(data: str | Path, settings: Settings) -> Inspection:
    """The file's own problems, and its annotated examples that have too many spans."""
    found = inspect(data, settings)
    for place, example in zip(found.places, found.examples, strict=True):
        if example.annotated and example.size > MAX_UNITS:
            spans = len(task_for([example]).spans(example))
            if fault := too_many_spans(example, spans, settings.max_spans):
                found.problems.append(Problem(place, fault, example.id))
    found.problems.sort(key=lambda problem: problem.place)
    return found
