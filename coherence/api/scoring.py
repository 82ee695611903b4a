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
from coherence.options.reading import SelectionOptions
from coherence.options.settings import Settings
from coherence.reporting.display import Result
from coherence.scoring.models import AnyModel
from coherence.scoring.pipeline import Scorer, score_again, score_predictions
from coherence.scoring.plan import SpanPlan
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
    settings = Settings.among(options)
    if (model is None) == (predictions is None):
        raise CoherenceError("give either `model=` or `predictions=`, and not both")
    plan = SpanPlan.read(data, full_set, settings, **dict(SelectionOptions.among(options)))
    if model is not None:
        return Scorer(model, plan.settings, tokenizer=tokenizer).score(plan)
    if not isinstance(predictions, str | PathLike):
        raise CoherenceError("predictions= takes a file; for answers in memory, pass a function as the model")
    return score_predictions(plan, Path(predictions))


@public
def rescore(run: Run | str | Path, **options: Unpack[RescoreKeywords]) -> Run:
    """Score a run's predictions again, without its model.

    Options that are not given stay as in the run, except that a fixed threshold is dropped with a change of
    protocol. `threshold=None` cross-validates.

    >>> coherence.rescore("runs/never", protocol="emnlp2021").lenient
    0.5
    """
    return score_again(run if isinstance(run, Run) else load_run(run), dict(options))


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
            yield f"About {timedelta(seconds=math.ceil(self.seconds))}, estimated by timing a sample"
        if self.answer_tokens or self.seconds is None:
            yield f"At most {self.answer_tokens:,} answer tokens"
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
    """Count the spans and tokens that `score` would take. A local model is timed; a server is sent nothing.

    >>> coherence.dry_run("starter-stories", "my-model", server="http://localhost:8000/v1").requests > 100
    True
    """
    settings = Settings.among(options)
    if model is None:
        raise CoherenceError("a dry run counts what a model would be asked; give `model=`")
    plan = SpanPlan.read(data, full_set, settings, **dict(SelectionOptions.among(options)))
    return Cost(**Scorer(model, plan.settings, tokenizer=tokenizer).cost(plan))
