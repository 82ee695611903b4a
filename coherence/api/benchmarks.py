"""`audit_suite`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Unpack

from coherence.api.keywords import public
from coherence.auditing.suite.benchmarks import audit_task, find_tasks
from coherence.auditing.suite.given_scores import Score, read_scores
from coherence.auditing.suite.result import SuiteResult
from coherence.errors import CoherenceError, collecting_warnings, note
from coherence.options.keywords import SuiteKeywords
from coherence.options.settings import Settings
from coherence.tables import formats


@public
def audit_suite(
    folder: str | Path,
    *more_folders: str | Path,
    scores: str | Path | Mapping[str, Mapping[str, Score]] | None = None,
    output: str | Path | None = None,
    format: Literal["latex", "markdown", "csv", "tsv"] | None = None,
    overwrite: bool = False,
    **options: Unpack[SuiteKeywords],
) -> SuiteResult:
    """Score baselines, a bag of words and mined rules on each task of SuperGLUE or Russian SuperGLUE.

    A folder holds the tasks' folders, or is one. `scores` are models' scores to compare with: a table's file,
    or a dictionary by model and task. `output` gets the table, in the format of its suffix.

    >>> _ = coherence.convert("starter-dialogues", "SuperGLUE/RTE/val.jsonl")
    >>> coherence.audit_suite("SuperGLUE", scores={"Mine": {"RTE": 50}}).findings[0]
    'Mine is no better than the majority on RTE (50.0 against 50.0).'
    """
    if format not in (None, *formats.FORMATS):
        raise CoherenceError(f"the format {format!r} is not one of {', '.join(formats.FORMATS)}")
    destination = formats.output_for(output, format, overwrite) if output else None
    benchmark, tasks = find_tasks([Path(path) for path in (folder, *more_folders)])
    settings, audits = Settings.of(language=benchmark.language, **options), []
    with collecting_warnings() as warnings:
        models = {} if scores is None else read_scores(scores, benchmark)
        for number, files in enumerate(tasks, start=1):
            note(f"Task {number} of {len(tasks)}: {files.name}")
            audits.append(audit_task(files, settings))
    result = SuiteResult(benchmark, audits, models, settings.seed, warnings)
    if destination:
        destination.write(result.table(format or formats.by_suffix(destination.path) or "markdown"))
    return result
