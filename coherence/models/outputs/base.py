"""What every adapter does. The defaults suit an answer that is one word from a list."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar

from coherence.errors import CoherenceError
from coherence.models.base import Reply
from coherence.models.replies import GeneratedToken, read_label
from coherence.schemas.examples import Example
from coherence.schemas.labels import (
    INVALID,
    Label,
)
from coherence.schemas.predictions import Answer, Request
from coherence.tasks.base import Task


@dataclass(frozen=True)
class Adapter(ABC):
    task: Task[Any]
    hub_tag: ClassVar[str]
    """The Hugging Face hub's name for such a task."""

    # Classifiers

    def head_inputs(self, request: Request) -> list[tuple[str, ...]]:
        """What a classifier reads: for each of its inputs, one text or a pair."""
        text, asked = request.texts, request.questions.values()
        return [(*asked, *text) if self.task.example_type.question_comes_first else (*text, *asked)]

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        """The class of each of a classifier's outputs, from their own names or those of `labels=`."""
        return ()

    # Language models

    @property
    def prompt_defaults(self) -> Mapping[str, str]:
        """By optional field of a prompt, its text where an example lacks it."""
        return {}

    @abstractmethod
    def default_prompt(self, words: Mapping[str, str]) -> str:
        """`<words>` stands for the label words. The span comes first, so that spans can share a prefix."""

    def prompt_values(self, request: Request) -> dict[str, str]:
        return {**self.prompt_defaults, **request.named_texts}

    def label_words(self, overrides: Mapping[str, str], labels: Sequence[str] | None) -> dict[str, str]:
        """By class, the word that stands for it. Raises ValueError for a bad class in `overrides`."""
        if overrides or labels:
            raise CoherenceError(
                f"`labels=` and `label_words=` name classes, and {self.task.kind} data has none"
            )
        return {}

    def reply_words(self, request: Request, words: Mapping[str, str]) -> dict[Label, str]:
        """By label, the word with which a chat model gives it."""
        return dict(words.items())

    def read_reply(
        self, request: Request, words: Mapping[str, str], text: str, tokens: Sequence[GeneratedToken]
    ) -> Reply:
        return read_label(text, tokens, self.reply_words(request, words))

    # Functions, and predictions made elsewhere

    def prediction_fields(self, result: Any, labels: Sequence[str] | None) -> Mapping[str, Any]:
        """A function's result as a prediction. `labels` names an array's columns. Raises ValueError."""
        return as_fields(from_pipeline(result))

    def as_meant(self, example: Example, answer: Answer) -> Answer:
        """An outside system's answer. Raises ValueError if it is of another kind."""
        if answer.is_free_text:
            raise ValueError(
                f"needs either label or probs: an answer is for a question, not {self.task.kind} data"
            )
        return answer

    # Training

    def outputs_to_train(self, known: Sequence[str], *, invalidate: bool) -> tuple[str, ...]:
        """The names of the new head's outputs. `known` are those of the base checkpoint's head."""
        return (*self.task.output.names, *[INVALID] * invalidate)

    def logits_of(self, request: Request, outputs: Sequence[str]) -> dict[Label, tuple[int, int]]:
        """For each label, the indices of two logits whose maximum is its score. Usually they are equal."""
        return {name: (index, index) for index, name in enumerate(outputs)}

    def invalidated(self, example: Example, shuffled: Example, rng: Random) -> Example | None:
        """The Forced Invalidation training example for a word-shuffled copy, or None if it is unusable."""
        return shuffled.model_copy(update={"label": INVALID})

    def learnable(self, examples: Sequence[Example], template: str, name: str) -> list[Example]:
        """The examples that such a head can be trained on."""
        return list(examples)

    def training_warnings(
        self, examples: Sequence[Example], template: str, name: str, *, by_span: bool
    ) -> Iterator[str]:
        return iter(())

    def head_facts(self, *, invalidate: bool) -> list[str]:
        """What a model card must say of how the trained head is read."""
        return []


def as_fields(result: Any) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        return {"probs" if isinstance(result, list) else "label": result}
    if "labels" in result and "scores" in result:  # a zero-shot pipeline
        return {"probs": dict(zip(result["labels"], result["scores"], strict=True))}
    return result if "label" in result or "probs" in result else {"probs": result}


def from_pipeline(scored: Any) -> Any:
    """Reads what a text-classification pipeline gives with `top_k`, and leaves any other result as it is."""
    if not (isinstance(scored, list) and scored and all(isinstance(item, Mapping) for item in scored)):
        return scored
    if not all("label" in item and "score" in item for item in scored):
        raise ValueError("a list of objects needs a label and a score in each, as a pipeline gives")
    return scored[0] if len(scored) == 1 else {"probs": {item["label"]: item["score"] for item in scored}}
