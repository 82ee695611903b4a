"""Projects that users made themselves, with highlights and choices: their exports, and the real server."""

import json
import re
from pathlib import Path
from random import Random
from types import SimpleNamespace
from uuid import uuid4

import pytest
import yaml

import coherence
from coherence import CoherenceError
from coherence.annotation.label_studio.pull import pull_project
from coherence.io.output import Output
from coherence.options.reading import ReadingOptions
from tests.annotation.support import answers, needs_browser, needs_server
from tests.support import by_span, dialogue, read_lines, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")
YES, NO = "entailment", "not_entailment"
TEXT = "😀😀😀😀 A fine cast. I slept. The end came late."
PAIR = {"premise": TEXT, "hypothesis": "I slept."}
TURNS = [{"author": "A", "text": "😀😀 Pets? Any."}, {"author": "B", "text": "One beagle."}]


def marked(quote, text=TEXT, on="text", name="why", labels=("Evidence",), **changes):
    start = text.index(quote)
    value = {"start": start, "end": start + len(quote), "text": quote, "labels": [*labels]} | changes
    return {"from_name": name, "to_name": on, "type": "labels", "value": value}


def in_turns(first, start, last, end, quote, name="why"):
    value = {"start": str(first), "end": str(last), "startOffset": start, "endOffset": end, "text": quote}
    value |= {"paragraphlabels": ["Person"]}
    return {"from_name": name, "to_name": "dialogue", "type": "paragraphlabels", "value": value}


def chose(*labels, name="sentiment", on="text"):
    return {"from_name": name, "to_name": on, "type": "choices", "value": {"choices": [*labels]}}


def by(user, *result, **more):
    return {"completed_by": user, "result": [*result], **more}


def task(*annotations, id=1, data=None, **more):
    numbered = [{"id": 10 * id + n} | annotation for n, annotation in enumerate(annotations)]
    return {"id": id, "data": data or {"text": TEXT}, "annotations": numbered, **more}


def read(*tasks, **options):
    return coherence.read([*tasks], **options).to_dict()["examples"]


def gold(*tasks, **options):
    return [(one.get("label", one.get("answers")), one.get("evidence")) for one in read(*tasks, **options)]


def pulled(config, *tasks, **options):
    client = SimpleNamespace(
        project=lambda id: SimpleNamespace(id=id, created="2025", config=f"<View>{config}</View>"),
        annotated_tasks=lambda project: tasks,
        names=lambda: {1: "a", 2: "b"},
        link=lambda project: "link",
    )
    return pull_project(client, 1, Output(Path("pulled.jsonl"), False), ReadingOptions(**options)).records


@pytest.mark.parametrize(
    ("highlights", "evidence"),
    [
        ([marked("slept")], [[1]]),
        ([marked("slept", start=24, end=29)], [[1]]),  # in UTF-16
        ([marked("slept", text=TEXT) | {"to_name": "review"}], [[1]]),
        ([marked(". I slept. ")], [[1]]),
        ([marked("late"), marked("cast")], [[0, 2]]),
        ([marked("cast. I")], [[0, 1]]),
        ([marked("slept"), {"type": "relation", "from_id": "a", "to_id": "b"}], [[1]]),
        ([marked(" ")], None),
        ([], None),
    ],
)
def test_highlights_are_one_alternative_of_the_units_that_they_touch(highlights, evidence):
    assert gold(task(by(1, chose("Bad"), *highlights))) == [("Bad", evidence)]


@pytest.mark.parametrize(("encoding", "size"), [("utf-32-le", 4), ("utf-16-le", 2)])
def test_a_repeated_word_is_found_in_its_sentence_however_offsets_count(encoding, size):
    rng, tasks, expected = Random(0), [], []
    for id in range(1, 80):
        sentences = [f"We say {'😀' * rng.randrange(9)}é yes." for _ in range(4)]
        before, index = "", rng.randrange(4)
        for sentence in sentences[:index]:
            before += sentence + rng.choice([" ", "\n\n", "\r\n\r\n"])
        text, head = before + " ".join(sentences[index:]), before + sentences[index][:-4]
        start = len(head.encode(encoding)) // size
        highlight = marked("yes", text, start=start, end=start + 3)
        tasks.append(task(by(1, chose("Good"), highlight), id=id, data={"text": text}))
        expected.append(("Good", [[index]]))
    assert gold(*tasks, units="sentences") == expected


