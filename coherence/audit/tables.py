"""An audit's results as tables, which the terminal and the HTML report both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from coherence.audit.bag import ONE_FOLD_FROM
from coherence.audit.behaviour import ALL, RULES
from coherence.audit.corpus import Corpus
from coherence.audit.cues import Cue, Cues
from coherence.audit.pipeline import Audit
from coherence.audit.rates import Figure, Rate
from coherence.audit.rules import RuleResults
from coherence.audit.scores import Contest, Scores
from coherence.errors import count
from coherence.reporting.numbers import NONE, interval, percent

Cell: TypeAlias = str | Figure | None
LEGEND = "Figures are percentages, with their counts and 95% intervals."


class Table(NamedTuple):
    title: str
    note: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()


def parts_of(figure: Figure) -> tuple[str, str, str]:
    """The value, the count and the interval."""
    if figure.value is None:
        return NONE, "", ""
    counted = f"{round(figure.count, 1):,.10g}/{figure.total:,}" if isinstance(figure, Rate) else ""
    return percent(figure.value), counted, interval(figure.interval) if figure.interval else ""


def summary(audit: Audit) -> str:
    corpus, train = audit.corpus, audit.train
    parts = [count(len(corpus), f"labelled {corpus.task.name} example")]
    parts += [f"training data {train.name}"] if train else []
    parts += [f"model {audit.model.name}"] if audit.model else []
    return "; ".join([*parts, f"seed {corpus.settings.seed}"])


def _scores(title: str, note: str, columns: dict[str, Scores]) -> Table:
    every = list(columns.values())
    rows: list[list[Cell]] = [["Accuracy", *(one.accuracy for one in every)]]
    rows += [["Macro F1", *(one.macro_f1 for one in every)], ["Matthews", *(one.mcc for one in every)]]
    rows += [[f"F1 of {name}", *(one.f1[name] for one in every)] for name in every[0].f1]
    return Table(title, note, ["", *columns], rows)


def _cues(title: str, cues: Cues, corpus: Corpus) -> Iterator[Table]:
    def table(title: str, note: str, listed: Sequence[Cue]) -> Table:
        if not listed:
            return Table(title, note)
        headings = ["Cue", "Field", "Marks" if corpus.is_choice else "Label", "Productivity", "Coverage", "p"]
        headings += ["PMI"] * (not corpus.is_choice) + ["On the audited data"] * bool(listed[0].held_out)
        rows = []
        for cue in listed:
            p = "<1e-300" if cue.p < 1e-300 else f"{cue.p:.1g}"
            row: list[Cell] = [cue.cue, cue.field, cue.label, cue.productivity, cue.coverage, p]
            row += [] if cue.pmi is None else [f"{cue.pmi:.2f}"]
            rows.append([*row, cue.held_out] if cue.held_out else row)
        return Table(title, note, headings, rows)

    note = f"{cues.significant:,} of {count(cues.tests, 'test')} stand out from chance, after correction."
    listed = cues.found
    if listed and corpus.is_choice:
        note += " Productivity: where just one story has the cue, how often that story is right."
    elif listed:
        note += " Productivity: how often an example with the cue has the label."
        listed = sorted(listed, key=lambda cue: (cue.field, cue.label, -(cue.pmi or 0)))
    yield table(title, note, listed)
    if cues.asked:
        yield table(f"{title} that you asked for", "", cues.asked)


def _rules(found: RuleResults, corpus: Corpus) -> Iterator[Table]:
    if not found.rules:
        yield Table("Rules", f"None stands out from chance ({found.origin}).")
        return
    rows: list[list[Cell]] = [
        [one.rule, one.label or "that story", one.coverage, one.correct, one.correct_in_cascade]
        for one in found.rules
    ]
    rows.append(
        ["otherwise", "story " * corpus.is_choice + found.otherwise, None, None, found.correct_otherwise]
    )
    headings = ["Rule", "Answer", "Coverage", "Correct", "Correct in the cascade"]
    yield Table("Rules", f"Rules {found.origin}. In the cascade, the first match wins.", headings, rows)
    yield _scores("The cascade", _floor(found.cascade), {"Cascade": found.cascade.scores})


def _floor(contest: Contest) -> str:
    return f"{contest.against.capitalize()} gets {percent(contest.floor)}."


def _on_model(audit: Audit) -> Iterator[Table]:
    if audit.model:
        answers = ", ".join(f"{name} {rate.count:,}" for name, rate in audit.model.answers.items())
        yield _scores("The model", f"Its answers: {answers}.", {"Unchanged data": audit.model.scores})
    if outcomes := audit.perturbations:
        width = 6 if any(one.invalid for one in outcomes) else 5
        headings = ["Perturbation", "Accuracy before", "Accuracy", "Same answer", "By chance", "Invalid"]
        rows: list[list[Cell]] = [
            [one.name, one.accuracy_before, one.accuracy, one.same, percent(one.same_by_chance), one.invalid]
            for one in outcomes
        ]
        note = "Each on the examples that it applies to. By chance: the same answer, were the two unrelated."
        yield Table("Perturbations", note, headings[:width], [row[:width] for row in rows])
    elif outcomes is not None:
        yield Table("Perturbations", "None applies to this data.")
    if groups := audit.groups:
        names = [one.group if one.by in (ALL, RULES) else f"{one.by}: {one.group}" for one in groups]
        headings = ["Group", "Accuracy", *(f"F1 of {name}" for name in audit.corpus.classes)]
        rows = [
            [name, one.scores.accuracy, *one.scores.f1.values()]
            for name, one in zip(names, groups, strict=True)
        ]
        yield Table("The model by group", "", headings, rows)
        if any(one.strict for one in groups):
            rows = [[name, one.strict, one.lenient] for name, one in zip(names, groups, strict=True)]
            yield Table(
                "Coherence by group", "On the annotated examples.", ["Group", "Strict", "Lenient"], rows
            )


def tables(audit: Audit) -> Iterator[Table]:
    corpus, train = audit.corpus, audit.train
    if found := audit.baselines:
        columns = {f"Majority ({found.majority_label})": found.majority, "Random": found.random}
        note = "Random answers: the expected figure, and the range of 95% of runs."
        note += " The majority and the frequencies are the training data's." if train else ""
        yield _scores("Baselines", note, columns | {"Random by frequency": found.by_frequency})
    if audit.cues:
        yield from _cues("Cues", audit.cues, corpus)
    if audit.train_cues:
        yield from _cues("Cues of the training data", audit.train_cues, corpus)
    if audit.cascade:
        yield from _rules(audit.cascade.results, corpus)
    if audit.bag:
        how = "Judged on a fifth of the data." if len(corpus) >= ONE_FOLD_FROM else "Cross-validated."
        note = "Fitted to the training data." if train else how
        note += " " + _floor(next(iter(audit.bag.values())))
        yield _scores("Bag of words", note, {f"Only {name}": one.scores for name, one in audit.bag.items()})
    elif audit.bag is not None:
        yield Table("Bag of words", "No field has two different texts, so there is nothing to learn from.")
    yield from _on_model(audit)
