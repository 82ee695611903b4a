"""`agreement` and `merge`."""

from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import Unpack

from coherence.annotation.agreement import measure_agreement
from coherence.annotation.merge import merge_annotations
from coherence.annotation.summaries import Agreement, Merge
from coherence.api.files import read
from coherence.api.keywords import public
from coherence.api.records import Records, records_file
from coherence.data.dataset import Data
from coherence.data.examples import inspect
from coherence.errors import CoherenceError, collecting_warnings
from coherence.options.annotation import MergeOptions
from coherence.options.keywords import AgreementKeywords, MergeKeywords
from coherence.options.settings import Settings
from coherence.schemas.examples import Example


@public
def agreement(data: Data, **options: Unpack[AgreementKeywords]) -> Agreement:
    """Measure how far annotators agree, and the coherence that they reach against each other.

    For questions, `match` says when two answers are the same: `"exact"` or `"f1"`.

    >>> coherence.agreement("pulled.jsonl").to_dict()["examples"]
    5
    """
    settings = Settings.among(options)
    return Agreement(measure_agreement(read(data).examples, settings.seed, settings.match))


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
    examples, replaced = read(data).examples, _already_in(Path(output)) if output else []
    merged = merge_annotations(
        examples, **dict(MergeOptions.among(options)), match=Settings.among(options).match, replaced=replaced
    )
    Records(lambda: merged.records, "example").saved_to(destination)
    return Merge(merged, output)


def _already_in(output: Path) -> list[Example]:
    with suppress(CoherenceError), collecting_warnings(silently=True):
        if output.is_file():
            # In a context of its own, or the output would count as an input, which may not be replaced.
            return Context().run(inspect, output, Settings()).examples
    return []
