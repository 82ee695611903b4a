"""Telling an edited example from a new one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.annotation.label_studio.edits import corrections, with_project_ids
from coherence.annotation.label_studio.projects import default_title
from coherence.tasks import parse_example, task_for
from tests.annotation.support import unlabelled
from tests.support import dialogue, stories


def rows(texts, ids=None):
    ids = ids or range(1, len(texts) + 1)
    pairs = zip(ids, texts, strict=True)
    return [parse_example(dialogue(str(name), hypothesis=text)) for name, text in pairs]


def ids_in_project(file, project):
    return [row.id for row in with_project_ids(task_for(file), file, project, {})]


@given(*[st.lists(st.sampled_from("abcdef"), min_size=1, max_size=8)] * 2)
def test_rows_pair_off_with_their_texts_and_no_id_is_used_twice(before, after):
    ids = ids_in_project(rows(after), rows(before))
    known = {row.id: row.hypothesis for row in rows(before)}
    assert len(set(ids)) == len(ids)
    for text in after:
        paired = sum(known.get(name) == text == row for name, row in zip(ids, after, strict=True))
        assert paired == min(before.count(text), after.count(text))


def test_a_retyped_row_keeps_its_example_though_rows_have_moved():
    project = rows(["It rains.", "Ann has a dgo.", "Bo is late."])
    ids = ids_in_project(rows(["Something new.", "It rains.", "Ann has a dog.", "Bo is late."]), project)
    assert (ids[0][:4], ids[1:]) == ("row-", ["1", "2", "3"])


def test_numbers_that_are_real_ids_are_left_alone():
    project = rows(["a", "b"], ids=[17, 40])
    assert ids_in_project(rows(["a", "rewritten"], ids=[900, 40]), project) == ["900", "40"]
    assert ids_in_project(rows(["a", "rewritten"]), rows(["a", "b"])) == ["1", "2"]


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
    assert corrections(task_for([old]), old, new) == (
        [{"was": "Line two.", "now": units[1]}] if kept else None
    )


def test_stories_that_swap_places_do_not_correspond():
    record = unlabelled(stories())
    old, new = parse_example(record), parse_example(record | {"stories": record["stories"][::-1]})
    assert corrections(task_for([old]), old, new) is None


@pytest.mark.parametrize("name", ["ce.json", ".json", "x" * 80 + ".csv"])
@pytest.mark.parametrize("purpose", ["annotation", "adjudication"])
def test_any_file_name_gives_a_title_that_label_studio_takes(name, purpose):
    assert 3 <= len(default_title(name, purpose)) <= 50
