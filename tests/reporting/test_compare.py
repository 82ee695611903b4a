"""`coherence compare`."""

import pytest

import coherence
from tests.reporting.support import (
    BERT,
    ROBERTA,
    as_sampled,
    dialogues,
    save_run,
    under_subsets,
    with_open_annotated,
)
from tests.support import read_lines

FIGURES = ("accuracy", "strict", "lenient")


def test_the_figures_of_a_comparison(cli, bert, roberta):
    found = cli("compare", bert, roberta, "--json").json
    assert [found[figure]["difference"] for figure in FIGURES] == pytest.approx([0.1, 0.3, 7 / 60])
    # One, three and five examples get better and none worse, which fair coins do with these chances.
    assert [found[figure]["p"] for figure in FIGURES] == pytest.approx([1, 2 / 2**3, 2 / 2**5])
    assert [(found[figure]["better"], found[figure]["worse"]) for figure in FIGURES] == [
        (1, 0),
        (3, 0),
        (5, 0),
    ]
    low, high = found["strict"]["interval"]
    assert -0.15 < low < 0 < 0.3 < high < 0.7
    assert [change["id"] for change in found["changed"]] == ["e4", "e5", "e6", "e8", "e7"]
    assert found["changed"][3] == {
        "id": "e8",
        "accuracy": [0, 1],
        "strict": [0, 0],
        "lenient": pytest.approx([2 / 6, 5 / 6]),
    }
    backwards = cli("compare", roberta, bert, "--json").json
    assert backwards["strict"]["difference"] == pytest.approx(-0.3)
    assert backwards["lenient"]["p"] == found["lenient"]["p"]


def test_identical_runs_give_p_1(cli, bert):
    found = cli("compare", bert, bert, "--json").json
    for figure in FIGURES:
        assert (found[figure]["difference"], found[figure]["p"]) == (0, 1)
        assert -found[figure]["interval"][0] == found[figure]["interval"][1] > 0
        assert found[figure]["more_examples"] is None
    assert found["changed"] == []
    assert "10 annotated examples, 0 changed" in cli("compare", bert, bert).out


def test_examples_are_paired_by_content_whatever_their_order_and_ids(cli, bert, tmp_path):
    renamed = [example | {"id": f"e{i}"} for i, example in enumerate(dialogues()[::-1])]
    assert (
        cli("compare", bert, save_run(tmp_path / "run", BERT[::-1], renamed), "--json").json["changed"] == []
    )


def test_three_runs_get_holms_correction(cli, bert, roberta, tmp_path):
    arguments = "compare", bert, roberta, save_run(tmp_path / "perfect", "c" * 10)
    pairs = cli(*arguments, "--json").json["pairs"]
    assert [(pair["a"]["name"], pair["b"]["name"]) for pair in pairs] == [
        ("bert", "roberta"),
        ("bert", "perfect"),
        ("roberta", "perfect"),
    ]
    assert [pair["strict"]["p_unadjusted"] for pair in pairs] == pytest.approx([1 / 4, 1 / 32, 1 / 4])
    assert [pair["strict"]["p"] for pair in pairs] == pytest.approx([2 / 4, 3 / 32, 2 / 4])
    assert "Holm's correction for 3 pairs" in cli(*arguments).out


def test_the_terminal_lists_the_changes_as_text(cli, tmp_path):
    examples = [example | {"id": f"[red]\x1b[2J{i}"} for i, example in enumerate(dialogues(12))]
    runs = [save_run(tmp_path / letter, letter * 12, examples) for letter in "wc"]
    lines = [" ".join(line.split()) for line in cli("compare", *runs).out.splitlines()]
    assert "Strict 0.0 100.0 +100.0 [+51.5, +100.0] 0.0005 12/0 0" in lines
    assert r"[red]\x1b[2J0 wrong → right wrong → right 33.3 → 100.0" in lines
    assert "and 2 more; --all lists them" in lines
    assert cli("compare", *runs, "--all").out.count("[red]") == 12


def test_what_cannot_be_paired_is_refused(cli, bert, old_protocol, tmp_path):
    assert "two or more" in cli("compare", bert).err
    assert "protocol (stated against emnlp2021)" in cli("compare", bert, old_protocol).err
    assert "+30.0†" in cli("compare", bert, old_protocol, "--allow-mixed").out
    fewer = save_run(tmp_path / "fewer", ROBERTA[:9])
    assert "cannot be paired" in cli("compare", bert, fewer, "--allow-mixed").err
    bare = save_run(tmp_path / "bare", "cw", [one | {"evidence": None} for one in dialogues(2)])
    assert "no example with annotated evidence" in cli("compare", bare, bare).err


def test_choice_under_emnlp2021_has_a_test_for_accuracy_alone(cli, story_runs):
    found = cli("compare", story_runs / "emnlp2021", story_runs / "emnlp2021", "--json").json
    assert [found[figure]["p"] for figure in FIGURES] == [1, None, None]
    assert (found["strict"]["difference"], found["strict"]["interval"]) == (0, None)


def test_sampled_figures_are_marked(cli, bert, roberta, tmp_path):
    out = cli("compare", as_sampled(bert, tmp_path / "a"), as_sampled(roberta, tmp_path / "b")).out
    assert all(text in out for text in ("≤40.0", "≤70.0", "≈78.3", "no bound"))


