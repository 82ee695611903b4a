"""`grid`."""

from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from coherence.api.keywords import public
from coherence.errors import CoherenceError
from coherence.grids.cells import Arguments, cells_of, read_grid
from coherence.grids.folder import REPORT, TABLES, Folder
from coherence.grids.result import Grid, check_figures, table_options
from coherence.grids.scoring import Scoring, plan_cells
from coherence.io.output import locked
from coherence.options.keywords import GridKeywords
from coherence.options.tables import TableOptions


@public
def grid(
    file: str | Path | None = None,
    *,
    data: Any = None,
    models: Any = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    **options: Unpack[GridKeywords],
) -> Grid:
    """Score several models on several datasets, for one table and one report.

    Give a TOML `file`, or `data` and `models` as lists, or as dictionaries by name. There a value is what
    `score` takes, a list of a model's seeds, or a dictionary with `data`, `model` or `predictions` and
    options of its own. In the folder `output`, only what is missing or changed is scored. A cell that fails
    is listed in the result's `failed`, and the others go on.

    >>> models = {"Never": lambda spans: ["not_entailment"] * len(spans)}
    >>> print(coherence.grid(data={"Starter": "starter-dialogues"}, models=models, format="csv").text, end="")
    Model,Starter Acc.,Starter Strict Coh.,Starter Lenient Coh.
    Majority,50.0,-,-
    Text-blind,50.0,50.0,79.0
    Never,50.0,50.0 (0.0),79.0 (+29.0)
    """
    if not isinstance(file, str | PathLike | None):
        raise CoherenceError("grid's first argument is a TOML file; give `data` and `models` by keyword")
    if not (file is None) == (data is not None) == (models is not None):
        raise CoherenceError("give a grid either its TOML file, or both its data and its models")
    given = {name: value for name, value in options.items() if value is not None}
    arguments = Arguments(data, models, given) if file is None else read_grid(Path(file), given)
    cells = cells_of(arguments)
    style = table_options(TableOptions.among({**arguments.shared, **arguments.overriding}), cells)
    with nullcontext() if output is None else locked(Path(output)):
        folder = None if output is None else Folder(Path(output), overwrite=overwrite)
        if folder:
            folder.check([*TABLES[style.format or "markdown"], REPORT])
        plans = plan_cells(cells)
        check_figures(style, plans)
        result = Grid(cells, Scoring(plans, folder).run(), style)
        if folder:
            result.save(folder)
    return result
