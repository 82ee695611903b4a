"""Niven and Kao's (2019) adversarial set: each example again, its claim negated and its label flipped."""

from coherence.errors import CoherenceError, count, find_name, some
from coherence.perturbations.catalogue import LabelledData, field_names
from coherence.schemas.examples import Example, text_of, with_text


def with_mirror_images(data: LabelledData, claims: dict[str, str], field: str | None) -> list[Example]:
    """The examples, and then their mirror images. The claim is the field `claim`, or else the last unit.

    Where the data already has an image's stories with the other label, as when the map leaves a claim as it
    is, the image is left out. So is its example, or its cues would no longer cancel.
    """
    if any(len(example.texts) != 2 for example in data.examples):
        raise CoherenceError(f"only a choice between two stories can be mirrored, and {data.name} is not")
    named = find_name(field, field_names(data.examples), "field", data.name) if field else "claim"
    ids = {example.id for example in data.examples}
    missing: dict[str, None] = {}
    kept, mirrored, judged = [], [], {_judgement(example) for example in data.examples}
    for example in data.examples:
        fields = example.fields()
        name = named if field or named in fields else list(fields)[-1]
        if len(texts := {" ".join(text_of(unit).split()) for (unit,) in fields.get(name, ())}) != 1:
            raise CoherenceError(
                f"example {example.id!r}: the stories do not share {name}; name the claim with `field=`"
            )
        if (new_id := f"{example.id}-mirrored") in ids:
            raise CoherenceError(f"{data.name} has the id {new_id!r}, so it is mirrored already")
        (claim,) = texts
        if claim not in claims:
            missing[repr(claim)] = None
            continue
        image = example.with_fields({name: [[with_text(unit, claims[claim])] for (unit,) in fields[name]]})
        update = {"id": new_id, "label": 1 - example.label, "mirror_of": example.id}
        if _judgement(image) not in judged:  # it still has the label that it must not have
            kept.append(example)
            mirrored.append(image.unannotated().model_copy(update=update))
            judged.add(_judgement(mirrored[-1]))
    if missing:
        raise CoherenceError(f"the map lacks {count(len(missing), 'claim')}: {some(list(missing), 3)}")
    if not kept:
        raise CoherenceError("the map negates no claim, so every text would get both labels")
    return [*kept, *mirrored]


def _judgement(example: Example) -> tuple[str, ...]:
    """The plausible story, and then the other."""
    stories = [" ".join(" ".join(map(text_of, units)).split()) for units in example.texts]
    return stories[example.label], stories[1 - example.label]
