"""An audit on the terminal, and as one HTML file that needs no network."""

from collections.abc import Iterator
from importlib.resources import files

from rich.console import RenderableType
from rich.text import Text

from coherence.audit.findings import NOTHING, findings
from coherence.audit.pipeline import Audit
from coherence.audit.rates import Figure
from coherence.audit.tables import LEGEND, Cell, parts_of, summary, tables
from coherence.reporting.entries import printable
from coherence.reporting.numbers import NONE
from coherence.reporting.terminal import listing


def _plain(cell: Cell) -> str:
    if not isinstance(cell, Figure):
        return NONE if cell is None else cell
    value, counted, bounds = parts_of(cell)
    return f"{value} {counted and f'({counted})'} {bounds}"


def on_terminal(audit: Audit) -> Iterator[RenderableType]:
    yield printable(f"Audit of {audit.corpus.name}: {summary(audit)}")
    yield Text("\nFindings", style="bold")
    for number, finding in enumerate(told := findings(audit), start=1):
        yield printable(f"{number}. {finding}")
    if not told:
        yield NOTHING
    for table in tables(audit):
        yield Text(f"\n{table.title}", style="bold")
        if table.note:
            yield printable(table.note)
        if table.rows:
            yield listing(
                list(map(printable, table.headings)), [list(map(_plain, row)) for row in table.rows]
            )
    yield f"\n{LEGEND}"


def as_html(audit: Audit) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("coherence.audit", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template("audit.html").render(
        data=audit.corpus.name,
        summary=summary(audit),
        findings=findings(audit),
        nothing=NOTHING,
        warnings=audit.warnings,
        tables=list(tables(audit)),
        legend=LEGEND,
        parts_of=parts_of,
        style=files("coherence.reporting").joinpath("page/report.css").read_text("utf-8"),
    )
