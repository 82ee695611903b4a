"""`score`, `rescore` and `dry_run`."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

from coherence.api.options import FigureOptions, ScoreOptions, settings_from
from coherence.data.dataset import Data
from coherence.errors import CoherenceError, count
from coherence.models.function import Function
from coherence.reporting.display import Result
from coherence.scoring.models import server_cost
from coherence.scoring.pipeline import Scorer, score_again, score_predictions
from coherence.scoring.plan import SpanPlan
from coherence.scoring.run import Run, load_run

__all__ = ["Run", "dry_run", "load_run", "rescore", "score"]


def score(
    data: Data,
    model: str | Path | Function | None = None,
    *,
    predictions: str | Path | None = None,
    full_set: "Data | None" = None,
    **options: Unpack[ScoreOptions],
) -> Run:
    """Score a model, or a file of predictions.

    `model` is a checkpoint's name or folder, its name on a `server`, or a function from a list of spans to a
    list of answers. `options` are the flags of `coherence score`.

    >>> run = coherence.score("starter-dialogues", lambda spans: ["not_entailment"] * len(spans))
    >>> run.accuracy, run.strict
    (0.5, 0.5)
    """
    settings = settings_from(options, ScoreOptions)
    if (model is None) == (predictions is None):
        raise CoherenceError("give either --model or --predictions, and not both")
    plan = SpanPlan.read(data, full_set, settings)
    if model is None:
        return score_predictions(plan, Path(str(predictions)))
    return Scorer(model, plan.settings).score(plan)


def rescore(run: Run | str | Path, **options: Unpack[FigureOptions]) -> Run:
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
    prompt: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> Iterator[str]:
        yield f"{count(self.requests, 'request')} for {count(self.spans, 'span')}"
        yield f"About {self.prompt_tokens:,} prompt tokens, estimated from the length of the text"
        yield f"At most {self.answer_tokens:,} answer tokens\n\nPrompt:\n{self.prompt}"


def dry_run(
    data: Data, model: str | None, *, full_set: "Data | None" = None, **options: Unpack[ScoreOptions]
) -> Cost:
    """Count what `score` would send to a server, and send nothing.

    >>> coherence.dry_run("starter-stories", "my-model", server="http://localhost:8000/v1").requests > 100
    True
    """
    settings = settings_from(options, ScoreOptions)
    if model is None or settings.server is None:
        raise CoherenceError("--dry-run counts the requests to a server; give --server and --model")
    return Cost(**server_cost(model, SpanPlan.read(data, full_set, settings)))
