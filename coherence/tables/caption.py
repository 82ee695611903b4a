"""The sentences that say what a table's figures are, and all that a reader must know to trust them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from coherence.errors import count
from coherence.io.runs import RunRecord
from coherence.metrics.groups import describe
from coherence.metrics.signature import parse
from coherence.reporting.entries import (
    CHOSEN_NOTE,
    FIGURES,
    SAMPLED_NOTE,
    Entry,
    Estimate,
    examples_of,
    has_larger_set,
    qualifier,
    sampled,
    unparsed_note,
)
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.tables.cells import CellWriter
from coherence.tables.headings import COHERENCE, OF_EVIDENCE, QUESTION_SCORES, TITLES, words

_SUBSETS = (
    "The subsets protocol scores probes that keep or remove the evidence, and not every span, after ERASER "
    "(DeYoung et al., 2020) and Trivedi et al. (2020)."
)
_ERASURE = {
    "sufficiency": "Sufficiency is the mean fall in the probability of the model's answer when the evidence "
    "alone is kept; lower is better.",
    "comprehensiveness": "Comprehensiveness is the mean fall in the probability of the model's answer when "
    "the evidence is removed; higher is better.",
}


class Contents(NamedTuple):
    """What was written."""

    figures: Sequence[str]
    has_delta: bool
    has_baselines: bool = False
    highest: Mapping[str, float] = {}
    """By figure, as a fraction, the highest in a column that also has figures from elsewhere."""
    notes: Sequence[str] = ()
    """Sentences in plain text."""


class Columns(NamedTuple):
    """Those of one dataset, which has a name where the table has several."""

    entries: Sequence[Entry]
    writer: CellWriter
    contents: Contents
    name: str = ""

    @property
    def main(self) -> Entry:
        return self.writer.unmarked(self.entries)[0]


def caption(entries: Sequence[Entry], writer: CellWriter, contents: Contents) -> str:
    return joint_caption([Columns(entries, writer, contents)])


def joint_caption(groups: Sequence[Columns]) -> str:
    """Each sentence is said once, under the names of the datasets for which it holds, unless that is all."""
    markup, own = groups[0].writer.markup, [_sentences(group) for group in groups]
    by_groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for sentence in dict.fromkeys(chain.from_iterable(own)):
        by_groups[tuple(i for i, its in enumerate(own) if sentence in its)].append(sentence)
    parts = list(_opening(groups))
    for indices in sorted(by_groups, key=lambda indices: (-len(indices), indices)):
        if len(indices) < len(groups):
            parts.append(markup.bold(markup.escape(f"On {_joined([groups[i].name for i in indices])}:")))
        parts += by_groups[indices]
    return " ".join(parts)


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def _opening(groups: Sequence[Columns]) -> Iterator[str]:
    markup, shown = groups[0].writer.markup, {figure for group in groups for figure in group.contents.figures}
    examples = _joined(
        [
            "all " * group.main.is_chosen
            + examples_of(group.main.run.record)
            + f" of {markup.escape(group.name)}" * bool(group.name)
            for group in groups
        ]
    )
    if names := " and ".join(figure for figure in COHERENCE if figure in shown):
        delta = markup.symbols("; Δ, in parentheses, is coherence minus accuracy on the same examples")
        delta *= any(group.contents.has_delta for group in groups)
        yield f"{names.capitalize()} coherence (Storks and Chai, 2021) on {examples}{delta}."
    elif "accuracy" in shown:
        yield f"Accuracy on {examples}."


def _sentences(group: Columns) -> list[str]:
    """`symbols` is for our own words, and `escape` for a sentence that may hold a user's."""
    (entries, writer, contents, _), main = group, group.main
    markup, options = writer.markup, writer.options
    sentences = list(map(markup.symbols, _figures(entries, main.run.record, contents)))
    sentences += _against_the_baseline(entries, writer, contents)
    if options.intervals:
        over, absent = interval_notes(entries)
        if over and set(contents.figures).difference(QUESTION_SCORES):
            sentences.append(markup.escape(f"Square brackets hold 95% intervals over {over}."))
        if set(contents.figures).intersection(QUESTION_SCORES):
            sentences.append("EM and F1 have no interval.")
        sentences += map(markup.escape, absent)
    sentences += map(markup.escape, [*_about_the_runs(entries), *contents.notes])
    for figure in OF_EVIDENCE:
        if figure in contents.figures and figure not in words(options.headings.get(figure, figure)):
            sentences.append(f"{markup.escape(options.headings[figure])} is {TITLES[figure].lower()}.")
    sentences.append(f"Signature: {markup.code(main.signature)}.")
    ours = parse(main.signature)
    for signature, mark in writer.marks.items():
        if mark:
            theirs = parse(signature)
            parts = (f"{p}:{theirs.get(p, 'none')}" for p in ours | theirs if ours.get(p) != theirs.get(p))
            sentences.append(f"{markup.symbols(mark)}Not comparable: {markup.code('|'.join(parts))}.")
    return sentences


