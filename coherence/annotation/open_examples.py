"""The examples whose evidence can still change a run's strict coherence, and the mark that they carry."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from coherence.annotation.judgements import same_label
from coherence.data.dataset import Dataset
from coherence.errors import CoherenceError, count, some
from coherence.schemas.examples import CHOSEN_KEY, Example
from coherence.scoring.run import Run


class Opening(NamedTuple):
    """What some runs ask to have annotated."""

    ids: Collection[str]
    """Those of the open examples, in the data."""
    labelled: Counter[Any]
    """The texts that they were chosen from."""

    @classmethod
    def of(cls, dataset: Dataset, runs: Mapping[str, Run]) -> Self:
        """Ids play no part, since they may be row numbers. Evidence holds for one text and one label."""
        by_text: dict[Any, list[Example]] = {}
        for example in dataset:
            by_text.setdefault(_text(example), []).append(example)
        ids: set[str] = set()
        labelled: Counter[Any] = Counter()
        for name, run in runs.items():
            if run.bounds is None:
                raise CoherenceError(_without_bounds(name, run, dataset))
            task, absent, relabelled = run.plan.task, [], []
            for wanted in run.bounds.open:
                copies = by_text.get(_text(wanted), [])
                alike = [one.id for one in copies if same_label(task, task.adapt(one).label, wanted.label)]
                ids.update(alike)
                absent += [repr(wanted.id)] * (not copies)
                relabelled += [repr(wanted.id)] * (not alike)
            if faulty := absent or relabelled:
                fault = "lacks the text, or splits it into other units" if absent else "has another label"
                raise CoherenceError(
                    f"for {count(len(faulty), 'open example')} of the run {name} ({some(faulty, 3)}), "
                    f"{dataset.name} {fault}. Push the data that the run scored, read with the same options, "
                    "or score this data again"
                )
            labelled |= Counter(map(_text, run.bounds.examples))
        return cls(ids, labelled)

    def among(self, earlier: Iterable[Example]) -> int:
        """The runs' labelled examples. Runs on other parts of the data may have brought `earlier` ones."""
        return (self.labelled | Counter(map(_text, earlier))).total()


def _text(example: Example) -> Any:
    return example.task, example.content()


def _without_bounds(name: str, run: Run, dataset: Dataset) -> str:
    if not run.plan.labelled:
        return f"the run {name} has no labels, and only an example with a label can be open"
    threshold = " --threshold 0.5" * (run.plan.task.kind == "choice")
    return (
        f"the run {name} has no bounds on strict coherence, which need every span of the stated protocol, "
        f"whole and unsampled. Make one with `coherence score {shlex.quote(dataset.name)} --model MODEL "
        f"--all-spans{threshold} --out RUN`"
    )


def marked(example: Example, among: int) -> Example:
    return example.model_copy(update={CHOSEN_KEY: among}) if among else example


def are_no_sample(examples: Sequence[Example]) -> bool:
    """Whether some of them were chosen for being open, from more than are here."""
    return len(examples) < max((example.chosen_among for example in examples), default=0)
