"""Read the answer to a question from a language model's reply, local or on a server."""

import re

from coherence.models.base import Reply
from coherence.models.server.replies import answer_start
from coherence.schemas.labels import INVALID
from coherence.schemas.predictions import Answer
from coherence.tasks.qa import abstains

_MARKED = re.compile(r"^[\W_]*(?:(?:the|my) )?(?:final )?answer(?: is\b:?|[*_]*:)[\s*_]*", re.I | re.M)
_EMPTY = "the reply held no answer, and counts as wrong,"
_CUT_OFF = "the answer was cut off (see --answer-tokens)"


def read_answer(text: str, *, cut_off: bool) -> Reply:
    """The first line after any thinking, or after the last "Answer:" that opens a line."""
    start = answer_start(text)
    reply = "" if start is None else text[start:]
    if marks := list(_MARKED.finditer(reply)):
        reply = reply[marks[-1].end() :]
    line, more, _ = reply.lstrip().partition("\n")
    line = line.strip(' \t\r*`"\u201c\u201d')
    notes = [_CUT_OFF] if cut_off and not more else []
    if not line:
        return Reply(None, INVALID, notes=notes or [_EMPTY], is_free_text=True)
    return Reply(
        None, None if abstains(line) else Answer.from_text(line).label, notes=notes, is_free_text=True
    )
