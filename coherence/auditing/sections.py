"""An audit's results as tables, which the terminal and the HTML report both show."""

from collections.abc import Iterator, Sequence

from coherence.auditing.answer_position import AnswerShortcuts
from coherence.auditing.bag_of_words import ONE_FOLD_FROM
from coherence.auditing.baselines import PICK, AgainstBaseline
from coherence.auditing.behaviour import PerturbationResult
from coherence.auditing.corpus import Corpus
from coherence.auditing.cues import Cue, Cues
from coherence.auditing.model_answers import ALL, RULES
from coherence.auditing.pipeline import Audit
from coherence.auditing.rules import RuleResults
from coherence.errors import count
from coherence.metrics.groups import describe
from coherence.metrics.official import TITLES
from coherence.reporting.display import Cell, Table
from coherence.reporting.numbers import percent
from coherence.stats.confusion import ClassScores
from coherence.stats.intervals import Statistic

LEGEND = "Figures are percentages, with their counts and 95% intervals."
_PMI = (
    " PMI, or pointwise mutual information, is how much more frequent the label is with the cue than overall,"
    " in bits: 1 is twice as frequent. It is smoothed, so a rare cue gets less."
)
_EVIDENCE = (
    "A model that follows the evidence keeps its answer given only the evidence, and loses it without. Each "
    "is on the examples that have evidence and other units. Accuracy is against the full text's label."
)
_DROP = (
    " The fall in the probability of the full text's answer is ERASER's sufficiency in the first case, where "
    "lower is better, and its comprehensiveness in the second, where higher is. Sufficiency also counts the "
    "examples that are all evidence, as 0."
)


def _table(title: str, note: str, headings: Sequence[str] = (), rows: Sequence[Sequence[Cell]] = ()) -> Table:
    return Table(headings, rows, title, note, figures=False)


def summary(audit: Audit) -> str:
    corpus, train = audit.corpus, audit.train
    parts = [count(len(corpus), f"labelled {corpus.task.name} example")]
    parts += [describe(corpus.clusters.number, corpus.clusters.by)]
    figures = " and ".join(TITLES[name] for name in corpus.figures)
    parts += [f"judged by {figures}"] if figures else []
    parts += [f"training data {train.name}"] if train else []
    parts += [f"model {audit.model.name}"] if audit.model else []
    return "; ".join([*parts, f"seed {corpus.settings.seed}"])


def _figures(scores: ClassScores) -> dict[str, Statistic]:
    """Accuracy, then the official figures, then the others that this kind of output has."""
    by_class = {"macro_f1": scores.macro_f1, "mcc": scores.mcc} if scores.f1 else {}
    named = {
        TITLES[name]: value
        for name, value in ({"accuracy": scores.accuracy} | scores.official | by_class).items()
    }
    return named | {f"F1 of {name}": value for name, value in scores.f1.items()}


def _scores(title: str, note: str, columns: dict[str, ClassScores]) -> Table:
    figures = list(map(_figures, columns.values()))
    rows: list[list[Cell]] = [[name, *(column[name] for column in figures)] for name in figures[0]]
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

    verb = "stands" if cues.significant == 1 else "stand"
    note = f"{cues.significant:,} of {count(cues.tests, 'test')} {verb} out from chance, after correction."
    listed, shown = cues.found, sum(cue.significant for cue in cues.found)
    if shown < cues.significant:
        note += f" The table has {shown:,} of those, the best for each field and label; `top=` lists more."
    if weak := len(listed) - shown:
        note += f" It also has {weak:,} that could be chance."
    if listed:
        note += (
            f" Productivity: {corpus.productivity}. Coverage: the share of the examples that it applies to."
        )
    if listed and listed[0].pmi is not None:
        note += _PMI
        listed = sorted(listed, key=lambda cue: (cue.field, cue.label, -(cue.pmi or 0)))
    yield table(title, note, listed)
    if cues.asked:
        yield table(f"{title} that you asked for", "", cues.asked)


def _rules(results: RuleResults, corpus: Corpus) -> Iterator[Table]:
    if not results.rules:
        yield _table("Rules", f"None stands out from chance ({results.origin}).")
        return
    picked = f"that {corpus.answer_prefix.strip()}"
    rows: list[list[Cell]] = [
        [rule.rule, rule.label or picked, rule.coverage, rule.correct, rule.correct_in_cascade]
        for rule in results.rules
    ]
    rows.append(
        ["otherwise", corpus.answer_prefix + results.otherwise, None, None, results.correct_otherwise]
    )
    headings = ["Rule", "Answer", "Coverage", "Correct", "Correct in the cascade"]
    yield _table("Rules", f"Rules {results.origin}. In the cascade, the first match wins.", headings, rows)
    yield _scores("The cascade", _floor(results.cascade, corpus), {"Cascade": results.cascade.scores})


def _floor(tested: AgainstBaseline, corpus: Corpus) -> str:
    """What a method is compared with, and why that may not be the majority among the baselines."""
    total = tested.scores.accuracy.total
    where = "all the examples" if total == len(corpus) else f"the {total:,} examples that it is judged on"
    if tested.against == PICK:
        why = "Words cannot tell an option's position, so the majority is not the floor here."
    else:
        why = (
            "That label is counted on those examples, so its figure can differ from the baselines' majority."
        )
    return f"Its floor is {tested.against}, which gets {percent(tested.floor)} on {where}. {why}"


