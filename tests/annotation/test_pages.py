"""The labelling pages in a real browser."""

from tests.annotation.support import answers, needs_browser, question, result, review, unlabelled
from tests.support import dialogue, read_lines, stories, write_lines

pytestmark = needs_browser

TYPED = [
    "<script>document.title = 'ran'</script>",
    "It costs $5, or $coherence_id &amp; more",
    "<b>bold?</b> <img src=x> 🐕‍🦺 👍🏽",
    "مرحبا بالعالم! שלום",
    "two  spaces\nand a line",
]


def is_in_view(element):
    """Whether the browser shows it, and nothing covers it."""
    return element.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + 5, box.y + box.height / 2));
        }"""
    )


def test_the_dialogue_page(push, pull, cli, owner, tmp_path):
    units = [{"speaker": "<i>$1</i>", "text": text} for text in TYPED]
    examples = [
        dialogue("typed", units=units, hypothesis=" ".join(TYPED)),
        dialogue("long", units=[f"Line {i}." for i in range(1, 71)], hypothesis="A long one."),
        dialogue("stray", hypothesis="A change of mind."),
        dialogue("skip", hypothesis="A broken one."),
    ]
    project = push(write_lines(tmp_path / "d.jsonl", map(unlabelled, examples)), "--three-way").json[
        "project"
    ]
    owner.label(project)
    owner.see("It costs $5")
    assert owner.page.locator(".unit > span").all_inner_texts() == TYPED
    assert owner.page.locator(".unit > b").all_inner_texts() == ["Speaker<i>$1</i>"] * 5
    assert owner.text(".question p") == " ".join(TYPED)
    assert owner.page.locator(".coherence :is(script, img)").count() == 0
    assert owner.page.locator(".unit > span:dir(rtl)").all_inner_texts() == [TYPED[3]]

    owner.refused("2", "Choose a label first.")
    owner.refused("2 e", "Tick the lines that are the evidence.")
    owner.refused("c", "Tick the lines that are the evidence.")
    owner.press("2 Shift+3 Shift+4 Alt+Shift+5")
    owner.go_to("n")
    owner.page.keyboard.type("e 1 <b>$5</b>")
    owner.submit("Enter")

    owner.see("A long one.")
    keys = [hint.strip("[]") for hint in owner.page.locator(".first sup:not(.jump)").all_inner_texts()]
    assert len(keys) >= 30
    assert owner.text(".lsf-current-task__task-count") == "2 of 4"
    owner.press(" ".join(["e", *keys]))
    assert owner.text(".first label:has-text('Line 63.') .jump") == "[alt+o, tab]"
    owner.go_to("o")
    owner.press("Tab Tab Space Tab Tab Space")
    for selector in (".question p", ".labels label", ".first .unit:has-text('Line 65.')"):
        assert is_in_view(owner.page.locator(selector).first)
    owner.submit()
    owner.see("A change of mind.")
    owner.submit("e 2 n")
    owner.see("A broken one.")
    owner.submit("e 2", last="Control+Space")

    done, records = pull(project)
    assert [answers(one).get(owner.email) for one in records] == [
        ("contradiction", [[1], [2, 3], [4]]),
        ("entailment", [[*range(len(keys)), 64, 65]]),
        ("neutral", []),
        None,
    ]
    assert records[0]["annotations"][0]["note"] == "e 1 <b>$5</b>"
    assert (done.json["annotations"], done.json["skips"], done.json["invalid"]) == (3, 1, [])


def test_the_story_page_with_the_label_shown(push, pull, cli, owner, tmp_path):
    three = [["Start.", text, "End."] for text in TYPED[:3]]
    shared = [["Shared.", "Dry.", "Only A."], ["Shared.", "Wet.", "Only B."], ["Shared.", "Wet.", "Only C."]]
    records = [stories(stories=three, label=2, evidence=None), unlabelled(stories("shared", stories=shared))]
    data = write_lines(tmp_path / "s.jsonl", records)
    project = push(data, "--show-label").json["project"]
    owner.label(project)
    owner.see("Given label: Story C")
    assert owner.ticked() == ["C"]
    cells = owner.page.locator(".differs")
    assert cells.all_inner_texts() == TYPED[:3]
    boxes = [cell.bounding_box() for cell in cells.all()]
    assert boxes[0]["x"] < boxes[1]["x"] < boxes[2]["x"]
    assert max(box["y"] for box in boxes) - min(box["y"] for box in boxes) < 10

    owner.refused("", "Tick the lines that are the evidence.")
    owner.refused("1", "needs a row that is highlighted in story C")
    owner.refused("1 2 Shift+3", "needs a row that is highlighted in story C")
    owner.submit("Shift+3")

    owner.see("Only A.")
    assert cells.all_inner_texts() == ["Dry.", "Only A.", "Only B.", "Only C."]
    owner.refused("b 2", "needs a row that is highlighted in story B")
    owner.submit("a")
    [first], [second] = (record["annotations"] for record in pull(project)[1])
    assert (first["label"], first["evidence"], first["saw"]) == (2, [[1]], ["label"])
    assert (second["label"], second["evidence"]) == (0, [[1]])


def test_a_suggestion_fills_the_page_in_and_is_recorded(push, pull, cli, owner, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [unlabelled(dialogue())])
    lines = [
        {"id": "dog", "first": a, "last": b, "label": "entailment" if a == 0 < b else "not_entailment"}
        for a in range(3)
        for b in range(a, 3)
    ]
    predictions = write_lines(tmp_path / "p.jsonl", lines)
    assert cli("score", data, "--all-spans", "--predictions", predictions, "-o", tmp_path / "run").status == 0
    project = push(data, "--suggest", tmp_path / "run").json["project"]
    assert push(data).json["unchanged"] == 1  # a plain push keeps the suggestion
    owner.label(project)
    owner.see("a model's suggestion")
    assert owner.ticked() == ["entailment", "0", "1"]
    owner.submit("1")
    [annotation] = pull(project)[1][0]["annotations"]
    assert (annotation["evidence"], annotation["saw"]) == ([[1]], ["suggestion"])


def test_the_page_for_classes(push, pull, data, owner):
    names = ["a, $5 <b>", "neutral", "none"]
    records = [review(name, default_label="none", query=f"Review {name}?") for name in "abc"]
    project = push(data(records[0] | {"label": names[0]}, *records[1:]), "--labels", "neutral").json[
        "project"
    ]
    owner.label(project)
    owner.see("Review a?")
    assert owner.page.locator(".labels bdi").all_inner_texts() == names

    owner.refused("a", "Tick the lines that are the evidence.")
    with owner.page.expect_response(
        lambda reply: "/drafts" in reply.url and '"1"' in reply.request.post_data
    ):
        owner.press("2")
    owner.go_to("n")
    owner.page.keyboard.type("A note that lacks its Enter")
    prompts = []
    owner.page.once("dialog", lambda prompt: (prompts.append(prompt.type), prompt.accept()))
    owner.page.reload()
    owner.see("Review a?")
    assert (prompts, owner.ticked()) == (["beforeunload"], ["class-1", "1"])
    owner.submit()
    owner.see("Review b?")
    owner.refused("n", "Tick the lines that are the evidence.")
    owner.submit("1")
    owner.see("Review c?")

    # A correction, as the instructions describe it.
    owner.page.get_by_test_id("prev-task").click()
    owner.see("Review b?")
    owner.submit("2")
    owner.label(project)
    owner.see("Review c?")
    assert owner.text(".lsf-current-task__task-count") == "3 of 3"
    owner.submit("1 o")
    expected = [(names[0], [[1]]), ("neutral", [[0, 1]]), ("none", [])]
    assert [answers(record)[owner.email] for record in pull(project)[1]] == expected


def test_the_page_for_questions(push, pull, data, owner, studio, cli, tmp_path):
    records = [
        question("typed", question="Who built it?"),
        question("given", answers=["Ghent", "in Ghent"]),
        question("none", question="Who owns it?"),
    ]
    project = push(data(*records), "--show-label").json["project"]
    owner.label(project)
    owner.see("Who built it?")
    owner.refused("1", "Type the answer")
    owner.go_to("s")
    owner.refused("Space Enter", "Type the answer")
    owner.go_to("s")
    owner.page.keyboard.type("Ida n1 $5")
    owner.submit("Enter")
    owner.see("Given label: Ghent / in Ghent")
    owner.refused("", "Tick the lines that are the evidence.")
    owner.submit("1 2")
    owner.see("Who owns it?")
    owner.submit("n")

    expected = [(["Ida n1 $5"], [[0]]), (["Ghent", "in Ghent"], [[0, 1]]), ([], [])]
    assert [answers(record)[owner.email] for record in pull(project)[1]] == expected
    for kind in ("JSON_MIN", "CSV"):
        export = studio.http.get(f"{studio.url}/api/projects/{project}/export?exportType={kind}")
        (tmp_path / "export").write_bytes(export.content)
        assert cli("merge", tmp_path / "export", "-o", tmp_path / kind).status == 0
        assert [(record["answers"], record["evidence"]) for record in read_lines(tmp_path / kind)] == expected


def test_only_its_author_can_change_an_answer(push, pull, data, owner, colleague, studio):
    project = push(data(unlabelled(dialogue()))).json["project"]
    task = studio.task_ids(project)["dog"]
    user = next(user for user in studio.api("GET", "users") if user["email"] == colleague.email)
    studio.submit(task, result("entailment", [7]), by=user)
    studio.submit(task, result("entailment", [1]))
    [invalid] = pull(project)[0].json["invalid"]

    colleague.page.goto(f"{studio.url}/projects/{project}/data?task={task}")
    colleague.page.get_by_text("submitted, and is locked").wait_for()
    colleague.page.wait_for_function("Htx.annotationStore.selected.isReadOnly()")
    colleague.press("n Control+Enter")
    assert not colleague.page.locator(".coherence .units").is_visible()
    assert colleague.page.locator("button[name=submit]").is_disabled()

    colleague.page.goto(invalid["url"])  # it is not the last answer, so only this link leads straight to it
    colleague.see("SpeakerB has a dog.")
    colleague.submit("3")
    done, [record] = pull(project)
    assert answers(record) == {owner.email: ("entailment", [[1]]), colleague.email: ("entailment", [[2]])}
    assert (done.json["overwritten"], done.json["invalid"], done.json["drafts"]) == ([], [], 0)


def test_the_queue_never_leads_to_another_persons_answer(push, pull, data, owner, colleague, studio):
    """Left to itself, Label Studio opens it on a second visit, where Skip would replace it."""
    project = push(data(*(dialogue(name, hypothesis=f"Claim {name}.") for name in "ab"))).json["project"]
    for task in studio.task_ids(project).values():
        studio.submit(task, result("entailment", [1]))
    colleague.label(project)
    colleague.see("Claim a.")
    for way in ("next", "prev", "next", "prev", "next"):
        colleague.page.get_by_test_id(f"{way}-task").click()
        colleague.see("Claim b." if way == "next" else "Claim a.")
    colleague.submit(last="Control+Space")
    done, records = pull(project)
    assert (list(map(answers, records)), done.json["skips"]) == (
        [{owner.email: ("entailment", [[1]])}] * 2,
        1,
    )


def test_on_a_teams_server_every_submitted_answer_is_locked(push, pull, data, owner, colleague, studio):
    project = push(
        data(*(dialogue(name, hypothesis=f"Claim {name}.") for name in "ab")), "--show-label"
    ).json["project"]
    task, page = studio.task_ids(project), colleague.page
    with owner.as_on_a_teams_server(), colleague.as_on_a_teams_server():
        owner.label(project)
        owner.see("Claim a.")
        assert not any(owner.page.get_by_test_id(f"{way}-task").is_visible() for way in ("prev", "next"))
        owner.submit("2")

        page.goto(f"{studio.url}/projects/{project}/data?task={task['a']}")
        page.get_by_text("submitted, and is locked").wait_for()
        colleague.refused("n", "This answer is locked.")
        for way in (".lock", ".units", ".lsf-annotation-button__trigger"):
            assert not page.locator(way).first.is_visible()
        assert not is_in_view(page.locator("button[name=submit]"))
        page.get_by_label("Create an annotation").click()
        colleague.see("Claim a.")
        colleague.submit("n")

        studio.api("POST", f"tasks/{task['b']}/drafts", json={"result": result("entailment", [0])})
        owner.label(project)
        owner.see("Claim b.")
        owner.page.get_by_text("Continue this draft").click()
        owner.submit()
    assert [answers(record) for record in pull(project)[1]] == [
        {owner.email: ("entailment", [[1]]), colleague.email: ("not_entailment", [])},
        {owner.email: ("entailment", [[0]])},
    ]
