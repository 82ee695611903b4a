"""The same data gives the same examples and signature, however it comes in."""

import bz2
import copy
import datetime
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import coherence
from coherence import CoherenceError
from tests.support import dialogue, write_lines

CLASSES = ["neutral", "entailment", "contradiction"]
HEADER = ["id", "premise", "hypothesis", "label", "evidence", "genre"]
ROWS = [
    dict(zip(HEADER, row, strict=True))
    for row in [
        ["007", "Zoé came in. She was soaked.", "Zoé is wet.", "entailment", "was soaked", "fiction"],
        ["NA", 'He said "no". Then he left.', "None", "neutral", None, "news"],
        ["c", "It is dry. It is hot; very hot.", "It rains.", "contradiction", "It is dry.", "news"],
        ["d", "We wait.", "It is late.", None, None, "news"],
    ]
]
FRAME = pd.DataFrame(ROWS)
CSV = FRAME.to_csv(index=False).encode()


def with_class_labels():
    numbered = [row | {"label": CLASSES.index(row["label"]) if row["label"] else -1} for row in ROWS]
    return datasets.Dataset.from_list(numbered).cast_column("label", datasets.ClassLabel(names=CLASSES))


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def saved(path, content):
    path.write_bytes(content)
    return path


def written(path, write):
    write(path)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book if path is None else written(path, book.save)


TABLE = [HEADER, *(list(row.values()) for row in ROWS)]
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
    with pytest.raises(CoherenceError, match="is not UTF-8 text; name its encoding with --encoding"):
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


def test_a_gap_in_a_frame_is_a_key_left_out():
    records = [dialogue("a", version=1, batch=3), dialogue("b", units=["Hi.", {"text": "Yo."}])]
    assert coherence.read(pd.DataFrame(records)).to_dict()["examples"] == records


def test_data_in_memory_is_left_as_it_was_and_can_be_saved(tmp_path):
    rows = [ROWS[0] | {"day": pd.Timestamp("2021-11-07"), "scores": np.float32([0.5]), "n": np.int64(3)}]
    before = copy.deepcopy(rows)
    coherence.score(rows, lambda spans: ["entailment"] * len(spans)).save(tmp_path / "run")
    stored = json.loads((tmp_path / "run/examples.jsonl").read_text(encoding="utf-8"))
    assert (stored["day"], stored["scores"], stored["n"], rows) == ("2021-11-07", [0.5], 3, before)
    assert coherence.load_run(tmp_path / "run").to_dict()["data"] == "list"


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


def test_validate_takes_data_in_memory():
    (problem,) = coherence.validate(pd.DataFrame([dialogue(), dialogue("b", evidence=[[9]])])).problems
    assert (problem["row"], problem["id"]) == (2, "b")
    assert coherence.validate(coherence.read(ROWS)).to_dict()["annotated"] == 3


