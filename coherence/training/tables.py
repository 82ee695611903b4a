"""A finished training as tables and sentences, for the terminal and the model card."""

from collections.abc import Iterator
from statistics import fmean, stdev

from coherence.reporting.display import Table
from coherence.reporting.numbers import NONE, interval, p_value, percent, signed
from coherence.schemas.training import TrainingRecord


def tables(record: TrainingRecord) -> Iterator[Table]:
    yield _trials(record)
    if record.tests[1:]:
        yield _seeds(record)
    if record.ablations:
        yield _ablations(record)


def _trials(record: TrainingRecord) -> Table:
    columns = {
        "Data": [one.variant for one in record.trials],
        "Examples": [f"{one.examples:,}" for one in record.trials],
        "Learning rate": [f"{one.choices.learning_rate:g}" for one in record.trials],
        "Batch": [str(one.choices.batch_size) for one in record.trials],
        "Seed": [str(one.choices.seed) for one in record.trials],
        "Epoch": [f"{one.best_epoch} of {len(one.epochs)}" for one in record.trials],
        "Loss": [f"{one.best.loss:.3f}" for one in record.trials],
        f"Dev {record.recipe.select}": [percent(one.best.dev) for one in record.trials],
        "Shuffles flagged": [percent(one.best.flagged) for one in record.trials],
        "Kept in": [one.kept_in or NONE for one in record.trials],
    }
    shown = {heading: cells for heading, cells in columns.items() if set(cells) != {NONE}}
    title = "Trials, each at its last epoch"
    if "dev" in record.splits:
        title = "Trials, each at its best epoch. The dev set chose them, so its figures run high"
    return Table(list(shown), list(zip(*shown.values(), strict=True)), title)


def _seeds(record: TrainingRecord) -> Table:
    tests = sorted(record.tests, key=lambda one: one.seed)
    names = ("accuracy_all",) if tests[0].strict is None else ("accuracy", "strict", "lenient")
    columns = [[getattr(one, name) for one in tests] for name in names]
    rows = [[str(one.seed), *(percent(getattr(one, name)) for name in names), one.run] for one in tests]
    rows.append(["Mean ± SD", *(f"{percent(fmean(own))} ± {percent(stdev(own))}" for own in columns), ""])
    headings = ["Seed", *(name.removesuffix("_all").capitalize() for name in names), "Run"]
    return Table(headings, rows, "The test set, by seed")


def _ablations(record: TrainingRecord) -> Table:
    rows = [
        [
            one.name,
            one.input,
            f"{one.examples:,}",
            f"{percent(one.accuracy)} {interval(one.accuracy_interval)}",
            percent(one.full),
            signed(one.accuracy - one.full),
            f"[{', '.join(map(signed, one.interval))}]" if one.interval else NONE,
            p_value(one.p),
        ]
        for one in record.ablations
    ]
    where = "test set" if "test" in record.splits else "dev set, which also chose the epochs"
    headings = ["Trained on", "Input", "Examples", "Accuracy", "Full model", "Difference", "95% CI", "p"]
    return Table(headings, rows, f"Ablations, on the {where}. p: exact McNemar, uncorrected")
