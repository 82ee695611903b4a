import random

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


def words_marked(text, why, role="quotes"):
    rows = [{"text": text, "label": "good", "why": why}]
    (example,) = coherence.read(rows, columns=f"text=text,label=label,{role}=why", units="words")
    return [example.separator.join(example.units[index] for index in own).strip() for own in example.evidence]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Well,  it's\nfine.<br />Go - now", ["Well,", "it's", "fine.", "Go", "-", "now"]),
        (["It is.", {"text": "So it is."}], ["It", "is.", "So", "it", "is."]),
        ("他说\uff1a“用GPT-4吧。” 3.5分", ["他", "说\uff1a", "“用", "GPT-4", "吧。” ", "3.5", "分"]),
        (["很好。", "不错"], ["很", "好。 ", "不", "错"]),
        ("コーヒーか\u3099好き", ["コー", "ヒー", "か\u3099", "好", "き"]),
        ("ฉันชอบกินข้าว มาก", ["ฉัน", "ชอบ", "กินข้าว ", "มาก"]),
        ("ខ្មែរ", ["ខ្មែ", "រ"]),
        ("བོད་ཡིག", ["བོད་", "ཡིག"]),
        ("나는 좋아요", ["나는", "좋아요"]),
    ],
)
def test_words(text, words):
    assert split(text, units="words") == [words]


def test_a_highlight_on_words_is_not_widened():
    text = "It was long. Still, I loved every minute of it."
    assert words_marked(text, ["long", "loved every"]) == ["long. loved every"]
    assert (
        words_marked(text, [22, 33], "offsets") == words_marked(text, [23, 32], "offsets") == ["loved every"]
    )
    assert words_marked("这部电影很长\uff0c但是非常好看。", "非常好") == ["非常好"]
    assert words_marked("这部电影很长\uff0c但是非常好看。", [9, 12], "offsets") == ["非常好"]
    with pytest.raises(CoherenceError, match="only part of a word"):
        words_marked(text, [22, 29], "offsets")


@pytest.mark.parametrize(
    ("text", "quote"), [("A good cast in no good film.", "good"), ("好\uff0c不好看", "好")]
)
def test_a_word_that_comes_twice_is_no_copy(text, quote):
    with pytest.raises(CoherenceError, match="found more than once"):
        words_marked(text, quote)


def test_words_of_any_script_join_up_to_their_text():
    rng = random.Random(0)
    texts = [
        "字" + "".join(rng.choices("ab1字か「」。,ก้ខ្ ", k=30)).replace("  ", " a") + "字" for _ in range(50)
    ]
    examples = coherence.read([{"text": text} for text in texts], columns="text=text", units="words")
    assert [example.separator.join(example.units) for example in examples] == texts


def test_words_refuse_what_they_would_misread():
    with pytest.raises(CoherenceError, match="each word would be shown with its speaker"):
        split([{"speaker": "A", "text": "Hi there."}], units="words")
    rows = [
        {"premise": "It is wet. It rains.", "hypothesis": "So.", "label": "entailment", "evidence": [[1]]}
    ] * 5
    with pytest.raises(CoherenceError, match="seem to count sentences"):
        coherence.read(rows, units="words")
    assert coherence.read([*rows, rows[0] | {"evidence": [[4]]}], units="words").examples[5].evidence == [[4]]
