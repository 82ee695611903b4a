"""`coherence show`."""

import pytest

import coherence
from tests.reporting.support import as_sampled, dialogues, save_run
from tests.support import by_span, dialogue, write_lines


def lines_of(result):
    assert result.status == 0, result.err
    return [" ".join(line.split()) for line in result.out.splitlines()]


def test_the_map_has_each_spans_outcome(cli, bert):
    result = cli("show", bert, "e7")
    assert [line.rstrip() for line in result.out.splitlines()[:13]] == [
        "e7: Right answer, but a label without the evidence, and missed the evidence; "
        "2 wrong spans; lenient 66.7",
        "",
        "  0  A: Do you have pets?",
        "* 1  B: Just the one beagle.",
        "  2  A: Nice.",
        "",
        "Hypothesis: SpeakerB has dog number 7.",
        "Label: entailment; evidence (*): 1",
        "",
        "first \\ last  0  1  2",
        "           0  !  +  +",
        "           1     x  +",
        "           2        .",
    ]
    assert lines_of(result)[-3:] == [
        "[0, 0] ! not_entailment entailment entailment 0.90, not_entailment 0.10",
        "[0, 2] full + entailment entailment entailment 0.90, not_entailment 0.10",
        "[1, 1] x entailment not_entailment entailment 0.20, not_entailment 0.80",
    ]
    assert sum(line.startswith("[") for line in lines_of(cli("show", bert, "e7", "--all"))) == 6


def test_stories_show_the_threshold_at_work_and_the_spans_not_scored(cli, story_runs):
    lines = lines_of(cli("show", story_runs / "stated", "one", "--all"))
    for line in ("Story 1 (plausible)", "0 - . +", "1 . +", "2 -", "- not scored"):
        assert line in lines
    assert "[0, 1] . undecided undecided story 0 0.35, story 1 0.65" in lines


def test_emnlp2021_shows_what_it_does_not_count(cli, story_runs):
    lines = lines_of(cli("show", story_runs / "emnlp2021", "one"))
    assert (lines[0], "0 - ~ ~" in lines, "no span has an outcome" in lines[-1]) == (
        "one: Right answer",
        True,
        True,
    )


def test_users_text_is_neither_markup_nor_an_escape(cli, tmp_path):
    example = dialogue("007", units=["[bold]x[/] :smile:", "\x1b[2J\x07", "two\nlines"])
    lines = lines_of(cli("show", save_run(tmp_path / "run", "c", [example]), "007"))
    assert lines[2:5] == ["0 [bold]x[/] :smile:", r"* 1 \x1b[2J\x07", "2 two lines"]


@pytest.mark.parametrize(
    ("name", "message"), [("E1x", "it has 'e0'"), ("e00", "'e0'"), ("e1", "no annotated")]
)
def test_an_id_with_no_map_is_an_error(cli, tmp_path, name, message):
    first, second = dialogues(2)
    result = cli("show", save_run(tmp_path / "run", "cc", [first, second | {"evidence": None}]), name)
    assert result.status == 1
    assert message in result.err


def test_classification_shows_its_query_and_only_its_scored_spans(cli, reviews):
    lines = lines_of(cli("show", reviews, "<good>"))
    assert lines[0] == "<good>: Right answer, but missed the evidence; 1 wrong span; lenient 75.0"
    assert lines[6:13] == [
        *("Query: Any good?", "Label: <good>; evidence (*): 1", ""),
        *("first \\ last 0 1 2", "0 - + +", "1 x +", "2 -"),
    ]


def test_a_sample_of_spans_leaves_the_others_not_scored(cli, long_text):
    lines = lines_of(cli("show", long_text, "dog"))
    top = next(i for i, line in enumerate(lines) if line.startswith("first")) + 1
    signs = [sign for line in lines[top : top + 40] for sign in line.split()[1:]]
    assert (len(signs), signs.count("-")) == (820, 786)
    assert "upper bound" in lines[-2]
    assert "read in windows" in lines[-1]


def test_a_sampled_share_is_marked(cli, bert, tmp_path):
    assert "lenient ≈66.7" in cli("show", as_sampled(bert, tmp_path / "sampled"), "e7").out


def test_the_conflict_is_marked_in_the_implausible_story_alone(cli, story_runs):
    lines = lines_of(cli("show", story_runs / "stated", "one"))
    assert [line for line in lines if line.startswith("*")] == [
        "* 1 It stayed dry all night.",
        "* 2 The seat was soaked.",
    ]


def test_a_right_answer_that_rho_leaves_undecided_is_explained(story_runs):
    lines = str(coherence.show(coherence.rescore(story_runs / "stated", threshold=0.9), "one")).splitlines()
    assert lines[0] == "one: Right answer, but missed the evidence; 2 wrong spans; lenient 50.0; ρ = 0.9"
    assert lines[1].startswith("Accuracy takes no ρ")
    assert "lead of 0.800" in lines[1]


def test_one_wrong_span_among_thousands_is_not_rounded_away(tmp_path):
    data = write_lines(
        tmp_path / "d.jsonl", [dialogue(units=["Hm."] * 70, label="not_entailment", evidence=[])]
    )
    run = coherence.score(data, by_span({(3, 4): "entailment"}, "not_entailment"))
    assert "1 wrong span; lenient 99.9" in str(coherence.show(run, "dog"))


