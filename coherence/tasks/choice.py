"""Choice between stories: on a span without the conflict, the right answer is to be undecided."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field

from coherence.schemas.arrays import Labels
from coherence.schemas.examples import Annotation, Example, Units, speaker_and_text
from coherence.schemas.fields import Index
from coherence.schemas.labels import INVALID, is_unlabelled
from coherence.schemas.predictions import Answer, Span
from coherence.tasks import position_rules
from coherence.tasks.base import Options, Task
from coherence.tasks.spans import Positions, SpanRanges, spans_around

EMNLP2021_SPANS = (Span(0, 1), Span(0, 2), Span(1, 2))
"""The only spans that the `emnlp2021` protocol visits."""
GoldChoice = Annotated[
    Index | None,
    BeforeValidator(lambda value: None if is_unlabelled(value) else value),
    Field(description="The index of the plausible story."),
]


class ChoiceAnnotation(Annotation):
    """One annotator's own judgement of a choice example."""

    label: GoldChoice = None


class ChoiceExample(Example):
    """Two or more stories of equal length, one of them plausible."""

    task: Literal["choice"]
    stories: Annotated[list[Units], Field(min_length=2)]
    label: GoldChoice = None
    annotations: list[ChoiceAnnotation] | None = None

    text_name: ClassVar[str] = "stories"
    fields_are_units: ClassVar[bool] = True

    @property
    def texts(self) -> list[Units]:
        return self.stories

    def with_texts(self, texts: Sequence[Units]) -> Self:
        return self.model_copy(update={"stories": list(texts)})

    def fields(self) -> dict[str, list[Units]]:
        """A field is one unit from each story."""
        return {name: [[story[i]] for story in self.stories] for i, name in enumerate(self._unit_names())}

    def with_fields(self, changed: Mapping[str, list[Units]]) -> Self:
        stories = zip(*{**self.fields(), **changed}.values(), strict=True)
        return self.with_texts([[unit for units in story for unit in units] for story in stories])

    def with_only(self, fields: Collection[str]) -> Self:
        return self.with_units([index for index, name in enumerate(self._unit_names()) if name in fields])

    def with_units(self, order: Sequence[int]) -> Self:
        names = self._unit_names()
        return super().with_units(order)._with_unit_names([names[index] for index in order])

    def with_last_unit(self, text: str) -> Self:
        return super().with_last_unit(text)._with_unit_names([*self._unit_names(), "added"])

    def _unit_names(self) -> list[str]:
        """The example's own `unit_names`, or else `unit0`, `unit1` and so on."""
        names = (self.model_extra or {}).get("unit_names")
        is_named = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if names and is_named and len(set(names)) == len(names) == self.size:
            return list(names)
        return [f"unit{index}" for index in range(self.size)]

    def _with_unit_names(self, names: list[str]) -> Self:
        has_names = "unit_names" in (self.model_extra or {})
        return self.model_copy(update={"unit_names": names}) if has_names else self

    def content(self) -> Any:
        return tuple(tuple(map(speaker_and_text, story)) for story in self.stories)

    def normalised_stories(self) -> list[list[tuple[str | None, list[str]]]]:
        """The stories with their spacing normalised, for comparing them."""
        pairs = [map(speaker_and_text, story) for story in self.stories]
        return [[(speaker, text.split()) for speaker, text in story] for story in pairs]

    def _text_faults(self) -> Iterator[str]:
        lengths = [len(story) for story in self.stories]
        if len(set(lengths)) > 1:
            yield f"stories must have the same number of units, not {' and '.join(map(str, lengths))}"
        elif (stories := self.normalised_stories()).count(stories[0]) == len(stories):
            yield "the stories are the same, so there is nothing to choose"

    def _judgement_faults(self, label: int | None, evidence: list[list[int]] | None) -> Iterator[str]:
        shared = list(super()._judgement_faults(label, evidence))
        yield from shared
        if label is None:
            return
        if label >= len(self.stories):
            yield f"label {label} is out of range: the stories are numbered 0 to {len(self.stories) - 1}"
        elif evidence == []:
            yield "stories need evidence, not []; list the units that conflict, or write null"
        elif not shared:
            others = self.normalised_stories()
            plausible = others.pop(label)
            if plausible in others:
                yield "the plausible story is the same as another"
                return
            for alternative in evidence or ():
                if not any(all(other[i] != plausible[i] for other in others) for i in alternative):
                    yield (
                        f"evidence {alternative} must reach a unit at which the plausible story "
                        "differs from every other"
                    )


class Choice(Task[ChoiceExample]):
    kind = "choice"
    example_type = ChoiceExample
    output = Options()

    def spans(self, example: ChoiceExample) -> SpanRanges:
        """A span in which the stories read the same asks nothing, so it does not count."""
        differs = (
            units.count(units[0]) < len(units) for units in zip(*example.normalised_stories(), strict=True)
        )
        return spans_around(((i, i) for i, differ in enumerate(differs) if differ), example.size)

    def check(self, example: ChoiceExample, answer: Answer) -> None:
        n = len(example.stories)
        if answer.probs is not None and not (isinstance(answer.probs, list) and len(answer.probs) == n):
            raise ValueError(f"probs must be a list of {n} numbers, one for each story")
        if answer.label not in (None, INVALID, *range(n)):
            raise ValueError(f"label {answer.label!r} is not a story's index (0 to {n - 1}), null or invalid")

    def blind_answers(
        self, positions: Positions, gold: Labels, protocol: str
    ) -> Iterator[tuple[str, Labels]]:
        visited = EMNLP2021_SPANS if protocol == "emnlp2021" else None
        return position_rules.blind_answers(positions, gold, visited)
