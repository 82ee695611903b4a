"""A table of claims and their negations, for `audit mirror`."""

from pathlib import Path

from coherence.data.delimited import find_header, table_records
from coherence.data.records import Problem, refuse
from coherence.errors import CoherenceError
from coherence.io.files import reading

_COLUMNS = ("original", "negated")


def read_claims(path: Path) -> dict[str, str]:
    with reading(path) as file:
        text = file.read()
    header = find_header(text, lambda names: set(_COLUMNS) <= set(map(str.casefold, names)))
    if header is None:
        raise CoherenceError(f"{path} must be a CSV or TSV with the columns original and negated")
    problems: list[Problem] = []
    claims: dict[str, str] = {}
    for place, fields in table_records(text, header, problems):
        cells = {name.casefold(): " ".join(cell.split()) for name, cell in fields.items()}
        original, negated = (cells[name] for name in _COLUMNS)
        if not (original and negated):
            problems.append(Problem(place, "needs both a claim and its negation"))
        elif claims.setdefault(original, negated) != negated:
            problems.append(Problem(place, f"negates {original!r:.60} in another way than an earlier row"))
    refuse(path, problems)
    return claims
