"""Telling an edited example from a new one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.annotation.label_studio.projects import default_title
from coherence.annotation.label_studio.rows import typo_fixes, with_project_ids
from coherence.errors import CoherenceError
from coherence.tasks import parse_example, task_for
from tests.annotation.support import unlabelled
from tests.support import dialogue, stories


def rows(texts, ids=None):
    ids = ids or range(1, len(texts) + 1)
    pairs = zip(ids, texts, strict=True)
    return [parse_example(dialogue(str(name), hypothesis=text)) for name, text in pairs]


def ids_in_project(file, project, numbered=True):
    return [
        row.id for row in with_project_ids(task_for(file), file, project, {}, numbered=numbered, project=7)
    ]


@given(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=8), st.data())
def test_rows_pair_off_with_their_texts_and_no_id_is_used_twice(fewer, data):
    more = data.draw(st.permutations(fewer + data.draw(st.lists(st.sampled_from("aefgh")))))
    for before, after in ((fewer, more), (more, fewer)):
        ids = ids_in_project(rows(after), rows(before))
        known = {row.id: row.hypothesis for row in rows(before)}
        assert len(set(ids)) == len(ids)
        assert sum(known.get(name) == text for name, text in zip(ids, after, strict=True)) == len(fewer)


@pytest.mark.parametrize("after", ["aBcde", "xaBcd", "aBd", "aBCd", "baCd", "wxyz", "xy", "abcxD"])
def test_rows_without_ids_that_may_be_edits_or_new_are_refused(after):
    """Each letter is a row, and a capital is a row that was retyped."""
    with pytest.raises(CoherenceError, match="Give each row an id: `coherence studio pull --project 7"):
        ids_in_project(rows(after), rows("abcd"))


def test_a_row_between_unchanged_neighbours_keeps_its_example():
    assert ids_in_project(rows("AbCd"), rows("abcd", ids="1274")) == list("1274")


@pytest.mark.parametrize("ids", [[1, 2, 3, 4, 5], [900, 2, 3, 4, 17], "vwxyz"])
def test_a_files_own_ids_decide_whatever_the_texts(ids):
    assert ids_in_project(rows("aBCde", ids), rows("abcd", ids[:4]), numbered=False) == list(map(str, ids))


def test_a_text_is_not_added_again_under_a_new_id():
    with pytest.raises(CoherenceError, match=r"under other ids \('x' is '1'\)"):
        ids_in_project(rows("aB", "xy"), rows("ab"), numbered=False)
    assert ids_in_project(rows("aa", "1x"), rows("ab"), numbered=False) == ["1", "x"]


def test_numbers_that_have_moved_to_other_texts_are_no_ids():
    """As in a file that was converted again after a row was inserted."""
    new, *old = ids_in_project(rows("xab"), rows("ab"), numbered=False)
    assert (new[:4], old) == ("row-", ["1", "2"])
    with pytest.raises(CoherenceError, match="no lasting ids"):
        ids_in_project(rows("xaB"), rows("ab"), numbered=False)


@pytest.mark.parametrize(
    ("units", "kept"),
    [
        (["Line one.", "Line two!"], True),
        (["Line two.", "Line one."], False),
        (["Line one.", "Nothing like it."], False),
        (["Line one.", "Line two.", "More."], False),
    ],
)
def test_annotations_are_kept_only_where_the_units_correspond(units, kept):
    old, new = (parse_example(dialogue(units=text)) for text in (["Line one.", "Line two."], units))
    assert typo_fixes(task_for([old]), old, new) == (
        [{"was": "Line two.", "now": units[1]}] if kept else None
    )


def test_a_short_unit_has_room_for_a_typo():
    old, typo, other = (
        parse_example(dialogue(units=["Is it off?", text])) for text in ("On.", "No.", "Yes.")
    )
    assert typo_fixes(task_for([old]), old, typo) == [{"was": "On.", "now": "No."}]
    assert typo_fixes(task_for([old]), typo, other) is None


def test_stories_that_swap_places_do_not_correspond():
    record = unlabelled(stories())
    old, new = parse_example(record), parse_example(record | {"stories": record["stories"][::-1]})
    assert typo_fixes(task_for([old]), old, new) is None


@pytest.mark.parametrize("name", ["ce.json", ".json", "x" * 80 + ".csv"])
@pytest.mark.parametrize("purpose", ["annotation", "adjudication"])
def test_any_file_name_gives_a_title_that_label_studio_takes(name, purpose):
    assert 3 <= len(default_title(name, purpose)) <= 50
