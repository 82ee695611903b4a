"""`table`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coherence.api.runs import Runs, with_seeds
from coherence.data.files import is_same_file, locked, output_file, reading, tracking_inputs, writing
from coherence.errors import CoherenceError
from coherence.reporting.card import model_index
from coherence.reporting.display import Block, Result, Table, frame
from coherence.reporting.entries import FIGURES, Entry, signature_marks
from coherence.reporting.tables import formats, new_table, replacing
from coherence.reporting.tables.cells import CellStyle, warn_of_gaps
from coherence.reporting.tables.extend import choose_table, extend
from coherence.reporting.tables.markup import Markup

if TYPE_CHECKING:
    import pandas as pd

MODEL_INDEX = "model-index"


@dataclass(repr=False)
class TableText(Result):
    """The result of `table`: the whole text, of a new table or of the file with its table extended."""

    text: str
    entries: Sequence[Entry]
    marks: Mapping[str, str]
    caption: str = ""
    change: str = ""
    """What was done to an existing table, in a sentence."""

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {"name": entry.name, "runs": len(entry.runs), "signature": entry.signature}
            | {figure: (estimate := entry.estimate(figure)) and estimate.value for figure in FIGURES}
            for entry in self.entries
        ]
        return {"text": self.text, "caption": self.caption, "rows": rows}

    def to_pandas(self) -> "pd.DataFrame":
        return frame(self.to_dict()["rows"])

    def blocks(self) -> list[Block]:
        (headings,), baselines, systems = new_table.blocks(
            self.entries, Markup(), CellStyle(marks=self.marks)
        )
        return [Table(headings, [*baselines, *systems], ruled=True)]

    def __str__(self) -> str:
        return self.text


@tracking_inputs()
def table(
    file: str | Path | None = None,
    *,
    rows: "Runs",
    output: str | Path | None = None,
    in_place: bool = False,
    overwrite: bool = False,
    label: str | None = None,
    after: str | None = None,
    format: Literal["latex", "markdown", "csv", "tsv", "model-index"] | None = None,
    bold: bool = False,
    intervals: bool = False,
    allow_mixed: bool = False,
) -> TableText:
    """Add coherence columns to the table in `file`, or make a new table. `label` picks one of several.

    `rows` gives each row's run by its name, or a list of runs for its seeds.

    >>> print(coherence.table(rows={"Never": "runs/never"}, format="csv").text.splitlines()[-1])
    Never,50.0,50.0 (0.0),79.0 (+29.0)
    """
    file, output = (None if path is None else Path(path) for path in (file, output))
    if file is None and (in_place or label or after):
        raise CoherenceError("--in-place, --table and --after need a TABLE to change")
    if in_place and output:
        raise CoherenceError("give only one of -o, --in-place and --caption")
    if format not in (None, MODEL_INDEX, *formats.FORMATS):
        raise CoherenceError(
            f"the format {format!r} is not one of {', '.join([*formats.FORMATS, MODEL_INDEX])}"
        )
    if format == MODEL_INDEX or (format is None and output and output.suffix in (".yaml", ".yml")):
        if file or (formats.by_suffix(output) and output and output.resolve().exists()):
            raise CoherenceError("a model-index block replaces no file; print it, and paste it into the card")
        entries = with_seeds(rows)
        result = TableText(model_index(entries), entries, {})
        _write_table(output, result.text, overwrite, replacing.is_model_index)
        return result
    entries, name = with_seeds(rows), format or formats.by_suffix(file or output)
    style = CellStyle(bold, intervals, signature_marks(entries, allow_mixed))
    if file is None:
        markup = formats.FORMATS[name or "markdown"].markup
        result = _captioned(
            markup.table(new_table.blocks(entries, markup, style)), "", entries, markup, style
        )
        _write_table(output, result.text, overwrite, replacing.is_new_table)
        return result
    with locked(file) if in_place else nullcontext():
        source = _read_table(file, output)
        try:
            grid = choose_table(formats.find_tables(source, name), label, [entry.name for entry in entries])
            result = _captioned(*extend(grid, entries, style, after), entries, grid.markup, style)
        except CoherenceError as error:
            raise CoherenceError(f"{file}: {error}") from None
        if in_place:
            if _read_table(file, None) != source:
                raise CoherenceError(f"{file} changed while it was being read; run the command again")
            with writing(file) as opened:
                opened.write(result.text)
    _write_table(
        output, result.text, overwrite, partial(replacing.is_extension, extended=result.text, name=name)
    )
    return result


def _captioned(
    text: str, change: str, entries: Sequence[Entry], markup: Markup, style: CellStyle
) -> TableText:
    warn_of_gaps(entries, markup, style)
    return TableText(
        text,
        entries,
        style.marks,
        new_table.caption(entries, markup, style, with_accuracy=not change),
        change,
    )


def _read_table(file: Path, output: Path | None) -> str:
    if file.is_dir():
        raise CoherenceError(f"{file} is a folder, not a table; give a run as --row NAME=RUN")
    with reading(file) as opened:
        source: str = opened.buffer.read().decode()  # with its byte-order mark and its own line ends
    if output and is_same_file(output, file):
        raise CoherenceError(f"-o {output} would replace the input; pass --in-place if you mean that")
    if len({formats.by_suffix(file), formats.by_suffix(output)} - {None}) > 1:
        raise CoherenceError(f"a table keeps its format, so -o needs a name that ends in {file.suffix}")
    return source


def _write_table(path: Path | None, text: str, overwrite: bool, is_ours: Callable[[str], bool]) -> None:
    """Whoever forgets TABLE and writes `-o paper.tex` must not lose the paper."""
    if path is None:
        return
    with output_file(path) as file:
        old = path.resolve().read_bytes().decode(errors="replace") if path.resolve().exists() else ""
        if old and not (overwrite or is_ours(old) or replacing.is_new_table(old)):
            raise CoherenceError(
                f"-o would replace {path}, which is not a table that this command made. To add columns to "
                f"it, run `coherence table {path} --in-place`; else choose another name, or pass --overwrite"
            )
        file.write(text)
