"""A finished training in tables and sentences: for the terminal, and as its folder's model card."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import yaml

from coherence.metrics.protocols import protocol_of
from coherence.models.outputs import adapter_for
from coherence.reporting.display import Table, cell_text
from coherence.reporting.numbers import NONE, interval, p_value, percent, signed
from coherence.schemas.labels import NEUTRAL
from coherence.scoring.run import Run
from coherence.tasks.base import Task
from coherence.training.record import TrainingRecord


def tables(record: TrainingRecord) -> Iterator[Table]:
    yield _trials(record)
    if record.tests[1:]:
        yield _seeds(record)
    if record.ablations:
        yield _ablations(record)


def _trials(record: TrainingRecord) -> Table:
    columns = {
        "Data": [trial.variant for trial in record.trials],
        "Examples": [f"{trial.examples:,}" for trial in record.trials],
        "Learning rate": [f"{trial.choices.learning_rate:g}" for trial in record.trials],
        "Batch": [str(trial.choices.batch_size) for trial in record.trials],
        "Seed": [str(trial.choices.seed) for trial in record.trials],
        "Epoch": [f"{trial.best_epoch} of {len(trial.epochs)}" for trial in record.trials],
        "Loss": [f"{trial.best.loss:.3f}" for trial in record.trials],
        f"Dev {record.recipe.select}": [percent(trial.best.dev) for trial in record.trials],
        "Shuffles flagged": [percent(trial.best.flagged) for trial in record.trials],
        "Kept in": [trial.kept_in or NONE for trial in record.trials],
    }
    shown = {heading: cells for heading, cells in columns.items() if set(cells) != {NONE}}
    title = "Trials, each at its last epoch"
    if "dev" in record.splits:
        title = "Trials, each at its best epoch. The dev set chose them, so its figures run high"
    return Table(list(shown), list(zip(*shown.values(), strict=True)), title)


def _seeds(record: TrainingRecord) -> Table:
    tests = sorted(record.tests, key=lambda test: test.seed)
    names = ("accuracy_all",) if tests[0].strict is None else ("accuracy", "strict", "lenient")
    columns = [[getattr(test, name) for test in tests] for name in names]
    rows = [[str(test.seed), *(percent(getattr(test, name)) for name in names), test.run] for test in tests]
    rows.append(
        ["Mean ± SD", *(f"{percent(fmean(column))} ± {percent(stdev(column))}" for column in columns), ""]
    )
    headings = ["Seed", *(name.removesuffix("_all").capitalize() for name in names), "Run"]
    return Table(headings, rows, "The test set, by seed")


def _ablations(record: TrainingRecord) -> Table:
    rows = [
        [
            result.name,
            result.input,
            f"{result.examples:,}",
            f"{percent(result.accuracy)} {interval(result.accuracy_interval)}",
            percent(result.full),
            signed(result.accuracy - result.full),
            f"[{', '.join(map(signed, result.interval))}]" if result.interval else NONE,
            p_value(result.p),
        ]
        for result in record.ablations
    ]
    where = "test set" if "test" in record.splits else "dev set, which also chose the epochs"
    headings = ["Trained on", "Input", "Examples", "Accuracy", "Full model", "Difference", "95% CI", "p"]
    return Table(headings, rows, f"Ablations, on the {where}. p: the sign-flip test, uncorrected")


def _methods(record: TrainingRecord) -> Iterator[str]:
    recipe, start = record.recipe, "Span supervision: it also learnt the labels of"
    if recipe.invalidate:
        yield "Forced Invalidation (Al-Negheimish et al. 2023): it also saw shuffled copies."
    if recipe.spans and protocol_of(record.settings).LISTS_UNITS:
        yield f"{start} the probes of `{record.settings.protocol}`."
    elif recipe.spans:
        yield f"{start} spans, drawn with `--sampling {recipe.sampling}`."


def _code(text: str) -> str:
    """Users' text, which stays text."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def _short(name: str) -> str:
    """A card is published, so it names no folder of the machine that made it."""
    return re.sub(r"^[^(]*[/\\]", "", name.rstrip("/\\"))


def card(record: TrainingRecord, task: Task[Any], run: Run | None) -> str:
    on_hub = not Path(record.base).exists()
    front = {
        "library_name": "transformers",
        "tags": ["coherence", adapter_for(task).hub_tag],
        **({"base_model": record.base} if on_hub else {}),
    }
    parts = _paragraphs(record, task, record.base if on_hub else _short(record.base), run)
    return f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n\n" + "\n\n".join(parts) + "\n"


def _paragraphs(record: TrainingRecord, task: Task[Any], base: str, run: Run | None) -> Iterator[str]:
    kept = next(trial for trial in record.trials if trial.kept_in)
    yield f"# {_code(base)}, fine-tuned on {_code(_short(record.splits['train'].name))}"
    if record.recipe.folds:
        yield (
            f"A cross-validation in {record.recipe.folds} folds. This folder is a run, in which each example "
            "is scored by a model that never saw it. The models are in `folds`."
        )
    else:
        yield "```sh\ncoherence score DATA --model THIS_FOLDER\n```"
    facts = [
        f"Task: {record.task}.",
        f"Base revision: {_code(record.base_revision)}.",
        f"Outputs: {', '.join(map(_code, kept.outputs))}.",
        f"Head: {_code(kept.head)}.",
        f"A turn is written as {_code(record.settings.template)}.",
        *(
            f"Data, {role}: {_code(_short(split.name))}, {split.examples:,} examples."
            for role, split in record.splits.items()
        ),
        f"Trained in {kept.precision} on {kept.device}.",
        *_methods(record),
    ]
    if NEUTRAL in kept.outputs and NEUTRAL not in task.output.names:
        facts.append(
            "It was trained on two-way data, so read neutral and contradiction both as not entailed."
        )
    facts += adapter_for(task).head_facts(invalidate=record.recipe.invalidate)
    if record.settings.truncate:
        limit = f"{record.settings.max_length} tokens" if record.settings.max_length else "the model's limit"
        facts.append(f"Longer inputs were cut at {limit}; `coherence score` cuts only with `--truncate`.")
    yield "\n".join(f"- {fact}" for fact in facts)
    for table in (*tables(record), *([_figures(run)] if run else [])):
        yield f"{table.title}:"
        rows = [table.headings, ["---"] * len(table.headings), *table.rows]
        yield "\n".join(f"| {' | '.join(map(_cell, map(cell_text, row)))} |" for row in rows)
    if run:
        yield f"Signature: {_code(run.signature)}"
    if record.warnings:
        yield "Training gave warnings, which `training.json` lists."
    yield "`training.json` has the options and each epoch's figures. Mind the base's and data's licences."


def _cell(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z\d ,.±%+/-]*|[\d., +-]*\[[\d., +-]*\]|<0.0001", text)
    return text if is_plain else _code(text).replace("|", "\\|")


def _figures(run: Run) -> Table:
    figures = run.record.figures
    rows = [
        [name.capitalize(), percent(getattr(figures, name)), interval(getattr(figures.intervals, name))]
        for name in ("accuracy", "strict", "lenient")
        if figures.examples
    ]
    if figures.examples != figures.examples_all:
        rows.append(["Accuracy, all labelled examples", percent(figures.accuracy_all), "-"])
    usual = {"Exact match": figures.exact_match, "F1": figures.f1}
    rows += [[name, percent(value), "-"] for name, value in usual.items() if value is not None]
    return Table(["Figure", "%", "95% CI"], rows, "Held-out figures")
