"""Give a dataset the evidence that was annotated, for some of its examples, in another file."""

from pathlib import Path

import numpy as np

from coherence.data.dataset import Dataset, read
from coherence.errors import CoherenceError, count, note, some, warn
from coherence.options.settings import Settings
from coherence.schemas.examples import CHOSEN_KEY, Example, as_record


def with_evidence(dataset: Dataset, path: Path | None) -> Dataset:
    """Examples are matched by their exact text. The dataset's labels stay."""
    if path is None:
        return dataset
    if not (annotated := [example for example in read(path, Settings()).original if example.annotated]):
        raise CoherenceError(
            f"no example of {path} has evidence; `coherence merge` makes it from annotations"
        )
    own = {_key(example) for example in dataset.original}
    strangers = [repr(example.id) for example in annotated if _key(example) not in own]
    if strangers and (not dataset.is_subset or len(strangers) == len(annotated)):
        raise CoherenceError(
            f"{dataset.name} lacks the text of {count(len(strangers), 'example')} of {path}, or splits it "
            f"into other units: {some(strangers, 3)}"
        )
    by_text = {_key(example): example for example in annotated}
    by_id = {(_key(example), example.id): example for example in annotated}
    examples, disputed, taken = [], [], 0
    for example in dataset.original:
        source = by_id.get((_key(example), example.id)) or by_text.get(_key(example))
        joined = source and _joined(dataset, example, source)
        examples.append(joined or example)
        disputed += [repr(example.id)] * bool(source and not joined)
        taken += bool(joined)
    note(f"Took the evidence of {count(taken, 'example')} from {path}")
    if disputed:
        warn(
            f"{path} has another label than the data for {count(len(disputed), 'example')}, whose evidence "
            f"is not taken: {some(disputed, 3)}. Correct the one or the other"
        )
    return dataset.with_examples(examples)


def _key(example: Example) -> object:
    return example.task, example.content()


def _joined(dataset: Dataset, example: Example, source: Example) -> Example | None:
    """None if the evidence is for another label."""
    labels = np.array([dataset.task.adapt(one).label for one in (source, example)], dtype=object)
    if example.label is None or not dataset.task.is_correct(labels[:1], labels[1:])[0]:
        return None
    taken = {key: value for key, value in as_record(source).items() if key in ("evidence", CHOSEN_KEY)}
    try:
        return example.model_validate(as_record(example) | taken)
    except (
        ValueError
    ):  # a contradiction and a not_entailment are one label only once they are read as two-way
        return None
