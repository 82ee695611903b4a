"""The HTML report: one file that needs no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from coherence.errors import count
from coherence.reporting import comparison_text
from coherence.reporting.comparison import compare_pairs
from coherence.reporting.entries import Entry, data_name, model_name
from coherence.reporting.page import sections
from coherence.reporting.page.examples import browser_data
from coherence.reporting.tables import new_table
from coherence.reporting.tables.cells import CellStyle
from coherence.reporting.tables.markup import Markup


def render_report(entries: Sequence[Entry], marks: Mapping[str, str]) -> str:
    """`marks` gives each signature's mark."""
    options = CellStyle(marks=marks)
    (headings,), baselines, systems = new_table.blocks(entries, Markup(), options)
    record = new_table.usual(entries, options).run.record
    annotated = any(entry.run.evaluation for entry in entries)
    pairs = compare_pairs(entries) if annotated and len(entries) > 1 else []

    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("report.html").render(
        data=data_name(record),
        counts=[count(record.figures.examples, "annotated example"), count(record.figures.spans, "span")],
        record=record,
        table_rows={"headings": headings, "baselines": baselines, "systems": systems},
        caption=new_table.caption(entries, Markup(), options, with_accuracy=True),
        warnings=[(entry.name, warning) for entry in entries for warning in entry.run.record.warnings],
        overview=sections.overview(entries, marks) if annotated else None,
        sections=sections.breakdowns(entries, marks) if annotated else [],
        pairs=[(pair, comparison_text.rows(pair)) for pair in pairs],
        pair_headings=comparison_text.HEADINGS,
        pair_notes=list(comparison_text.notes(pairs)),
        browser=browser_data(entries, marks) if annotated else None,
        entries=entries,
        model_name=model_name,
        style=files(__name__).joinpath("report.css").read_text("utf-8"),
        script=files(__name__).joinpath("report.js").read_text("utf-8"),
    )
