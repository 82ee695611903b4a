"""`score`, `rescore` and `dry_run`."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from coherence.api.keywords import public
from coherence.data.dataset import Data
from coherence.errors import CoherenceError, count
from coherence.options.keywords import RescoreKeywords, ScoreKeywords
from coherence.reporting.display import Result
from coherence.scoring.pipeline import evaluate, planned, score_again, scored
from coherence.scoring.predict import AnyModel, Predictor, check, from_file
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


@dataclass(repr=False)
class Cost(Result):
    """The result of `dry_run`."""

    spans: int
    requests: int
    prompt_tokens: int
    answer_tokens: int
    prompt: str | None
    seconds: float | None = None
    """Estimated for a model that runs here, without the time to load it."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> Iterator[str]:
        if self.seconds is None:
            yield f"{count(self.requests, 'request')} for {count(self.spans, 'span')}"
            yield f"About {self.prompt_tokens:,} prompt tokens, estimated from the length of the text"
        else:
            yield f"{count(self.spans, 'span')}, of which {self.requests:,} are neither cached nor repeats"
            yield count(self.prompt_tokens, "token")
            yield f"About {timedelta(seconds=math.ceil(self.seconds))}, roughly, from the model's size"
        if self.answer_tokens or self.seconds is None:
            yield f"{self.answer_tokens:,} answer tokens, or more if replies are cut off"
        if self.prompt:
            yield f"\nPrompt:\n{self.prompt}"


@public
def dry_run(
    data: Data,
    model: AnyModel,
    *,
    tokenizer: Any = None,
    full_set: "Data | None" = None,
    **options: Unpack[ScoreKeywords],
) -> Cost:
    """Count the spans and tokens that `score` would take. No model is loaded, and nothing is sent.

    >>> coherence.dry_run("starter-stories", "my-model", server="http://localhost:8000/v1").requests > 100
    True
    """
    if model is None:
        raise CoherenceError("a dry run counts what a model would be asked; give `model=`")
    plan, settings = planned(data, full_set, options)
    return Cost(**Predictor(model, settings, tokenizer=tokenizer).cost(plan))
