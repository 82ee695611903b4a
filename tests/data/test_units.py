import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence import CoherenceError
from coherence.data.units import Splitter
from tests.data.support import remarks, split

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize(
    ("file", "options", "sizes"),
    [
        ("list-cells.csv", [], [2, 2]),
        ("dialogue-cell.csv", [], [3]),
        ("stray-quotes.csv", [], [4, 4, 3, 2]),
        ("excel-quotes.tsv", [], [3, 2]),
        ("chinese.csv", ["--language", "zh"], [3, 3, 3]),
        ("list-cells.csv", ["--columns", "text=premise,label=label"], [2, 2]),
    ],
)
def test_the_number_of_units(convert, file, options, sizes):
    assert [len(example["units"]) for example in convert(file, *options)] == sizes


TEXT = "A: One. Two.\nB: Three.\nFour.\n\nA: Five."


@pytest.mark.parametrize(
    ("units", "size"),
    [(None, 3), ("turns", 3), ("lines", 4), ("sentences", 5), ("paragraphs", 2), ("whole", 1)],
)
def test_the_option_overrides_the_choice(units, size):
    assert len(split(TEXT, units=units)[0]) == size


def test_the_option_splits_the_items_of_a_list_too():
    (units,) = split([{"speaker": "A", "text": "One. Two."}, "Three."], units="sentences")
    assert [getattr(unit, "speaker", unit) for unit in units] == ["A", "A", "Three."]
    with pytest.raises(CoherenceError, match=r'no text of list has turns .* `units="lines"`'):
        split("One.\nTwo.", units="turns")


@pytest.mark.parametrize(
    ("units", "gap"),
    [
        (["where were you", "i was at home", "all night"], "\n"),
        (["Shopping list:", "- eggs", "- milk"], "\r\n"),
        (["Great hotel", "Bad food", "Nice pool"], "<BR/>"),
        (
            ["1\n00:00:01,000 --> 00:00:03,000\nWhere? Not here.", "2\n00:00:04,000 --> 00:00:06,000\nGone"],
            "\n\n",
        ),
        (["Introduction\nBees fly.", "Few know.", "Wind blows."], " "),
        (
            [
                "The parties agree that the supplier shall deliver the goods to the\n"
                "Buyer within thirty days of the date on which an order is placed by\nAcme Limited."
            ],
            "",
        ),
    ],
    ids=["chat", "list", "html", "subtitles", "heading", "wrapped"],
)
def test_line_breaks_end_units_only_where_they_are_meant_to(units, gap):
    assert split(gap.join(units)) == [units]


def test_html_breaks_end_sentences(convert):
    (example,) = convert("html-breaks.csv", "--columns", "text=text,label=label,quotes=why")
    assert example["units"] == ["I saw it on Friday.", "The ending was superb.", "We walked home."]
    assert example["evidence"] == [[1]]
    assert split("<div><p>It rained. We left</p><ul><li>One</li></ul></div>") == [
        ["It rained.", "We left", "One"]
    ]


@pytest.mark.parametrize("kind", ["turns", "lines", "sentences", "paragraphs", "sentences-0.1"])
@given(text=st.text("ab A.!?:'\"()[]\n。3门😀", min_size=1).filter(str.strip))
def test_splitting_loses_nothing_and_leaves_no_blank_unit(kind, text):
    passage = Splitter(kind).passage([text])
    assert all(map(str.strip, passage.units))
    assert "".join("".join(passage.units).split()) == "".join(text.split())
    assert passage.units_at(text, 0, len(text)) == list(range(len(passage.units)))


RUN_ON = "so we went there and " * 12


@pytest.mark.parametrize("text", [RUN_ON, "我们去了那里然后" * 20, RUN_ON * 2 + "left."])
def test_long_texts_that_stay_one_unit_stop_the_command(text):
    for units in (None, "lines"):
        with pytest.raises(CoherenceError, match="coherence would only be accuracy"):
            split(text, units=units)
    assert split(text, units="whole") == split([text.strip()]) == [[text.strip()]]


def test_a_long_sentence_or_a_rare_run_on_text_does_not():
    assert len(split(RUN_ON + "left.")) == 1
    rows = [{"text": text} for text in [RUN_ON, *["One. Two."] * 9]]
    assert remarks(rows, columns="text=text") == "One unit, though long (1 example: '1')"


def test_reviews_under_glues_column_names_are_not_left_whole():
    rows = [{"sentence": "It is a long review. " * 30, "label": "good"}]
    with pytest.raises(CoherenceError, match="coherence would only be accuracy"):
        coherence.read(rows)
    assert coherence.read(rows, units="sentences").examples[0].size == 30
