"""A real Label Studio as the tests reach it, by HTTP and in a browser, with none of the package's code."""

import json
import re
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

needs_server = pytest.mark.slow("installs and starts Label Studio")
needs_browser = pytest.mark.slow("drives Label Studio in Chromium")


def judged(annotator, label, evidence, **more):
    return {"annotator": annotator, "label": label, "evidence": evidence, **more}


def answered(annotator, text, evidence):
    return {"annotator": annotator, "answers": [text] if text else [], "evidence": evidence}


def question(id="mill", **changes):
    units = ["Ida built the mill.", "She was born in Ghent.", "It burned in 1901."]
    return {"task": "qa", "id": id, "units": units, "question": "Where was Ida born?"} | changes


def review(id="film", **changes):
    return {"task": "classification", "id": id, "units": ["A fine cast.", "I slept."]} | changes


def unlabelled(record):
    return {key: value for key, value in record.items() if key not in ("label", "answers", "evidence")}


def answers(record):
    """By annotator, the label and the evidence."""
    return {
        annotation["annotator"]: (annotation.get("label", annotation.get("answers")), annotation["evidence"])
        for annotation in record.get("annotations", ())
    }


def counts(pushed):
    return tuple(pushed.json[key] for key in ("created", "updated", "unchanged"))


def result(label, *alternatives, note=None):
    """What the page submits."""
    chosen = {"label": [label] if label else []}
    for name, ticks in zip(("evidence", "evidence_2", "evidence_3"), alternatives, strict=False):
        chosen[name] = [str(tick) for tick in ticks]
    parts = [{"from_name": k, "type": "choices", "value": {"choices": v}} for k, v in chosen.items() if v]
    if note:
        parts.append({"from_name": "note", "type": "textarea", "value": {"text": [note]}})
    return [part | {"to_name": "question"} for part in reversed(parts)]


