"""Tokenise every span once: check its length, cut it where that is allowed, and merge identical inputs."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from coherence.errors import CoherenceError, count
from coherence.models.base import Line, name_of
from coherence.schemas.runs import Truncation

_CHUNK = 256


@dataclass
class Tokenised:
    columns: list[str]
    """`input_ids`, and `token_type_ids` where the model takes them."""
    sequences: dict[bytes, int] = field(default_factory=dict)
    """Each distinct input, as its columns one after another in 32-bit integers, and its number."""
    of_line: list[list[int]] = field(default_factory=list)
    """For each line, the number of its input, or of each story's."""
    cut: int = 0
    longest: int = 0
    with_special_text: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    """For each distinct input, the first span that has it."""


@dataclass(frozen=True)
class Encoder:
    tokenizer: Any
    limit: int | None
    may_cut: bool
    vocabulary_size: int

    def encode(self, lines: Iterable[Line]) -> Tokenised:
        types = ["token_type_ids"] if "token_type_ids" in self.tokenizer.model_input_names else []
        result = Tokenised(["input_ids", *types])
        specials = self.tokenizer.all_special_tokens
        stream = iter(lines)
        while chunk := list(islice(stream, _CHUNK)):
            inputs = [_inputs(line) for line in chunk]
            encoded = iter(self._tokenise([texts for own in inputs for texts in own]))
            for line, own in zip(chunk, inputs, strict=True):
                tokens = [next(encoded) for _ in own]
                length = max(len(one["input_ids"]) for one in tokens)
                result.longest = max(result.longest, length)
                if self.limit is not None and length > self.limit:
                    self._check_may_cut(line, length)
                    result.cut += 1
                    tokens = self._tokenise(own, truncation="longest_first", max_length=self.limit)
                if held := [s for s in specials if any(s in text for texts in own for text in texts)]:
                    self._check_stays_text(line, own, held)
                    result.with_special_text.append(held[0])
                result.of_line.append([self._add(result, line, one) for one in tokens])
        return result

    def truncation(self, result: Tokenised) -> Truncation:
        return Truncation(limit=self.limit, cut=result.cut, longest=result.longest)

    @staticmethod
    def warnings(result: Tokenised) -> list[str]:
        if not (held := result.with_special_text):
            return []
        return [f"a special token such as {held[0]} is read as ordinary text in {count(len(held), 'span')}"]

    def _tokenise(self, inputs: Sequence[tuple[str, ...]], **options: Any) -> list[dict[str, list[int]]]:
        sides = [list(side) for side in zip(*inputs, strict=True)]
        # A user's `</s>` is text. As a control token it would end the premise, and BART's head fails on it.
        batch = self.tokenizer(
            *sides, split_special_tokens=True, return_attention_mask=False, verbose=False, **options
        )
        return [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]

    def _add(self, result: Tokenised, line: Line, tokens: dict[str, list[int]]) -> int:
        if not tokens["input_ids"] or max(tokens["input_ids"]) >= self.vocabulary_size:
            raise CoherenceError(
                f"{name_of(line)}: the tokenizer gives no tokens, or ones that the model does not have; "
                "check that it is the tokenizer that the model was trained with"
            )
        packed = b"".join(array("i", tokens[column]).tobytes() for column in result.columns)
        number = result.sequences.setdefault(packed, len(result.sequences))
        if number == len(result.names):
            result.names.append(name_of(line))
        return number

    def _check_may_cut(self, line: Line, length: int) -> None:
        if not self.may_cut:
            raise CoherenceError(
                f"{name_of(line)} is too long: it has {length:,} tokens, and the limit is {self.limit:,}. "
                "Shorten the example, use a model that takes more, or pass --truncate to cut such spans"
            )

    def _check_stays_text(self, line: Line, inputs: list[tuple[str, ...]], held: list[str]) -> None:
        """SentencePiece vocabularies hold the special tokens as pieces, and match them regardless."""
        texts = [(text,) for texts in inputs for text in texts]
        ids = {i for one in self._tokenise(texts, add_special_tokens=False) for i in one["input_ids"]}
        for token in held:
            if token != self.tokenizer.unk_token and self.tokenizer.convert_tokens_to_ids(token) in ids:
                raise CoherenceError(
                    f"{name_of(line)} holds {token}, which this tokenizer can only read as a control token; "
                    "remove it from the text, or write it another way"
                )


def _inputs(line: Line) -> list[tuple[str, ...]]:
    """One pair of texts for entailment; one text for each story."""
    if "stories" in line:
        return [(story,) for story in line["stories"]]
    return [(line["premise"], line["hypothesis"])]
