"""Training and held-out splits: their digests, their folds, and leakage between them."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256

from coherence.data.dataset import Dataset
from coherence.data.duplicates import normalised_input, normalised_texts
from coherence.errors import CoherenceError, count, some
from coherence.metrics.groups import clusters_of
from coherence.options.settings import Settings
from coherence.schemas.examples import Example, as_record
from coherence.schemas.labels import label_key
from coherence.stats.folds import balanced_folds
from coherence.training.record import Split


def describe(dataset: Dataset) -> Split:
    digest = sha256()
    for example in dataset.examples:
        digest.update(json.dumps(as_record(example)).encode())
    return Split(name=dataset.name, examples=len(dataset), digest=digest.hexdigest())


def check_held_out(train: Dataset, other: Dataset) -> None:
    train_kind, other_kind = train.task.kind, other.task.kind
    if train_kind != other_kind:
        raise CoherenceError(f"{train.name} is {train_kind} data, but {other.name} is {other_kind} data")
    known = set(map(label_key, train.task.output.names))
    if new := [name for name in other.task.output.names if label_key(name) not in known]:
        raise CoherenceError(f"{other.name} has labels that {train.name} lacks: {some(new)}")


def without_copies(dataset: Dataset, test: Dataset) -> Dataset:
    """The training or dev set, less the examples that the test set has too."""
    held_out = set(map(normalised_input, test.examples))
    if not (kept := [example for example in dataset.original if normalised_input(example) not in held_out]):
        raise CoherenceError(
            f"every example of {dataset.name} is in the test set too, so nothing would be held out. Test on "
            "other examples, or pass `allow_leaks=True`"
        )
    return dataset if len(kept) == len(dataset) else dataset.with_examples(kept)


def _leaks(train: Sequence[Example], held_out: Sequence[Example]) -> tuple[list[str], list[str]]:
    """The ids of held-out examples that duplicate a training example, and of those that share its text."""
    inputs, texts = (
        set(map(normalised_input, train)),
        {text for example in train for text in normalised_texts(example)},
    )
    sharing = [example for example in held_out if not texts.isdisjoint(normalised_texts(example))]
    return (
        [example.id for example in sharing if normalised_input(example) in inputs],
        [example.id for example in sharing if normalised_input(example) not in inputs],
    )


def on_leaks(train: Sequence[Example], held_out: Sequence[Example], name: str) -> Iterator[str]:
    return _on_leaks(*_leaks(train, held_out), name, "")


def on_leaks_across(
    examples: Sequence[Example], folds: Sequence[int], column: str | None, name: str
) -> Iterator[str]:
    leaked = [_leaks(*divide(examples, folds, fold)) for fold in sorted(set(folds))]
    whole, text = ([example_id for ids in kind for example_id in ids] for kind in zip(*leaked, strict=True))
    advice = ". `group_by=` keeps related examples in one fold"
    return _on_leaks(whole, text, name, "" if column else advice)


def divide(
    examples: Sequence[Example], folds: Sequence[int], fold: int
) -> tuple[list[Example], list[Example]]:
    """The training examples of a fold, and its held-out examples."""
    pairs = list(zip(examples, folds, strict=True))
    return [example for example, number in pairs if number != fold], [
        example for example, number in pairs if number == fold
    ]


def _on_leaks(whole: Sequence[str], text: Sequence[str], name: str, advice: str) -> Iterator[str]:
    for ids, what in ((whole, "also in the training data"), (text, "with a text that training has too")):
        if ids:
            listed = some(list(map(repr, ids)), 3) + advice
            yield f"{name} has {count(len(ids), 'example')} {what}, which flatters its figures: {listed}"


def _names_the_text(dataset: Dataset, column: str) -> bool:
    """Whether it is the task's word for the text, such as `context`. A column of that name comes first."""
    key = column.strip().casefold()
    return key == dataset.task.example_type.text_name and key not in map(str.casefold, dataset.columns)


def default_group(dataset: Dataset, cluster: str | None) -> str | None:
    """The column that makes the clusters; or the task's word for the text, if several examples share one."""
    column = clusters_of(dataset.examples, cluster).by
    if column == "id" or (column and column in dataset.columns and all(dataset.column(column))):
        return column
    inputs, texts = set(map(normalised_input, dataset.examples)), set(map(_text_key, dataset.examples))
    return dataset.task.example_type.text_name if len(texts) < len(inputs) else None


def _text_key(example: Example) -> str:
    return "\n".join(normalised_texts(example))


def assign_folds(dataset: Dataset, number: int, column: str | None, settings: Settings) -> list[int]:
    """Folds of near-equal size, from 0. A group stays together, and so do all copies of an example."""
    examples, is_default = dataset.examples, column is None
    if (column := column or default_group(dataset, settings.cluster)) is None or column == "id":
        keys, what, is_default = list(map(normalised_input, examples)), "different example", False
    elif _names_the_text(dataset, column) or (is_default and column == dataset.task.example_type.text_name):
        keys, what = list(map(_text_key, examples)), f"different {column}"
    else:
        column = dataset.column_named(column)
        keys, what = dataset.column(column), f"{column} value"
        if lacking := [repr(example.id) for example, key in zip(examples, keys, strict=True) if not key]:
            raise CoherenceError(f"`group_by=`: {column} is empty in {some(lacking, 3)}")
    if (groups := len(set(keys))) < number:
        way = '; `group_by="id"` lets folds share one' * is_default
        raise CoherenceError(f"{number} folds need {count(number, what)}, and the data has {groups}{way}")
    return balanced_folds(keys, number, settings.seed)
