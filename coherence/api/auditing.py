"""`audit`, `dry_run_audit`, `mirror` and `perturb`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from coherence.api.keywords import public
from coherence.api.records import Records, records_file
from coherence.api.scoring import DryRun, dry_run_of
from coherence.auditing.corpus import Corpus
from coherence.auditing.pipeline import ON_DATA, ON_MODEL, Part, asking_of, corpus_of, run_audit
from coherence.auditing.result import AuditResult
from coherence.data.claims import read_claims
from coherence.data.dataset import Data, Dataset, read
from coherence.data.selection import select
from coherence.errors import CoherenceError, collecting_warnings, count
from coherence.options.auditing import AuditOptions, EditOptions
from coherence.options.keywords import AuditKeywords, MirrorKeywords, PerturbKeywords
from coherence.options.reading import SelectionOptions
from coherence.options.settings import Settings
from coherence.perturbations.catalogue import PerturbationOptions, perturbed_records
from coherence.perturbations.mirror import with_mirror_images
from coherence.schemas.examples import as_record
from coherence.scoring.predict import AnyModel, Predictor

_NEED_A_MODEL = {
    *("paraphrases", "tokenizer", "field", "sentence", "only", "by", "sample"),
    *("threshold", "match", "normalize", "max_spans", "template", "window", "protocol"),
}


@public
def audit(
    data: Data,
    model: AnyModel = None,
    *,
    tokenizer: Any = None,
    parts: Part | Sequence[Part] | None = None,
    train: "Data | None" = None,
    paraphrases: "Data | None" = None,
    **options: Unpack[AuditKeywords],
) -> AuditResult:
    """Find the shortcuts in a dataset, and whether a model takes them. With no `parts`, all that apply run.

    The arguments are the flags of `coherence audit`, with `cues` for `--cue` and `mine` for `--column`.
    `model` and `tokenizer` are as in `score`.

    >>> coherence.audit("starter-dialogues", parts="baselines").baselines.majority.accuracy.value
    0.5
    """
    chosen = _parts(parts, (*ON_DATA, *(ON_MODEL if model is not None else ())))
    needing_one = {"paraphrases": paraphrases is not None, "tokenizer": tokenizer is not None}
    idle = [
        f"`{name}=`" for name, value in (needing_one | options).items() if value and name in _NEED_A_MODEL
    ]
    if model is None and (idle := idle + [f"the part {part}" for part in chosen if part in ON_MODEL]):
        raise CoherenceError(f"{idle[0]} needs `model=`")
    own = AuditOptions.among({"top": 3 if parts is None else 10} | options)
    if own.train_where and train is None:
        raise CoherenceError("`train_where=` needs `train=`, which may name the same file as the data")
    with collecting_warnings() as warnings:
        corpus = _audited(data, own, options)
        settings, rows = Settings.among(options), SelectionOptions(where=own.train_where)
        training = None if train is None else corpus_of(select(read(train, settings), rows), settings)
        if parts is not None and "answers" in chosen and not corpus.are_questions:
            raise CoherenceError(f"the part answers is for questions, and this is {corpus.task.kind} data")
        predictor = None if model is None else Predictor(model, corpus.settings, tokenizer=tokenizer)
        perturbing = _perturbing(corpus.settings, own.only, own, paraphrases)
        result = run_audit(corpus, chosen, own, training, predictor, perturbing)
    return AuditResult(
        **vars(result),
        warnings=warnings,
        inputs=[str(path) for path in (own.rules, paraphrases, model) if isinstance(path, str | Path)],
    )


@public
def dry_run_audit(
    data: Data,
    model: AnyModel = None,
    *,
    tokenizer: Any = None,
    parts: Part | Sequence[Part] | None = None,
    train: "Data | None" = None,
    paraphrases: "Data | None" = None,
    **options: Unpack[AuditKeywords],
) -> DryRun:
    """Count the requests and tokens that `audit` would take, as `dry_run` does for `score`.

    It takes the arguments of `audit`. With no `model`, it counts what any would be asked.

    >>> coherence.dry_run_audit("starter-dialogues", parts="model", only="shuffle-1").requests
    80
    """
    chosen, own = _parts(parts, ON_MODEL), AuditOptions.among(options)
    if set(chosen).isdisjoint(ON_MODEL):
        raise CoherenceError(f"only the parts {' and '.join(ON_MODEL)} ask a model, so this has no cost")
    corpus = _audited(data, own, options)
    perturbing = _perturbing(corpus.settings, own.only, own, paraphrases)
    asking, _ = asking_of(corpus, chosen, own.sample, perturbing)
    return dry_run_of(asking.plans, model, corpus.settings, tokenizer)


def _parts(parts: str | Sequence[str] | None, usual: Sequence[str]) -> Sequence[str]:
    chosen = usual if parts is None else _listed(parts)
    if unknown := [part for part in chosen if part not in (*ON_DATA, *ON_MODEL)]:
        raise CoherenceError(
            f"an audit has no part {unknown[0]!r}; it has {', '.join([*ON_DATA, *ON_MODEL])}"
        )
    return chosen


def _audited(data: Data, own: AuditOptions, options: Mapping[str, Any]) -> Corpus:
    """An audit reads no answer on the spans of an unannotated example, so it never pays for them."""
    return corpus_of(*_labelled(data, {**options, "all_spans": False}), own.figure)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _labelled(data: Data, options: Mapping[str, Any]) -> tuple[Dataset, Settings]:
    """An audit's `sample=` is of what the model is asked, so only `where=` chooses rows."""
    given = Settings.among(options)
    dataset = select(read(data, given), SelectionOptions.of(where=options.get("where", ()))).labelled()
    return dataset, dataset.completing(given)


