"""From the starter sets to a score: the real server, a real browser, two people, the keyboard alone."""

import json

import pytest

from tests.annotation.support import answers, needs_browser
from tests.support import ROOT, oracle, read_lines, write_lines

pytestmark = needs_browser

NO = "not_entailment"
CASES = {
    "starter-dialogues": {
        "owner": ["n", "n", "e 4", "e 1 2 3"],
        "colleague": ["n", "n", "n", "e 1 3"],
        "pulled": [
            [(NO, []), (NO, [])],
            [(NO, []), (NO, [])],
            [("entailment", [[3]]), (NO, [])],
            [("entailment", [[0, 1, 2]]), ("entailment", [[0, 2]])],
        ],
        # Eight labels, three of them entailment; one pair differs: 1 - (7 × 2) / (2 × 3 × 5).
        "label_alpha": 8 / 15,
        "competing": ["Entailed, evidence 4", "Not entailed"],
        "adjudicator": "n",
        "merged": [(NO, []), (NO, []), (NO, []), ("entailment", [[0, 2]])],
    },
    "starter-stories": {
        "owner": ["a 2 3", "b 2 4", "a 1 4", "a 1 2 Shift+2 Shift+3"],
        "colleague": ["a 2 3", "b 2 3 4", "a 4", "a 2 3 Shift+1 Shift+2"],
        "pulled": [
            [(0, [[1, 2]]), (0, [[1, 2]])],
            [(1, [[1, 3]]), (1, [[1, 2, 3]])],
            [(0, [[0, 3]]), (0, [[3]])],
            [(0, [[0, 1], [1, 2]]), (0, [[1, 2], [0, 1]])],
        ],
        "label_alpha": 1,
        "competing": ["Story A, evidence 1 + 4", "Story A, evidence 4"],
        "adjudicator": "a 1 4",
        "merged": [(0, [[1, 2]]), (1, [[1, 3]]), (0, [[0, 3]]), (0, [[0, 1], [1, 2]])],
    },
}


def cue(example):
    return example.get("hypothesis") or example["stories"][0][0]


@pytest.mark.parametrize("name", CASES)
def test_two_people_annotate_adjudicate_and_score(name, push, cli, owner, colleague, tmp_path):
    case, starter = CASES[name], read_lines(ROOT / f"annotations/{name}.jsonl")
    pulled, merged, final = (tmp_path / f"{stage}.jsonl" for stage in ("pulled", "merged", "final"))
    pushed = push(name).json
    assert (pushed["created"], pushed["unchanged"]) == (40, 0)

    for tab, presses in ((owner, case["owner"]), (colleague, case["colleague"])):
        tab.label(pushed["project"])
        for example, keys in zip(starter, presses, strict=False):
            tab.see(cue(example))
            assert tab.ticked() == []  # neither the gold nor the other person's answer
            tab.submit(keys)

    status = cli("studio", "status", "--project", pushed["project"], "--json").json
    assert (status["finished"], status["examples"]) == (4, 40)
    assert {who: own["annotated"] for who, own in status["annotators"].items()} == {
        owner.email: 4,
        colleague.email: 4,
    }
    assert (
        cli("studio", "pull", "--project", pushed["project"], "-o", pulled, "--json").json["annotations"] == 8
    )
    records = read_lines(pulled)
    assert [[answers(one)[tab.email] for tab in (owner, colleague)] for one in records[:4]] == case["pulled"]
    assert records[4:] == starter[4:]

    agreement = cli("agreement", pulled, "--json").json
    assert agreement["label"]["alpha"] == pytest.approx(case["label_alpha"])
    assert agreement["annotators"][owner.email]["strict"] == 3 / 4
    assert cli("merge", pulled, "-o", merged, "--json").json["disputed"] == [starter[2]["id"]]

    second = push(merged, "--adjudicate", "--title", f"{push.title} again").json
    assert second["created"] == 1
    owner.label(second["project"])
    owner.see(cue(starter[2]))
    assert all(answer in owner.text(".notice") for answer in case["competing"])
    owner.submit(case["adjudicator"])
    assert cli("studio", "pull", "--project", second["project"], "-o", merged).err == ""
    outcome = cli("merge", merged, "-o", final, "--json").json
    assert (outcome["adjudicated"], outcome["disputed"]) == ([starter[2]["id"]], [])
    assert [(one["label"], one["evidence"]) for one in read_lines(final)[:4]] == case["merged"]
    assert cli("agreement", final, "--json").json == agreement

    spans = [json.loads(line) for line in cli("spans", final).out.splitlines()]
    labels = oracle(starter)(spans)
    lines = [span | {"label": label} for span, label in zip(spans, labels, strict=True)]
    figures = cli("score", final, "--predictions", write_lines(tmp_path / "p.jsonl", lines), "--json").json
    # The model follows the starter's gold, and on the fourth example both people chose otherwise.
    assert (figures["examples"], figures["strict"]) == (40, 39 / 40)
