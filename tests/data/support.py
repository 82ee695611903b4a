"""One table in several forms, and ways to save and read rows."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd

import coherence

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


TABLE = [HEADER, *(list(row.values()) for row in ROWS)]


TEXT = "Ida built the mill in 1890.  She was born in Ghent. The mill burned in 1901."


PAIR = "premise=text,hypothesis=claim,label=label"


def claim(why, text=TEXT):
    return [{"text": text, "claim": "So.", "label": "entailment", "why": why}]


def with_class_labels():
    import datasets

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


def save(*rows, header=("premise", "hypothesis", "label", "evidence")):
    with Path("data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header[: len(rows[0])], *rows])
    return "data.csv"


def split(*texts, **options):
    """The units of each text, as rows of one file."""
    rows = [{"text": text} for text in texts]
    return [example.units for example in coherence.read(rows, columns="text=text", **options)]


def remarks(data, **options):
    return " / ".join(map(str, coherence.read(data, **options).reading.remarks))
