"""A table of claims and their negations, for `audit mirror`."""

from pathlib import Path

from coherence.errors import CoherenceError
from coherence.io.delimited import find_header, first_lines, table_rows
from coherence.io.files import read_lines
from coherence.io.records import Problem, refuse, sort_out

_COLUMNS = ("original", "negated")


def read_claims(path: Path) -> dict[str, str]:
    text = "".join(read_lines(path))
    header = find_header(first_lines(text), lambda names: set(_COLUMNS) <= set(map(str.casefold, names)))
    if header is None:
        raise CoherenceError(f"{path} must be a CSV or TSV with the columns original and negated")
    records, problems = sort_out(path, table_rows(path, text, header, None))
    claims: dict[str, str] = {}
    for place, fields in records:
        cells = {name.casefold(): " ".join(cell.split()) for name, cell in fields.items()}
        original, negated = (cells[name] for name in _COLUMNS)
        if not (original and negated):
            problems.append(Problem(place, "needs both a claim and its negation"))
        elif claims.setdefault(original, negated) != negated:
            problems.append(Problem(place, f"negates {original!r:.60} in another way than an earlier row"))
    refuse(path, sorted(problems, key=lambda problem: problem.place))
    return claims