@pytest.mark.parametrize(
    ("highlight", "evidence"),
    [
        (in_turns(0, 11, 0, 14, "Any"), [[0]]),
        (in_turns(0, 11, 1, 3, "Any.\n00:00:00 - 00:00:00\nOne"), [[0, 1]]),
        (in_turns(0, 0, 1, 0, "😀😀 Pets? Any.\n"), [[0]]),
    ],
)
def test_paragraphs_are_turns(highlight, evidence):
    [one] = read(task(by(1, chose("Chat", on="dialogue"), highlight), data={"talk": TURNS}))
    assert (one["units"][1], one["evidence"]) == ({"speaker": "B", "text": "One beagle."}, evidence)


def test_an_annotation_that_cannot_be_meant_is_named_and_left_out(caplog):
    good = by(1, chose("Bad"), marked("slept"))
    others = [by(2, chose("Bad"), marked("late", start=5, end=9)), by(4)]
    [one] = read(task(good, *others))
    assert (answers(one), "label" in one) == ({"user 1": ("Bad", [[1]])}, False)
    for reason in (
        "user 2 on '1': the highlight 'late' is not at its offsets",
        "has no label",
    ):
        assert reason in caplog.text


def test_skips_drafts_and_predictions_count_for_nothing(caplog):
    other = [chose("Good"), marked("fine")]
    first = task(by(1, chose("Bad"), marked("slept")), by(2, *other, was_cancelled=True))
    second = task(id=2, drafts=[{"result": other}], predictions=[{"result": other}])
    assert gold(first, second) == [("Bad", [[1]]), (None, None)]
    assert "1 skip and 1 draft" in caplog.text


def test_an_export_needs_a_merge_only_where_a_task_has_two_answers(cli):
    slept, fine = (chose("Bad"), marked("slept")), (chose("Good"), marked("fine"))
    shared_out = [task(by(1, *slept)), task(by(2, *fine), id=2, data={"text": f"{TEXT} Yes."})]
    run = coherence.score(shared_out, by_span({}, "Bad"))
    assert (run.accuracy, run.strict, coherence.merge(shared_out).ids["single"]) == (0.5, 0.5, ["1", "2"])

    for user, merged in ((1, ("Good", [[0]])), (2, (None, None))):
        twice = [task(by(1, *slept), by(user, *fine)), shared_out[1]]
        assert gold(*twice) == [(None, None)] * 2
        [record, _] = coherence.merge(twice, min_annotators=1).records
        assert (record["label"], record["evidence"]) == merged
    Path("export.json").write_text(json.dumps(twice))
    refused = cli("spans", "export.json")
    assert (refused.status, "not merged yet; run `coherence merge export.json" in refused.err) == (1, True)


def test_ground_truth_settles_no_dispute_as_an_import_sets_it_unasked():
    imported = by(1, chose("Bad"), marked("slept"), ground_truth=True)
    assert coherence.merge([task(imported, by(2, chose("Good"), marked("fine")))]).ids["disputed"] == ["1"]


def test_an_answer_that_began_as_a_prediction_says_so():
    export = [task(by(1, chose("Bad"), parent_prediction=4), by(2, chose("Bad")))]
    assert "suggestion was shown for 1 annotation" in coherence.agreement(export).to_dict()["warnings"][0]


def test_agreed_labels_without_highlights_are_merged_and_can_be_corrected():
    export = [task(*(by(n, chose(label)) for n, label in enumerate(("Bad", "Bad", "Good"))))]
    assert coherence.merge(export).ids["disputed"] == ["1"]
    [record] = coherence.merge(export, majority=True).records
    assert (record["label"], record["evidence"], record["merge_outcome"]) == ("Bad", None, "label_only")
    assert coherence.merge([record], majority=True).records == [record]
    for edit in ({"label": "Good"}, {"evidence": [[1]]}):
        assert coherence.merge([record | edit], majority=True).ids["corrected"] == ["1"]


def test_entailment_takes_no_evidence_from_the_hypothesis_or_for_the_default_label(capsys):
    on_both = marked("late", on="p"), marked("slept", "I slept.", on="h")
    tasks = [task(by(1, chose(name), *on_both), id=n, data=PAIR) for n, name in enumerate(("Yes", "No"), 1)]
    with pytest.raises(CoherenceError, match="data_labels="):
        read(*tasks)
    assert gold(*tasks, data_labels={"Yes": YES, "No": NO}) == [(YES, [[2]]), (NO, [])]
    printed = capsys.readouterr().err
    assert "in another text, or of another kind (2 examples" in printed
    assert "beside a label that takes no evidence (1 example: '2')" in printed


