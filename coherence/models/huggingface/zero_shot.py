"""Classify with an NLI checkpoint, by making a hypothesis of each class (Yin, Hay and Roth 2019)."""

from coherence.models.huggingface.encoders import HeadEncoder, Input
from coherence.models.precision import Logits
from coherence.models.prompts import Prompt
from coherence.schemas.predictions import Request


class ZeroShotEncoder(HeadEncoder):
    """A class's logit is that of entailment for its hypothesis, as in transformers' zero-shot pipeline."""

    prompt: Prompt
    entailment: int
    """The index of that output."""

    def _sides(self, request: Request) -> list[tuple[str, ...]]:
        values = self.task.prompt_values(request)
        hypotheses = (self.prompt.text.format(label=word, **values) for word in self.prompt.words.values())
        return [(request.texts[0], hypothesis) for hypothesis in hypotheses]

    def logits(self, item: Input, row: list[float]) -> Logits:
        return [row[self.entailment]]
