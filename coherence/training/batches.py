"""Turn a step's examples into tensors, and a network's logits into the loss."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch.nn.utils.rnn import pad_sequence

from coherence.models.limits import Limit
from coherence.models.loading import token_limit
from coherence.models.tokens import Encoded, HeadReader
from coherence.schemas.examples import Example
from coherence.schemas.labels import NOT_ENTAILMENT, THREE_WAY_ONLY
from coherence.training.lessons import Lesson, Teacher
from coherence.training.network import SCORE, Student

Part: TypeAlias = dict[str, Any]
"""Lessons of about one length: the network's `inputs`, with their `slots` and `targets`."""
_ABSENT = -1
_MOST_PADDING = 0.2


def reader_of(network: Any, tokenizer: Any, max_length: int | None, *, may_cut: bool) -> HeadReader:
    tokens = min(filter(None, (token_limit(network, tokenizer), max_length)), default=None)
    limit = Limit(tokens, may_cut, has_windows=False)
    # A tokenizer remembers its last truncation, which must not be saved with it.
    return HeadReader(deepcopy(tokenizer), limit, network.config.get_text_config().vocab_size)


@dataclass
class Collator:
    """Splits a step into parts that fit the device and hold little padding. Their gradients add up."""

    student: Student
    teacher: Teacher
    reader: HeadReader
    tokens: int
    """The most in one part."""
    epoch: int = 0

    @property
    def tokenizer(self) -> Any:
        """`Trainer` saves its collator's with each checkpoint."""
        return self.student.tokenizer

    def __call__(self, examples: Sequence[Example]) -> dict[str, list[Part]]:
        lessons = [lesson for example in examples for lesson in self.teacher.lessons(example, self.epoch)]
        total = sum(lesson.weight for lesson in lessons)
        pairs = zip(lessons, self.reader.encode([lesson.line for lesson in lessons]), strict=True)
        return {"parts": [self._part(part, total) for part in self._split(list(pairs))]}

    def _split(self, pairs: list[tuple[Lesson, Encoded]]) -> Iterator[list[tuple[Lesson, Encoded]]]:
        part: list[tuple[Lesson, Encoded]] = []
        sizes: list[int] = []
        for pair in sorted(pairs, key=lambda pair: -max(one.size for one in pair[1].inputs)):
            own = [one.size for one in pair[1].inputs]
            padded = max(sizes + own) * len(sizes + own)
            if part and (padded > self.tokens or padded - sum(sizes + own) > _MOST_PADDING * self.tokens):
                yield part
                part, sizes = [], []
            part.append(pair)
            sizes += own
        yield part

    def _part(self, pairs: Sequence[tuple[Lesson, Encoded]], total: float) -> Part:
        config, inputs = self.student.network.config, [one for _, own in pairs for one in own.inputs]
        side = "left" if getattr(config, "summary_type", None) == "last" else "right"  # XLNet reads the end

        def padded(rows: Sequence[Sequence[Any]], value: float, side: Any = "right") -> torch.Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], True, value, side)

        tensors = {
            "input_ids": padded([one.ids for one in inputs], config.pad_token_id, side),
            "attention_mask": padded([[1] * one.size for one in inputs], 0, side),
        }
        if inputs[0].types:
            tensors["token_type_ids"] = padded([one.types for one in inputs], 0, side)
        slots, targets, start = [], [], 0
        for lesson, encoded in pairs:
            options = self._options(len(encoded.inputs))
            slots.append([[start + low, start + high] for low, high in options.values()])
            right = [option == lesson.answer or lesson.answer is None for option in options]
            targets.append([lesson.weight / total * is_right / sum(right) for is_right in right])
            start += len(encoded.inputs) * len(self.student.outputs)
        return {"inputs": tensors, "slots": padded(slots, _ABSENT), "targets": padded(targets, 0)}

    def _options(self, stories: int) -> dict[str | int, tuple[int, int]]:
        """By possible answer, the two logits of which it takes the higher. Mostly they are the same one."""
        outputs = self.student.outputs
        if outputs == (SCORE,) and self.teacher.task.classes is None:
            return {index: (index, index) for index in range(stories)}
        options: dict[str | int, tuple[int, int]] = {name: (i, i) for i, name in enumerate(outputs)}
        if self.teacher.task.default == NOT_ENTAILMENT and NOT_ENTAILMENT not in outputs:
            one, other = (options.pop(name)[0] for name in sorted(THREE_WAY_ONLY))
            options[NOT_ENTAILMENT] = one, other
        return options


def loss(logits: torch.Tensor, part: Part) -> torch.Tensor:
    """The weighted cross-entropy. Where no story is right the target is even, which is undecided."""
    flat = torch.nn.functional.pad(logits.float().flatten(), (0, 1), value=-1e9)  # what `_ABSENT` picks
    scores = flat[part["slots"]].amax(-1)
    result: torch.Tensor = -(part["targets"] * scores.log_softmax(-1)).sum()
    return result
