"""What `table` does: make a new table or extend one, and write it where it was asked for."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coherence.errors import CoherenceError, warn
from coherence.io.output import Output, is_same_file, locked, writing
from coherence.options.tables import TableOptions
from coherence.reporting.display import Block, Result, frame
from coherence.reporting.entries import FIGURES, Entry, signature_marks
from coherence.schemas.figures import ERASURE_FIGURES
from coherence.tables import formats, new_table
from coherence.tables.cells import CellWriter
from coherence.tables.document import Document, read_source
from coherence.tables.extend import extend
from coherence.tables.headings import QUESTION_SCORES, TITLES, check_headings
from coherence.tables.markup import Markup
from coherence.tables.new_table import Group, NewTable
from coherence.tables.rows import UnknownRow
from coherence.tables.significance import check_can_be_tested

if TYPE_CHECKING:
    import pandas as pd

_YAML = (".yaml", ".yml")
_ONLY_SOME_HAVE = dict.fromkeys(QUESTION_SCORES, "a run on questions") | dict.fromkeys(
    ERASURE_FIGURES, 'a run under `protocol="subsets"`, with probabilities and evidence,'
)


@dataclass(repr=False)
class TableText(Result):
    """The result of `table`: the whole text, of a new table or of the file with its table extended."""

    text: str
    entries: Sequence[Entry]
    writer: CellWriter
    """Of plain text, for a notebook."""
    caption: str = ""
    change: str = ""
    """What was done to an existing table."""
    file: Path | None = None
    r"""The file that holds that table: the one given, or one that it takes in with `\input`."""

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {"name": entry.name, "runs": len(entry.runs), "signature": entry.signature}
            | {figure: (estimate := entry.estimate(figure)) and estimate.value for figure in FIGURES}
            | {figure: estimate.value for figure in _ONLY_SOME_HAVE if (estimate := entry.estimate(figure))}
            | ({"strict_bounds": bounds} if (bounds := entry.bounds("strict")) else {})
            for entry in self.entries
        ]
        return {
            "text": self.text,
            "caption": self.caption,
            "rows": rows,
            "file": self.file and str(self.file),
        }

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self.to_dict()["rows"])

    def blocks(self) -> list[Block]:
        return list(_as_new(self.entries, self.writer).shown())

    def __str__(self) -> str:
        return self.text


def write_table(
    file: Path | None,
    old: Sequence[Entry],
    added: Sequence[Entry],
    options: TableOptions,
    output: Path | None,
    *,
    overwrite: bool,
) -> TableText:
    """The `old` entries have their rows in the table of `file`, and the `added` ones get new rows."""
    _check_files(file, output, options)
    _check_rows(old, added, options)
    entries = [*old, *added]
    if options.format == "model-index" or (not options.format and output and output.suffix in _YAML):
        result = _model_index(file, entries, options, output)
        if output:
            Output.of(output, _YAML, overwrite=overwrite).write(result.text)
        return result
    writer = CellWriter(Markup(), options, signature_marks(entries, options.allow_mixed))
    _check_figures(entries, options, is_new=file is None)
    if options.asks_for_tests:
        check_can_be_tested(entries, writer.unmarked(entries), options)
    name = options.format or formats.by_suffix(file or output)
    if file is None:
        result = _new(entries, writer, formats.FORMATS[name or "markdown"].markup)
    else:
        with locked(file) if options.in_place else nullcontext():
            result = _extended(file, name, old, added, writer, overwrite=overwrite)
    if output:
        formats.output_for(output, name, overwrite).write(result.text)
    return result


def _check_files(file: Path | None, output: Path | None, options: TableOptions) -> None:
    if file is None and (options.in_place or options.label or options.after or options.below):
        raise CoherenceError("`in_place=True`, `label=`, `after=` and `below=` need a table to change")
    if options.in_place and output:
        raise CoherenceError("give only one of `output=` and `in_place=True`")
    if file and file.is_dir():
        raise CoherenceError(f"{file} is a folder, not a table; give a run with `rows=`")
    if file and output and is_same_file(output, file):
        raise CoherenceError(
            f"the output {output} would replace the input; pass `in_place=True` if you mean that"
        )
    if file and len({formats.by_suffix(file), formats.by_suffix(output)} - {None}) > 1:
        raise CoherenceError(
            f"a table keeps its format, so `output=` needs a name that ends in {file.suffix}"
        )


def _check_rows(old: Sequence[Entry], added: Sequence[Entry], options: TableOptions) -> None:
    if options.below and not added:
        raise CoherenceError("`below=` says where the rows of `add_rows=` go, and there are none")
    if not (old or added):
        raise CoherenceError("give at least one run, with `rows=` or `add_rows=`")
    if both := {entry.name for entry in old} & {entry.name for entry in added}:
        raise CoherenceError(
            f"{min(both)!r} is given with both `rows=` and `add_rows=`; use one for all its seeds"
        )


def _check_figures(entries: Sequence[Entry], options: TableOptions, *, is_new: bool) -> None:
    """Refuse a column that the runs cannot fill, and a heading for a column that a new table lacks."""
    check_headings(options.headings)
    for figure, having in _ONLY_SOME_HAVE.items():
        others = [entry.name for entry in entries if entry.estimate(figure) is None]
        if others and figure in (*options.figures, *options.headings):
            raise CoherenceError(f"{others[0]!r} has no {TITLES[figure]}, which only {having} has")
    if is_new and (unused := options.headings.keys() - (options.figures or FIGURES)):
        raise CoherenceError(f"`headings=` names {min(unused)}, which is not among the table's `figures=`")


def _model_index(
    file: Path | None, entries: Sequence[Entry], options: TableOptions, output: Path | None
) -> TableText:
    if file or (formats.by_suffix(output) and output and output.resolve().exists()):
        raise CoherenceError("a model-index block replaces no file; print it, and paste it into the card")
    if options.figures or options.headings or options.compact or options.asks_for_tests:
        raise CoherenceError(
            "`figures=`, `headings=`, `compact=True` and marks shape a table, not a model-index block"
        )
    return TableText(new_table.model_index(entries), entries, CellWriter(Markup(), options, {}))


def _as_new(entries: Sequence[Entry], plain: CellWriter) -> NewTable:
    return NewTable([entry.name for entry in entries], [Group(entries, plain.options, plain.marks)])


def _new(entries: Sequence[Entry], plain: CellWriter, markup: Markup) -> TableText:
    table, markup = _as_new(entries, plain), _in_markup(plain, markup).markup
    return TableText(table.text(markup), entries, plain, table.caption(markup))


def _extended(
    file: Path,
    format_name: str | None,
    old: Sequence[Entry],
    added: Sequence[Entry],
    plain: CellWriter,
    *,
    overwrite: bool,
) -> TableText:
    """An error names the file that it is about."""
    options, source, found, unread = plain.options, read_source(file), None, ""
    try:
        document = Document(file, source, format_name)
        unread = document.unread()
        found = document.choose(options.label, [entry.name for entry in old])
        table = extend(found, old, added, _in_markup(plain, found.layout.markup), overwrite=overwrite)
    except CoherenceError as error:
        is_not_found = found is None or isinstance(error, UnknownRow)
        raise CoherenceError(f"{found.path if found else file}: {error}{unread * is_not_found}") from None
    change = table.change
    if found.path != file:
        change = f"{found.path}: {change}" + f". The output is that file, not {file}" * (not options.in_place)
    if options.in_place:
        with locked(found.path):
            if read_source(found.path) != found.layout.source:
                raise CoherenceError(f"{found.path} changed while it was being read; run the command again")
            with writing(found.path) as written:
                written.write(table.source)
    return TableText(table.source, [*old, *added], plain, table.caption, change, found.path)


def _in_markup(plain: CellWriter, markup: Markup) -> CellWriter:
    if plain.options.bold and not markup.has_bold:
        warn("`bold=True` has no effect, since this format has no bold")
    return CellWriter(markup, plain.options, plain.marks)