class Studio:
    def __init__(self, variables, printed):
        self.variables, self.printed = variables, printed
        self.home = Path(variables["COHERENCE_STUDIO_HOME"])
        saved = json.loads((self.home / "server.json").read_text())
        self.email, self.password, self.token = saved["email"], saved["password"], saved["token"]
        self.pid, self.url = saved["pid"], f"http://127.0.0.1:{saved['port']}"
        headers = {"Authorization": f"Token {self.token}"}
        self.http = httpx.Client(headers=headers, follow_redirects=True, trust_env=False, timeout=120)

    def adopt_token(self, token):
        """After a reset, so that later tests can go on with this server."""
        self.token, path = token, self.home / "server.json"
        self.http.headers["Authorization"] = f"Token {token}"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"token": token}))

    def api(self, method, path, **options):
        reply = self.http.request(method, f"{self.url}/api/{path}", **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def tasks(self, project):
        return self.api("GET", f"tasks/?project={project}&fields=all&page_size=1000")["tasks"]

    def ids(self, project):
        return [task["data"]["coherence_id"] for task in self.tasks(project)]

    def task_ids(self, project):
        return {task["data"]["coherence_id"]: task["id"] for task in self.tasks(project)}

    def new_user(self):
        email = f"annotator-{uuid4().hex[:6]}@example.org"
        return self.api("POST", "users/", json={"email": email, "username": email})

    def restore(self, folder, title):
        """A stored project, with its annotations. Gives its id, and by stored number its annotators."""
        settings, tasks = (
            json.loads((folder / name).read_text()) for name in ("project.json", "export.json")
        )
        tasks.sort(key=lambda task: task["id"])
        project = self.api("POST", "projects/", json=settings | {"title": title})["id"]
        data = [{"data": task["data"]} for task in tasks]
        ids = self.api("POST", f"projects/{project}/import?return_task_ids=true", json=data)["task_ids"]
        authors = sorted({one["completed_by"] for task in tasks for one in task["annotations"]})
        people = {author: self.new_user() for author in authors}
        for id, task in zip(ids, tasks, strict=True):
            for annotation in task["annotations"]:
                self.submit(id, annotation["result"], people[annotation["completed_by"]])
        return project, people

    def submit(self, task, result, by=None, **more):
        who = {"completed_by": by["id"]} if by else {}
        return self.api("POST", f"tasks/{task}/annotations/", json={"result": result, **who, **more})["id"]


class Tab:
    """One person's browser."""

    def __init__(self, browser, url):
        self.url = url
        context = browser.new_context(viewport={"width": 1280, "height": 720})
        # /heidi-tips makes the server call GitHub.
        context.route(lambda to: not to.startswith(url) or "heidi-tips" in to, lambda route: route.abort())
        self.page = context.new_page()
        self.page.set_default_timeout(45_000)

    def enter(self, path, email, password):
        self.email = email
        self.page.goto(self.url + path)
        self.page.fill("#email", email)
        self.page.fill("#password", password)
        for question in self.page.locator("select").all():
            question.select_option(index=1)
        with self.page.expect_navigation(wait_until="commit"):
            self.page.keyboard.press("Enter")

    def label(self, project):
        self.page.goto(f"{self.url}/projects/{project}/data?labeling=1")

    def see(self, text):
        """Wait for the task with this text."""
        self.page.locator(".coherence").get_by_text(text).first.wait_for()
        self.page.locator(".coherence .unit").first.wait_for()
        self.page.locator("button[name=submit]").wait_for()
        self.page.locator("[aria-label=skip-task]:disabled").wait_for(state="hidden")  # still submitting

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key, delay=40)

    def go_to(self, letter):
        """Alt and a letter, then Tab. Playwright's Alt sends no character, which an access key needs."""
        devtools = self.page.context.new_cdp_session(self.page)
        key = {"key": letter, "windowsVirtualKeyCode": ord(letter.upper()), "modifiers": 1}
        devtools.send(
            "Input.dispatchKeyEvent", key | {"type": "keyDown", "text": letter, "unmodifiedText": letter}
        )
        devtools.send("Input.dispatchKeyEvent", key | {"type": "keyUp"})
        devtools.detach()
        self.press("Tab")

    def submit(self, keys="", last="Control+Enter"):
        self.press(keys)

        def saves(reply):
            return (
                reply.request.method in ("POST", "PATCH")
                and "draft" not in reply.url
                and "/annotations" in reply.url
            )

        with self.page.expect_response(saves) as reply:
            self.press(last)
        assert reply.value.ok

    def highlight(self, words):
        """Drag the mouse over these words of a `Text` tag."""
        box = self.page.locator(".lsf-htx-richtext").first.evaluate(
            """(text, words) => {
                const node = document.createTreeWalker(text, NodeFilter.SHOW_TEXT).nextNode();
                const range = new Range(), start = node.data.indexOf(words);
                range.setStart(node, start); range.setEnd(node, start + words.length);
                return range.getBoundingClientRect().toJSON();
            }""",
            words,
        )
        mouse, middle = self.page.mouse, box["top"] + box["height"] / 2
        mouse.move(box["left"] + 1, middle)
        mouse.down()
        mouse.move(box["right"] - 1, middle, steps=3)
        mouse.up()
        self.page.locator(".htx-highlight").first.wait_for()

    def refused(self, keys, message):
        self.press(f"{keys} Control+Enter")
        warning = self.page.locator(".ant-modal").get_by_text(message)
        warning.wait_for()
        self.page.wait_for_function("document.activeElement.matches('.ant-modal button')")
        self.press("Escape")
        warning.wait_for(state="hidden")

    def ticked(self):
        boxes = ".coherence :is(.labels, .units) input:checked"
        names = self.page.eval_on_selector_all(boxes, "all => all.map(box => box.name)")
        return [name.removeprefix("differs-") for name in names]

    @contextmanager
    def as_on_a_teams_server(self):
        """Its pages lack the script that `studio start` adds."""

        def without_script(route):
            reply = route.fetch()
            body, removed = re.subn(
                r"<script[^>]*>// What a labelling.*?</script>", "", reply.text(), flags=re.S
            )
            assert removed == 1
            route.fulfill(response=reply, body=body)

        self.page.route(pages := re.compile(r"\d/projects/\d+/data"), without_script)
        yield
        self.page.unroute(pages)

    def text(self, selector=".coherence"):
        return self.page.inner_text(selector)
