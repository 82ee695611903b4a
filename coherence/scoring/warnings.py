"""Warnings about a run's figures. The run records them."""

from collections import Counter
from collections.abc import Iterator

from coherence.errors import count, some
from coherence.metrics import protocols
from coherence.metrics.groups import too_few
from coherence.metrics.signature import applied_truncation
from coherence.metrics.stated import GRID, is_nearly_all
from coherence.schemas.figures import Figures
from coherence.schemas.labels import CONTRADICTION
from coherence.schemas.predictions import Answers
from coherence.schemas.source import Source
from coherence.scoring.plan import SpanPlan
from coherence.stats.significance import MIN_CLUSTERS
from coherence.tasks.base import FreeText
from coherence.tasks.qa import abstains

_SKEWED = 0.2
"""The total variation distance between the labels of the annotated examples and those of all."""
_FEW = 10
"""On fewer annotated examples, the best constant answer is too lucky to be a baseline."""
_RARE = 0.05
_PLACEHOLDERS = {"none", "null", "nan", "n/a", "unknown", "cannotanswer"}


def run_warnings(plan: SpanPlan, answers: Answers, source: Source, figures: Figures) -> list[str]:
    return [
        *source.warnings,
        *_on_data(plan, figures),
        *_on_annotated(plan),
        *_on_two_way(plan),
        *_on_figures(figures),
        *_on_abstaining(plan, answers, source, figures),
        *_on_truncation(plan, source),
        *_on_reuse(plan, source),
    ]


def _on_data(plan: SpanPlan, figures: Figures) -> Iterator[str]:
    if figures.unlabelled:
        names = [repr(example.id) for example in plan.examples if example.label is None]
        yield f"{count(figures.unlabelled, 'unlabelled example')} left out of every figure: {some(names, 3)}"
    if plan.left_out:
        yield (
            f"{count(figures.left_out, 'example')} left out of every figure, as the evidence fits in no "
            f"window of {plan.settings.window} words: {some(list(map(repr, plan.left_out)), 3)}"
        )
    if figures.examples == 0:
        yield "no example has its evidence annotated, so coherence cannot be computed"
    elif plan.settings.threshold is not None and figures.threshold is None:
        yield "`threshold=` has no effect: the predictions are labels, not probabilities"
    if plan.larger and plan.full_set:
        if unlabelled := sum(example.label is None for example in plan.larger.as_read):
            yield f"{count(unlabelled, 'unlabelled example')} of {plan.larger.name} left out"
        present = {(plan.task.content(example), example.label) for example in plan.full_set}
        absent = [repr(e.id) for e in plan.annotated if (plan.task.content(e), e.label) not in present]
        if absent:
            yield (
                f"{plan.larger.name} lacks {count(len(absent), 'annotated example')}, or has another "
                f"text or label there: {some(absent, 3)}. Check that it is the set they were drawn from"
            )


def _on_annotated(plan: SpanPlan) -> Iterator[str]:
    """Warn if the annotated examples' labels are distributed unlike those of the whole data."""
    if not (annotated := plan.annotated):
        return
    labelled = plan.full_set or [example for example in plan.examples if example.label is not None]
    in_part, in_whole = (Counter(e.label_group for e in group) for group in (annotated, labelled))
    labels = in_part | in_whole
    shares = {label: (in_part[label] / len(annotated), in_whole[label] / len(labelled)) for label in labels}
    if sum(abs(part - whole) for part, whole in shares.values()) / 2 >= _SKEWED:
        label, (part, whole) = max(shares.items(), key=lambda item: item[1][1] - item[1][0])
        yield (
            f"the label {label} has {part:.0%} of the annotated examples and {whole:.0%} of all, so "
            "coherence does not speak for the whole data. An example that needs no evidence counts only if "
            "its evidence is []"
        )


def _on_two_way(plan: SpanPlan) -> Iterator[str]:
    as_read = {example.id: example for example in plan.dataset.as_read}
    if dropped := sum(
        bool(as_read[example.id].evidence) and not example.evidence for example in plan.examples
    ):
        yield (
            f"`ways=2` drops the evidence of {count(dropped, CONTRADICTION)}, which now need "
            "not_entailment on every span, so coherence does not test whether the model finds it; leave "
            "that out if the model is three-way"
        )


def _on_figures(figures: Figures) -> Iterator[str]:
    if figures.clusters and figures.clusters < min(MIN_CLUSTERS, figures.examples):
        yield too_few(figures.clusters, figures.clustered_by)
    undecided = figures.undecided
    if undecided and is_nearly_all(undecided, figures.spans, figures.with_evidence):
        yield (
            f"ρ leaves {undecided:,} of {count(figures.spans, 'span')} undecided, so coherence says little "
            "of the model's reasons; its probabilities are too close, and a smaller `threshold=` may help"
        )
    pairs = {
        name: (100 * getattr(figures, name), 100 * getattr(figures.baseline, name))
        for name in (("accuracy", "strict", "lenient") if figures.examples >= _FEW else ())
    }
    if below := [
        f"{name} {a:.1f} against {b:.1f}" for name, (a, b) in pairs.items() if round(a, 1) < round(b, 1)
    ]:
        yield f"the model is below the text-blind baseline, which never reads the text: {', '.join(below)}"


def _on_abstaining(plan: SpanPlan, answers: Answers, source: Source, figures: Figures) -> Iterator[str]:
    """On a span without the evidence, only an abstention is right."""
    if not isinstance(plan.task.output, FreeText):
        return
    outside = answers.values() if source.kind in ("callable", "predictions") else ()
    texts = Counter(str(answer.label) for spans in outside for answer in spans.values() if answer.label)
    in_words = {text: n for text, n in texts.items() if abstains(text) or text.casefold() in _PLACEHOLDERS}
    share = figures.without_evidence
    if in_words:
        yield (
            f"{count(sum(in_words.values()), 'answer')} such as {max(in_words, key=texts.__getitem__)!r:.60} "
            "scored as text, not as abstaining; to abstain, give null, or None from a function"
        )
    elif figures.examples >= _FEW and share is not None and share < _RARE:
        yield (
            f"the model abstains on only {share:.1%} of the spans without the evidence; one trained on "
            "SQuAD 1.1 never learns to. So it fails strict coherence on nearly every text of several units, "
            "whatever it reads, and only accuracy, F1 and with_evidence say how well it reads"
        )


def _on_reuse(plan: SpanPlan, source: Source) -> Iterator[str]:
    rho, checked = plan.settings.threshold, GRID if plan.task.output.takes_threshold else ()
    is_reduced = source.dtype not in (None, "float32", plan.settings.dtype)
    if is_reduced and rho is not None and rho not in (*checked, source.settled_at):
        yield (
            f"some predictions were made in reduced precision, and not checked in fp32 near ρ = {rho:g}; "
            "score the checkpoint with this threshold"
        )


def _on_truncation(plan: SpanPlan, source: Source) -> Iterator[str]:
    settings, truncation = plan.settings, source.truncation
    applied, limit = applied_truncation(truncation, settings), protocols.token_limit(settings)
    if limit is not None and applied != str(limit):
        yield (
            f"{settings.protocol} cuts inputs at {limit} tokens, but the truncation of these predictions is "
            f"{applied}, so the figures may differ from that protocol's; score the checkpoint under it"
        )
    elif limit is None and truncation and truncation.cut:
        yield (
            f"truncation cut {count(truncation.cut, 'span')} at {truncation.limit} tokens, which "
            f"{settings.protocol} does not do by itself; the model may not have seen their evidence"
        )