def test_labels_are_renamed_once():
    swapped = {"neutral": YES, YES: "neutral"}
    export = task(by(1, chose("Neutral"), marked("late", on="premise")), data=PAIR)
    assert gold(export, data_labels=swapped) == [(YES, [[2]])]


def test_the_stock_page_for_questions_has_highlights_for_answers():
    asked = task(by(1, marked("I slept", name="answer")), data={"text": TEXT, "question": "What did I do?"})
    assert gold(asked) == [(["I slept"], [[1]])]


def test_ids_are_the_datas_own_if_they_tell_its_texts_apart():
    def ids(*rows):
        tasks = (task(by(n, chose("Bad")), id=n, data=row) for n, row in enumerate(rows, 1))
        return {one["id"]: len(one["annotations"]) for one in read(*tasks)}

    assert ids({"id": "x", "text": TEXT}, {"id": "x", "text": TEXT}, {"id": 7, "text": "So."}) == {
        "x": 2,
        "7": 1,
    }
    assert ids({"id": "x", "text": TEXT}, {"id": "x", "text": "So."}) == {"1": 1, "2": 1}


BAD = chose("Bad")
UNCLEAR = {
    "two controls": (
        task(by(1, BAD, chose("High", name="sure"), marked("slept"))),
        "text=text,label=sentiment",
        {"label": "Bad", "evidence": [[1]]},
    ),
    "two controls for highlights": (
        task(by(1, BAD, marked("slept"), marked("fine", name="names"))),
        "text=text,label=sentiment,offsets=why",
        {"evidence": [[1]]},
    ),
    "two labels of highlights": (
        task(by(1, BAD, marked("slept", labels=["For"]), marked("fine", labels=["Against"]))),
        "text=text,label=sentiment,offsets=why.Against",
        {"evidence": [[0]]},
    ),
    "a second text": (
        task(by(1, BAD, marked("slept")), data={"text": TEXT, "aspect": "plot"}),
        "text=text,query=aspect",
        {"query": "plot", "evidence": [[1]]},
    ),
    "two texts": (
        task(by(1, chose("Bad", on="t")), data={"title": "A film", "body": TEXT}),
        "text=title,query=body",
        {"units": ["A film"]},
    ),
    "highlights in the shorter text": (
        task(
            by(1, chose(YES, on="a"), marked("slept", "I slept.", on="b")), data={"a": TEXT, "b": "I slept."}
        ),
        "premise=a,hypothesis=b",
        {"hypothesis": "I slept.", "label": YES, "evidence": None},
    ),
    "a label in the data": (
        task(by(1, marked("slept")), data={"text": TEXT, "gold": "Bad"}),
        "text=text,label=NAME",
        {"label": "Bad", "evidence": [[1]], "before_merge": {"label": "Bad", "evidence": None}},
    ),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_unclear_roles_are_refused_with_columns_that_settle_them(case):
    export, columns, expected = UNCLEAR[case]
    with pytest.raises(CoherenceError, match=re.escape(f'`columns="{columns}"`')):
        read(export)
    assert expected.items() <= read(export, columns=columns.replace("NAME", "gold"))[0].items()


def test_labels_of_highlights_may_repeat_the_label_or_be_it():
    given = [
        by(1, chose(name), marked(word, labels=[name])) for name, word in (("Bad", "slept"), ("Good", "fine"))
    ]
    tasks, expected = [task(one, id=n) for n, one in enumerate(given, 1)], [("Bad", [[1]]), ("Good", [[0]])]
    assert gold(*tasks) == gold(*tasks, columns="text=text,label=why") == expected
    assert gold(*tasks, columns="text=text,offsets=why.bad+why.good") == expected


@pytest.mark.parametrize(
    ("export", "columns", "message"),
    [
        (task(by(1, BAD), data={"text": "s3://films/1.txt"}), None, "only the address of each text"),
        (task(by(1, BAD), data={"file": "/data/upload/1/a.txt", "by": "Ida Lee"}), None, "which key holds"),
        (task(by(1, BAD, marked("slept")), data={"text": "Another text."}), None, "nor are most others"),
        (task(by(1, BAD, marked("slept", start="/p[1]", startOffset=2))), None, "of Text and Paragraphs"),
        (task(by(1, BAD), by(2, chose("Bad", "Dull"))), None, "sentiment: has 2 labels"),
        (task(by(1)), None, "has no labels in Choices"),
        (task(by(1, BAD)), "text=body", "has no key or control 'body'; it has 'text', 'sentiment'"),
        (task(by(1, BAD, marked("slept"))), "text=text,offsets=why.evidnce", "it has 'Evidence'"),
        (task(by(1, BAD)), "text=text,quotes=why", "takes one name each for"),
    ],
)
def test_what_cannot_be_read_says_why(export, columns, message):
    with pytest.raises(CoherenceError, match=re.escape(message)):
        read(export, columns=columns)


def test_columns_that_are_paths_read_an_export_as_any_other_table():
    export = task(by(1, BAD), by(2, chose("Good")))
    [one] = read(export, columns="text=data.text,label=annotations[1].result[0].value.choices[0]")
    assert (one["label"], "annotations" in one) == ("Good", False)
    assert len(read(export, columns="text=text,label=sentiment")[0]["annotations"]) == 2


def test_rows_that_do_not_say_enough_are_refused():
    def row(*highlights, **cells):
        why = [one["value"] for one in highlights]
        return {"id": 1, "annotator": 1, "annotation_id": 1, "lead_time": 2, "why": why, **cells}

    with pytest.raises(CoherenceError, match="export the project as JSON"):
        read(row(marked("late"), marked("cast"), marked("slept", "I slept."), **PAIR, verdict=YES))
    first = row(marked("late"), text=TEXT, mood="Bad", source="web", CREATED_AT="today")
    rows = [first, first | {"annotator": 2, "annotation_id": 2, "mood": "Good"}]
    with pytest.raises(CoherenceError, match=re.escape("which control gives the label ('mood', 'source')")):
        read(*rows)
    [one] = read(*rows, columns="text=text,label=mood")
    assert (answers(one), one["source"]) == ({"user 1": ("Bad", [[2]]), "user 2": ("Good", [[2]])}, "web")


def test_a_pull_goes_by_what_the_config_shows():
    config = """<Labels name="why" toName="p"/><Text name="p" value="Text: $body"/><Header value="$claim"/>
        <Choices name="verdict" toName="p"><Choice value="Follows" alias="entailment"/></Choices>
        <Choices name="kind" toName="p" perRegion="true"><Choice value="neutral"/></Choices>"""
    data = {"body": TEXT, "claim": "I slept.", "remark": "Never shown."}
    first = by(1, chose(YES, name="verdict"), marked("slept", f"Text: {TEXT}", on="p"))
    [one] = pulled(config, task(first, data=data))
    assert (one["hypothesis"], answers(one), "label" in one) == ("I slept.", {"a": (YES, [[1]])}, False)

    write_lines(Path("pulled.jsonl"), [one | {"mine": 1}])
    [one] = pulled(config, task(first, first | {"completed_by": 2}, data=data))
    assert (one["mine"], list(answers(one))) == (1, ["a", "b"])
    with pytest.raises(CoherenceError, match="only the address"):
        pulled(config.replace("$body", '$body" valueType="url'), task(data=data))


def test_a_pull_takes_the_keys_of_paragraphs_from_the_config():
    config = (
        '<Paragraphs name="d" value="$talk" nameKey="k" textKey="v"/><Choices name="sentiment" toName="d"/>'
    )
    [one] = pulled(
        config, task(by(1, chose("0")), data={"talk": [{"k": "A", "v": "Hi."}]}), data_labels="no,yes"
    )
    assert (one["units"], answers(one)) == ([{"speaker": "A", "text": "Hi."}], {"a": ("no", None)})


def from_stock(studio, *templates, tasks=()):
    """A project with these of Label Studio's own templates on one page."""
    installed = Path(studio.variables["COHERENCE_STUDIO_ENV"])
    files = (
        next(installed.glob(f"lib/*/*/label_studio/annotation_templates/*/{n}/config.yml")) for n in templates
    )
    first, *rest = (yaml.safe_load(file.read_text())["config"] for file in files)
    config = "<View>" + first + "".join(re.sub("<Text .*?/>", "", more) for more in rest) + "</View>"
    settings = {"title": f"mine {uuid4().hex}", "label_config": config, "maximum_annotations": 2}
    project = studio.api("POST", "projects/", json=settings)["id"]
    path = f"projects/{project}/import?return_task_ids=true"
    return project, studio.api("POST", path, json=[{"data": one} for one in tasks])[
        "task_ids"
    ] if tasks else []


@needs_browser
def test_stock_pages_are_read_alike_from_a_pull_and_from_every_export(studio, owner, pull, cli):
    tasks = [{"text": TEXT}, {"text": "Dull.\nVery dull."}]
    project, ids = from_stock(studio, "text-classification", "named-entity-recognition", tasks=tasks)
    owner.label(project)
    owner.page.locator("button[name=submit]").wait_for()
    owner.page.get_by_text("MISC").first.click()
    owner.highlight("I slept")
    owner.page.get_by_text("Negative").first.click()
    owner.submit()
    other, negative = studio.new_user(), chose("Negative")
    studio.submit(ids[0], [negative, marked("slept", name="label", labels=["MISC"])], by=other)
    studio.submit(
        ids[1], [negative, marked("Very", tasks[1]["text"], name="label", labels=["MISC"])], by=other
    )
    studio.submit(ids[1], [], was_cancelled=True)

    def state():
        files = sorted(studio.home.rglob("export/*"))
        return (
            studio.api("GET", f"projects/{project}"),
            studio.tasks(project),
            studio.api("GET", f"dm/views?project={project}"),
            studio.api("GET", f"projects/{project}/exports"),
            files,
        )

    before = state()
    done, records = pull(project, "inputs/pulled.jsonl")
    assert (done.json["annotations"], done.json["skips"]) == (3, 1)
    assert answers(records[0]) == dict.fromkeys((studio.email, other["email"]), ("Negative", [[1]]))
    assert "only reads it" in cli("studio", "push", "pulled.jsonl", "--project", project).err
    assert "only reads it" in cli("studio", "push", "pulled.jsonl", "--title", before[0]["title"]).err
    progress = coherence.status(project).to_dict()
    mine = progress["annotators"][studio.email]
    assert (progress["finished"], mine["annotated"], mine["skipped"], mine["invalid"]) == (1, 1, 1, None)
    assert project in (one["project"] for one in coherence.status().to_dict()["other_projects"])
    assert state() == before

    for kind in ("JSON", "JSON_MIN", "CSV"):
        Path(kind).write_bytes(
            studio.http.get(f"{studio.url}/api/projects/{project}/export?exportType={kind}").content
        )
    for file in ("pulled.jsonl", "JSON", "JSON_MIN", "CSV"):
        merged = coherence.merge(file, min_annotators=1).records
        assert [(one["id"], one["evidence"]) for one in merged] == [(str(id), [[1]]) for id in ids]
        assert coherence.agreement(file).to_dict()["spans"]["alpha"] == 1
    assert coherence.score(merged, by_span({(1, 1): "Positive"}, "Negative"), labels="Positive").strict == 0


@needs_server
def test_the_stock_pages_for_dialogues_and_questions(studio, pull, cli):
    project, [id] = from_stock(studio, "intent-classification-*", tasks=[{"humanMachineDialogue": TURNS}])
    studio.api("PATCH", f"projects/{project}", json={"evaluate_predictions_automatically": True})
    for person in (studio.new_user(), None):
        given = [
            chose("Small talk", name="intent", on="dialogue"),
            in_turns(1, 4, 1, 10, "beagle", "entity_slot"),
        ]
        studio.submit(id, given, by=person)
    [merged] = coherence.merge(pull(project)[1]).records
    assert (merged["label"], merged["evidence"]) == ("Small talk", [[1]])

    project, [id] = from_stock(studio, "question-answering", tasks=[{"text": TEXT, "question": "When?"}])
    studio.submit(id, [marked("late", name="answer", labels=["Answer"])])
    coherence.pull(project, "questions.jsonl")
    assert answers(read_lines(Path("questions.jsonl"))[0]) == {studio.email: (["late"], [[2]])}

    empty, _ = from_stock(studio, "text-classification")
    assert (
        "only reads it"
        in cli("studio", "push", write_lines(Path("a.jsonl"), [dialogue()]), "--project", empty).err
    )
