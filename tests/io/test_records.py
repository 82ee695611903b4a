import json

import pytest

from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import dialogue, read_lines

RECORDS = [dialogue("007"), dialogue("NA", hypothesis="One\u2028line.", label="not_entailment", evidence=[])]


LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\ufeff" + "\r\n".join(LINES) + "\r\n",
        "\n\n" + "\n  \n".join(LINES) + "\n\n",
        "".join(f"\ufeff{line}\n" for line in LINES),
        json.dumps(RECORDS, indent=2),
        "\n".join(LINES).replace('"not_entailment"', '"Not-Entailment"').replace('"label"', '"Label"'),
    ],
    ids=["plain", "bom and crlf", "blank lines", "joined files", "array", "letter case"],
)
def test_a_file_as_people_save_it_converts_to_the_clean_one(text, tmp_path, cli):
    (tmp_path / "in").write_bytes(text.encode())
    assert cli("convert", tmp_path / "in", "-o", tmp_path / "out").status == 0
    assert read_lines(tmp_path / "out") == RECORDS
    assert len((tmp_path / "out").read_text(encoding="utf-8").splitlines()) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no examples"),
        (LINES[0].encode("utf-16"), "not UTF-8"),
        (b'{\n "documents": [],\n "labels": {},\n}', r"in is not JSON \(trailing comma at line 4"),
        (b"Dear reader,\n", "cannot tell the format"),
        (b'{"question": "Why?"}', "has the keys question"),
        (LINES[0].encode() + b"\n" + LINES[1][:40].encode(), "line 2: is not JSON"),
    ],
)
def test_an_unreadable_file_is_refused(content, message, tmp_path):
    (tmp_path / "in").write_bytes(content)
    with pytest.raises(CoherenceError, match=message):
        read_examples(tmp_path / "in")
