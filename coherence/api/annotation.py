"""`agreement` and `merge`."""

from contextvars import Context
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from coherence.annotation.agreement import Agreement, measure_agreement
from coherence.annotation.merge import Merge, merge_annotations
from coherence.api.keywords import public
from coherence.api.records import Records, records_file
from coherence.data.dataset import Data, read
from coherence.data.formats.label_studio.export import OUTCOME
from coherence.data.reader import read_examples
from coherence.errors import CoherenceError, collecting_warnings
from coherence.options.annotation import MergeOptions
from coherence.options.keywords import AgreementKeywords, MergeKeywords
from coherence.options.settings import Settings
from coherence.schemas.examples import Example


@public
def agreement(data: Data, **options: Unpack[AgreementKeywords]) -> Agreement:
    """Measure how far annotators agree, and the coherence that they reach against each other.

    For questions, `match=` says when two answers are the same, as in scoring.

    >>> coherence.agreement("pulled.jsonl").to_dict()["examples"]
    5
    """
    dataset = read(data, Settings.among(options))
    return measure_agreement(dataset.examples, dataset.task, options.get("cluster"))


@public
def merge(
    data: Data,
    output: str | Path | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[MergeKeywords],
) -> Merge:
    """Turn what annotators agree on into each example's label and evidence, and write any `output`.

    A label or evidence that was corrected by hand after an earlier merge is kept, in `data` or in `output`.

    >>> coherence.merge("pulled.jsonl", "gold.jsonl").to_dict()["disputed"]
    ['dialogue-03']
    """
    destination = records_file(output, overwrite)
    dataset = read(data, Settings.among(options))
    replaced = _earlier_merge(destination.path) if destination else []
    merged = merge_annotations(dataset.examples, dataset.task, MergeOptions.among(options), replaced)
    Records(lambda: merged.records, "example").saved_to(destination)
    return replace(merged, output=output)


def _earlier_merge(output: Path) -> list[Example]:
    """The output's examples, if a merge wrote it. What cannot be read there may be a hand correction."""
    if not output.is_file() or f'"{OUTCOME}"'.encode() not in output.read_bytes():
        return []
    try:
        with collecting_warnings(silently=True):
            # In a context of its own, or the output would count as an input, which may not be replaced.
            return Context().run(read_examples, output)
    except CoherenceError as error:
        raise CoherenceError(
            f"{error}\nNothing was written, so that no hand correction is lost. Repair it, or write to "
            "another file"
        ) from None
