from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.perturbations.edits import shuffle_words
from tests.auditing.support import WORDS, pairs
from tests.support import dialogue, read_lines, stories, write_lines


@given(
    st.lists(st.sampled_from(WORDS), min_size=4, max_size=20, unique=True),
    st.integers(1, 3),
    st.integers(0, 99),
)
def test_a_shuffle_moves_whole_chunks_and_keeps_the_final_punctuation(words, n, seed):
    shuffled = shuffle_words(" ".join(words) + "?!", n, seed)
    assert shuffled.endswith("?!")
    assert shuffled[:-2].split() != words
    assert Counter(shuffled[:-2].split()) == Counter(words)
    assert all(" ".join(words[start : start + n]) in shuffled for start in range(0, len(words), n))
    assert shuffled == shuffle_words(" ".join(words) + "?!", n, seed)


@pytest.mark.parametrize("text", ["Just three words.", "Three more words .", "no no no no."])
def test_a_text_that_is_short_or_cannot_differ_is_skipped(text):
    assert shuffle_words(text, 1, 0) is None


@pytest.fixture
def perturb(cli, tmp_path):
    def run(records, *arguments):
        out = tmp_path / "out.jsonl"
        result = cli("audit", "perturb", write_lines(tmp_path / "d.jsonl", records), *arguments, "-o", out)
        assert result.status == 0, result.err
        assert cli("validate", out).status == 0
        return read_lines(out)

    return run


def test_speakers_are_renamed_in_the_turns_and_the_hypothesis_alike(perturb):
    (renamed,) = perturb([dialogue()], "rename-speakers")
    first, second, third = (unit["speaker"] for unit in renamed["units"])
    assert first == third != second
    assert {first, second}.isdisjoint("AB")
    assert renamed["hypothesis"] == f"Speaker{second} has a dog."


def test_content_words_are_replaced_and_function_words_kept(perturb):
    text = "The cat sat on the mat, and it was not warm."
    (changed,) = perturb([dialogue(units=[text], evidence=None)], "content-words")
    old, new = text.split(), changed["units"][0].split()
    assert [a for a, b in zip(old, new, strict=True) if a != b] == ["cat", "sat", "mat,", "warm."]


def test_swapped_choices_take_the_label_along(perturb):
    (swapped,) = perturb([stories()], "swap-choices")
    assert (swapped["stories"], swapped["label"]) == (stories()["stories"][::-1], 0)


def test_partial_input_loses_its_evidence(perturb):
    alone, without = perturb([dialogue()], "only-hypothesis", "without-unit1")
    assert (alone["units"], alone["hypothesis"]) == (["."], "SpeakerB has a dog.")
    assert without["units"] == dialogue()["units"][::2]
    assert alone.get("evidence") is without.get("evidence") is None


def test_a_share_of_the_labels_is_drawn_anew(perturb):
    records = perturb(pairs(600), "random-labels", "--share", 0.5)
    assert 160 < sum(item["label"] != item["original_label"] for item in records) < 240  # 2/3 of 300
