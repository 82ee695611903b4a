"""Question answering: a span with the evidence needs a matching answer, and any other an abstention."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer

from coherence.errors import CoherenceError
from coherence.options.answers import Normalization
from coherence.options.settings import Settings
from coherence.schemas.arrays import Bools, Floats, Labels
from coherence.schemas.examples import Annotation, Retrieval, TextExample
from coherence.schemas.fields import Name, Text
from coherence.schemas.labels import INVALID, Label
from coherence.schemas.predictions import Answer
from coherence.tasks.base import FreeText, Task
from coherence.tasks.matching import RULES, Match, squad_tokens
from coherence.tasks.spans import Positions

ABSTAIN = "unanswerable"
"""The word with which the default prompt lets a language model abstain."""
_OTHER_ABSTENTIONS = (
    "no answer",
    "not answerable",
    "cannot be answered",
    "not mentioned",
    "not stated",
    "I don't know",
    "I do not know",
)
MIN_F1 = 0.5


def abstains(text: str) -> bool:
    """Whether a written answer says that there is none."""
    words = squad_tokens(text.replace("\u2019", "'"))
    return ABSTAIN in words or words in map(squad_tokens, _OTHER_ABSTENTIONS)


class References(str):
    """A question's label: the texts that count as right, or none if it has no answer.

    It is itself a string, so that it can be counted, hashed and printed like any other label.
    """

    texts: tuple[str, ...]

    def __new__(cls, texts: Iterable[str]) -> Self:
        texts = tuple(texts)
        references = super().__new__(cls, " / ".join(sorted(set(texts))) or "(no answer)")
        references.texts = texts
        return references

    def __getnewargs__(self) -> tuple[Any]:
        return (self.texts,)


NO_ANSWER = References(())


def as_json(label: Label) -> Any:
    """Any task's gold answer as files have it. A question's is a list of texts."""
    return list(label.texts) if isinstance(label, References) else label


def _as_list(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, References):
        raise ValueError(f'must be a list of texts: write ["{value:.40}"], or [] if there is no answer')
    return list(value.texts) if isinstance(value, References) else value


if TYPE_CHECKING:
    GoldAnswers = References
else:
    GoldAnswers = Annotated[
        list[Name], BeforeValidator(_as_list), AfterValidator(References), PlainSerializer(_as_list)
    ]
_ANSWERS = Field(None, alias="answers", description="The texts that count as right. Empty: unanswerable.")


class QuestionAnnotation(Annotation):
    """One annotator's own judgement of a question."""

    model_config = ConfigDict(serialize_by_alias=True)

    label: GoldAnswers | None = _ANSWERS


class QuestionExample(TextExample):
    """A passage, a question about it, and its answers. In Python those are its `label`, as `References`."""

    model_config = ConfigDict(serialize_by_alias=True)

    task: Literal["qa"]
    question: Text
    matching: Normalization = Field("unicode", description="The rule by which two answers are compared.")
    label: GoldAnswers | None = _ANSWERS
    annotations: list[QuestionAnnotation] | None = None

    text_name: ClassVar[str] = "context"
    question_names: ClassVar[tuple[str, ...]] = ("question",)
    label_name: ClassVar[str] = "answers"

    @property
    def answers(self) -> list[str] | None:
        return None if self.label is None else list(self.label.texts)

    @property
    def label_group(self) -> Label:
        if self.is_retrieval_miss:
            return "not retrieved"
        return None if self.label is None else "answerable" if self.label.texts else "unanswerable"

    @property
    def retrieval(self) -> Retrieval | None:
        passages, gold = map((self.model_extra or {}).get, ("passage_ids", "gold_ids"))
        if not (isinstance(passages, list) and isinstance(gold, list) and gold):
            return None
        passages, gold = list(map(str, passages)), list(map(str, gold))
        found = frozenset(index for index, name in enumerate(passages) if name in gold)
        return Retrieval(found, [name for name in gold if name not in passages])

    @property
    def is_retrieval_miss(self) -> bool:
        return self.evidence == [] and self.label is not None and bool(self.label.texts)

    def as_supported(self) -> Self:
        return self.model_copy(update={"label": NO_ANSWER}) if self.is_retrieval_miss else self

    def is_default(self, label: Any) -> bool:
        return isinstance(label, References) and not label.texts

    def _text_faults(self) -> Iterator[str]:
        if self.label is None and "label" in (self.model_extra or {}):
            yield 'a question has answers, not a label: write "answers": ["..."], or [] if there is none'

    def _judgement_faults(self, label: Any, evidence: list[list[int]] | None) -> Iterator[str]:
        if evidence and label is None:
            yield "has evidence but no answers; add them or remove the evidence"
        elif evidence and self.is_default(label):
            yield "a question with no answer takes no evidence; write []"
        elif evidence == [] and label is not None and not self.is_default(label):
            if not (self.retrieval and self.retrieval.missing):
                yield "an answer needs evidence, not []; list its units, or write null if it is not annotated"
        else:
            yield from super()._judgement_faults(label, evidence)


