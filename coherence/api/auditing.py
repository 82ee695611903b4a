"""`audit`, `mirror` and `perturb`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from coherence.api.files import Records
from coherence.api.options import ModelOptions, TextOptions, listed, settings_from
from coherence.auditing.options import AuditOptions
from coherence.auditing.pipeline import ON_DATA, ON_MODEL, Part, corpus_of, run_audit
from coherence.auditing.result import AuditResult
from coherence.data.claims import read_claims
from coherence.data.dataset import Data, Dataset
from coherence.data.files import tracking_inputs
from coherence.errors import CoherenceError, collecting_warnings
from coherence.perturbations.catalogue import PerturbationOptions, perturbed_records
from coherence.perturbations.mirror import with_mirror_images
from coherence.schemas.examples import as_record
from coherence.scoring.models import AnyModel
from coherence.scoring.pipeline import Scorer
from coherence.tasks.base import FreeText


@tracking_inputs()
def audit(
    data: Data,
    model: AnyModel = None,
    *,
    tokenizer: Any = None,
    parts: Part | Sequence[Part] | None = None,
    where: str | Sequence[str] = (),
    train: "Data | None" = None,
    train_where: str | Sequence[str] = (),
    top: int | None = None,
    weak: bool = False,
    cues: str | Sequence[str] = (),
    rules: str | Path | None = None,
    mine: str | Sequence[str] = (),
    figure: Literal["accuracy", "macro-f1", "mcc", "f1a"] | None = None,
    only: str | Sequence[str] = (),
    field: str | None = None,
    sentence: str | None = None,
    paraphrases: "Data | None" = None,
    by: str | Sequence[str] = (),
    sample: int | None = None,
    **options: Unpack[ModelOptions],
) -> AuditResult:
    """Find the shortcuts in a dataset, and whether a model takes them. With no `parts`, all that apply run.

    The arguments are the flags of `coherence audit`, with `cues` for `--cue` and `mine` for `--column`.
    `model` and `tokenizer` are as in `score`.

    >>> coherence.audit("starter-dialogues", parts="baselines").baselines.majority.accuracy.value
    0.5
    """
    chosen = (*ON_DATA, *(ON_MODEL if model is not None else ())) if parts is None else listed(parts)
    if unknown := [part for part in chosen if part not in (*ON_DATA, *ON_MODEL)]:
        raise CoherenceError(
            f"an audit has no part {unknown[0]!r}; it has {', '.join([*ON_DATA, *ON_MODEL])}"
        )
    given: dict[str, object] = {
        "field": field,
        "sentence": sentence,
        "only": only,
        "by": by,
        "sample": sample,
    }
    given |= {"paraphrases": paraphrases is not None, "tokenizer": tokenizer is not None}
    given |= {name: options.get(name) for name in ("threshold", "match", "max_spans", "template", "window")}
    idle = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if model is None and (idle := idle + [part for part in chosen if part in ON_MODEL]):
        raise CoherenceError(f"{idle[0]} needs --model")
    if train_where and train is None:
        raise CoherenceError("--train-where needs --train, which may name the same file as DATA")
    settings = settings_from(options, ModelOptions)
    with collecting_warnings() as warnings:
        corpus = corpus_of(Dataset.read(data, settings, listed(where)), figure)
        training = None if train is None else corpus_of(Dataset.read(train, settings, listed(train_where)))
        audit_options = AuditOptions(
            top=top or (3 if parts is None else 10),
            weak=weak,
            cues=listed(cues),
            rules=None if rules is None else Path(rules),
            mine=listed(mine),
            perturbing=_perturbing(corpus.dataset, only, field, sentence, paraphrases),
            by=listed(by),
            sample=sample,
        )
        if parts is not None and "answers" in chosen and not isinstance(corpus.task.output, FreeText):
            raise CoherenceError(f"the part answers is for questions, and this is {corpus.task.kind} data")
        scorer = None if model is None else Scorer(model, corpus.settings, tokenizer=tokenizer)
        result = run_audit(corpus, chosen, audit_options, training, scorer)
    return AuditResult(
        **vars(result),
        warnings=warnings,
        inputs=[str(path) for path in (rules, paraphrases, model) if isinstance(path, str | Path)],
    )


def _perturbing(
    dataset: Dataset,
    only: str | Sequence[str],
    field: str | None,
    sentence: str | None,
    paraphrases: "Data | None",
) -> PerturbationOptions:
    reworded = None if paraphrases is None else Dataset.read(paraphrases, dataset.settings)
    return PerturbationOptions(listed(only), field, sentence, reworded)


@tracking_inputs()
def mirror(
    data: Data,
    claims: str | Path,
    output: str | Path | None = None,
    *,
    field: str | None = None,
    where: str | Sequence[str] = (),
    **options: Unpack[TextOptions],
) -> Records:
    """Add each pair of stories again, with its claim negated by the table `claims`, and its label flipped.

    >>> [example["label"] for example in coherence.mirror("arguments.jsonl", "claims.csv")]
    [0, 1]
    """
    negations = read_claims(Path(claims))
    dataset = Dataset.read(data, settings_from(options, TextOptions), listed(where)).labelled()
    examples = with_mirror_images(dataset, negations, field)
    return Records(lambda: map(as_record, examples), "example", ", half of them mirrored").saved_to(output)


@tracking_inputs()
def perturb(
    data: Data,
    names: str | Sequence[str],
    output: str | Path | None = None,
    *,
    share: float | None = None,
    field: str | None = None,
    sentence: str | None = None,
    paraphrases: "Data | None" = None,
    where: str | Sequence[str] = (),
    **options: Unpack[TextOptions],
) -> Records:
    """Give perturbed copies of the data, for training. `share` is that of the labels to randomise.

    >>> next(iter(coherence.perturb("starter-dialogues", "shuffle-1")))["id"]
    'dialogue-01:shuffle-1'
    """
    dataset = Dataset.read(data, settings_from(options, TextOptions), listed(where)).labelled()
    make = partial(
        perturbed_records, dataset, _perturbing(dataset, names, field, sentence, paraphrases), share
    )
    return Records(make, "example", f", made from {len(dataset):,}").saved_to(output)
