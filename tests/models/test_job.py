"""A job is measured from its units alone. Here its texts are written out, and measured directly."""

from hypothesis import given
from hypothesis import strategies as st

from coherence.models.job import Job, Part
from coherence.schemas.predictions import Span, unit_set
from coherence.tasks.entailment import EntailmentExample
from tests.support import dialogue

TURNS = st.sampled_from(["Hi.", "Ça va?", {"speaker": "B", "text": "你好。"}])


@st.composite
def asked(draw):
    units = draw(st.lists(TURNS, min_size=1, max_size=5))
    fields = {"units": units, "hypothesis": draw(st.sampled_from(["So.", "No."])), "evidence": None}
    sets = st.sets(st.integers(0, len(units) - 1), min_size=1).map(unit_set)
    example = EntailmentExample(**dialogue(draw(st.sampled_from("ab")), **fields))
    return example, draw(st.lists(sets, min_size=1, max_size=6, unique=True))


@given(st.lists(asked(), min_size=1, max_size=4))
def test_repeats_and_bytes_are_those_of_the_written_texts(pairs):
    job = Job([Part(pairs)], "{speaker}: {text}", listed=True)
    texts = {tuple(request.strings) for request in job}
    work = job.by_length()
    assert work.requests == len(texts)
    assert work.prompt_tokens == round(sum(len("".join(one).encode()) for one in texts) / 4)
    assert {tuple(request.strings) for request in job.sample(10**6).requests} == texts
    assert job.by_length(by_line=True).requests == len({str(request.line) for request in job})


@given(asked())
def test_every_request_lies_within_an_outermost_one(pair):
    outermost = [request.units for request in Job([Part([pair])], "{text}").outermost()]
    assert set(outermost) <= set(pair[1])
    assert all(any(set(one.indices) <= set(other.indices) for other in outermost) for one in pair[1])
    full = Span(0, pair[0].size - 1)
    assert full not in pair[1] or outermost == [full]
