"""`table`."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from coherence.api.keywords import public
from coherence.api.runs import Runs, with_seeds
from coherence.errors import CoherenceError
from coherence.options.keywords import TableKeywords
from coherence.options.tables import TableOptions
from coherence.tables.writing import TableText, write_table


@public
def table(
    file: str | Path | None = None,
    *,
    rows: "Runs" = (),
    add_rows: "Runs" = (),
    output: str | Path | None = None,
    overwrite: bool = False,
    **options: Unpack[TableKeywords],
) -> TableText:
    """Add coherence columns to the table in `file`, or make a new table. `label` picks one of several.

    `rows` gives each row's run by its name, or a list of runs for its seeds; `add_rows` does so for rows that
    the table lacks. `figures` chooses the columns, and `headings` gives them other names. `significance`
    marks what is significantly worse than the best, and `baseline` what differs from the row of that name.

    >>> print(coherence.table(rows={"Never": "runs/never"}, format="csv").text.splitlines()[-1])
    Never,50.0,50.0 (0.0),79.0 (+29.0)
    >>> text = coherence.table(rows="runs/never", format="csv", compact=True, headings={"strict": "S"}).text
    >>> text.splitlines()[0]
    'Model,Acc.,S,Lenient Coh.'
    """
    if not isinstance(file, str | PathLike | None):
        raise CoherenceError("table's first argument is the file to extend; give runs as rows={NAME: RUN}")
    chosen = TableOptions.among(options)
    file, output = (None if path is None else Path(path) for path in (file, output))
    old, added = (with_seeds(runs) if runs else [] for runs in (rows, add_rows))
    return write_table(file, old, added, chosen, output, overwrite=overwrite)