@pytest.mark.parametrize(
    ("patterns", "sentence"),
    [
        (
            ["c" * 10, "u" * 10],
            "A has a higher strict coherence than B, 100.0 against 0.0, and the difference "
            "of 100.0 points is significant (p = 0.0020).",
        ),
        (
            ["cuu", "ccu"],
            "B has a higher strict coherence than A, 66.7 against 33.3, but the difference of 33.3 "
            "points is not significant (p = 1.0000).",
        ),
        (["cu", "uc"], "A and B have the same strict coherence, 50.0."),
        (["cu", "uc", "uu", "cu"], "A, B and D have the same, highest strict coherence, 50.0."),
        (
            ["ccu", "uuu", "ccc"],
            "C has the highest strict coherence, 100.0 against 66.7 for the next, A, but",
        ),
    ],
)
def test_one_sentence_says_which_run_is_better(patterns, sentence, tmp_path):
    runs = [save_run(tmp_path / name, pattern) for name, pattern in zip("ABCD", patterns, strict=False)]
    assert sentence in str(coherence.compare(runs))


def test_questions_are_compared(questions, cli):
    by_f1 = coherence.rescore(questions, match="f1")
    compared = coherence.compare(questions, by_f1, allow_mixed=True)
    assert (compared.to_dict()["strict"]["a"], compared.to_dict()["strict"]["b"]) == (0.25, 0.5)
    assert [change["id"] for change in compared.to_dict()["changed"]] == ["wrong"]
    assert "their signatures differ" in str(compared)


def test_examples_of_one_document_count_once(cli, tmp_path):
    examples = [example | {"Talk": i // 4} for i, example in enumerate(dialogues(12))]
    runs = [save_run(tmp_path / letter, letter * 12, examples) for letter in "wc"]
    assert cli("compare", *runs, "--json").json["strict"]["p"] == pytest.approx(2 / 2**12)
    found = cli("compare", *runs, "--cluster", "talk", "--json").json
    assert (found["clusters"], found["clustered_by"], found["strict"]["p"]) == (
        3,
        "Talk",
        pytest.approx(2 / 2**3),
    )
    assert "3 clusters, by Talk, which is too few" in (out := cli("compare", *runs, "--cluster", "talk").out)
    assert "--cluster id" in out
    by_talk = coherence.rescore(runs[1], cluster="talk")
    for pair in ((runs[0], by_talk), (by_talk, runs[0])):
        assert coherence.compare(*pair).to_dict()["clusters"] == 3


def test_ce_is_compared_by_dialogue(ce, shared):
    names = "minilm", "roberta-large-mnli"
    runs = [coherence.score(ce, predictions=shared / f"expected/ce-{name}.jsonl") for name in names]
    by_dialogue, by_example = (coherence.compare(runs, cluster=by).to_dict() for by in (None, "id"))
    assert (by_dialogue["clusters"], by_example["clusters"]) == (10, 172)
    assert [round(one["strict"]["p"], 3) for one in (by_example, by_dialogue)] == [0.029, 0.055]


def test_unparsed_replies_are_named(cli, bert, tmp_path):
    run = coherence.score(
        read_lines(bert / "examples.jsonl"),
        lambda spans: ["invalid"] * 14 + ["entailment"] * 46,
        cluster="id",
    )
    run.save(folder := tmp_path / "chat")
    (folder / "run.json").write_text(
        (folder / "run.json").read_text().replace('"unparsed": 0', '"unparsed": 14')
    )
    assert "14 of the 60 replies of chat could not be parsed" in cli("compare", bert, folder).out


def test_the_gap_is_tested_by_itself(bert, roberta):
    """Three examples become coherent, and so close their gap. One more becomes right alone, and opens one."""
    compared = coherence.compare(bert, roberta)
    gap = compared.to_dict()["gap"]
    assert [gap[key] for key in ("a", "b", "difference")] == pytest.approx([-0.4, -0.2, 0.2])
    assert (gap["better"], gap["worse"], gap["p"]) == (3, 1, pytest.approx(10 / 16))
    assert "Gap -40.0 -20.0 +20.0 [" in " ".join(str(compared).split())


def test_sufficiency_and_comprehensiveness_are_tested_where_both_runs_have_them(bert):
    a, b = under_subsets([0.6] * 6), under_subsets([0.9] * 6, without=0.4)
    found = coherence.compare({"a": a, "b": b}).to_dict()
    shown = ("a", "b", "difference", "p", "better", "worse")
    assert [found["sufficiency"][key] for key in shown] == pytest.approx([0.1, -0.2, -0.3, 2 / 2**6, 6, 0])
    assert [found["comprehensiveness"][key] for key in shown] == pytest.approx(
        [0.5, 0.3, -0.2, 2 / 2**6, 0, 6]
    )
    labels = coherence.score(a.plan.dataset, lambda probes: ["entailment"] * len(probes), protocol="subsets")
    assert "sufficiency" not in coherence.compare({"a": a, "b": labels}).to_dict()


def test_runs_whose_open_examples_were_annotated_are_compared_on_all():
    a, b, still_open = (with_open_annotated(letters, 3) for letters in ("cuuwww", "cccwww", "cccccw"))
    compared = coherence.compare({"a": a, "b": b})
    found = compared.to_dict()
    assert [found["strict"][key] for key in ("a", "b", "p")] == pytest.approx([3 / 8, 5 / 8, 2 / 2**2])
    assert (found["examples"], found["accuracy"]["a"], found["lenient"]["a"]) == (8, 5 / 8, None)
    assert all(text in str(compared) for text in ("8 labelled examples", "no random sample"))
    assert "emnlp2021" not in str(compared)

    compared = coherence.compare({"a": a, "b": still_open})
    found = compared.to_dict()
    assert (found["b"]["strict_bounds"], found["strict"]["p"], found["gap"]["p"]) == (
        (5 / 8, 7 / 8),
        None,
        None,
    )
    assert found["accuracy"]["p"] == pytest.approx(2 / 2**2)
    assert "Strict 37.5 62.5 to 87.5 - - - - -" in " ".join(str(compared).split())
    assert "once the open examples of b are annotated" in str(compared)
