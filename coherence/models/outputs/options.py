"""The adapter for an answer that is one of the example's own stories."""

from collections.abc import Mapping, Sequence
from random import Random

from coherence.errors import CoherenceError, some
from coherence.models.outputs.base import Adapter
from coherence.schemas.examples import Example
from coherence.schemas.labels import SCORE, Label
from coherence.schemas.predictions import Request

UNDECIDED = "Neither"


class OptionAdapter(Adapter):
    hub_tag = "multiple-choice"

    def head_inputs(self, request: Request) -> list[tuple[str, ...]]:
        return [(story,) for story in request.texts]

    def head_classes(
        self, model: str, outputs: Sequence[str], overrides: Sequence[str] | None
    ) -> tuple[str, ...]:
        """No classes, since the head gives each story one score."""
        if overrides is not None:
            raise CoherenceError(
                "`labels=` names the classes of an entailment model, and this is choice data"
            )
        if len(outputs) > 1:
            raise CoherenceError(
                f"{model} has {len(outputs)} outputs ({some(outputs)}), so it cannot choose between stories; "
                "use a multiple-choice head, or a head that gives one plausibility score"
            )
        return ()

    def default_prompt(self, words: Mapping[str, str]) -> str:
        """For a chat server, which cannot give a story's probability."""
        return (
            "{stories}\n\nWhich story is more plausible? Answer with its number alone, "
            f"or with {UNDECIDED} if they are equally plausible."
        )

    def prompt_values(self, request: Request) -> dict[str, str]:
        return {"stories": "\n".join(f"Story {n}: {story}" for n, story in enumerate(request.texts, start=1))}

    def reply_words(self, request: Request, words: Mapping[str, str]) -> dict[Label, str]:
        return {**{index: str(index + 1) for index in range(len(request.texts))}, None: UNDECIDED}

    def outputs_to_train(self, known: Sequence[str], *, invalidate: bool) -> tuple[str, ...]:
        return (SCORE,)

    def logits_of(self, request: Request, outputs: Sequence[str]) -> dict[Label, tuple[int, int]]:
        return {index: (index, index) for index in range(len(request.texts))}

    def invalidated(self, example: Example, shuffled: Example, rng: Random) -> Example | None:
        """This head has no class `invalid`. So the plausible story, once shuffled, must lose to another."""
        others = list(example.texts)
        plausible, garbled = others.pop(example.label or 0), shuffled.texts[example.label or 0]
        if garbled == plausible or garbled == (other := rng.choice(others)):
            return None
        return example.with_texts([garbled, other]).model_copy(update={"label": 1})
