"""The figures that a table can show: the heading that each gets, and which of them a heading names."""

import re
from collections.abc import Iterable, Mapping

from coherence.errors import CoherenceError
from coherence.tables.grid import Grid
from coherence.tables.markup import Markup
from coherence.tables.rows import normalised

COHERENCE = ("strict", "lenient")
QUESTION_SCORES = ("exact_match", "f1")
SCORES = ("accuracy", *QUESTION_SCORES)
TITLES = {
    "accuracy": "Accuracy",
    "exact_match": "EM",
    "f1": "F1",
    "strict": "Strict Coherence",
    "lenient": "Lenient Coherence",
}
COMPACT_TITLES = TITLES | {"accuracy": "Acc.", "strict": "Strict Coh.", "lenient": "Lenient Coh."}
"""They keep "Coh.", since `Strict` alone may be another metric, which a later run must not overwrite."""

_COHERENCE_WORDS = {"coherence", "coh", "coher"}
_FILLER_WORDS = {"percent", "pct", "score", "in"}
_DELTA_WORDS = {"δ", "delta"}
_SCORE_WORDS = {"acc", "accuracy", "em", "exact", "match", "f1", "f", "1"}
_QUESTION_SCORE = {
    "exact_match": re.compile(r"(?<![a-z])(?:em|exact(?:[ _-]?match)?)(?![a-z])", re.IGNORECASE),
    "f1": re.compile(r"(?<![a-z])f[-_]?[1₁](?!\d)", re.IGNORECASE),
}


def _figure_named(name: str) -> str:
    """The figure that a user means by `em`, `Strict` and the like."""
    key = str(name).strip().casefold()
    if (figure := {"em": "exact_match"}.get(key, key)) not in TITLES:
        raise CoherenceError(f"{name!r} is no figure of a table; use accuracy, em, f1, strict or lenient")
    return figure


def chosen_figures(given: str | Iterable[str]) -> tuple[str, ...]:
    """The figures of a list, or of a text such as `em,f1,strict`."""
    return tuple(dict.fromkeys(map(_figure_named, given.split(",") if isinstance(given, str) else given)))


def custom_headings(given: Mapping[str, str] | Iterable[str]) -> dict[str, str]:
    """By figure, the headings of a mapping or of `FIGURE=TEXT`s. No two figures may share one."""
    custom: dict[str, str] = {}
    if isinstance(given, Mapping):
        given = [f"{name}={text or ''}" for name, text in given.items()]
    for name, _, text in (pair.partition("=") for pair in ([given] if isinstance(given, str) else given)):
        figure, text = _figure_named(name), " ".join(text.split())
        if custom.setdefault(figure, text) != text:
            raise CoherenceError(f"--heading gives {name} two headings, {custom[figure]!r} and {text!r}")
        if not heading_key(text):
            raise CoherenceError(f"the heading of {name} needs a letter, digit or symbol: {name}=TEXT")
    for figure, text in custom.items():
        for other, taken in (*custom.items(), *TITLES.items(), *COMPACT_TITLES.items()):
            if other != figure and heading_key(taken) == heading_key(text):
                raise CoherenceError(f"{text!r} would be the heading of both {figure} and {other}")
    return custom


def default_heading(figure: str, markup: Markup, *, compact: bool, percent: bool) -> str:
    if compact:
        return markup.stacked(COMPACT_TITLES[figure].split())
    if figure in COHERENCE:
        return markup.heading(TITLES[figure], percent=percent)
    return markup.symbols(TITLES[figure] + " (%)" * percent)


def heading_key(heading: str) -> str:
    """What is compared when a user names a heading: no units, arrows, or marks that a format respells."""
    return normalised(re.sub("[%↑↓$|'`\\u2018-\\u201d]", "", heading))


def has_heading(grid: Grid, column: int, text: str) -> bool:
    """Whether that is the column's whole heading, or one level of it that spans no other column."""
    levels = (cell.text for cell in grid.above(column).values() if cell.width == 1)
    return heading_key(text) in map(heading_key, (grid.heading(column), *levels))


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def names_accuracy(heading: str) -> bool:
    return bool(re.search(r"(?<![a-z])(?:acc(?![a-z])|accurac)", heading, re.IGNORECASE))


def coherence_in(heading: str) -> str | None:
    """The coherence that a heading names. `Strict` alone, or `Cohen's kappa (strict)`, is another metric."""
    named = words(heading).intersection(COHERENCE)
    return named.pop() if len(named) == 1 and words(heading) & _COHERENCE_WORDS else None


def figure_columns(grid: Grid, custom: Mapping[str, str], *, questions: bool = False) -> dict[int, str]:
    """The figure that each column's heading names. EM and F1 count only for runs of `questions`."""

    def figure_in(column: int) -> str | None:
        heading = grid.heading(column)
        for figure, text in custom.items():
            if has_heading(grid, column, text):
                return figure
        if coherence := coherence_in(heading):
            return coherence
        if names_accuracy(heading):
            return "accuracy"
        named = [figure for figure, pattern in _QUESTION_SCORE.items() if pattern.search(heading)]
        return named[0] if questions and len(named) == 1 else None

    return {column: figure for column in range(1, grid.columns) if (figure := figure_in(column))}


def coherence_qualifiers(grid: Grid, column: int) -> set[str]:
    """The other words of a coherence heading, such as a dataset's name, `human` or `topic`."""
    ours = {*COHERENCE, *_COHERENCE_WORDS}
    levels = (words(cell.text) for cell in grid.above(column).values())
    return set().union(*(level for level in levels if level & ours)) - ours - _FILLER_WORDS - _DELTA_WORDS


def score_qualifiers(grid: Grid, column: int) -> set[str]:
    """The other words of a score's heading, such as a dataset's name, `balanced` or Δ."""
    return words(grid.heading(column)) - _SCORE_WORDS - _FILLER_WORDS
