"""How examples are given to annotators, and how their answers are merged."""

from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from coherence.options.base import Names, Options, option
from coherence.schemas.labels import read_names

_AS_BEFORE = "as the project was last pushed"


class PushOptions(Options):
    topic = "The project"

    project: int | None = option(None, "Update this project.", value="ID")
    title: Annotated[str, StringConstraints(strip_whitespace=True)] | None = option(
        None, "Create or update the project with this title.", unset="the data's name"
    )
    annotators: int | None = option(
        None, "How many people see each example.", value="N", unset="2; 1 to review or adjudicate", ge=1
    )
    reannotate: bool = option(False, "Where a text changed after it was annotated, ask again.")
    keep_annotations: bool = option(False, "Where only typos were fixed since, keep the annotations.")
    only_needed: bool | None = option(
        None, "Leave out examples whose gold label settles their evidence.", unset=_AS_BEFORE
    )
    all_examples: bool = option(False, "In a project of open examples, add all the others too.")
    labels: Annotated[Names, AfterValidator(read_names)] | None = option(
        None, "Classes to offer besides the data's own.", value="A,B,..."
    )
    show_label: bool | None = option(None, "Show annotators the gold label.", unset=_AS_BEFORE)
    review: bool = option(False, "Show the existing annotations, to confirm or correct.")
    adjudicate: bool = option(False, "Push only disputed examples, with every answer.")

    @property
    def purpose(self) -> Literal["annotation", "review", "adjudication"] | None:
        if self.review or self.adjudicate:
            return "review" if self.review else "adjudication"
        return "annotation" if self.only_needed else None


class MergeOptions(Options):
    topic = "Merging"

    majority: bool = option(False, "Accept what more than half agree on, not only what all do.")
    min_annotators: int | None = option(
        None, "The fewest annotations to accept.", value="N", unset="2; 1 if the file has one annotator", ge=1
    )
