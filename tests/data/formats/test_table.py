from pathlib import Path

import pytest

import coherence
from coherence import CoherenceError
from tests.data.support import TEXT, save, saved
from tests.support import by_span, dialogue

pytestmark = pytest.mark.usefixtures("among_the_inputs")


@pytest.mark.parametrize("start", ["", "Pilot study\n\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_columns_name_any_table(convert, start, separator):
    text = start + "Context|Claim|Gold|Topic\nIt rains.|It is wet.|Entailment|sky\n\n".replace("|", separator)
    (one,) = convert(
        saved(Path("d.txt"), text.encode()), "--columns", "premise=context,hypothesis=claim,label=gold"
    )
    assert (one["units"], one["hypothesis"], one["label"], one["Topic"]) == (
        ["It rains."],
        "It is wet.",
        "entailment",
        "sky",
    )


def test_a_column_that_is_not_there_is_named(cli):
    assert (
        "reveiw"
        in cli("convert", save(["Fine.", "3"], header=("review", "stars")), "--columns", "text=reveiw").err
    )


@pytest.mark.parametrize("columns", ["text=1,label=2", "context=1,question=1,answers=2"])
def test_a_first_row_that_may_be_a_header_stops_the_command(columns):
    path = save(["It is fine.", "good"], ["It is dull.", "bad"], header=("Review text", "Gold label"))
    with pytest.raises(CoherenceError, match=r"may be a header; pass `header=True`"):
        coherence.read(path, columns=columns)
    assert [len(coherence.read(path, columns=columns, header=header)) for header in (True, False)] == [2, 3]
    assert (
        len(coherence.read(save(["It is dull.", "bad"], header=("It is fine.", "good")), columns=columns))
        == 2
    )


def test_the_split_does_not_depend_on_how_evidence_is_written(cli, convert):
    refusal = cli("convert", "index-or-quote.csv").err
    assert (
        "'B: On the desk. By the lamp.' with --units turns, and 'I had it.' with --units sentences-0.1"
        in refusal
    )
    by_index = convert("index-or-quote.csv", "--units", "turns")
    assert len(convert("index-or-quote.csv", "--units", "sentences-0.1")[0]["units"]) == 4
    path = Path("index-or-quote.csv")
    assert convert(saved(Path("q.csv"), path.read_bytes().replace(b"[[1]]", b"On the desk"))) == by_index


QUOTED = "The mill shut in the '80s. The town shrank. The workers' club closed. A shop opened."


@pytest.mark.parametrize(
    ("text", "index", "size"),
    [
        (QUOTED, 3, 4),
        ("It is. It broke :( We cried. It is fixed :) Good.", 0, 3),
        ("门关了。我们走了。", 1, 2),
    ],
    ids=["too high for 0.1", "the same sentence", "only joined otherwise"],
)
def test_indices_with_one_meaning_need_no_option(convert, text, index, size):
    assert len(convert(save([text, "So.", "entailment", f"[[{index}]]"]))[0]["units"]) == size


def test_indices_may_count_turns_that_are_not_evident(cli):
    path = save(["Tom: It rained. It poured.\nAnn: Awful. Truly.", "So.", "entailment", "[[1]]"])
    assert "with --units sentences, and 'Ann: Awful. Truly.' with --units turns" in cli("convert", path).err


def test_the_splitter_of_0_1_is_as_it_was(convert):
    rows = [[text, "So.", "entailment", "[[1]]"] for text in (QUOTED, "It is. So it is.", "['A. B.', 'C.']")]
    assert [len(example["units"]) for example in convert(save(*rows), "--units", "sentences-0.1")] == [
        2,
        2,
        2,
    ]


@pytest.mark.parametrize(
    "options", [{}, {"columns": "premise=premise,hypothesis=hypothesis,label=label,evidence=evidence"}]
)
def test_blank_evidence_beside_a_default_label_counts(options):
    run = coherence.score("blank-evidence.csv", by_span({}, "entailment"), **options)
    assert (run.to_dict()["examples"], run.accuracy, run.to_dict()["warnings"]) == (4, 0.5, [])


def test_a_blank_evidence_cell_affects_its_own_row_alone():
    with Path("blank-evidence.csv").open("a") as file:
        file.write("Eve has a pig. It is big.,Eve has a pet.,entailment,\n")
    assert [example.evidence for example in coherence.read("blank-evidence.csv")] == [
        [[0]],
        [[0]],
        [],
        [],
        None,
    ]


def test_an_empty_column_and_a_null_among_indices_are_not_annotated():
    rows = [{"premise": "A.", "hypothesis": "B.", "label": label} for label in ("entailment", "neutral")]
    for cells in (["", ""], [[[0]], None]):
        marked = [row | {"evidence": cell} for row, cell in zip(rows, cells, strict=True)]
        assert coherence.read(marked).examples[1].evidence is None


def questions(*answers, **columns):
    rows = [{"text": TEXT, "q": "Where?", "a": answer} for answer in answers]
    return [row | {key: cells[i] for key, cells in columns.items()} for i, row in enumerate(rows)]


ASKED = "context=text,question=q,answers=a"


def test_questions_from_any_table(read, capsys):
    rows = questions("Ghent", ["in 1901", "1901"], 1890, [], None, why=["born", "burned", "Ida", None, None])
    assert [(e.answers, e.evidence) for e in read(rows, f"{ASKED},evidence=why")] == [
        (["Ghent"], [[1]]),
        (["in 1901", "1901"], [[2]]),
        (["1890"], [[0]]),
        ([], []),
        (None, None),
    ]
    assert "a blank answer, where [] would mean unanswerable (1 example: '5')" in capsys.readouterr().err
    assert not any(example.annotated for example in read(rows, ASKED))


def test_an_answer_can_be_its_own_evidence(read):
    for rows, more in [
        (questions("Ghent", []), ",quotes=a"),
        (questions("Ghent", [], at=[45, None]), ",answer_start=at"),
        (questions({"text": ["Ghent"], "answer_start": [45]}, {"text": [], "answer_start": []}), ""),
    ]:
        assert [(e.answers, e.evidence) for e in read(rows, ASKED + more)] == [(["Ghent"], [[1]]), ([], [])]


def test_a_column_of_answers_that_is_not_read_is_hinted_at(caplog):
    coherence.read([{"c": TEXT, "q": "Who?", "gold_answer": "Ida"}], columns="context=c,question=q")
    assert 'columns="context=c,question=q,answers=gold_answer"' in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"sentence": "Hi.", "label": 2}], {"data_labels": "bad,good"}, "is 2, but .* names only 0 to 1"),
        ([dialogue(label=1)], {"data_labels": "no,yes"}, "this is entailment data, and 'no' is not a class"),
        (questions("Ida"), {"columns": ASKED, "data_labels": "a=b"}, "questions have none"),
        (questions("Ida"), {"columns": f"{ASKED},quotes=a,offsets=b"}, "quotes= or offsets=, and not both"),
        (questions("Ida"), {"columns": "context=text,question=q,label=a"}, "context=A,question=B,answers=C"),
    ],
)
def test_options_that_do_not_fit_are_refused(rows, options, message):
    with pytest.raises(CoherenceError, match=message):
        coherence.read(rows, **options)


