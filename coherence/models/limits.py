"""How long an input may be, and what happens to a longer one."""

from typing import NamedTuple, Self

from coherence.errors import CoherenceError
from coherence.models.base import TaskSpec
from coherence.options.settings import Settings
from coherence.schemas.predictions import Request


class Limit(NamedTuple):
    tokens: int | None
    may_cut: bool
    has_windows: bool = True
    """Whether the command offers `--window`."""

    @classmethod
    def of(cls, model_limit: int | None, spec: TaskSpec, settings: Settings) -> Self:
        """The lowest of the model's own limit, the user's and the protocol's."""
        tokens = min(filter(None, (model_limit, settings.max_length, spec.cut_at)), default=None)
        return cls(tokens, settings.truncate or tokens == spec.cut_at)

    def exceeded_by(self, length: int) -> bool:
        return self.tokens is not None and length > self.tokens

    def cut_for(self, request: Request, length: int) -> int | None:
        """The length to cut this input to, or None if it fits."""
        if not self.exceeded_by(length):
            return None
        if not self.may_cut:
            windows = " read long spans in windows with --window WORDS (about half the limit),"
            raise CoherenceError(
                f"{request} is too long: it has {length:,} tokens, and the limit is {self.tokens:,}. "
                f"Use a model that takes more,{windows * self.has_windows} or pass --truncate to cut the text"
            )
        return self.tokens
