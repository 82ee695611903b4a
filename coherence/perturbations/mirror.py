"""Niven and Kao's (2019) adversarial set: each example again, its claim negated and its label flipped."""

from coherence.errors import CoherenceError, count, find_name, some, warn
from coherence.perturbations.catalogue import LabelledData, field_names
from coherence.schemas.examples import Example, text_of, with_text


def with_mirror_images(data: LabelledData, claims: dict[str, str], field: str | None) -> list[Example]:
    """The examples, and then their mirror images. The claim is the field `claim`, or else the last unit."""
    if any(len(example.texts) != 2 for example in data.examples):
        raise CoherenceError(f"only a choice between two stories can be mirrored, and {data.name} is not")
    named = find_name(field, field_names(data.examples), "field", data.name) if field else "claim"
    ids = {example.id for example in data.examples}
    missing: dict[str, None] = {}
    mirrored, unchanged = [], []
    for example in data.examples:
        fields = example.fields()
        name = named if field or named in fields else list(fields)[-1]
        if len(texts := {" ".join(text_of(unit).split()) for (unit,) in fields.get(name, ())}) != 1:
            raise CoherenceError(
                f"example {example.id!r}: the stories do not share {name}; name the claim with --field"
            )
        if (new_id := f"{example.id}-mirrored") in ids:
            raise CoherenceError(f"{data.name} has the id {new_id!r}, so it is mirrored already")
        (claim,) = texts
        if claim not in claims:
            missing[repr(claim)] = None
            continue
        if claims[claim] == claim:
            unchanged.append(repr(example.id))
        image = example.with_fields({name: [[with_text(unit, claims[claim])] for (unit,) in fields[name]]})
        update = {"id": new_id, "label": 1 - example.label, "mirror_of": example.id}
        mirrored.append(image.unannotated().model_copy(update=update))
    if missing:
        raise CoherenceError(f"the map lacks {count(len(missing), 'claim')}: {some(list(missing), 3)}")
    if unchanged:
        warn(
            f"the map leaves the claim of {count(len(unchanged), 'example')} as it is, so the same text now "
            f"has both labels: {some(unchanged, 3)}"
        )
    return [*data.examples, *mirrored]