def _perturbing(
    settings: Settings, names: Sequence[str], edits: EditOptions, paraphrases: "Data | None"
) -> PerturbationOptions:
    reworded = None if paraphrases is None else read(paraphrases, settings)
    return PerturbationOptions(names, edits.field, edits.sentence, reworded, settings.seed)


@public
def mirror(
    data: Data,
    claims: str | Path,
    output: str | Path | None = None,
    *,
    field: str | None = None,
    overwrite: bool = False,
    **options: Unpack[MirrorKeywords],
) -> Records:
    """Add each pair of stories again, with its claim negated by the table `claims`, and its label flipped.

    >>> [example["label"] for example in coherence.mirror("arguments.jsonl", "claims.csv")]
    [0, 1]
    """
    negations = read_claims(Path(claims))
    destination, (dataset, _) = records_file(output, overwrite), _labelled(data, options)
    examples, about = with_mirror_images(dataset, negations, field), ", half of them mirrored"
    if left_out := len(dataset) - len(examples) // 2:
        about += f"; left out {count(left_out, 'example')} whose mirror image would give one text both labels"
    return Records(lambda: map(as_record, examples), "example", about).saved_to(destination)


@public
def perturb(
    data: Data,
    names: str | Sequence[str],
    output: str | Path | None = None,
    *,
    share: float | None = None,
    paraphrases: "Data | None" = None,
    overwrite: bool = False,
    **options: Unpack[PerturbKeywords],
) -> Records:
    """Give perturbed copies of the data, for training. `share` is that of the labels to randomise.

    >>> next(iter(coherence.perturb("starter-dialogues", "shuffle-1")))["id"]
    'dialogue-01:shuffle-1'
    """
    destination, (dataset, settings) = records_file(output, overwrite), _labelled(data, options)
    make = partial(
        perturbed_records,
        dataset,
        _perturbing(settings, _listed(names), EditOptions.among(options), paraphrases),
        share,
    )
    return Records(make, "example", f", made from {len(dataset):,}").saved_to(destination)