def floors(audit: Audit) -> str:
    """Names each baseline that a method is set against, if they give different figures."""
    named = {}
    if audit.baselines:
        majority = "the training data's majority label" if audit.train else "the majority label"
        named[f"{majority} among the baselines"] = audit.baselines.majority.accuracy.value
    contests = (
        {"the rules": audit.cascade.results.cascade} if audit.cascade and audit.cascade.file.rules else {}
    )
    if audit.bag:
        contests["the bags of words"] = next(iter(audit.bag.values()))
    for method, tested in contests.items():
        where = "" if tested.against == PICK else " of the examples judged"
        named[f"{tested.against}{where} for {method}"] = tested.floor
    if len(set(map(percent, named.values()))) < 2:
        return ""
    listed = "; ".join(f"{name}, {percent(value)}" for name, value in named.items())
    return f"A floor is the accuracy without reading, and this audit has several: {listed}."


def _answers(answers: AnswerShortcuts) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        ["Unanswerable, so that always abstaining is right", answers.unanswerable],
        [f'The most frequent answer, "{answers.most_frequent}", is right', answers.most_frequent_right],
        ["A unit has the words of the answer", answers.in_text],
        ["The question has the words of the answer", answers.in_question],
    ]
    note = "The first row is over all the questions, and the others over the answerable ones."
    yield _table("Answers", note, ["", "Questions"], rows if answers.in_text.total else rows[:1])
    if answers.units[0].has_answer.total:
        rows = [[guess.unit, guess.has_answer, percent(guess.chance)] for guess in answers.units]
        note = "Over the texts of several units that have the words of the answer."
        yield _table("Where the answer is", note, ["Unit", "Has the answer", "A random unit"], rows)


def _perturbed(title: str, note: str, outcomes: Sequence[PerturbationResult]) -> Table:
    columns: dict[str, list[Cell]] = {
        "Perturbation": [outcome.name for outcome in outcomes],
        "Accuracy before": [outcome.accuracy_before for outcome in outcomes],
        "Accuracy": [outcome.accuracy for outcome in outcomes],
        "Same answer": [outcome.same for outcome in outcomes],
        "By chance": [percent(outcome.same_by_chance) for outcome in outcomes],
        "Abstains": [outcome.abstains for outcome in outcomes],
        "Invalid": [outcome.invalid for outcome in outcomes],
        "Fall in probability": [outcome.probability_drop for outcome in outcomes],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return _table(title, note, list(filled), list(zip(*filled.values(), strict=True)))


def _on_model(audit: Audit) -> Iterator[Table]:
    if audit.model:
        answers = ", ".join(f"{name} {rate.count:,}" for name, rate in audit.model.answers.items())
        yield _scores("The model", f"Its answers: {answers}.", {"Unchanged data": audit.model.scores})
    if audit.perturbations:
        note = "Each on the examples that it applies to. By chance: the same answer, were the two unrelated."
        yield _perturbed("Perturbations", note, audit.perturbations)
    elif audit.perturbations is not None and not audit.evidence:
        yield _table("Perturbations", "None applies to this data.")
    if audit.evidence:
        note = _EVIDENCE + _DROP * any(outcome.probability_drop for outcome in audit.evidence)
        yield _perturbed("With and without the evidence", note, audit.evidence)
    if groups := audit.groups:
        names = [
            group.group if group.by in (ALL, RULES) else f"{group.by}: {group.group}" for group in groups
        ]
        figures = [_figures(group.scores) for group in groups]
        official = [TITLES[name] for name in groups[0].scores.official]
        shown = [name for name in figures[0] if name in official or name not in ("Macro F1", "Matthews")]
        rows: list[list[Cell]] = [
            [name, *(by_name[figure] for figure in shown)]
            for name, by_name in zip(names, figures, strict=True)
        ]
        yield _table("The model by group", "", ["Group", *shown], rows)
        if any(group.strict for group in groups):
            rows = [[name, group.strict, group.lenient] for name, group in zip(names, groups, strict=True)]
            yield _table(
                "Coherence by group",
                f"On the annotated examples, under {audit.corpus.settings.protocol}.",
                ["Group", "Strict", "Lenient"],
                rows,
            )


def tables(audit: Audit) -> Iterator[Table]:
    corpus, train = audit.corpus, audit.train
    if audit.answers:
        yield from _answers(audit.answers)
    if corpus.target and (audit.baselines or audit.cues or audit.cascade or audit.bag):
        yield _table(
            "What is predicted", f"Baselines, cues, rules and bags of words predict {corpus.target}."
        )
    if baselines := audit.baselines:
        majority = f"Majority ({corpus.answer_prefix}{baselines.majority_label})"
        note = "Random answers: the expected figure, and the range of 95% of runs."
        note += " The majority and the frequencies are the training data's." if train else ""
        columns = {majority: baselines.majority, "Random": baselines.random}
        yield _scores("Baselines", note, columns | {"Random by frequency": baselines.by_frequency})
    if audit.leaks:
        note = "These columns give the label away, so no rule is mined on them."
        rows: list[list[Cell]] = [[" and ".join(leak.columns), leak.accuracy] for leak in audit.leaks]
        yield _table("Leaks", note, ["Columns", "Accuracy from them alone"], rows)
    if audit.cues:
        yield from _cues("Cues", audit.cues, corpus)
    if audit.train_cues:
        yield from _cues("Cues of the training data", audit.train_cues, corpus)
    if audit.cascade:
        yield from _rules(audit.cascade.results, corpus)
    if audit.bag:
        how = "Evaluation on a fifth of the data." if len(corpus) >= ONE_FOLD_FROM else "Cross-validated."
        note = "Fitted to the training data." if train else how
        note += " " + _floor(next(iter(audit.bag.values())), corpus)
        yield _scores("Bag of words", note, {f"Only {name}": bag.scores for name, bag in audit.bag.items()})
    elif audit.bag is not None:
        yield _table("Bag of words", "No field has two different texts, so there is nothing to learn from.")
    yield from _on_model(audit)
