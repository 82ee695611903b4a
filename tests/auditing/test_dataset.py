"""Cues, rules and bags of words, on random data with a known shortcut."""

import json
import subprocess
import sys
from random import Random

import pytest

import coherence
from tests.auditing.support import choices, counts, pairs
from tests.support import read_lines, stories, write_lines


def test_a_planted_cue_is_ranked_first(cli, planted):
    first = cli("audit", "cues", planted, "--json").json["cues"][0]
    having = sum("zilch" in record["hypothesis"] for record in read_lines(planted))
    assert (first["cue"], first["field"], first["label"]) == ("zilch", "hypothesis", "contradiction")
    assert counts(first["productivity"]) == (having, having)
    assert counts(first["coverage"]) == (having, 600)


def test_a_cue_planted_in_stories_is_ranked_first(cli, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", choices(300, cue="zilch"))
    first = cli("audit", "cues", data, "--json").json["cues"][0]
    assert (first["cue"], first["field"], first["applicability"]) == ("zilch", "unit1", 100)
    assert first["productivity"]["value"] == 1


@pytest.mark.parametrize("make", [pairs, choices])
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_labels_give_no_findings(cli, tmp_path, make, seed):
    records = make(400, cue="zilch", seed=seed)
    labels = Random(seed).sample([record["label"] for record in records], len(records))
    shuffled = [record | {"label": label} for record, label in zip(records, labels, strict=True)]
    found = cli("audit", write_lines(tmp_path / "d.jsonl", shuffled), "--json").json
    assert found["cues_tests"] > 100
    assert (found["cues"], found["rules"]["rules"]) == ([], [])
    assert not any(bag["above_floor"] for bag in found["bag_of_words"].values())


def test_the_whole_audit_leads_with_the_cue_and_imports_no_torch(planted):
    code = "import sys\nfrom coherence.cli import main\ntry: main(sys.argv[1:])\n"
    code += "finally: assert 'torch' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", code, "audit", planted, "--json"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert any("zilch" in finding for finding in found["findings"][:2])
    assert {field: bag["above_floor"] for field, bag in found["bag_of_words"].items()} == {
        "premise": False,
        "hypothesis": True,
    }


def test_the_order_of_the_file_changes_nothing(cli, planted):
    before = cli("audit", planted, "--json").json
    write_lines(planted, read_lines(planted)[::-1])
    after = cli("audit", planted, "--json").json
    assert [after[key] for key in ("baselines", "cues", "rules")] == [
        before[key] for key in ("baselines", "cues", "rules")
    ]


def test_mined_rules_are_judged_elsewhere_and_can_be_read_back(cli, planted, tmp_path):
    records, saved = pairs(200, cue="zilch", seed=1), tmp_path / "mined.toml"
    other = write_lines(tmp_path / "other.jsonl", records)
    mined = cli("audit", "rules", other, "--train", planted, "--save", saved, "--json").json["rules"]
    having = sum("zilch" in record["hypothesis"] for record in records)
    assert "zilch" in mined["rules"][0]["rule"]
    assert counts(mined["rules"][0]["correct"]) == (having, having)
    again = cli("audit", "rules", other, "--rules", saved, "--json").json["rules"]
    assert again | {"origin": None} == mined | {"origin": None}


def test_the_first_rule_that_matches_wins(cli, tmp_path):
    rows = [
        ("The dogs were running.", "A dog runs.", "entailment", 3),
        ("The dogs were running.", "Dogs don't run.", "contradiction", 9),
        ("It rains.", "It is not cold.", "neutral", 9),
        ("It rains.", "Cats sleep.", "neutral", 1),
    ]
    records = [dict(zip(("premise", "hypothesis", "label", "year"), row, strict=True)) for row in rows]
    (rules := tmp_path / "rules.toml").write_text(
        'otherwise = "neutral"\n'
        '[[rule]]\nwhen = { words = "not", in = "hypothesis" }\nlabel = "contradiction"\n'
        '[[rule]]\nwhen = { overlap = "hypothesis", in = "premise", lemmas = true, at_least = 0.5 }\n'
        'label = "entailment"\n'
        '[[rule]]\nwhen = { column = "year", above = 5 }\nlabel = "neutral"\n'
    )
    found = cli("audit", "rules", write_lines(tmp_path / "d.jsonl", records), "--rules", rules, "--json").json
    figures = [
        (counts(item["correct"]), counts(item["correct_in_cascade"])) for item in found["rules"]["rules"]
    ]
    assert figures == [((1, 2), (1, 2)), ((1, 2), (1, 1)), ((1, 2), (0, 0))]
    assert counts(found["rules"]["cascade"]["scores"]["accuracy"]) == (3, 4)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('when = "__import__(\'os\')"\nlabel = "neutral"', "when"),
        ('when = { length = "premis", above = 3 }\nlabel = "neutral"', "no field 'premis'"),
        ('when = { length = "premise", above = 3 }\nlabel = "nuetral"', "'nuetral'"),
        ('when = { length = "premise" }\nlabel = "neutral"', "needs one of"),
        ('when = { column = "genre", is = "x" }\nlabel = "neutral"', "no column 'genre'"),
        ("when = {", "not TOML"),
    ],
)
def test_a_faulty_rule_is_named(cli, planted, tmp_path, rule, message):
    (rules := tmp_path / "rules.toml").write_text(f"[[rule]]\n{rule}\n")
    result = cli("audit", "rules", planted, "--rules", rules)
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_a_mirror_negates_the_claim_and_flips_the_label(cli, tmp_path):
    data, out = write_lines(tmp_path / "d.jsonl", [stories()]), tmp_path / "out.jsonl"
    (claims := tmp_path / "map.csv").write_text("Original;Negated\nThe seat was soaked.;The seat was dry.\n")
    assert cli("audit", "mirror", data, "--map", claims, "-o", out).status == 0
    original, image = read_lines(out)
    assert original == stories()
    assert ([story[2] for story in image["stories"]], image["label"]) == (["The seat was dry."] * 2, 0)
    assert image.get("evidence") is None
    claims.write_text("original,negated\nx,y\n")
    assert "lacks 1 claim" in cli("audit", "mirror", data, "--map", claims).err


