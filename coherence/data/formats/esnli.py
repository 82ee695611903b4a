"""e-SNLI (Camburu et al. 2018): SNLI, with the words that up to three annotators highlighted.

Its authors say to take the highlights from the stars in `Sentence1_marked_1`, and to ignore the indices in
`Sentence1_Highlighted_1`.
"""

from coherence.data.cells import need, one_label
from coherence.data.evidence import distinct, is_blank
from coherence.data.formats.base import Conventions, Converted, Fields, Format, splitting, with_ids, with_rest
from coherence.data.labels import named_label
from coherence.data.units import Passage
from coherence.schemas.labels import DEFAULT_LABELS, is_unlabelled, spell

_MARKED = [f"sentence1_marked_{annotator}" for annotator in (1, 2, 3)]
_KEYS = {"sentence1", "sentence2", "gold_label"}


def _highlighted(marked: str, premise: str, passage: Passage) -> list[int] | None:
    """The units between stars. None if, but for the stars and white space, it is not the premise."""
    text, at, stars = "".join(premise.split()), 0, []
    for char in "".join(marked.split()):
        if text.startswith(char, at):  # the premise may have stars of its own
            at += 1
        elif char == "*":
            stars.append(at)
        else:
            return None
    if at < len(text) or len(stars) % 2:
        return None
    return [
        unit for ends in zip(stars[::2], stars[1::2], strict=True) for unit in passage.units_at(text, *ends)
    ]


def _convert(fields: Fields, conventions: Conventions) -> Converted:
    premise, hypothesis = need(fields, "sentence1"), fields.get("sentence2")
    if not isinstance(premise, str) or is_blank(premise):
        raise ValueError(f"sentence1: must be some text, not {premise!r:.40}")
    passage, label = (
        conventions.splitter.passage([premise]),
        one_label("gold_label", fields.get("gold_label")),
    )
    example = {
        "task": "entailment",
        "id": need(fields, "id"),
        **passage.fields,
        "hypothesis": hypothesis,
        "label": label,
    }
    name, remarks = named_label(label, conventions.options.data_labels), []
    if is_blank(hypothesis):  # pandas makes a blank of SNLI's "n/a"
        example |= {"hypothesis": "n/a", "label": None}
        remarks.append("Unlabelled: no hypothesis")
    elif spell(str(name)) in DEFAULT_LABELS:
        example["evidence"] = []
    elif not is_unlabelled(name):
        cells = (str(fields[key]) for key in _MARKED if not is_blank(fields.get(key)))
        found = [_highlighted(cell, premise, passage) for cell in cells]
        if None in found:
            remarks.append("Left out: highlights on a text that is not the premise")
        if evidence := distinct(filter(None, found)):
            example["evidence"] = evidence
        else:
            remarks.append("Label only: nothing is highlighted in the premise")
    return Converted(with_rest(example, fields, *_KEYS, "id"), remarks)


FORMAT = Format(
    "e-SNLI",
    [{*_KEYS, _MARKED[0]}],
    {*_KEYS, *_MARKED, "id"},
    _convert,
    with_ids,
    splitting("sentence1", usual="words"),
)