def test_a_column_of_evidence_that_is_not_named_is_warned_of(caplog):
    rows = [{"review": "It is long. I loved it.", "stars": "good", "evidence": [[1]]}]
    assert not coherence.read(rows, columns="text=review,label=stars").examples[0].annotated
    assert "add evidence=evidence to `columns=`" in caplog.text


def test_a_column_of_labels_under_another_name_is_hinted_at(cli, convert):
    hint = cli("validate", "gold-column.jsonl").err.split()[-2:]
    assert [example["label"] for example in convert("gold-column.jsonl", *hint)] == ["entailment", "neutral"]


def test_squads_keys_with_plain_answers_need_no_option(convert):
    examples = convert("plain-answers.jsonl")
    assert [(one["answers"], one["evidence"]) for one in examples] == [(["Ghent"], [[1]]), ([], [])]


def test_options_called_answers_are_not_taken_for_the_right_ones():
    with pytest.raises(CoherenceError, match="they could be options to choose from"):
        coherence.read([{"context": TEXT, "question": "Who?", "answers": ["Ida", "Ed"], "label": 0}])


def test_a_row_that_a_tool_has_only_half_annotated_is_not_annotated(read):
    rows = [
        {"text": "One. Two.", "cats": cats, "at": at}
        for cats, at in [(["a"], [[0, 3]]), (["a"], []), ([], [[0, 3]])]
    ]
    examples = read(rows, "text=text,label=cats,offsets=at")
    assert [(example.label, example.evidence) for example in examples] == [
        ("a", [[0]]),
        ("a", None),
        (None, None),
    ]


def test_a_title_or_a_separator_line_is_no_example():
    rows = b"It is fine.,1.000000000000000000e+00\nIt is dull.,0\n"
    examples = coherence.read(saved(Path("d.csv"), b"sep=,\n" + rows), columns="text=1,label=2")
    assert [example.label for example in examples] == ["1", "0"]
    with pytest.raises(CoherenceError, match="may be a header"):
        coherence.read(saved(Path("d.csv"), b"Pilot study,\n" + rows), columns="text=1,label=2")
