import bz2
import gzip
import json
import lzma
from pathlib import Path

import datasets
import pandas as pd
import pyarrow as pa
import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import (
    CSV,
    FRAME,
    ROWS,
    TABLE,
    remarks,
    saved,
    with_class_labels,
    workbook,
    written,
    zipped,
)
from tests.support import (
    write_lines,
)

pytestmark = pytest.mark.usefixtures("among_the_inputs")


WAYS = {
    "list": lambda path: ROWS,
    "list with NaN": lambda path: FRAME.to_dict("records"),
    "DataFrame": lambda path: FRAME,
    "DataFrame indexed by id": lambda path: FRAME.set_index("id"),
    "DataFrame with pandas' own types": lambda path: FRAME.convert_dtypes().astype({"genre": "category"}),
    "Dataset": lambda path: datasets.Dataset.from_list(ROWS),
    "Dataset with ClassLabel": lambda path: with_class_labels(),
    "Dataset in a format": lambda path: with_class_labels().with_format("numpy", columns=["label"]),
    "Dataset reordered": lambda path: datasets.Dataset.from_list(ROWS[::-1]).select([3, 2, 1, 0]),
    "jsonl": lambda path: write_lines(path, ROWS),
    "parquet": lambda path: written(path, FRAME.to_parquet),
    "parquet with ClassLabel": lambda path: written(path, with_class_labels().to_parquet),
    "xlsx": lambda path: workbook(path, examples=TABLE),
    "xlsx with a title and notes": lambda path: workbook(
        path, notes=[["Read me"]], data=[["Pilot"], [], *TABLE]
    ),
    "gz": lambda path: saved(path, gzip.compress(CSV)),
    "bz2": lambda path: saved(path, bz2.compress(CSV)),
    "xz": lambda path: saved(path, lzma.compress(CSV)),
    "zstd": lambda path: saved(path, pa.compress(CSV, "zstd", asbytes=True)),
    "zip from a Mac": lambda path: saved(path, zipped({"a/": "", "a/d.csv": CSV, "__MACOSX/._d.csv": "x"})),
}


def judged(data, **options):
    keys = ("id", "units", "hypothesis", "label", "evidence", "genre")
    examples = [[getattr(example, key) for key in keys] for example in coherence.read(data, **options)]
    return examples, coherence.score(data, lambda spans: ["neutral"] * len(spans), **options).signature


@pytest.fixture
def expected(tmp_path):
    examples, signature = judged(saved(tmp_path / "clean.csv", CSV))
    assert [example[3:5] for example in examples] == [
        ["entailment", [[1]]],
        ["neutral", []],
        ["contradiction", [[0]]],
        [None, None],
    ]
    return examples, signature


@pytest.mark.parametrize("way", WAYS)
def test_every_way_in_gives_the_same_examples_and_signature(way, tmp_path, expected):
    assert judged(WAYS[way](tmp_path / "data")) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac-roman"])
def test_another_encoding_must_be_named(encoding, tmp_path, expected):
    path = saved(tmp_path / "data.csv", CSV.decode().encode(encoding))
    with pytest.raises(CoherenceError, match="is not UTF-8 text; name its encoding with `encoding=`"):
        coherence.read(path)
    assert judged(path, encoding=encoding) == expected


@pytest.mark.parametrize("name", ["starter-dialogues", "starter-stories", "starter-questions"])
def test_our_own_format_survives_every_container(name, tmp_path):
    dataset = coherence.read(name, limit=12)
    records, frame = dataset.to_dict()["examples"], dataset.to_pandas()
    frame.to_csv(tmp_path / "d.csv", index=False)
    frame.to_excel(tmp_path / "d.xlsx", index=False)
    frame.to_parquet(tmp_path / "d.parquet")
    files = [tmp_path / name for name in ("d.csv", "d.xlsx", "d.parquet")]
    in_memory = [
        records,
        list(dataset),
        frame,
        pd.read_parquet(files[2]),
        datasets.Dataset.from_list(records),
    ]
    for data in [*files, *in_memory]:
        assert coherence.read(data).to_dict()["examples"] == records


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: datasets.DatasetDict(test=with_class_labels()), r"give one, as in data\['test'\]"),
        (lambda: ROWS[0], "type dict; .* a list of dicts, a pandas DataFrame, a datasets.Dataset"),
        (lambda: "A long text. " * 99, "cannot read A long text"),
        (lambda: None, "type NoneType"),
        (lambda: iter(ROWS), "a list of dicts"),
        (lambda: FRAME["premise"], "type Series"),
        (lambda: ["It rains."], "a list with an item of type str"),
        (list, "list holds no examples"),
        (lambda: FRAME[:0], "DataFrame holds no examples"),
        (lambda: pd.concat([FRAME, FRAME["label"]], axis=1), "'label' appears twice"),
        (lambda: [ROWS[0] | {"picture": b"\0"}], "row 1: picture: holds an object of type bytes"),
        (lambda: [{"id": 1, "claim": "So.", "cited_doc_ids": [2]}], "needs corpus.jsonl beside its file"),
    ],
)
def test_anything_else_is_refused_with_what_is_taken(data, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(data())


def test_of_several_sheets_one_must_be_named(tmp_path, cli):
    path = workbook(tmp_path / "d.xlsx", train=TABLE, test=TABLE[:2])
    assert f"name one, as in '{path}#train'" in cli("validate", path).err
    assert len(coherence.read(f"{path}#Test")) == 1
    assert "has no sheet 'dev'; it has train, test" in cli("validate", f"{path}#dev").err
    (link := tmp_path / "link").symlink_to(path)
    assert "would replace the input" in cli("convert", f"{path}#test", "-o", link).err


@pytest.mark.parametrize(
    "second",
    [[["id", "premise", "hypotesis", "label"], TABLE[1][:4]], TABLE[1:]],
    ids=["misspelt", "no header"],
)
def test_a_sheet_that_seems_to_have_more_examples_is_named(second, tmp_path):
    path = workbook(tmp_path / "d.xlsx", first=TABLE, part2=second)
    with pytest.raises(CoherenceError, match="'part2' seems to have more"):
        coherence.read(path)
    assert len(coherence.read(f"{path}#first")) == 4


def test_a_misspelt_header_on_a_second_sheet(cli):
    assert "'part2'" in cli("convert", "second-sheet.xlsx").err


def test_other_sheets_are_named_in_the_summary(tmp_path):
    book = workbook(None, data=TABLE, notes=[["Read me"], ["label", "what it means"]], old=TABLE, empty=[])
    book["old"].sheet_state = "hidden"
    assert remarks(written(tmp_path / "d.xlsx", book.save)).endswith("'notes', 'old'")


def test_an_object_keyed_by_id(convert):
    first, second = convert(
        "keyed-by-id.json", "--columns", "text=CONTEXTS,query=QUESTION,label=final_decision"
    )
    assert (first["id"], second["id"], second["units"]) == (
        "101",
        "102",
        ["We followed 60 adults.", "Mood rose."],
    )


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(),
        FRAME.set_index("id").to_json(orient="index"),
        FRAME.to_json(orient="index", indent=1),
        json.dumps({"version": 2, "tags": ["a"], "examples": ROWS}),
    ],
    ids=["by column", "by id", "by number", "wrapped"],
)
def test_rows_within_one_object(text, expected):
    assert judged(saved(Path("d.json"), text.encode())) == expected
