"""A finished training as tables and sentences, for the terminal and the model card."""

from collections.abc import Iterator
from statistics import fmean, stdev

from coherence.reporting.display import Table
from coherence.reporting.numbers import NONE, interval, p_value, percent, signed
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