class QuestionAnswering(Task[QuestionExample]):
    kind = "qa"
    example_type = QuestionExample
    default = NO_ANSWER

    def __init__(self, match: str, normalize: Normalization, *, has_parts: bool) -> None:
        self.match, self.normalize, self.output = match, normalize, FreeText(has_parts=has_parts)
        self.rule = RULES[normalize]

    @classmethod
    def for_examples(cls, examples: Sequence[QuestionExample], settings: Settings) -> Self:
        by_rule = {example.matching: example.id for example in examples}
        if len(by_rule) > 1 and not settings.normalize:
            first, second, *_ = (f"{id!r} ({rule})" for rule, id in by_rule.items())
            raise CoherenceError(
                f"the answers of example {first} and those of {second} are compared by different rules; "
                "score them apart, or name one with `normalize=`"
            )
        normalize = settings.normalize or examples[0].matching
        return cls(settings.match or "exact", normalize, has_parts="drop" in (normalize, *by_rule))

    @property
    def signature_parts(self) -> dict[str, str]:
        """The two rules that release 0.2 had keep the signatures that it gave them."""
        if self.normalize in ("0.2", "drop"):
            return {"match": "drop-" * (self.normalize == "drop") + self.match}
        return {"match": self.match, "normalize": self.normalize}

    def check(self, example: QuestionExample, answer: Answer) -> None:
        if not answer.is_free_text and answer != Answer(INVALID):
            raise ValueError('a question takes an "answer", which is a text, or null to abstain')

    def top_class(self, answer: Answer) -> Label:
        return NO_ANSWER if answer.label is None else answer.label

    def best_match(self, answer: Label, gold: Label) -> Match:
        """The best exact match and the best F1 over the references. No references need an abstention."""
        given, wanted = _texts_of(answer), _texts_of(gold)
        if given is None or wanted is None:
            return Match(given == wanted, float(given == wanted))
        matches = [self.rule.match(text, wanted) for text in given or [None]]
        return Match(any(match.exact for match in matches), max(match.f1 for match in matches))

    def is_correct(self, answers: Labels, gold: Labels) -> Bools:
        matches = map(self.best_match, answers, gold)
        by_f1 = self.match == "f1"
        return np.array([match.f1 >= MIN_F1 if by_f1 else match.exact for match in matches], dtype=bool)

    def usual_figures(self, answers: Labels, gold: Labels) -> dict[str, Floats]:
        exact, f1 = np.array(list(map(self.best_match, answers, gold)), dtype=np.float64).T
        return {"exact_match": exact, "f1": f1}

    def blind_answers(
        self, positions: Positions, gold: Labels, protocol: str
    ) -> Iterator[tuple[str, Labels]]:
        yield "always abstain", _repeated(NO_ANSWER, len(gold))
        texts = Counter(text for references in gold[positions.full] for text in sorted(set(references.texts)))
        for text, _ in texts.most_common(1):
            yield f"always {text}", _repeated(Answer.from_text(text).label, len(gold))


def _texts_of(label: Label) -> tuple[str, ...] | None:
    """None for `invalid`, which matches no text."""
    if isinstance(label, References):
        return label.texts
    return None if label == INVALID else (str(label),)


def _repeated(label: Label, times: int) -> Labels:
    """`np.full` would turn `References` into a plain string."""
    return np.array([label] * times, dtype=object)
