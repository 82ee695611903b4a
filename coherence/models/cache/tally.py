"""Turn a backend's replies into answers, and sum up what the run must record about them."""

from collections import Counter
from dataclasses import dataclass, field

from coherence.errors import count
from coherence.models.base import Reply
from coherence.models.limits import Limit
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer
from coherence.schemas.source import Source, Truncation


@dataclass
class Tally:
    answers: list[Answer] = field(default_factory=list)
    computed: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    dtypes: set[str] = field(default_factory=set)
    notes: Counter[str] = field(default_factory=Counter)
    unparsed: int = 0
    bare_labels: int = 0

    def add(self, reply: Reply, classes: list[str] | None) -> None:
        if reply.is_free_text:
            self.answers.append(Answer(reply.label, is_free_text=reply.label != INVALID))
            self.unparsed += reply.label == INVALID and reply.probs is None
        elif reply.probs is None:
            self.answers.append(Answer(reply.label))
            self.unparsed += reply.label == INVALID
            self.bare_labels += reply.label not in (INVALID, None)
        else:
            probs = dict(zip(classes, reply.probs, strict=True)) if classes else reply.probs
            self.answers.append(Answer.from_probs(probs))
        self.lengths[reply.tokens] += 1
        if reply.dtype:
            self.dtypes.add(reply.dtype)
        for note in reply.notes:
            self.notes[note] += 1

    def record_in(self, source: Source, limit: Limit) -> Source:
        cut = sum(spans for length, spans in self.lengths.items() if limit.exceeded_by(length))
        truncation = Truncation(limit=limit.tokens, cut=cut, longest=max(self.lengths))
        notes = [f"{note} in {count(spans, 'span')}" for note, spans in self.notes.items()]
        if self.bare_labels and any(answer.probs for answer in self.answers):
            notes.append(f"the answer came with no probabilities in {count(self.bare_labels, 'span')}")
        return source.model_copy(
            update={
                "dtype": "+".join(sorted(self.dtypes)) or None,
                "truncation": source.truncation and truncation,
                "computed": self.computed,
                "unparsed": self.unparsed,
                "warnings": source.warnings + notes,
            }
        )
