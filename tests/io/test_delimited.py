import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence import CoherenceError
from coherence.data.reader import read_examples
from coherence.options.reading import ReadingOptions

HEADER = ["id", "premise", "hypothesis", "label"]


ROWS = [
    ["007", "Dr. Lee left at 5 p.m. today. She, too, was tired.", "None", "entailment"],
    ["NA", 'He is 6" taller; so what?', "NA", "neutral"],
    ["3", "It rained.", "It was dry.", "-"],
]


EXPECTED = [
    ("007", ["Dr. Lee left at 5 p.m. today.", "She, too, was tired."], "None", "entailment"),
    ("NA", ['He is 6" taller; so what?'], "NA", "neutral"),
    ("3", ["It rained."], "It was dry.", None),
]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(tmp_path, text, **options):
    (tmp_path / "data").write_bytes(text.encode())
    examples = read_examples(tmp_path / "data", ReadingOptions(**options))
    return [(one.id, one.units, one.hypothesis, one.label) for one in examples]


FILES = {
    "csv": table([HEADER, *ROWS]),
    "semicolons": table([HEADER, *ROWS], delimiter=";"),
    "all quoted": "\ufeff" + table([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "quoted tsv": table([HEADER, *ROWS], delimiter="\t"),
    "tsv with a lone quote": "\n".join("\t".join(row) for row in [HEADER, *ROWS]),
    "title and empty rows": table([["Test set", "", "", ""], [], HEADER, [""] * 4, *ROWS, []]),
    "letter case": table([[n.upper() for n in HEADER], *([*row[:3], row[3].title()] for row in ROWS)]),
    "snli": table([["id", "sentence1", "sentence2", "gold_label"], *ROWS]),
    "jsonl": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_reads_the_same(name, tmp_path):
    assert read(tmp_path, FILES[name]) == EXPECTED


def test_a_quote_that_opens_a_tsv_cell_swallows_no_rows(tmp_path):
    text = 'premise\thypothesis\tlabel\n"Go on\tOne.\tneutral\nHe said\t"Two.\tneutral\nEnd."\tThree.\t-1\n'
    assert read(tmp_path, text) == [
        ("1", ['"Go on'], "One.", "neutral"),
        ("2", ["He said"], '"Two.', "neutral"),
        ("3", ['End."'], "Three.", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("premise,hypothesis,label\nWell, yes.,B.,neutral\n", "line 2: has 4 cells"),
        (
            'premise,hypothesis,label\n"A.,B.,neutral\nC.,D.,neutral\n',
            "line 2: has a stray or unclosed quote",
        ),
        ("premise,hypothesis,label,Label\nA.,B.,neutral,entailment\n", "appears twice"),
        ("premise,hypothesis,label\nA.,B.,None\n", "line 2, id '1': label"),
        ("premise,hypothesis,label\n,B.,neutral\n", "line 2, id '1': premise"),
    ],
)
def test_an_ambiguous_table_is_refused(text, message, tmp_path):
    with pytest.raises(CoherenceError, match=message):
        read(tmp_path, text)


@given(st.lists(st.text('ab ",;\n\u2028é', min_size=1).filter(lambda s: s == s.strip()), min_size=1))
def test_any_cell_survives_a_csv(tmp_path_factory, cells):
    text = table([HEADER[1:], *(["A.", cell, "neutral"] for cell in cells)])
    assert [row[2] for row in read(tmp_path_factory.mktemp("csv"), text)] == cells


def test_quotes_that_could_be_the_tables_or_the_texts_are_refused(tmp_path):
    text = 'premise\thypothesis\tlabel\n"Stop."\tHe spoke, loudly.\tentailment\n'
    with pytest.raises(CoherenceError, match=r'quoting="none"` to keep them, or `quoting="csv"`'):
        read(tmp_path, text)
    assert [read(tmp_path, text, quoting=way)[0][1] for way in ("none", "csv")] == [['"Stop."'], ["Stop."]]


def test_the_headers_of_joined_files_are_no_rows(tmp_path):
    assert read(tmp_path, table([HEADER, ROWS[0], HEADER, *ROWS[1:]])) == EXPECTED
