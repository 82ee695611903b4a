"""`validate`, `convert` and `spans`."""

import typer

from coherence.cli.options import (
    AllSpans,
    Columns,
    Data,
    DataLabels,
    FullSet,
    Json,
    Language,
    MaxSpans,
    Output,
    Seed,
    Template,
    TwoWay,
    Window,
    given,
    ways,
)
from coherence.cli.output import destination, note, print_json
from coherence.errors import count


def register(app: typer.Typer) -> None:
    for command in (validate, convert, spans):
        app.command(rich_help_panel="Files")(command)


def validate(
    data: Data,
    json: Json = False,
    max_spans: MaxSpans = None,
    data_labels: DataLabels = None,
    language: Language = None,
    columns: Columns = None,
) -> None:
    """List every problem in a file of examples."""
    from coherence.data.examples import census, describe
    from coherence.schemas.settings import Settings
    from coherence.scoring import validation

    settings = Settings.of(
        **given(data_labels=data_labels, language=language, columns=columns, max_spans=max_spans)
    )
    found = validation.validate(data, settings)
    if json:
        problems = [{p.place.kind: p.place.number, "id": p.id, "message": p.message} for p in found.problems]
        print_json({"format": found.format, **census(found.examples), "problems": problems})
    elif found.problems:
        for problem in found.problems:
            print(f"{data}, {problem}")
        print(count(len(found.problems), "problem"))
    else:
        print(f"{data} is valid ({found.format} format): {describe(found.examples)}")
    raise typer.Exit(1 if found.problems else 0)


def convert(
    data: Data,
    output: Output = None,
    data_labels: DataLabels = None,
    language: Language = None,
    columns: Columns = None,
) -> None:
    """Write any file that coherence reads as its own JSON Lines."""
    from coherence.data.examples import describe, read_examples
    from coherence.data.files import write_json_lines
    from coherence.schemas.examples import as_record
    from coherence.schemas.settings import Settings

    settings = Settings.of(**given(data_labels=data_labels, language=language, columns=columns))
    examples = read_examples(data, settings)
    with destination(output) as file:
        write_json_lines(file, map(as_record, examples))
    note(f"Wrote {describe(examples)}")


def spans(
    data: Data,
    output: Output = None,
    template: Template = None,
    all_spans: AllSpans = False,
    full_set: FullSet = None,
    max_spans: MaxSpans = None,
    window: Window = None,
    seed: Seed = None,
    two_way: TwoWay = None,
    data_labels: DataLabels = None,
    language: Language = None,
    columns: Columns = None,
) -> None:
    """Write the spans to predict, one JSON line each, for a system that runs elsewhere."""
    from coherence.data.examples import describe
    from coherence.data.files import write_json_lines
    from coherence.schemas.settings import Settings
    from coherence.scoring.dataset import Dataset

    options = given(template=template, all_spans=all_spans, data_labels=data_labels, language=language)
    options |= given(max_spans=max_spans, window=window, seed=seed, ways=ways(two_way), columns=columns)
    dataset = Dataset.read(data, full_set, Settings.of(**options))
    with destination(output) as file:
        written = write_json_lines(file, dataset.lines())
    note(f"Wrote {count(written, 'span')} of {describe(dataset.examples)}")
