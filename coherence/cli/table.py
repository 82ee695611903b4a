"""`table`."""

from collections.abc import Callable
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from coherence.cli.options import Output
from coherence.cli.output import note
from coherence.cli.publishing import PANEL, AllowMixed, with_seeds, write_bytes
from coherence.errors import CoherenceError


class Format(StrEnum):
    LATEX = "latex"
    MARKDOWN = "markdown"
    CSV = "csv"
    TSV = "tsv"
    MODEL_INDEX = "model-index"


def register(app: Typer) -> None:
    app.command(rich_help_panel=PANEL)(table)


def table(
    rows: Annotated[
        list[str],
        Option("--row", metavar="NAME=RUN", help="A row and its run. Repeat a name to average its seeds."),
    ],
    file: Annotated[
        Path | None,
        Argument(metavar="[TABLE]", help="A table, paper or README. Without it, a new table is made."),
    ] = None,
    output: Output = None,
    in_place: Annotated[bool, Option("--in-place", help="Change TABLE itself.")] = False,
    which: Annotated[
        str | None,
        Option(
            "--table", metavar="LABEL", help="Which table: its \\label, the heading above it, or its number."
        ),
    ] = None,
    after: Annotated[
        str | None,
        Option(metavar="COLUMN", help="A heading, a number or `end`.", show_default="the accuracy column"),
    ] = None,
    format: Annotated[
        Format | None,
        Option(
            metavar="NAME",
            case_sensitive=False,
            help="latex, markdown, csv, tsv, or model-index for a Hugging Face model card.",
            show_default="by the file's name, else markdown",
        ),
    ] = None,
    bold: Annotated[bool, Option("--bold", help="Bold the best figure of each column.")] = False,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% intervals.")] = False,
    caption: Annotated[
        bool, Option("--caption", help="Print the caption alone, and change nothing.")
    ] = False,
    allow_mixed: AllowMixed = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let -o replace a file that this command did not make.")
    ] = False,
) -> None:
    """Add coherence columns to a LaTeX, Markdown, CSV or TSV table, or make a new one."""
    from coherence.data.files import locked

    if file is None and (in_place or which or after):
        raise CoherenceError("--in-place, --table and --after need a TABLE to change")
    if sum(map(bool, (in_place, output, caption))) > 1:
        raise CoherenceError("give only one of -o, --in-place and --caption")
    target = file if in_place else output
    with locked(target) if target else nullcontext():
        if format is Format.MODEL_INDEX or (format is None and output and output.suffix in (".yaml", ".yml")):
            return _model_index(rows, file, output, overwrite)
        return _table(
            rows,
            file,
            target,
            in_place,
            which,
            after,
            format,
            bold,
            intervals,
            caption,
            allow_mixed,
            overwrite,
        )


def _model_index(rows: list[str], file: Path | None, output: Path | None, overwrite: bool) -> None:
    from coherence.reporting.card import model_index
    from coherence.reporting.tables import formats, replacing

    if file or (formats.by_suffix(output) and output and output.resolve().exists()):
        raise CoherenceError("a model-index block replaces no file; print it, and paste it into the card")
    _write(output, model_index(with_seeds(rows)), None if overwrite else replacing.is_model_index)


def _table(
    rows: list[str],
    file: Path | None,
    target: Path | None,
    in_place: bool,
    which: str | None,
    after: str | None,
    format: Format | None,
    bold: bool,
    intervals: bool,
    caption: bool,
    allow_mixed: bool,
    overwrite: bool,
) -> None:
    from coherence.reporting.entries import signature_marks
    from coherence.reporting.tables import cells, extend, formats, fresh, replacing

    entries = with_seeds(rows)
    source = None if file is None else _read(file, None if in_place else target)
    options = cells.Options(bold, intervals, signature_marks(entries, allow_mixed))
    name = format or formats.by_suffix(file or target)
    if source is None:
        markup = formats.FORMATS[name or Format.MARKDOWN].markup
        text, done = markup.table(fresh.blocks(entries, markup, options)), None
    else:
        try:
            grid = extend.choose(formats.find_tables(source, name), which, [entry.name for entry in entries])
            markup, (text, done) = grid.markup, extend.extend(grid, entries, options, after)
        except CoherenceError as error:
            raise CoherenceError(f"{file}: {error}") from None
    cells.warn_of_gaps(entries, markup, options)
    sentence = fresh.caption(entries, markup, options, with_accuracy=source is None)
    if caption:
        return print(sentence)

    def may_replace(old: str) -> bool:
        if in_place and old != source:
            raise CoherenceError(f"{file} changed while it was being read; run the command again")
        return (
            in_place
            or replacing.is_new_table(old)
            or bool(source and replacing.is_extension(old, text, name))
        )

    _write(target, text, None if overwrite and not in_place else may_replace, in_place=in_place)
    return note("\n".join(filter(None, (done, f"Caption: {sentence}"))))


def _write(
    path: Path | None, text: str, may_replace: Callable[[str], bool] | None, in_place: bool = False
) -> None:
    """Whoever forgets TABLE and writes `-o paper.tex` must not lose the paper."""
    from coherence.data.files import writing

    if path and may_replace and path.resolve().is_file():
        old = path.resolve().read_bytes().decode(errors="replace")
        if old and not may_replace(old):
            raise CoherenceError(
                f"-o would replace {path}, which is not a table that this command made. To add columns to "
                f"it, run `coherence table {path} --in-place`; else choose another name, or pass --overwrite"
            )
    if not (path and in_place):
        return write_bytes(path, text.encode())
    with writing(path) as file:
        file.write(text)
    return None


def _read(file: Path, output: Path | None) -> str:
    from coherence.data.files import is_same_file, reading
    from coherence.reporting.tables.formats import by_suffix

    if file.is_dir():
        raise CoherenceError(f"{file} is a folder, not a table; give a run as --row NAME=RUN")
    with reading(file) as opened:
        source: str = opened.buffer.read().decode()  # with its byte-order mark and its own line ends
    if output and is_same_file(output, file):
        raise CoherenceError(f"-o {output} would replace the input; pass --in-place if you mean that")
    if len({by_suffix(file), by_suffix(output)} - {None}) > 1:
        raise CoherenceError(f"a table keeps its format, so -o needs a name that ends in {file.suffix}")
    return source