def tarred():
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("d.csv"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("d.csv.gz", gzip.compress(CSV)[:-20], {}, "is compressed, and cannot be read"),
        ("d.zip", zipped({"a.csv": CSV, "b.csv": CSV}), {}, "holds a.csv, b.csv; unpack it"),
        ("d.tgz", tarred(), {}, "tar archive"),
        ("d.ods", zipped({"mimetype": "x", "content.xml": "x"}), {}, "saved as .xlsx"),
        ("d.xlsx", zipped({"xl/workbook.xml": "x"}), {}, "workbook that cannot be read"),
        ("d.xlsx", zipped({"xl/workbook.xml": "x"})[:40], {}, "workbook that cannot be read"),
        ("d.xls", b"\xd0\xcf\x11\xe0\0", {}, "save it as .xlsx"),
        ("d.parquet", FRAME.to_parquet()[:-20], {}, "Parquet file that is cut short"),
        ("d.parquet", b"PAR1\0\0PAR1", {}, "Parquet file that cannot be read"),
        ("d.parquet", FRAME.to_parquet(), {"encoding": "cp1252"}, "--encoding applies to text files"),
        ("d.csv", CSV, {"encoding": "klingon"}, "klingon is no encoding"),
        ("d.csv", CSV, {"encoding": "ascii"}, "is not ascii text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(name, content, options, message, tmp_path):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(saved(tmp_path / name, content), **options)


def test_of_several_sheets_one_must_be_named(tmp_path, cli):
    path = workbook(tmp_path / "d.xlsx", train=TABLE, test=TABLE[:2])
    assert f"name one, as in '{path}#train'" in cli("validate", path).err
    assert len(coherence.read(f"{path}#Test")) == 1
    assert "has no sheet 'dev'; it has train, test" in cli("validate", f"{path}#dev").err
    (link := tmp_path / "link").symlink_to(path)
    assert "would replace the input" in cli("convert", f"{path}#test", "-o", link).err


def test_a_workbooks_cells_read_as_they_are_shown(tmp_path):
    rows = [["id", "text", "q", "a"], [7, "It is.", "A?", 0.34], [8, None, "B?", datetime.date(2021, 11, 7)]]
    book = workbook(None, data=[*rows, [9, "So.", "C?", 1755.0], [10, None, "D?", "x"]])
    sheet = book["data"]
    sheet["A2"].number_format, sheet["D2"].number_format, sheet["XFD1048576"].number_format = "000", "0%", "0"
    sheet.merge_cells("B2:B3")
    path, columns = written(tmp_path / "d.xlsx", book.save), "context=text,question=q,answers=a"
    validation = coherence.validate(path, columns=columns)
    assert [(e.id, e.units, e.answers) for e in validation.inspection.examples] == [
        ("007", ["It is."], ["34%"]),
        ("8", ["It is."], ["2021-11-07"]),
        ("9", ["So."], ["1755"]),
    ]
    assert [problem["row"] for problem in validation.problems] == [5]


def test_a_formula_with_no_value_is_not_taken_for_a_blank(tmp_path):
    path = workbook(tmp_path / "d.xlsx", data=[HEADER[1:4], ["It is.", "So.", '=LOWER("Neutral")']])
    with pytest.raises(CoherenceError, match="formula in data!C2"):
        coherence.read(path)


@pytest.mark.parametrize(
    ("names", "data_labels", "labels"),
    [
        (["neg", "pos"], None, ["pos", "neg"]),
        (["neg", "pos"], "bad,good", ["good", "bad"]),
        (["neg", "pos"], "pos=good", ["good", "neg"]),
        (["neg", "pos"], {0: "bad"}, ["pos", "bad"]),
        (["1", "2"], "1=bad,2=good", ["good", "bad"]),
        (["1", "2"], "bad,good", ["good", "bad"]),
    ],
)
def test_data_labels_rename_a_class_label_by_its_name_or_number(names, data_labels, labels):
    features = datasets.Features(text=datasets.Value("string"), y=datasets.ClassLabel(names=names))
    data = datasets.Dataset.from_dict({"text": ["Fine.", "Dull."], "y": [1, 0]}, features)
    read = coherence.read(data, columns="text=text,label=y", data_labels=data_labels)
    assert [example.label for example in read] == labels


def test_a_class_label_names_a_story_by_its_place():
    data = datasets.Dataset.from_list([{"a": "Left.", "b": "Right.", "y": 1}])
    data = data.cast_column("y", datasets.ClassLabel(names=["choice1", "choice2"]))
    assert coherence.read(data, columns="story=a,story=b,label=y").examples[0].label == 1


def test_copa_from_hugging_face_keeps_its_numbers():
    row = {"premise": "It rained.", "choice1": "We dried.", "choice2": "We got wet.", "question": "effect"}
    data = datasets.Dataset.from_list([row | {"label": 1}])
    data = data.cast_column("label", datasets.ClassLabel(names=["choice1", "choice2"]))
    assert coherence.read(data).examples[0].label == 1


def test_the_arrays_that_hugging_face_writes_into_a_csv_are_lists(tmp_path):
    answers = {"text": ["Ida", "Ida"], "answer_start": [0, 10]}
    data = datasets.Dataset.from_list(
        [{"context": "Ida sang. Ida won.", "question": "Who?", "answers": answers}]
    )
    assert coherence.read(written(tmp_path / "d.csv", data.to_csv)).examples[0].evidence == [[0], [1]]
