"""`score`, `rescore` and `dry_run`."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from coherence.api.keywords import public
from coherence.data.dataset import Data
from coherence.errors import CoherenceError
from coherence.options.keywords import RescoreKeywords, ScoreKeywords
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.scoring.cost import Cost, NamedPlan, cost_without_a_model
from coherence.scoring.pipeline import evaluate, planned, score_again, scored
from coherence.scoring.predict import AnyModel, Predictor, check
from coherence.scoring.prediction_file import from_file
from coherence.scoring.run import Run, load_run

__all__ = ["Run", "dry_run", "load_run", "rescore", "score"]


@public
def score(
    data: Data,
    model: AnyModel = None,
    *,
    tokenizer: Any = None,
    predictions: str | Path | None = None,
    full_set: "Data | None" = None,
    **options: Unpack[ScoreKeywords],
) -> Run:
    """Score a model, or a file of predictions.

    `model` is a checkpoint's name or folder, or its name on a `server`; a transformers or PEFT model with its
    `tokenizer`, a pipeline or a CrossEncoder; or a function from a list of spans to a list of answers.
    `where` ("split=test"), `sample` and `limit` choose some of the examples.
    `options` are the flags of `coherence score`.

    >>> run = coherence.score("starter-dialogues", lambda spans: ["not_entailment"] * len(spans))
    >>> run.accuracy, run.strict
    (0.5, 0.5)
    """
    if (model is None) == (predictions is None):
        raise CoherenceError("give either `model=` or `predictions=`, and not both")
    if not isinstance(predictions, str | PathLike | None):
        raise CoherenceError(
            "`predictions=` takes a file; for answers in memory, pass a function as the model"
        )
    plan, settings = planned(data, full_set, options)
    if predictions is None:
        return scored(plan, Predictor(model, settings, tokenizer=tokenizer))
    check(plan, settings, "predictions")
    return evaluate(plan, from_file(Path(predictions), plan, settings.template), settings)


@public
def rescore(run: Run | str | Path, **options: Unpack[RescoreKeywords]) -> Run:
    """Score a run's predictions again, without its model.

    Options that are not given stay as in the run, except that a fixed threshold is dropped with a change of
    protocol. `threshold=None` cross-validates.

    >>> coherence.rescore("runs/never", protocol="emnlp2021").lenient
    0.5
    """
    return score_again(run if isinstance(run, Run) else load_run(run), options)


class DryRun(Cost, Result):
    """The result of `dry_run` and `dry_run_audit`."""

    def blocks(self) -> Iterator[str]:
        yield from self.lines()
        if self.prompt:
            yield f"\nPrompt:\n{self.prompt}"


@public
def dry_run(
    data: Data,
    model: AnyModel = None,
    *,
    tokenizer: Any = None,
    full_set: "Data | None" = None,
    **options: Unpack[ScoreKeywords],
) -> DryRun:
    """Count the requests and tokens that `score` would take. No model is loaded or called.

    With no `model`, and for a function, the tokens are estimated from the length of the texts.

    >>> coherence.dry_run("starter-stories", "my-model", server="http://localhost:8000/v1").requests > 100
    True
    """
    plan, settings = planned(data, full_set, options)
    return dry_run_of([NamedPlan(plan)], model, settings, tokenizer)


def dry_run_of(plans: Sequence[NamedPlan], model: AnyModel, settings: Settings, tokenizer: Any) -> DryRun:
    if model is not None:
        return DryRun(**vars(Predictor(model, settings, tokenizer=tokenizer).cost(plans)))
    if idle := [
        *["tokenizer"] * (tokenizer is not None),
        *settings.misplaced("predictions").keys() - {"labels"},
    ]:
        raise CoherenceError(f"`{min(idle)}=` needs `model=`")
    check(plans[0].plan, settings, None)
    return DryRun(**vars(cost_without_a_model(plans, settings)))
