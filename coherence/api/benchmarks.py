"""`audit_suite`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from coherence.auditing.suite.benchmarks import find_tasks
from coherence.auditing.suite.given_scores import Score, read_scores
from coherence.auditing.suite.methods import audit_task
from coherence.auditing.suite.result import SuiteResult
from coherence.data.files import check_writable, output_file, tracking_inputs
from coherence.errors import CoherenceError, collecting_warnings, note
from coherence.reporting.tables import formats
from coherence.schemas.settings import Settings


@tracking_inputs()
def audit_suite(
    folder: str | Path,
    *more_folders: str | Path,
    scores: str | Path | Mapping[str, Mapping[str, Score]] | None = None,
    output: str | Path | None = None,
    format: Literal["latex", "markdown", "csv", "tsv"] | None = None,
    overwrite: bool = False,
    seed: int = 0,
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
    table_format = _format_of(Path(output), format, overwrite) if output else None
    benchmark, tasks = find_tasks([Path(path) for path in (folder, *more_folders)])
    settings, audits = Settings.of(language=benchmark.language, seed=seed), []
    with collecting_warnings() as warnings:
        models = {} if scores is None else read_scores(scores, benchmark)
        for number, files in enumerate(tasks, start=1):
            note(f"Task {number} of {len(tasks)}: {files.name}")
            audits.append(audit_task(files, settings))
    result = SuiteResult(benchmark, audits, models, seed, warnings)
    if output and table_format:
        with output_file(output) as file:
            file.write(result.table(table_format))
    return result


def _format_of(output: Path, format: str | None, overwrite: bool) -> str:
    """The table's format. A file that cannot be written is refused before the minutes of work."""
    check_writable(output)
    if output.resolve().exists() and not overwrite:
        raise CoherenceError(f"-o would replace {output}; choose another name, or pass --overwrite")
    if (name := format or formats.by_suffix(output)) is None:
        raise CoherenceError(f"-o {output} must end in .tex, .md, .csv or .tsv, or have a --format")
    return name
