"""GLUE's layouts, and ARCT's, as text files."""

import json

import pytest


@pytest.fixture
def convert(cli, tmp_path):
    def run(text, *options):
        (path := tmp_path / "data.txt").write_text(text, encoding="utf-8")
        result = cli("convert", path, *options)
        return [json.loads(line) for line in result.out.splitlines()] if result.status == 0 else result.err

    return run


def test_a_quote_in_glue_is_an_ordinary_character(convert):
    one, other = convert(
        'index\tsentence1\tsentence2\tlabel\n0\t"Stop, he said.\tHe spoke.\tentailment\n'
        '1\tIt was 6" long.\tNone\tnot_entailment\n'
    )
    assert (one["id"], one["units"], one["label"]) == ("0", ['"Stop, he said.'], "entailment")
    assert (other["units"], other["hypothesis"]) == (['It was 6" long.'], "None")


def test_mnli_takes_the_gold_label_and_keeps_the_genre(convert):
    (one,) = convert(
        "index\tgenre\tsentence1\tsentence2\tlabel1\tgold_label\n7\tslate\tA b.\tC d.\tneutral\tentailment\n"
    )
    assert (one["label"], one["genre"]) == ("entailment", "slate")


def test_cola_has_no_header(convert):
    records = convert('ab01\t1\t\tShe left.\nab01\t0\t*\tLeft "she.\n')
    assert [(one["units"], one["label"]) for one in records] == [
        (["She left."], "acceptable"),
        (['Left "she.'], "unacceptable"),
    ]


@pytest.mark.parametrize("options", [(), ("--columns", "text=4,label=2")])
@pytest.mark.parametrize("saved", ['"ab01"\t"1"\t""\t"She left."\n', "ab01\t1.0\t\tShe left.\n"])
def test_a_table_with_no_header_reads_the_same_after_a_spreadsheet(convert, saved, options):
    (one,), (clean,) = (convert(text, *options) for text in (saved, "ab01\t1\t\tShe left.\n"))
    assert (one["units"], one["label"]) == (["She left."], clean["label"])


def test_a_heading_may_have_spaces(convert):
    (one,) = convert("Sentence1,Sentence2,Gold Label,Pair ID\nA b.,C d.,neutral,x\n")
    assert one["label"] == "neutral"


def test_arct_is_a_choice_between_warrants(convert):
    (one,) = convert(
        "#id\twarrant0\twarrant1\tcorrectLabelW0orW1\treason\tclaim\nx\tw0\tw1\t1\tbecause\tso\n"
    )
    assert (one["id"], one["label"]) == ("x", 1)
    assert one["stories"] == [["because", "w0", "so"], ["because", "w1", "so"]]
