"""An audit's results as tables, which the terminal and the HTML report both show."""

from collections.abc import Iterator, Sequence

from coherence.auditing.bag import ONE_FOLD_FROM
from coherence.auditing.behaviour import ALL, RULES
from coherence.auditing.corpus import Corpus
from coherence.auditing.cues import Cue, Cues
from coherence.auditing.pipeline import Audit
from coherence.auditing.rules import RuleResults
from coherence.auditing.scores import Contest
from coherence.errors import count
from coherence.reporting.display import Cell, Table
from coherence.reporting.numbers import percent
from coherence.stats.confusion import ClassScores

LEGEND = "Figures are percentages, with their counts and 95% intervals."


def _table(title: str, note: str, headings: Sequence[str] = (), rows: Sequence[Sequence[Cell]] = ()) -> Table:
    return Table(headings, rows, title, note, figures=False)


def summary(audit: Audit) -> str:
    corpus, train = audit.corpus, audit.train
    parts = [count(len(corpus), f"labelled {corpus.task.name} example")]
    parts += [f"training data {train.name}"] if train else []
    parts += [f"model {audit.model.name}"] if audit.model else []
    return "; ".join([*parts, f"seed {corpus.settings.seed}"])


def _scores(title: str, note: str, columns: dict[str, ClassScores]) -> Table:
    every = list(columns.values())
    rows: list[list[Cell]] = [["Accuracy", *(one.accuracy for one in every)]]
    rows += [["Macro F1", *(one.macro_f1 for one in every)], ["Matthews", *(one.mcc for one in every)]]
    rows += [[f"F1 of {name}", *(one.f1[name] for one in every)] for name in every[0].f1]
    return _table(title, note, ["", *columns], rows)


def _cues(title: str, cues: Cues, corpus: Corpus) -> Iterator[Table]:
    def table(title: str, note: str, listed: Sequence[Cue]) -> Table:
        if not listed:
            return _table(title, note)
        headings = ["Cue", "Field", corpus.cue_heading, "Productivity", "Coverage", "p"]
        headings += ["PMI"] * (listed[0].pmi is not None) + ["On the audited data"] * bool(listed[0].held_out)
        rows = []
        for cue in listed:
            p = "<1e-300" if cue.p < 1e-300 else f"{cue.p:.1g}"
            row: list[Cell] = [cue.cue, cue.field, cue.label, cue.productivity, cue.coverage, p]
            row += [] if cue.pmi is None else [f"{cue.pmi:.2f}"]
            rows.append([*row, cue.held_out] if cue.held_out else row)
        return _table(title, note, headings, rows)

    note = f"{cues.significant:,} of {count(cues.tests, 'test')} stand out from chance, after correction."
    listed = cues.found
    note += f" Productivity: {corpus.productivity}." if listed else ""
    if listed and listed[0].pmi is not None:
        listed = sorted(listed, key=lambda cue: (cue.field, cue.label, -(cue.pmi or 0)))
    yield table(title, note, listed)
    if cues.asked:
        yield table(f"{title} that you asked for", "", cues.asked)


def _rules(found: RuleResults, corpus: Corpus) -> Iterator[Table]:
    if not found.rules:
        yield _table("Rules", f"None stands out from chance ({found.origin}).")
        return
    rows: list[list[Cell]] = [
        [one.rule, one.label or "that story", one.coverage, one.correct, one.correct_in_cascade]
        for one in found.rules
    ]
    rows.append(["otherwise", corpus.answer_prefix + found.otherwise, None, None, found.correct_otherwise])
    headings = ["Rule", "Answer", "Coverage", "Correct", "Correct in the cascade"]
    yield _table("Rules", f"Rules {found.origin}. In the cascade, the first match wins.", headings, rows)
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
        yield _table("Perturbations", note, headings[:width], [row[:width] for row in rows])
    elif outcomes is not None:
        yield _table("Perturbations", "None applies to this data.")
    if groups := audit.groups:
        names = [one.group if one.by in (ALL, RULES) else f"{one.by}: {one.group}" for one in groups]
        headings = ["Group", "Accuracy", *(f"F1 of {name}" for name in audit.corpus.classes)]
        rows = [
            [name, one.scores.accuracy, *one.scores.f1.values()]
            for name, one in zip(names, groups, strict=True)
        ]
        yield _table("The model by group", "", headings, rows)
        if any(one.strict for one in groups):
            rows = [[name, one.strict, one.lenient] for name, one in zip(names, groups, strict=True)]
            yield _table(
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
        how = "Evaluation on a fifth of the data." if len(corpus) >= ONE_FOLD_FROM else "Cross-validated."
        note = "Fitted to the training data." if train else how
        note += " " + _floor(next(iter(audit.bag.values())))
        yield _scores("Bag of words", note, {f"Only {name}": one.scores for name, one in audit.bag.items()})
    elif audit.bag is not None:
        yield _table("Bag of words", "No field has two different texts, so there is nothing to learn from.")
    yield from _on_model(audit)
