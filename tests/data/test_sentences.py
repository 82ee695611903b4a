import json
import os
import sys
from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import save, split
from tests.support import by_span, dialogue, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize(
    "units",
    [
        ["[Laughter] We left.", "We came back.", "[Applause]"],
        ["[It rained.", "We stayed in.]"],
        ['"It rained.', 'We stayed in."'],
        ['He said, "Stop. Go home."', "She left."],
        ["It broke :( We cried.", "It is fixed :) Good."],
        ["He left.", "'Tis late.", "The boys' room.", "Done."],
        ["Note: it rained.", "We stayed in."],
        ["It was wrapped\nat a margin.", "So is this."],
        ["It is <b>good.</b>", '<a href="a b">We</a> left.'],
        ["Use the <br> tag here.", "It breaks."],
        ["We left. 😀😀", "Loved it 😍", "We all ❤️ Rome."],
        ["ខ្ញុំទៅផ្សារ។", "គាត់នៅផ្ទះ។"],
        ["ကျွန်တော် ဈေးသွားတယ်။", "သူ အိမ်မှာ ရှိတယ်။"],
        ["ຂ້ອຍໄປຕະຫຼາດໃນຕອນເຊົ້າ", "ລາວຢູ່ເຮືອນກັບແມ່ຂອງລາວ"],
        ["ང་ཁྲོམ་ལ་འགྲོ།", "ཁོ་ནང་ལ་འདུག།"],
    ],
)
def test_a_text_is_split_into_its_sentences(units):
    assert split(" ".join(units)) == [units]


def test_a_break_that_is_still_escaped_ends_a_sentence():
    assert split(r"It rained.\n\nWe left.&nbsp;Bye.") == [[r"It rained.\n\n", "We left.&nbsp;", "Bye."]]


@pytest.mark.parametrize(
    "premise", ["门关了。我们就走了。3点才到家。", "门关了。 It is shut. 走了。iPhone没电了。"]
)
def test_the_full_span_of_chinese_is_the_premise(cli, premise):
    cli("convert", save([premise, "门关了。", "entailment"]), "--language", "zh", "-o", "ours.jsonl")
    for file in ("data.csv", "ours.jsonl"):
        assert json.loads(cli("spans", file, "--language", "zh").out)["premise"] == premise


def test_units_joined_otherwise_have_another_signature():
    files = [
        write_lines(Path(f"{i}.jsonl"), [dialogue(**more)])
        for i, more in enumerate([{}, {"unit_separator": ""}])
    ]
    assert len({coherence.score(file, by_span({}, "entailment")).signature for file in files}) == 2


def test_thai_is_split_and_leaves_nothing_in_the_home_folder(convert, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (example,) = convert("thai.json", "--language", "th")
    assert (len(example["units"]), example["evidence"]) == (3, [[1]])
    sentences = ["นายสมชาย ใจดี เกิดเมื่อวันที่ 5 มกราคม พ.ศ. 2520 ที่จังหวัดขอนแก่น", "เขาเรียนจบจากมหาวิทยาลัยเชียงใหม่"]
    assert split(" ".join(sentences)) == [sentences]
    assert (list(tmp_path.glob("pythainlp*")), "PYTHAINLP_READ_ONLY" in os.environ) == ([], False)


def test_without_its_extra_thai_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythainlp.tokenize", None)
    with pytest.raises(CoherenceError, match=r"coherence-eval\[thai\]"):
        split("ฝนตกหนักมาก ถนนมีน้ำท่วม")
