import pytest

from coherence import CoherenceError
from tests.data.support import saved


def test_a_list_of_endings_makes_a_story_of_each(read):
    rows = [
        {"ctx": "He dives.", "endings": ["He swims.", "He flies.", "He melts."], "label": y}
        for y in ("2", "")
    ]
    first, second = read(rows, "story=ctx+endings,label=label")
    assert first.stories == [["He dives.", ending] for ending in rows[0]["endings"]]
    assert (first.label, second.label, first.unit_names) == (2, None, ["ctx", "endings"])
    with pytest.raises(CoherenceError, match="exactly one of ctx must be a list"):
        read(rows, "story=ctx,label=label")


def test_a_story_may_be_a_list_of_sentences(read):
    row = {"start": ["Go.", "Turn."], "a": "Left.", "b": "Right.", "both": [["Go.", "Up."], ["Go.", "Down."]]}
    assert read([row], "story=start+a,story=start+b")[0].stories[1] == ["Go.", "Turn.", "Right."]
    assert read([row], "stories=both")[0].stories == row["both"]


def test_letters_beside_numbers_do_not_say_where_numbers_start(read):
    rows = [{"q": "Which?", "choices": {"text": ["Up.", "Down.", "In."]}, "key": key} for key in ("C", "1")]
    story = "story=q+choices.text"
    with pytest.raises(CoherenceError, match="could count from 0 or from 1"):
        read(rows, f"{story},label=key")
    assert [example.label for example in read(rows, f"{story},label_from_1=key")] == [2, 0]
    assert [example.label for example in read(rows, f"{story},label=key", data_labels="1=B")] == [2, 1]


def test_columns_make_stories_and_do_not_guess_where_labels_start(cli, convert, tmp_path):
    text, stories = "q,end1,end2,answer\nGo on.,Left.,Right.,2\n", "story=q+end1,story=q+end2"
    path = saved(tmp_path / "d.csv", text.encode())
    assert "label_from_1" in cli("convert", path, "--columns", f"{stories},label=answer").err
    (one,) = convert(path, "--columns", f"{stories},label_from_1=answer")
    assert (one["stories"][one["label"]], one["unit_names"]) == (["Go on.", "Right."], ["q", "end"])
