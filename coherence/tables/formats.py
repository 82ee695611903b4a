"""The table formats, and which one a file is in."""

from collections.abc import Callable
from pathlib import Path, PurePath
from typing import NamedTuple

from coherence.errors import CoherenceError
from coherence.io.output import Output
from coherence.tables import delimited, latex, markdown, markup
from coherence.tables.layout import Layout

MAX_CHARACTERS = 2_000_000


class TableFormat(NamedTuple):
    suffixes: tuple[str, ...]
    markup: markup.Markup
    find: Callable[[str], list[Layout]]
    looked_for: str


FORMATS = {
    "latex": TableFormat(
        (".tex", ".ltx", ".latex"),
        markup.Latex(),
        latex.find,
        "tabular, tabular*, tabularx or longtable",
    ),
    "markdown": TableFormat(
        (".md", ".markdown", ".mdx", ".qmd", ".rmd"),
        markup.Markdown(),
        markdown.find,
        "pipe table, with a row such as |---|---| under its header",
    ),
    "csv": TableFormat((".csv",), markup.Delimited(","), delimited.find, "header with two or more columns"),
    "tsv": TableFormat(
        (".tsv", ".tab"), markup.Delimited("\t"), delimited.find, "header with two or more columns"
    ),
}


def by_suffix(path: PurePath | None) -> str | None:
    suffix = path.suffix.casefold() if path else ""
    return next((name for name, table_format in FORMATS.items() if suffix in table_format.suffixes), None)


def check_length(source: str) -> None:
    if len(source) > MAX_CHARACTERS:
        raise CoherenceError(
            f"it is longer than {MAX_CHARACTERS:,} characters; put the table in its own file"
        )


def find_tables(source: str, name: str | None) -> list[Layout]:
    """The tables of a text in that format, or else in the first format that finds any."""
    check_length(source)
    for table_format in [FORMATS[name]] if name else FORMATS.values():
        if layouts := table_format.find(source):
            return layouts
    raise none_found(name)


def none_found(name: str | None) -> CoherenceError:
    return CoherenceError(f"found no {FORMATS[name].looked_for if name else 'LaTeX, Markdown or CSV table'}")


def output_for(path: str | Path, name: str | None, overwrite: bool) -> Output:
    """A file for a table in the format of this name, or else in that of the file's."""
    suffixes = [suffix for key, one in FORMATS.items() if name in (None, key) for suffix in one.suffixes]
    return Output.of(path, suffixes, overwrite=overwrite)