def test_questions_show_each_answer(cli, questions):
    lines = lines_of(cli("show", questions, "unsupported"))
    assert lines[0].startswith("unsupported: Right answer, also given with only a part of the evidence")
    assert "/ wrong: the right answer with only a part of the evidence" in lines
    assert lines[-3:] == [
        "[0, 0] ! (no answer) Ida",
        "[0, 1] full + Ghent Ghent",
        "[1, 1] / (no answer) the Ghent.",
    ]
    names = ("coherent", "unsupported", "unfounded", "wrong")
    assert [coherence.show(questions, name).to_dict()["kind"] for name in names] == [
        "coherent",
        "part",
        *names[2:],
    ]


def test_a_label_with_a_part_of_the_evidence_is_told_from_one_with_none():
    examples = [dialogue(name, evidence=[[1, 2]]) for name in ("part", "none")]

    def model(spans):
        return [span["last"] == 2 or (span["id"], span["last"]) == ("none", 0) for span in spans]

    run = coherence.score(examples, model)
    assert [coherence.show(run, name).to_dict()["kind"] for name in ("part", "none")] == ["part", "unfounded"]
    lines = [" ".join(line.split()) for line in str(coherence.show(run, "none")).splitlines()]
    assert {"0 ! . +", "1 . +", "2 /"} <= set(lines)


def shown(run, name, **options):
    return [" ".join(line.split()) for line in str(coherence.show(run, name, **options)).splitlines()]


def test_each_probe_has_its_units_and_its_role():
    """The control must be units 0, 4 and 5, as there are no others."""
    example = dialogue(units=[f"Unit {n}." for n in range(6)], evidence=[[1, 3], [2]])

    def model(lines):
        return [
            {"entailment": p, "not_entailment": 1 - p}
            for p in (0.9 if 3 in x["units"] else 0.2 for x in lines)
        ]

    run = coherence.score([example], model, protocol="subsets", control=True)
    probes = coherence.show(run, "dog").to_dict()["spans"]
    assert [(one["units"], one["role"], one["gold"][0], one["prediction"][0]) for one in probes] == [
        ([0, 1, 2, 3, 4, 5], "full text", "e", "e"),
        ([1, 2, 3], "evidence alone", "e", "e"),
        ([1, 3], "one alternative", "e", "e"),
        ([2], "one alternative", "e", "n"),
        ([0, 4, 5], "evidence removed", "n", "n"),
        ([0, 3, 4, 5], "one unit removed", "n", "e"),
        ([0, 1, 4, 5], "one unit removed", "n", "n"),
    ]
    lines = shown(run, "dog")
    assert lines[0].endswith("2 wrong probes; lenient 71.4; sufficiency 0.0; comprehensiveness 70.0")
    assert lines[-2].startswith(
        "One unit removed: unit 1 of alternative 1, and the other evidence #oo*## / not_"
    )


def test_a_retrieval_miss_shows_what_is_missing_and_what_the_answer_is_worth(retrieval):
    lines = shown(retrieval, "half")
    assert lines[0].startswith("half: Right answer, but incoherent: the evidence was not all retrieved")
    assert lines[1].startswith("The answer is right by exact match. After a retrieval miss,")
    assert lines[3].startswith("* 0 [doc-0] Passage 0")
    assert {"Answers: Ghent; evidence (*): only 0", "Not retrieved: [<b>lost]"} <= set(lines)
    assert lines[-1] == "Full text *######### / (no answer) Ghent"
    assert shown(retrieval, "recalled")[-1] == "Full text ########## ? (no answer) Ghent"
    kinds = [coherence.show(retrieval, name).to_dict()["kind"] for name in ("abstains", "guesses", "memory")]
    assert kinds == ["coherent", "wrong", "unsupported"]
    controls = [
        one for one in coherence.show(retrieval, "whole").to_dict()["spans"] if one["role"] == "control"
    ]
    assert [(len(one["units"]), one["prediction"], one["outcome"][:11]) for one in controls] == [
        (2, "(no answer)", "not counted"),
        (8, "Ghent", "not counted"),
    ]


def test_words_run_on_and_their_probes_are_named(review_in_words):
    lines = shown(review_in_words, "film")
    assert "700 *w700* *w701* w702 w703 w704 w705 w706 w707 w708 w709" in lines
    assert lines[-3:] == [
        "Full text all + good good",
        "Evidence alone 700, 701 x good bad",
        "Evidence removed all but 700, 701 ~ (none) good",
    ]


def test_of_many_probes_the_wrong_ones_are_listed():
    example = dialogue(units=[f"Unit {n}." for n in range(31)], evidence=[list(range(30))])
    run = coherence.score(
        [example],
        lambda lines: [len(x["units"]) > 30 or 29 not in x["units"] for x in lines],
        protocol="subsets",
    )
    lines = shown(run, "dog")
    assert (lines[-2][:26], lines[-1][:18]) == ("One unit removed: unit 29 ", "and 13 more probes")
    assert len(shown(run, "dog", every_span=True)) == len(lines) + 12
