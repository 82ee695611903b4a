import bz2
import gzip
import io
import lzma
import tarfile

import pyarrow as pa
import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import (
    CSV,
    FRAME,
    saved,
    zipped,
)
from tests.support import (
    dialogue,
)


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
        ("d.parquet", FRAME.to_parquet(), {"encoding": "cp1252"}, "`encoding=` applies to text files"),
        ("d.csv", CSV, {"encoding": "klingon"}, "klingon.. is no encoding"),
        ("d.csv", CSV, {"encoding": "ascii"}, "is not ascii text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(name, content, options, message, tmp_path):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(saved(tmp_path / name, content), **options)


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "zip": lambda content: zipped({"d.csv": content}),
}


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize(
    ("limit", "message"), [("BYTES", "MiB, the limit"), ("LINES", "1,000 lines, the limit")]
)
def test_a_file_that_unpacks_past_a_limit_is_refused(suffix, limit, message, tmp_path, monkeypatch):
    monkeypatch.setattr(f"coherence.io.files.MAX_UNPACKED_{limit}", 1000)
    path = saved(tmp_path / f"d.{suffix}", PACKERS[suffix](b"\n" * 1001))
    with pytest.raises(CoherenceError, match=message):
        coherence.read(path)
    with pytest.raises(CoherenceError, match=message):
        coherence.score([dialogue()], predictions=path)


def test_gibibytes_of_blank_lines_are_refused_by_the_real_limit(tmp_path):
    path = saved(tmp_path / "d.jsonl.gz", gzip.compress(b"\n" * 2**21) * 4096)
    with pytest.raises(CoherenceError, match="unpacks to over 10,000,000 lines"):
        coherence.read(path)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("files.MAX_BYTES", CSV, "is over 0 MiB"),
        ("records.MAX_RECORDS", CSV, "over 3 rows"),
        ("records.MAX_RECORDS", FRAME.to_parquet(), "over 3 rows"),
        ("frames.MAX_BYTES", FRAME.to_parquet(), "unpacks to over"),
    ],
    ids=["bytes", "rows", "rows of Parquet", "bytes of Parquet"],
)
def test_the_limits_on_any_file(limit, content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(f"coherence.io.{limit}", 3)
    with pytest.raises(CoherenceError, match=message):
        coherence.read(saved(tmp_path / "d", content))
