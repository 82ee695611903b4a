import json

import pytest

from tests.support import dialogue, stories, write_lines


def test_validate_lists_every_problem_with_its_line_and_id(tmp_path, cli):
    records = [dialogue(f"e{i}", evidence=[[9]]) for i in range(8)] + [dialogue("ok"), dialogue("ok")]
    result = cli("validate", write_lines(tmp_path / "data.jsonl", records))
    assert result.status == 1
    assert [line.split(", ", 1)[1].split(":")[0] for line in result.out.splitlines()[:-1]] == [
        *(f"line {i + 1}, id 'e{i}'" for i in range(8)),
        "line 10, id 'ok'",
    ]


def test_validate_counts_a_sound_file(tmp_path, cli):
    records = [dialogue(), dialogue("b", evidence=None), dialogue("c", label=-1, evidence=None)]
    result = cli("validate", write_lines(tmp_path / "data.jsonl", records))
    assert (result.status, result.out.split(": ")[-1]) == (
        0,
        "3 entailment examples (1 annotated, 1 label only, 1 unlabelled)\n",
    )


@pytest.fixture
def spans(tmp_path, cli):
    def of(record, *options):
        out = cli("spans", write_lines(tmp_path / "data.jsonl", [record]), *options).out
        return [json.loads(line) for line in out.splitlines()]

    return of


def test_spans_of_a_dialogue(spans):
    assert len(spans(dialogue())) == 6
    assert spans(dialogue())[4] == {
        "id": "dog",
        "first": 1,
        "last": 2,
        "premise": "SpeakerB: Just the one beagle. SpeakerA: Nice.",
        "hypothesis": "SpeakerB has a dog.",
    }
    assert spans(dialogue(), "--template", "{speaker}> {text}")[-1]["premise"] == "A> Nice."
    assert spans(dialogue(units=["{text} {0}", "b"]))[0]["premise"] == "{text} {0}"


def test_spans_in_which_stories_read_the_same_are_left_out(spans):
    assert [(one["first"], one["last"]) for one in spans(stories())] == [(0, 1), (0, 2), (1, 1), (1, 2)]
    assert spans(stories())[2]["stories"] == ["It stayed dry all night.", "It poured all night."]


def test_an_example_without_evidence_needs_only_its_full_text(spans):
    assert [(one["first"], one["last"]) for one in spans(dialogue(evidence=None))] == [(0, 2)]
    assert len(spans(dialogue(evidence=None), "--all-spans")) == 6


@pytest.mark.parametrize("command", [["spans"], ["validate"], ["score", "--model", "never-loaded"]])
def test_millions_of_spans_are_refused_with_the_limit(command, tmp_path, cli):
    result = cli(*command, write_lines(tmp_path / "data.jsonl", [dialogue(units=["Hi."] * 5000)]))
    assert result.status == 1
    assert "12,502,500 spans; the limit is 500 units" in result.out + result.err


def test_output_never_replaces_the_input_or_is_left_half_written(tmp_path, cli):
    data = write_lines(tmp_path / "data.jsonl", [dialogue(), dialogue("b", evidence=[[9]])])
    (tmp_path / "out").write_text("earlier")
    assert cli("convert", data, "-o", tmp_path / "out").status == 1
    assert (tmp_path / "out").read_text() == "earlier"
    write_lines(data, [dialogue()])
    assert "would replace the input" in cli("spans", data, "-o", data).err


def test_gold_is_each_spans_right_answer(spans):
    def gold(record, *options):
        return [line.get("gold", "unknown") for line in spans(record, "--gold", *options)]

    no, yes = "not_entailment", "entailment"
    assert gold(dialogue()) == [no, yes, yes, yes, yes, no]
    assert gold(stories()) == [None, 1, None, 1]
    assert gold(dialogue(evidence=None, units=["A.", "B."]), "--all-spans") == ["unknown", yes, "unknown"]
    text = {"id": "q", "units": ["It is Ida.", "Hi there."], "evidence": [[0]]}
    assert gold(text | {"task": "qa", "question": "Who?", "answers": ["Ida"]}) == [["Ida"], ["Ida"], []]
    assert gold(text | {"task": "classification", "label": "name"}, "--window", 3) == ["name", "unknown"]


@pytest.mark.parametrize(
    "rows", [["--sample", 5, "--seed", 3], ["--limit", 5], ["--where", "type=alternatives", "--sample", 5]]
)
def test_spans_convert_and_score_choose_the_same_examples(rows, tmp_path, cli):
    def lines(*command):
        return [json.loads(line) for line in cli(*command, "starter-questions", *rows).out.splitlines()]

    answered = [line | {"answer": next(iter(line["gold"]), None)} for line in lines("spans", "--gold")]
    assert {line["id"] for line in answered} == {record["id"] for record in lines("convert")}
    (run,) = lines("score", "--json", "--predictions", write_lines(tmp_path / "answers.jsonl", answered))
    assert (run["examples"], run["spans"], run["strict"]) == (5, len(answered), 1)


def test_validate_shows_the_first_example_that_has_evidence(tmp_path, cli):
    units = [f"Line {n}." for n in range(40)]
    records = [dialogue("plain", evidence=None), dialogue(units=units, evidence=[[20], [20, 30]])]
    result = cli("validate", write_lines(tmp_path / "data.jsonl", records))
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert lines[0] == "Example 'dog', 12 of its 40 units"
    assert [line for line in lines if "*" in line] == ["*1 *2 20 Line 20.", "*2 30 Line 30."]
    assert lines[-3:-1] == ["hypothesis: SpeakerB has a dog.", "label: entailment"]
    assert "Units: as the file gives them, 3 to 40 a text" in result.err
