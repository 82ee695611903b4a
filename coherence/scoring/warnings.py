"""Warnings about a run's figures. The run records them."""

from collections import Counter
from collections.abc import Iterator

from coherence.errors import count, some
from coherence.metrics.groups import too_few
from coherence.metrics.protocols import protocol_of
from coherence.metrics.signature import applied_truncation
from coherence.metrics.stated import is_nearly_all
from coherence.models.job import noun_for
from coherence.options.settings import Settings
from coherence.schemas.figures import Figures
from coherence.schemas.labels import CONTRADICTION
from coherence.schemas.source import Source
from coherence.scoring.plan import Plan
from coherence.stats.significance import MIN_CLUSTERS

_SKEWED = 0.2
"""The total variation distance between the labels of the annotated examples and those of all."""
_FEW = 10
"""On fewer annotated examples, the best constant answer is too lucky to be a baseline."""
_RARE = 0.05
NO_EVIDENCE = "no example has its evidence annotated, so coherence cannot be computed"


def run_warnings(plan: Plan, settings: Settings, source: Source, figures: Figures) -> list[str]:
    noun = noun_for(listed=plan.lists_units)
    return [
        *source.warnings,
        *_on_data(plan, settings, figures),
        *_on_annotated(plan),
        *_on_two_way(plan, noun),
        *_on_figures(figures),
        *_on_abstaining(figures, noun),
        *_on_truncation(settings, source, noun),
    ]


def _on_data(plan: Plan, settings: Settings, figures: Figures) -> Iterator[str]:
    if figures.unlabelled:
        names = [repr(example.id) for example in plan.examples if example.label is None]
        yield f"{count(figures.unlabelled, 'unlabelled example')} left out of every figure: {some(names, 3)}"
    if plan.left_out:
        yield (
            f"{count(figures.left_out, 'example')} left out of every figure, as the evidence fits in no "
            f"window of {settings.window} words: {some(list(map(repr, plan.left_out)), 3)}"
        )
    if figures.examples == 0:
        yield from _on_no_evidence(plan, figures)
    elif settings.threshold is not None and figures.threshold is None:
        yield "`threshold=` has no effect: the predictions are labels, not probabilities"
    if plan.full_dataset and plan.full_set:
        if unlabelled := sum(example.label is None for example in plan.full_dataset.original):
            yield f"{count(unlabelled, 'unlabelled example')} of {plan.full_dataset.name} left out"
        present = {(example.content(), example.label) for example in plan.full_set}
        absent = [repr(e.id) for e in plan.annotated if (e.content(), e.label) not in present]
        if absent:
            yield (
                f"{plan.full_dataset.name} lacks {count(len(absent), 'annotated example')}, or has another "
                f"text or label there: {some(absent, 3)}. Check that it is the set they were drawn from"
            )


def _on_no_evidence(plan: Plan, figures: Figures) -> Iterator[str]:
    if plan.is_chosen:
        yield "only examples that were open for some model are annotated, so coherence cannot be computed"
    elif not figures.strict_bounds:
        yield NO_EVIDENCE


def _on_annotated(plan: Plan) -> Iterator[str]:
    """Warn if the annotated examples' labels are distributed unlike those of the whole data."""
    if plan.is_chosen or not (annotated := plan.annotated):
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


def _on_two_way(plan: Plan, noun: str) -> Iterator[str]:
    original = {example.id: example for example in plan.dataset.original}
    if dropped := sum(
        bool(original[example.id].evidence) and not example.evidence for example in plan.examples
    ):
        yield (
            f"`ways=2` drops the evidence of {count(dropped, CONTRADICTION)}, which now need "
            f"not_entailment on every {noun}, so coherence does not test whether the model finds it; leave "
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
        for name in (
            ("accuracy", "strict", "lenient") if figures.baseline and figures.examples >= _FEW else ()
        )
        if getattr(figures, name) is not None
    }
    if below := [
        f"{name} {a:.1f} against {b:.1f}" for name, (a, b) in pairs.items() if round(a, 1) < round(b, 1)
    ]:
        yield f"the model is below the text-blind baseline, which never reads the text: {', '.join(below)}"


def _on_abstaining(figures: Figures, noun: str) -> Iterator[str]:
    """On a span without the evidence, only an abstention is right."""
    share = figures.without_evidence
    if figures.answers_without_evidence and figures.examples >= _FEW and share is not None and share < _RARE:
        yield (
            f"the model abstains on only {share:.1%} of the {noun}s without the evidence; one trained on "
            "SQuAD 1.1 never learns to. So it fails strict coherence on nearly every text of several units, "
            "whatever it reads, and only accuracy, F1 and with_evidence say how well it reads"
        )


def _on_truncation(settings: Settings, source: Source, noun: str) -> Iterator[str]:
    truncation = source.truncation
    applied, limit = applied_truncation(truncation, settings), protocol_of(settings).TOKEN_LIMIT
    if limit is not None and applied != str(limit):
        yield (
            f"{settings.protocol} cuts inputs at {limit} tokens, but the truncation of these predictions is "
            f"{applied}, so the figures may differ from that protocol's; score the checkpoint under it"
        )
    elif limit is None and truncation and truncation.cut:
        yield (
            f"truncation cut {count(truncation.cut, noun)} at {truncation.limit} tokens, which "
            f"{settings.protocol} does not do by itself; the model may not have seen their evidence"
        )
