"""The one-line signature: two runs with equal signatures have comparable figures.

The idea is sacreBLEU's (Post 2018, "A Call for Clarity in Reporting BLEU Scores").
"""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from coherence.metrics.protocols import protocol_of
from coherence.options.scoring import DEFAULT_TEMPLATE
from coherence.options.settings import Settings
from coherence.schemas.examples import Example, text_of
from coherence.schemas.figures import Figures, Threshold
from coherence.schemas.source import Truncation
from coherence.tasks.base import Task
from coherence.tasks.scripts import UNSPACED
from coherence.tasks.spans import render_unit

METRIC_VERSION = 1
"""Goes up whenever the same predictions would give other figures."""


def signature(
    task: Task[Any],
    examples: Sequence[Example],
    full_set: Sequence[Example] | None,
    settings: Settings,
    figures: Figures,
    truncation: Truncation | None,
) -> str:
    windows_applied = figures.windowed or figures.left_out
    stratified = "-stratified" * (settings.plan_version > 1)
    parts = {
        "protocol": settings.protocol,
        "task": task.name,
        "data": data_hash(task, examples, settings),
        **({} if full_set is None else {"full-set": full_set_hash(full_set)}),
        "template": template_part([*examples, *(full_set or ())], settings.template),
        "rho": _rho(figures.threshold),
        **task.signature_parts,
        "truncation": applied_truncation(truncation, settings),
        **({"window": _window(examples, settings, figures.left_out)} if windows_applied else {}),
        "spans": f"{settings.max_spans}{stratified}-seed-{settings.seed}" if figures.sampled else "all",
        **({"annotated": "open"} if figures.chosen else {}),
        "metric": METRIC_VERSION,
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _window(examples: Sequence[Example], settings: Settings, left_out: int) -> str:
    texts = (text_of(unit) for example in examples for units in example.texts for unit in units)
    by_script = settings.plan_version > 1 and any(map(UNSPACED.search, texts))
    return f"{settings.window}{'-by-script' * by_script}-less-{left_out}"


def template_part(examples: Sequence[Example], template: str) -> str:
    """A hash of the template, or `default` if it renders every unit as the default template does."""
    units = (unit for example in examples for text in example.texts for unit in text)
    same = (render_unit(unit, template) == render_unit(unit, DEFAULT_TEMPLATE) for unit in units)
    return "default" if template == DEFAULT_TEMPLATE or all(same) else _digest(template)[:8]


def with_parts(line: str, parts: dict[str, str]) -> str:
    return "|".join(f"{name}:{value}" for name, value in (parse(line) | parts).items())


def parse(line: str) -> dict[str, str]:
    """A signature's parts by name."""
    return dict(part.split(":", 1) for part in line.split("|"))


def data_hash(task: Task[Any], examples: Sequence[Example], settings: Settings) -> str:
    """A hash of everything in the data that can change a figure, and of nothing else.

    That is the text, label and evidence of the labelled examples. For annotated choice examples it is also
    their ids, which set the folds, and under `emnlp2021` their order.
    """
    has_folds = task.output.takes_threshold
    annotated = [
        _digest([_text(e), e.label, canonical_evidence(e.evidence), e.id if has_folds else None])
        for e in examples
        if e.annotated
    ]
    if not (has_folds and settings.protocol == "emnlp2021"):
        annotated.sort()
    others = [example for example in examples if not example.annotated]
    return _digest([annotated, sorted(_labelled_digests(others))])[:12]


def full_set_hash(full_set: Sequence[Example]) -> str:
    return _digest(sorted(_labelled_digests(full_set)))[:12]


def _text(example: Example) -> Any:
    return example.content() if example.separator else [example.content(), example.separator]


def _labelled_digests(examples: Sequence[Example]) -> list[str]:
    return [_digest([_text(e), e.label]) for e in examples if e.label is not None]


def canonical_evidence(evidence: list[list[int]] | None) -> list[tuple[int, ...]]:
    return sorted({tuple(sorted(set(alternative))) for alternative in evidence or ()})


def applied_truncation(truncation: Truncation | None, settings: Settings) -> str:
    """A length, `none` or `unknown`. For a model that we do not run, it is what the user declared.

    A limit that no span reached is no truncation. Equally, uncut spans that all fit the protocol's own limit
    are what that limit gives, so they compare with a run whose tokenizer had to cut.
    """
    if truncation is None:
        return str(settings.truncation or "unknown")
    if truncation.cut:
        return str(truncation.limit)
    limit = protocol_of(settings).TOKEN_LIMIT
    return str(limit) if limit is not None and truncation.longest <= limit else "none"


def _rho(threshold: Threshold | None) -> str:
    if threshold is None:
        return "none"
    methods = {"fixed": repr(threshold.values[0]), "cross-validated": "cv5", "emnlp2021": "best"}
    return methods[threshold.method]


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()
