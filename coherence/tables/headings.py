"""The figures that a table can show: the heading that each gets, and which of them a heading names."""

import re
from collections.abc import Collection, Mapping

from coherence.errors import CoherenceError
from coherence.options.tables import TableOptions
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.tables.layout import Layout
from coherence.tables.markup import Markup
from coherence.tables.rows import normalised

COHERENCE = ("strict", "lenient")
OF_EVIDENCE = (*COHERENCE, *ERASURE_FIGURES)
"""The figures that need evidence. Their columns in a table are brought up to date, unlike the scores."""
QUESTION_SCORES = ("exact_match", "f1")
SCORES = ("accuracy", *QUESTION_SCORES)
TITLES = {
    "accuracy": "Accuracy",
    "exact_match": "EM",
    "f1": "F1",
    "strict": "Strict Coherence",
    "lenient": "Lenient Coherence",
    "sufficiency": "Sufficiency",
    "comprehensiveness": "Comprehensiveness",
}
COMPACT_TITLES = TITLES | {
    "accuracy": "Acc.",
    "strict": "Strict Coh.",
    "lenient": "Lenient Coh.",
    "sufficiency": "Suff.",
    "comprehensiveness": "Compreh.",
}
"""They keep "Coh.", since `Strict` alone may be another metric, which a later run must not overwrite."""

_OUR_HEADING = re.compile(
    r"""\\shortstack\{\\strut\ (?:strict|lenient)\\\\coh\.\}
    | (?:(?:strict|lenient)\s+coh(?:erence|\.) | suff(?:iciency|\.) | compreh(?:ensiveness|\.))
      (?:\s*\((?:Δ|\$\\Delta\$|\\?%|[;\s])+\))?""",
    re.IGNORECASE | re.VERBOSE,
)
_COHERENCE_WORDS = {"coherence", "coh", "coher"}
_ERASURE_WORDS = {"suff": "sufficiency", "compreh": "comprehensiveness"} | {x: x for x in ERASURE_FIGURES}
_FILLER_WORDS = {"percent", "pct", "score", "in"}
_DELTA_WORDS = {"δ", "delta"}
_SCORE_WORDS = {"acc", "accuracy", "em", "exact", "match", "f1", "f", "1"}
_QUESTION_SCORE = {
    "exact_match": re.compile(r"(?<![a-z])(?:em|exact(?:[ _-]?match)?)(?![a-z])", re.IGNORECASE),
    "f1": re.compile(r"(?<![a-z])f[-_]?[1₁](?!\d)", re.IGNORECASE),
}


def check_headings(custom: Mapping[str, str]) -> None:
    """A column is found again by its heading, so no two figures may share one."""
    for figure, text in custom.items():
        if not heading_key(text):
            raise CoherenceError(f"the heading of {figure} needs a letter, digit or symbol: {figure}=TEXT")
        for other, taken in (*custom.items(), *TITLES.items(), *COMPACT_TITLES.items()):
            if other != figure and heading_key(taken) == heading_key(text):
                raise CoherenceError(f"{text!r} would be the heading of both {figure} and {other}")


def heading_for(figure: str, markup: Markup, options: TableOptions, *, delta: bool, percent: bool) -> str:
    if figure in options.headings:
        return markup.escape(options.headings[figure])
    if options.compact:
        return markup.stacked(COMPACT_TITLES[figure].split())
    if figure in COHERENCE:
        return markup.heading(TITLES[figure], delta=delta, percent=percent)
    return markup.symbols(TITLES[figure] + " (%)" * percent)


