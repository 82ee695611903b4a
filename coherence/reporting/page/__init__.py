"""The HTML report: one file that needs no network."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from coherence.errors import CoherenceError, count
from coherence.io.runs import RunRecord
from coherence.options.tables import TableOptions
from coherence.reporting import comparison_text
from coherence.reporting.comparison import compare_pairs
from coherence.reporting.entries import Entry, data_name, examples_of, model_name
from coherence.reporting.explanation.result import Explanation
from coherence.reporting.page import sections
from coherence.reporting.page.counts import counted_in, link
from coherence.reporting.page.examples import browser_data
from coherence.reporting.wording import in_protocol, wording_of
from coherence.tables import new_table
from coherence.tables.caption import caption
from coherence.tables.cells import CellWriter
from coherence.tables.markup import Markup

_STYLES = ("report.css", "examples.css")
_SCRIPTS = tuple(
    f"script/{name}.js" for name in ("dom", "search", "map", "probes", "text", "card", "address", "browser")
)
"""They are joined into one script, and each may use those before it."""


def render_report(entries: Sequence[Entry], marks: Mapping[str, str]) -> str:
    """`marks` gives each signature's mark."""
    writer = CellWriter(Markup(), TableOptions(), marks)
    (headings,), baselines, systems = new_table.blocks(entries, writer)
    usual = writer.unmarked(entries)[0].run
    record = usual.record
    annotated = any(entry.run.of_annotated for entry in entries)
    is_sample = annotated and not any(entry.is_chosen for entry in entries)
    pairs = compare_pairs(entries) if annotated and len(entries) > 1 else []
    by_name = {entry.name + marks[entry.signature]: entry for entry in entries}
    explanations = dict(_explanations(by_name))
    counts = {name: counted_in(explanation) for name, explanation in explanations.items()}
    links = {
        name: {
            key: link(f"{one.title} ({one.examples.sum():,})", number, key)
            for key, one in counts[name].items()
        }
        for number, name in enumerate(by_name, start=1)
        if name in counts
    }

    runs = [entry.run for entry in entries]
    worded = partial(sections.worded, runs=runs)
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
        counts=[
            examples_of(record),
            *[count(record.figures.spans, in_protocol("span", record.settings))] * is_sample,
        ],
        record=record,
        better=comparison_text.which_is_better(pairs) if pairs else None,
        task=wording_of(usual.plan.task).task.replace("On a span", worded("On a span")),
        span=worded("span"),
        has_spans=not all(run.plan.lists_units for run in runs),
        has_probes=any(run.plan.lists_units for run in runs),
        has_misses=any(example.is_retrieval_miss for example in usual.plan.examples),
        answer_rows=sections.answer_rows(by_name),
        use_rows=sections.use_rows(explanations, links),
        erasure_tables=list(sections.erasure_tables(by_name)),
        explanations=explanations,
        explanation_notes=dict.fromkeys(
            found.worded(note) for found in explanations.values() for note in found.notes()
        ),
        explanation_rows=sections.explanation_rows(explanations, links),
        counted={
            name: [links[name][key] for key, one in run.items() if one.in_sentences]
            for name, run in counts.items()
        },
        table_rows={"headings": headings, "baselines": baselines, "systems": systems},
        caption=caption(entries, writer, new_table.contents(writer, entries)),
        warnings=[
            (entry.name, warning)
            for entry in entries
            for warning in _for_sharing(entry.run.record, entry.run.record.warnings)
        ],
        names_options=any(
            re.search("`[a-z_]+=", one) for entry in entries for one in entry.run.record.warnings
        ),
        readings=_readings(entries),
        overview=sections.overview(entries, marks) if annotated else None,
        sections=sections.breakdowns(by_name, explanations) if is_sample else [],
        pairs=[(pair, comparison_text.rows(pair)) for pair in pairs],
        pair_headings=comparison_text.HEADINGS,
        pair_notes=list(comparison_text.notes(pairs)),
        browser=browser_data(by_name, counts) if annotated else None,
        entries=entries,
        model_name=model_name,
        count=count,
        style=_joined(_STYLES),
        script=_joined(_SCRIPTS),
    )


def _joined(names: Sequence[str]) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text("utf-8") for name in names)


def _explanations(entries: Mapping[str, Entry]) -> Iterator[tuple[str, Explanation]]:
    for name, entry in entries.items():
        try:
            yield name, Explanation(entry.run)
        except CoherenceError:  # such as a run of full texts alone, which still has its table
            continue


def _readings(entries: Sequence[Entry]) -> dict[tuple[str, ...], list[str]]:
    """Each account of how the data was read, with the runs that have it."""
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for entry in entries:
        if reading := entry.run.record.reading:
            names[tuple(_for_sharing(entry.run.record, reading.lines()))].append(entry.name)
    return names


def _for_sharing(record: RunRecord, lines: Sequence[str]) -> Iterator[str]:
    """Without local folders."""
    short = {record.model.name: model_name(record)}
    short |= {path: PurePath(path).name for path in (record.data, record.full_set) if path}
    for line in lines:
        for path in sorted(short, key=len, reverse=True):
            line = line.replace(path, short[path])
        yield line
