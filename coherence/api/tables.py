"""`table`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from coherence.api.keywords import public
from coherence.api.runs import Runs, with_seeds
from coherence.errors import CoherenceError, some
from coherence.io.output import Output, is_same_file, locked, writing
from coherence.options.keywords import TableKeywords
from coherence.options.tables import TableOptions
from coherence.reporting.display import Block, Result, Table, frame
from coherence.reporting.entries import FIGURES, Entry, signature_marks
from coherence.tables import formats, new_table
from coherence.tables.cells import CellStyle, check_figures, warn_of_gaps
from coherence.tables.document import Document, FoundTable, read_source
from coherence.tables.extend import Extended, extend
from coherence.tables.headings import QUESTION_SCORES, chosen_figures, custom_headings
from coherence.tables.markup import Markup
from coherence.tables.model_index import model_index

if TYPE_CHECKING:
    import pandas as pd

MODEL_INDEX = "model-index"


@dataclass(repr=False)
class TableText(Result):
    """The result of `table`: the whole text, of a new table or of the file with its table extended."""

    text: str
    entries: Sequence[Entry]
    style: CellStyle = field(default_factory=CellStyle)
    caption: str = ""
    change: str = ""
    """What was done to an existing table, in a sentence."""
    file: Path | None = None
    r"""The file that holds that table: the one given, or one that it takes in with `\input`."""

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {"name": entry.name, "runs": len(entry.runs), "signature": entry.signature}
            | {figure: (estimate := entry.estimate(figure)) and estimate.value for figure in FIGURES}
            | {figure: estimate.value for figure in QUESTION_SCORES if (estimate := entry.estimate(figure))}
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
        (headings,), baselines, systems = new_table.blocks(self.entries, Markup(), self.style)
        return [Table(headings, [*baselines, *systems], ruled=True)]

    def __str__(self) -> str:
        return self.text


@public
def table(
    file: str | Path | None = None,
    *,
    rows: "Runs" = (),
    add_rows: "Runs" = (),
    output: str | Path | None = None,
    in_place: bool = False,
    overwrite: bool = False,
    label: str | int | None = None,
    after: str | int | None = None,
    below: str | None = None,
    format: Literal["latex", "markdown", "csv", "tsv", "model-index"] | None = None,
    figures: str | Sequence[str] | None = None,
    headings: Mapping[str, str] | Sequence[str] | None = None,
    compact: bool | None = None,
    bold: bool = False,
    intervals: bool = False,
    **options: Unpack[TableKeywords],
) -> TableText:
    """Add coherence columns to the table in `file`, or make a new table. `label` picks one of several.

    `rows` gives each row's run by its name, or a list of runs for its seeds; `add_rows` does so for rows that
    the table lacks. `figures` chooses the columns, from accuracy, em, f1, strict and lenient, and `headings`
    gives them other names. `compact` writes short headings and no Δ.

    >>> print(coherence.table(rows={"Never": "runs/never"}, format="csv").text.splitlines()[-1])
    Never,50.0,50.0 (0.0),79.0 (+29.0)
    >>> text = coherence.table(rows="runs/never", format="csv", compact=True, headings={"strict": "S"}).text
    >>> text.splitlines()[0]
    'Model,Acc.,S,Lenient Coh.'
    """
    if not isinstance(file, str | PathLike | None):
        raise CoherenceError("table's first argument is the file to extend; give runs as rows={NAME: RUN}")
    label, after = (None if choice is None else str(choice) for choice in (label, after))
    file, output = (None if path is None else Path(path) for path in (file, output))
    _check_arguments(file, output, in_place, format, changes_a_table=bool(label or after or below))
    if below and not add_rows:
        raise CoherenceError("--below says where the rows of --add-row go, and there are none")
    if not (rows or add_rows):
        raise CoherenceError("give at least one run, with --row NAME=RUN or --add-row NAME=RUN")
    old, added = (with_seeds(runs) if runs else [] for runs in (rows, add_rows))
    entries = [*old, *added]
    if both := {entry.name for entry in old} & {entry.name for entry in added}:
        raise CoherenceError(
            f"{min(both)!r} is given with both --row and --add-row; use one for all its seeds"
        )
    if format == MODEL_INDEX or (format is None and output and output.suffix in (".yaml", ".yml")):
        if file or (formats.by_suffix(output) and output and output.resolve().exists()):
            raise CoherenceError("a model-index block replaces no file; print it, and paste it into the card")
        if figures or headings or compact:
            raise CoherenceError("--figures, --heading and --compact shape a table, not a model-index block")
        result = TableText(model_index(entries), entries)
        if output:
            Output.of(output, (".yaml", ".yml"), overwrite=overwrite).write(result.text)
        return result
    name, marks = (
        format or formats.by_suffix(file or output),
        signature_marks(entries, TableOptions.among(options).allow_mixed),
    )
    style = CellStyle(
        bold, intervals, marks, compact, chosen_figures(figures or ()), custom_headings(headings or ())
    )
    check_figures(entries, style, is_new=file is None)
    if file is None:
        markup = formats.FORMATS[name or "markdown"].markup
        warn_of_gaps(entries, markup, style)
        text = markup.table(new_table.blocks(entries, markup, style))
        result = TableText(
            text, entries, style, new_table.caption(entries, markup, style, with_accuracy=True)
        )
        if output:
            formats.output_for(output, name, overwrite).write(result.text)
        return result
    with locked(file) if in_place else nullcontext():
        change = partial(extend, entries=old, added=added, style=style, after=after, below=below)
        found, extended = _extended(file, name, label, [entry.name for entry in old], change)
        warn_of_gaps(entries, found.grid.markup, style)
        caption = new_table.caption(entries, found.grid.markup, extended.style, with_accuracy=False)
        done = extended.done
        if found.path != file:
            done = f"{found.path}: {done}" + ("" if in_place else f". The output is that file, not {file}")
        result = TableText(extended.source, entries, style, caption, done, found.path)
        if in_place:
            with nullcontext() if found.path == file else locked(found.path):
                _write_in_place(found, result.text)
    if output:
        formats.output_for(output, name, overwrite).write(result.text)
    return result


def _check_arguments(
    file: Path | None, output: Path | None, in_place: bool, format: str | None, *, changes_a_table: bool
) -> None:
    if file is None and (in_place or changes_a_table):
        raise CoherenceError("--in-place, --table, --after and --below need a TABLE to change")
    if in_place and output:
        raise CoherenceError("give only one of -o, --in-place and --caption")
    if format not in (None, MODEL_INDEX, *formats.FORMATS):
        raise CoherenceError(
            f"the format {format!r} is not one of {', '.join([*formats.FORMATS, MODEL_INDEX])}"
        )
    if file and file.is_dir():
        raise CoherenceError(f"{file} is a folder, not a table; give a run as --row NAME=RUN")
    if file and output and is_same_file(output, file):
        raise CoherenceError(f"-o {output} would replace the input; pass --in-place if you mean that")
    if file and len({formats.by_suffix(file), formats.by_suffix(output)} - {None}) > 1:
        raise CoherenceError(f"a table keeps its format, so -o needs a name that ends in {file.suffix}")


def _extended(
    file: Path,
    format_name: str | None,
    label: str | None,
    names: Sequence[str],
    change: Callable[[FoundTable], Extended],
) -> tuple[FoundTable, Extended]:
    """Find the table and change its text. An error names the file that it is about."""
    source, at_fault, missing = read_source(file), file, list[str]()
    try:
        document = Document(file, source, format_name)
        missing = document.missing
        found = document.choose(label, names)
        at_fault = found.path
        return found, change(found)
    except CoherenceError as error:
        hint = f". Found no file for {some(missing)}, looking from the folder of {file}" if missing else ""
        raise CoherenceError(f"{at_fault}: {error}{hint}") from None


def _write_in_place(found: FoundTable, text: str) -> None:
    if read_source(found.path) != found.grid.source:
        raise CoherenceError(f"{found.path} changed while it was being read; run the command again")
    with writing(found.path) as file:
        file.write(text)
