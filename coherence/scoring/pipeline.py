"""The stages, joined: read → select → plan → predict → evaluate."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from coherence import __version__
from coherence.data.dataset import Data, read
from coherence.data.joining import with_evidence
from coherence.data.selection import select
from coherence.errors import CoherenceError, count, warn
from coherence.io.runs import RunRecord
from coherence.metrics.bounds import can_be_bounded
from coherence.metrics.evaluation import Evaluation
from coherence.metrics.signature import signature
from coherence.models.precision import MAX_ERROR_BOUND
from coherence.options.reading import EvidenceOptions, SelectionOptions
from coherence.options.settings import Settings
from coherence.scoring.plan import Plan, has_only_chosen, plan
from coherence.scoring.predict import Predictions, Predictor, check, checked, only_asked, spec_of
from coherence.scoring.run import Run, figures_of
from coherence.scoring.warnings import run_warnings
from coherence.tasks import task_for


def planned(data: Data, full_set: "Data | None", options: Mapping[str, Any]) -> tuple[Plan, Settings]:
    """The first three stages, from a function's keywords. The settings also say how the data was read."""
    given = Settings.among(options)
    whole = with_evidence(read(data, given), EvidenceOptions.among(options).evidence)
    if has_only_chosen(whole.original) and not whole.is_subset:
        raise CoherenceError(
            f"{whole.name} has only the examples that were open for some model, which are no sample of their "
            "data. Give it as `evidence=` with the whole data, or with the saved run to `coherence rescore`"
        )
    dataset = select(whole, SelectionOptions.among(options), given.seed).with_classes_of(whole)
    settings = dataset.completing(given)
    made = plan(dataset, settings, None if full_set is None else read(full_set, settings))
    _check_chosen(made, settings)
    _check_full_set(made)
    return made, settings


def _check_full_set(plan: Plan) -> None:
    texts = {example.content() for example in plan.full_set or ()}
    if plan.full_dataset and plan.annotated and texts.isdisjoint(e.content() for e in plan.annotated):
        raise CoherenceError(
            f"`full_set=` {plan.full_dataset.name} has none of the annotated examples, so its accuracy "
            "cannot stand beside theirs; give the set that they were drawn from, read in the same way"
        )


def _check_chosen(plan: Plan, settings: Settings) -> None:
    if plan.is_chosen and not can_be_bounded(settings):
        raise CoherenceError(
            f"only the open examples of {plan.dataset.name} are annotated, so strict coherence needs "
            'every span under `protocol="stated"`, with neither `max_spans=` nor `window=`'
        )


def scored(plan: Plan, predictor: Predictor, *, check_leaks: bool = True) -> Run:
    """The last two stages. `check_leaks` warns of examples that the model was trained on."""
    predictor.check(plan)
    leaks = predictor.leaks(plan) if check_leaks else []
    answers, source = predictor.predict(plan)
    return evaluate(plan, Predictions(answers, source.with_warnings(leaks)), predictor.settings)


def evaluate(plan: Plan, predictions: Predictions, settings: Settings) -> Run:
    """The last stage: the figures, the signature and the warnings."""
    task, examples, source = plan.task, plan.examples, predictions.source
    answers, settings = plan.complete(predictions.answers), _to_record(plan, settings)
    figures = figures_of(
        plan, answers, settings, Evaluation.of(task, plan.probes.values(), answers, settings)
    )
    windowed = sum(map(len, plan.windowed.values()))
    figures = figures.model_copy(update={"windowed": windowed, "left_out": len(plan.left_out)})
    record = RunRecord(
        created=datetime.now(UTC),
        coherence_version=__version__,
        data=plan.dataset.name,
        full_set=plan.full_dataset.name if plan.full_dataset else None,
        reading=plan.dataset.reading,
        task=task.name,
        settings=settings,
        model=source,
        figures=figures,
        signature=signature(task, examples, plan.full_set, settings, figures, source.truncation),
        warnings=run_warnings(plan, settings, source, figures),
    )
    for message in record.warnings:
        warn(message)
    return Run(record, plan, answers)


def _to_record(plan: Plan, settings: Settings) -> Settings:
    """A run stores only the chosen examples, so its settings say what those alone would not show."""
    dataset = plan.dataset
    lacks_classes = (
        dataset.task.output.is_open and task_for(dataset.original, settings).output != dataset.task.output
    )
    return settings.updated(
        subset=dataset.is_subset, **{"classes": dataset.task.output.names} if lacks_classes else {}
    )


def score_again(run: Run, options: Mapping[str, Any]) -> Run:
    """Evaluate a run's answers under other options, with no model."""
    before, source = run.record.settings, run.record.model
    evidence = EvidenceOptions.among(options).evidence
    options = {name: value for name, value in options.items() if name not in EvidenceOptions.model_fields}
    is_other_protocol = options.get("protocol", before.protocol) != before.protocol
    settings = before.updated(
        **({"threshold": None, "control": False} if is_other_protocol else {}) | dict(options)
    )
    if options.get("truncation") and source.truncation:
        raise CoherenceError("`truncation=` declares what an outside model cut, and this run records its own")
    if (before.max_spans or settings.control) and settings.seed != before.seed:
        raise CoherenceError("`seed=` also chose this run's sample of spans, so another needs the model")
    full_dataset = run.plan.full_dataset and read(run.plan.full_dataset, settings)
    again = plan(with_evidence(read(run.plan.dataset, settings), evidence), settings, full_dataset)
    _check_chosen(again, settings)
    check(again, settings, None)
    answers = checked(again, only_asked(run.answers, again, "the run"))
    _check_precision(run, again, settings)
    return evaluate(again, Predictions(answers, source), settings)


def _check_precision(run: Run, again: Plan, settings: Settings) -> None:
    """An answer from 16 bits was checked in fp32 only if it lay near a threshold that the run had."""
    source = run.record.model
    if "+" not in (source.dtype or ""):
        return
    first = run.record.settings.updated(threshold=source.settled_at)
    old, new = spec_of(task_for(again.dataset.original, first), first), spec_of(again.task, settings)
    bound = source.error_bound or MAX_ERROR_BOUND
    rows = (answer.probs for own in run.answers.values() for answer in own.values() if answer.probs)
    probs = (list(row.values()) if isinstance(row, dict) else row for row in rows)
    if near := sum(old.is_stable(row, bound) and not new.is_stable(row, bound) for row in probs):
        raise CoherenceError(
            f"{count(near, 'answer')} came from 16 bits, too near this threshold to be sure of; score the "
            "checkpoint with it, which computes only those again"
        )