def new_headings(
    layout: Layout, column: int, figure: str, options: TableOptions, *, delta: bool, percent: bool
) -> dict[int, str]:
    """By row, a coherence column's new heading, where it needs one.

    That is the user's; or ours, if its length changes or its cells gain or lose their Δ.
    """
    above = layout.above(column)
    if figure not in options.headings:
        outdated = {f"{TITLES[figure]} Δ"} if options.compact or not delta else set()
        if options.compact or (delta and lack_delta(layout, [column])):
            outdated.add(TITLES[figure])
        if options.compact is False:
            outdated.add(COMPACT_TITLES[figure])
        levels = [i for i, cell in above.items() if heading_key(cell.text) in map(heading_key, outdated)]
    elif has_heading(layout, column, options.headings[figure]):
        return {}
    else:
        levels = [i for i, cell in above.items() if cell.width == 1 and figure in words(cell.text)]
    heading, texts = heading_for(figure, layout.markup, options, delta=delta, percent=percent), {}
    for index, level in layout.heading_rows.items():
        if level in levels and (cell := layout.rows[index].at(column)):
            old = layout.content(cell)
            ours = _OUR_HEADING.search(old)
            if ours and not _OUR_HEADING.fullmatch(layout.markup.without_bold(old)) and cell.height == 1:
                texts[index] = old[: ours.start()] + heading + old[ours.end() :]  # an arrow or a mark stays
            else:
                texts[index] = layout.heading_like(cell, heading)
    return texts


def lack_delta(layout: Layout, coherence: Collection[int]) -> bool:
    """Whether these columns have figures, and none has a Δ."""
    cells = [cell for column in coherence for cell in layout.column(column).values() if cell.number]
    return bool(cells) and not any("(" in cell.text for cell in cells)


def heading_key(heading: str) -> str:
    """What is compared when a user names a heading: no units, arrows, or marks that a format respells."""
    return normalised(re.sub("[%↑↓$|'`\\u2018-\\u201d]", "", heading))


def has_heading(layout: Layout, column: int, text: str) -> bool:
    """Whether that is the column's whole heading, or one level of it that spans no other column."""
    levels = (cell.text for cell in layout.above(column).values() if cell.width == 1)
    return heading_key(text) in map(heading_key, (layout.heading(column), *levels))


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def names_accuracy(heading: str) -> bool:
    return bool(re.search(r"(?<![a-z])(?:acc(?![a-z])|accurac)", heading, re.IGNORECASE))


def coherence_in(heading: str) -> str | None:
    """The coherence that a heading names. `Strict` alone, or `Cohen's kappa (strict)`, is another metric."""
    named = words(heading).intersection(COHERENCE)
    return named.pop() if len(named) == 1 and words(heading) & _COHERENCE_WORDS else None


def erasure_in(heading: str) -> str | None:
    named = {figure for word, figure in _ERASURE_WORDS.items() if word in words(heading)}
    return named.pop() if len(named) == 1 else None


def figure_columns(layout: Layout, custom: Mapping[str, str], known: Collection[str]) -> dict[int, str]:
    """The figure that each column's heading names. Only accuracy and coherence need not be `known`."""

    def figure_in(column: int) -> str | None:
        heading = layout.heading(column)
        for figure, text in custom.items():
            if has_heading(layout, column, text):
                return figure
        if coherence := coherence_in(heading):
            return coherence
        if names_accuracy(heading):
            return "accuracy"
        if (erasure := erasure_in(heading)) in known:
            return erasure
        named = [figure for figure, pattern in _QUESTION_SCORE.items() if pattern.search(heading)]
        return named[0] if len(named) == 1 and named[0] in known else None

    return {column: figure for column in range(1, layout.columns) if (figure := figure_in(column))}


def coherence_qualifiers(layout: Layout, column: int) -> set[str]:
    """The other words of a coherence heading, such as a dataset's name, `human` or `topic`."""
    ours = {*COHERENCE, *_COHERENCE_WORDS, *_ERASURE_WORDS}
    levels = (words(cell.text) for cell in layout.above(column).values())
    return set().union(*(level for level in levels if level & ours)) - ours - _FILLER_WORDS - _DELTA_WORDS


def score_qualifiers(layout: Layout, column: int) -> set[str]:
    """The other words of a score's heading, such as a dataset's name, `balanced` or Δ."""
    return words(layout.heading(column)) - _SCORE_WORDS - _FILLER_WORDS
