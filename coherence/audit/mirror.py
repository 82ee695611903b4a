"""Niven and Kao's (2019) adversarial set: each example again, its claim negated and its label flipped."""

from pathlib import Path

from coherence.audit.corpus import Corpus
from coherence.audit.fields import fields_of, with_fields, with_text
from coherence.audit.perturbations import unannotated
from coherence.data.delimited import find_header, table_records
from coherence.data.files import reading
from coherence.data.records import Problem, refuse
from coherence.errors import CoherenceError, count, some, warn
from coherence.schemas.examples import Example, text_of

_COLUMNS = ("original", "negated")


def _key(claim: str) -> str:
    return " ".join(claim.split())


def read_claims(path: Path) -> dict[str, str]:
    with reading(path) as file:
        text = file.read()
    header = find_header(text, lambda names: set(_COLUMNS) <= set(map(str.casefold, names)))
    if header is None:
        raise CoherenceError(f"{path} must be a CSV or TSV with the columns original and negated")
    problems: list[Problem] = []
    claims: dict[str, str] = {}
    for place, fields in table_records(text, header, problems):
        cells = {name.casefold(): _key(cell) for name, cell in fields.items()}
        original, negated = (cells[name] for name in _COLUMNS)
        if not (original and negated):
            problems.append(Problem(place, "needs both a claim and its negation"))
        elif claims.setdefault(original, negated) != negated:
            problems.append(Problem(place, f"negates {original!r:.60} in another way than an earlier row"))
    refuse(path, problems)
    return claims


def mirror(corpus: Corpus, claims: dict[str, str], field: str | None) -> list[Example]:
    """The examples, and then their mirror images. The claim is the field `claim`, or else the last unit."""
    if not corpus.is_choice or corpus.sizes.max() > 2:
        raise CoherenceError(f"only a choice between two stories can be mirrored, and {corpus.name} is not")
    named = corpus.field(field) if field else "claim"
    ids = {example.id for example in corpus.examples}
    missing: dict[str, None] = {}
    mirrored, unchanged = [], []
    for example, label in zip(corpus.examples, corpus.gold.tolist(), strict=True):
        fields = fields_of(example)
        name = named if field or named in fields else list(fields)[-1]
        if len(texts := {_key(text_of(unit)) for unit in fields.get(name, ())}) != 1:
            raise CoherenceError(
                f"example {example.id!r}: the stories do not share {name}; name the claim with --field"
            )
        if (new_id := f"{example.id}-mirrored") in ids:
            raise CoherenceError(f"{corpus.name} has the id {new_id!r}, so it is mirrored already")
        (claim,) = texts
        if claim not in claims:
            missing[repr(claim)] = None
            continue
        if claims[claim] == claim:
            unchanged.append(repr(example.id))
        image = with_fields(example, {name: [with_text(unit, claims[claim]) for unit in fields[name]]})
        update = {"id": new_id, "label": 1 - label, "mirror_of": example.id}
        mirrored.append(unannotated(image).model_copy(update=update))
    if missing:
        raise CoherenceError(f"the map lacks {count(len(missing), 'claim')}: {some(list(missing), 3)}")
    if unchanged:
        warn(
            f"the map leaves the claim of {count(len(unchanged), 'example')} as it is, so the same text now "
            f"has both labels: {some(unchanged, 3)}"
        )
    return [*corpus.examples, *mirrored]
