import random

import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import PAIR, claim, save

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def evidence(rows, **options):
    return [example.evidence for example in coherence.read(rows, columns=f"{PAIR},offsets=why", **options)]


def test_a_browsers_offsets(cli):
    result = cli("convert", "utf16-offsets.jsonl", "--columns", "text=text,label=label,offsets=span")
    assert (result.json["evidence"], "Offsets count: utf-16" in result.err) == ([[1]], True)


@pytest.mark.parametrize("saved_with", ["\r\n", "\n"])
@pytest.mark.parametrize("offsets", ["[19, 36]", "[17, 34]"])
def test_a_line_break_counts_as_one_or_two(saved_with, offsets):
    text = saved_with.join(["We came.", "We sat.", "The tea was cold.", "I paid."])
    assert evidence(save([text, "So.", "entailment", offsets], header=("text", "claim", "label", "why"))) == [
        [[2]]
    ]


@pytest.mark.parametrize("offsets", ["[18, 25]", "[9, 16]"])
def test_offsets_may_count_the_spaces_before_a_cell(offsets):
    row = [" " * 9 + "We came. We left. Everyone slept.", "So.", "entailment", offsets]
    path = save(
        row,
        ["  We came. We left.", *row[1:3], "[11, 18]" if "18" in offsets else "[9, 16]"],
        header=("text", "claim", "label", "why"),
    )
    assert evidence(path) == [[[1]], [[1]]]


@pytest.mark.parametrize(("encoding", "size"), [("utf-32-le", 4), ("utf-16-le", 2), ("utf-8", 1)])
@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
@pytest.mark.parametrize("stored", ["\n", "\r\n"])
def test_every_way_of_counting_is_told_from_the_file(encoding, size, line_break, stored):
    def length(text):
        return len(text.replace("\n", line_break).encode(encoding)) // size

    draw, rows, expected = random.Random(0), [], []
    for _ in range(12):
        sentences = [f"Zoé {'🎉' * draw.randint(0, 4)} opened room {n}." for n in range(4)]
        index = draw.randrange(4)
        start = length("".join(f"{sentence}\n" for sentence in sentences[:index]))
        rows += claim([start, start + length(sentences[index])], stored.join(sentences))
        expected.append([[index]])
    assert evidence(rows) == expected


def test_offsets_that_fit_several_ways_or_none_stop_the_command():
    for rows in (
        claim([10, 13], "好🎉🎉🎉🎉。我们走。他来了。"),
        claim([20, 26], "Wow 🎉🎉🎉🎉🎉🎉. Wonderful. Marvellous."),
    ):
        with pytest.raises(CoherenceError, match=r'`offsets="characters"` for .*, or `offsets="utf-16"` for'):
            evidence(rows)


def test_the_option_settles_it():
    rows = claim([10, 13], "好🎉🎉🎉🎉。我们走。他来了。")
    assert [evidence(rows, offsets=way) for way in ("characters", "utf-16")] == [[[[2]]], [[[1]]]]
    with pytest.raises(CoherenceError, match="one of lf and crlf"):
        evidence(rows, offsets="lf,crlf")


def test_ordinary_files_need_no_option():
    assert evidence(claim([5, 8], "门关了。\n我们走。\n他来了。")) == [[[1]]]
    careless = [*claim([10, 14], "Zoé left. Everyone slept."), *claim([9, 17], "We came. We left. Bye.")]
    assert evidence(careless) == [[[1]], [[1]]]
