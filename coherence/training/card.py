"""The model card of a trained folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from coherence.models.outputs import adapter_for
from coherence.reporting.display import Table, cell_text
from coherence.reporting.numbers import interval, percent
from coherence.schemas.labels import NEUTRAL
from coherence.scoring.run import Run
from coherence.tasks.base import Task
from coherence.training.record import TrainingRecord
from coherence.training.summary import tables

_METHODS = {
    "invalidate": "Forced Invalidation (Al-Negheimish et al. 2023): it also saw shuffled copies.",
    "spans": "Span supervision: it also learnt the labels of spans, drawn with `--sampling {sampling}`.",
}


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
        *(
            text.format(sampling=record.recipe.sampling)
            for name, text in _METHODS.items()
            if getattr(record.recipe, name)
        ),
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