def _figures(entries: Sequence[Entry], record: RunRecord, contents: Contents) -> Iterator[str]:
    shown, everything = contents.figures, f"on all {count(record.figures.examples_all, 'labelled example')}"
    if record.settings.protocol == "subsets" and set(shown).intersection(OF_EVIDENCE):
        yield _SUBSETS
    yield from (_ERASURE[figure] for figure in ERASURE_FIGURES if figure in shown)
    if any(entry.is_chosen for entry in entries) and set(shown).intersection(COHERENCE):
        yield CHOSEN_NOTE
    if "strict" in shown and any(entry.bounds("strict") for entry in entries):
        yield "Where evidence is lacking, strict coherence is given as the least to the most that it can be."
    if "accuracy" in shown and has_larger_set(record):
        yield f"Accuracy in parentheses is {everything}."
    if scores := [TITLES[figure] for figure in QUESTION_SCORES if figure in shown]:
        yield f"{' and '.join(scores)} {'are' if scores[1:] else 'is'} {everything}."
    if seeds := sorted({len(entry.runs) for entry in entries} - {1}):
        span = " to ".join(map(str, sorted({seeds[0], seeds[-1]})))
        yield f"Figures with ± are the mean and standard deviation of {span} runs."
    if any(sampled(entry.signature) for entry in entries):
        yield SAMPLED_NOTE


def _against_the_baseline(entries: Sequence[Entry], writer: CellWriter, contents: Contents) -> list[str]:
    """A best figure, and above all a bold one, reads as a success unless the caption says otherwise."""
    comparable, rounded = writer.unmarked(entries), writer.number_format.rounded
    shown = [figure for figure in FIGURES if figure in contents.figures]
    if not (shown and (baseline := comparable[0].run.record.figures.baseline)):
        return []
    sentences = []
    for figure in shown:
        values = [estimate.value for entry in comparable if (estimate := entry.estimate(figure))]
        values += [bounds[1] for entry in comparable if (bounds := entry.bounds(figure))]
        best, blind = max([*values, contents.highest.get(figure, 0)]), getattr(baseline, figure)
        if blind is not None and rounded(best) <= rounded(blind):
            relation = "is below" if rounded(best) < rounded(blind) else "only equals"
            value = writer.estimate(Estimate(blind), qualifier(comparable[0].signature, figure))
            sentences.append(
                f"The best {TITLES[figure].lower()} {relation} the text-blind baseline, {value}."
            )
    if sentences or contents.has_baselines:
        sentences.insert(0, "Text-blind is the best that each figure gets without reading the text.")
    return sentences


def interval_notes(entries: Sequence[Entry]) -> tuple[str, list[str]]:
    """The clusters of the intervals, if there are any; and a sentence on those that are absent."""
    names_by_clusters: dict[str, list[str]] = defaultdict(list)
    names_by_reason: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        # The interval of seeds takes the fewest clusters that any of them has.
        figures = min((run.record.figures for run in entry.runs), key=lambda one: one.clusters or 0)
        if not figures.clusters:
            continue
        clusters = describe(figures.clusters, figures.clustered_by)
        if figures.intervals.accuracy is None:
            names_by_reason[f"No interval can be given{{}}, as the examples form only {clusters}."].append(
                entry.name
            )
            continue
        names_by_clusters[clusters].append(entry.name)
        if figures.intervals.strict is None and not entry.bounds("strict"):
            reason = "Coherence has no interval{}, as under emnlp2021 it is no average of examples."
            names_by_reason[reason].append(entry.name)

    def whose(names: Sequence[str]) -> str:
        return f" for {', '.join(names)}" * (len(names) < len(entries))

    over = "; ".join(
        clusters + ("," + whose(names)).rstrip(",") for clusters, names in names_by_clusters.items()
    )
    return over, [reason.replace("{}", whose(names), 1) for reason, names in names_by_reason.items()]


def _about_the_runs(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        if not (entry.estimate("strict") or entry.bounds("strict")):
            yield f"{entry.name} has no example with annotated evidence, so it has no coherence."
        if note := unparsed_note(entry):
            yield note
