"""Figures that were recomputed from the public files."""

import pytest

from tests.auditing.support import counts
from tests.support import read_lines, write_lines

CB_RULES = """
otherwise = "neutral"

[[rule]]
when = { column = "environment", is = "modal" }
label = "entailment"

[[rule]]
when = [
    { column = "environment", is = "negation" },
    { column = "Verb", is = ["think", "believe", "know"] },
    { column = "MatSubjPer", is = "first" },
]
label = "contradiction"

[[rule]]
when = { column = "factive", is = "yes" }
label = "entailment"

[[rule]]
when = { column = "environment", is = "negation" }
label = "contradiction"
"""
TERRA_RULES = """
language = "ru"

[[rule]]
when = { length = "premise", above = 32 }
label = "entailment"

[[rule]]
when = { overlap = "hypothesis", in = "premise", lemmas = true, at_most = "1/3" }
label = "not_entailment"

[[rule]]
when = { overlap = "hypothesis", in = "premise", lemmas = true, at_least = 1 }
label = "entailment"
"""


def not_in_warrant(cli, data):
    asked = cli("audit", "cues", data, "--cue", "not", "--json").json["cues_asked"]
    return next(counts(cue["productivity"]) for cue in asked if cue["field"] == "warrant")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("train-full.txt", (517, 742)),
        ("dev-full.txt", (131, 184)),
        ("test-full.txt", (125, 243)),
        ("test-adv-negated.csv", (243, 486)),
    ],
)
def test_the_cue_not_in_arct(cli, shared, name, expected):
    assert not_in_warrant(cli, shared / "data/arct" / name) == expected


def test_not_is_the_first_cue_of_arct(cli, shared):
    assert cli("audit", "cues", shared / "data/arct/train-full.txt", "--json").json["cues"][0]["cue"] == "not"


def test_our_mirror_of_arct_leaves_no_cue(cli, shared, tmp_path):
    arct, mirrored = shared / "data/arct", tmp_path / "mirrored.jsonl"
    done = cli("audit", "mirror", arct / "test-full.txt", "--map", arct / "claim_map.csv", "-o", mirrored)
    assert "left out 28 examples" in done.err
    assert len(read_lines(mirrored)) == 832
    labels = {}
    assert all(
        labels.setdefault(str(one["stories"]), one["label"]) == one["label"] for one in read_lines(mirrored)
    )
    right, total = not_in_warrant(cli, mirrored)
    assert 2 * right == total > 400
    assert cli("audit", "cues", mirrored, "--weak", "--json").json["cues"] == []


def test_the_commitment_bank_cascade(cli, shared, tmp_path):
    (rules := tmp_path / "cb.toml").write_text(CB_RULES)
    data = shared / "data/cb/cb_nli_feature.csv"
    found = cli("audit", "rules", data, "--where", "SuperGLUE_split=test", "--rules", rules, "--json").json
    scores = found["rules"]["cascade"]["scores"]
    assert counts(scores["accuracy"]) == (203, 250)
    assert round(100 * scores["macro_f1"]["value"], 1) == 71.3


@pytest.mark.parametrize(("yo", "little_overlap"), [("\u0451", (24, 34)), ("-", (24, 35))])
def test_the_terra_rules(cli, shared, tmp_path, yo, little_overlap):
    """A tokeniser that does not count yo among the letters cuts a verb of item 84 in two, and finds 35."""
    records = read_lines(shared / "data/terra/val.jsonl")
    data = write_lines(
        tmp_path / "val.jsonl",
        [item | {"premise": item["premise"].replace("\u0451", yo)} for item in records],
    )
    (rules := tmp_path / "terra.toml").write_text(TERRA_RULES)
    found = cli("audit", "rules", data, "--rules", rules, "--json").json
    assert [counts(rule["correct"]) for rule in found["rules"]["rules"]] == [
        (83, 139),
        little_overlap,
        (28, 43),
    ]


@pytest.mark.parametrize(
    ("name", "task", "examples"),
    [
        ("cb/superglue-val.jsonl", "entailment-3way", 56),
        ("cb/cb_nli_feature.csv", "entailment-3way", 1200),
        ("terra/train.jsonl", "entailment-2way", 2616),
        ("hans/heuristics_evaluation_set.txt", "entailment-2way", 30),
        ("arct/train-full.txt", "choice", 1210),
    ],
)
def test_files_are_read_as_released(cli, shared, name, task, examples):
    found = cli("audit", "baselines", shared / "data" / name, "--json").json
    assert (found["task"], found["examples"]) == (task, examples)