HOSTILE = "<img src=x onerror=document.title='run'>"


@pytest.mark.slow("needs a browser")
def test_the_report_shows_the_findings_and_users_text_as_text(cli, browser, tmp_path):
    records = [
        {"task": "classification", "id": item["id"], "units": [item["hypothesis"]]}
        | {"label": HOSTILE if item["label"] == "contradiction" else "plain"}
        for item in pairs(400, cue="zilch")
    ]
    report = tmp_path / "audit.html"
    assert cli("audit", write_lines(tmp_path / "d.jsonl", records), "-o", report).status == 0
    page = browser.new_page()
    page.goto(report.as_uri())
    assert "zilch" in page.locator("li").first.inner_text() + page.locator("li").nth(1).inner_text()
    assert HOSTILE in page.inner_text("body")
    assert page.locator("img").count() == 0
    page.close()


def test_the_report_names_no_folder_and_explains_its_figures(planted, tmp_path):
    (rules := tmp_path / "mine.toml").write_text(
        '[[rule]]\nwhen = { length = "premise", above = 3 }\nlabel = "neutral"'
    )
    data = write_lines(tmp_path / "d.jsonl", [record | {"split": "a"} for record in read_lines(planted)])
    audit = coherence.audit(data, where="split=a", train=planted, rules=rules, top=1)
    audit.save(tmp_path / "audit.html")
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert tmp_path.name not in page
    for text in ("d.jsonl (split=a)", "planted.jsonl", "mine.toml", "pointwise mutual", "Its floor is"):
        assert text in page


def test_the_note_on_cues_says_how_many_are_listed(tmp_path):
    data = write_lines(tmp_path / "d.jsonl", pairs(600, cue="zilch nada"))
    assert "The table has 1 of those" in repr(coherence.audit(data, parts="cues", top=1))


def test_floors_that_differ_are_named_together(tmp_path):
    data, train = (
        write_lines(tmp_path / f"{seed}.jsonl", choices(91, cue="zilch", seed=seed)) for seed in (0, 1)
    )
    floors = repr(coherence.audit(data, train=train)).splitlines()[-1]
    assert "the training data's majority label among the baselines" in floors
    assert "a random pick for the bags of words, 50.0" in floors
