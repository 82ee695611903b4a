"""Label Studio's API through its SDK: which server, what may be repeated, and errors in plain words."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar
from uuid import uuid4

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from coherence.annotation.label_studio import server
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError

TIMEOUT = 300.0
ATTEMPTS = 4
PAUSE = 1.0
"""Seconds before the second attempt. It doubles with each further one."""
PAGE_SIZE = 5000
JOB_TIMEOUT = 1800.0
POLL = 1.0
"""Seconds between two looks at an import or export that runs in the background."""
_SNAPSHOT = "coherence pull"

T = TypeVar("T")


class NoAnswer(CoherenceError):
    """A request got no answer, or one from a gateway. It may have taken effect, or may yet."""


class NotFound(CoherenceError):
    """The server has nothing at that address."""


class TokenRefused(CoherenceError):
    """The token is wrong, or has been reset."""


class TooLarge(CoherenceError):
    """The server, or a proxy before it, takes no request of this size."""


def retrying() -> Retrying:
    """Tries again after `NoAnswer`."""
    return Retrying(
        retry=retry_if_exception_type(NoAnswer),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(PAUSE),
        reraise=True,
    )


class Project(NamedTuple):
    id: int
    title: str
    config: str
    tasks: int
    annotators: int
    created: str
    predicts: bool = False
    """Whether listing its tasks makes it ask a model for predictions, and store them."""


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token
        self._http = httpx.Client(
            follow_redirects=True,
            trust_env=httpx.URL(url).host != server.HOST,  # so that no proxy gets the local server's token
            event_hooks={"response": [self._refuse_moved]},
        )
        # The SDK would repeat a failed import, and so add its tasks twice.
        self._sdk = self._explained(
            lambda: LabelStudio(  # type: ignore[no-untyped-call]
                base_url=url, api_key=token, timeout=TIMEOUT, max_retries=0, httpx_client=self._http
            )
        )

    @classmethod
    def find(cls) -> Self:
        """The server that the environment names, or else the one that `studio start` started."""
        url = os.environ.get("LABEL_STUDIO_URL", "").strip().rstrip("/")
        token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
        if not url:
            if (local := server.saved()) is None or local.process() is None:
                raise CoherenceError(
                    "Label Studio is not running: run `coherence studio start`, or set LABEL_STUDIO_URL and "
                    "LABEL_STUDIO_API_KEY for a team's server"
                )
            client = cls(local.url, local.token)
            try:
                if token:
                    client.names()
                return client
            except TokenRefused:  # it was reset in the browser, and the variable holds the new one
                url = local.url
        if not _is_address(url):
            raise CoherenceError("LABEL_STUDIO_URL must be an address such as https://labels.example.org")
        if not token or not all("!" <= char <= "~" for char in token):
            raise CoherenceError(
                "LABEL_STUDIO_API_KEY must hold a token and nothing else; "
                "Label Studio shows it under Account & Settings"
            )
        client = cls(url, token)
        if url.startswith("http:"):  # if it should be https, learn that before the token is sent in the clear
            client._repeated(lambda: client._http.get(f"{url}/health", timeout=TIMEOUT))
        return client

    def link(self, project: int) -> str:
        return f"{self.url}/projects/{project}/data"

    def project(self, id: int) -> Project:
        try:
            return _project(self._repeated(lambda: self._sdk.projects.get(id)))
        except NotFound:
            raise CoherenceError(
                f"{self.url} has no project {id}; `coherence studio status` lists the projects"
            ) from None

    def projects(self) -> list[Project]:
        found = self._pages(lambda page: self._sdk.projects.list(page=page, page_size=100), "count")
        return sorted(map(_project, found))

    def create_project(self, settings: Fields) -> Project:
        return _project(self._once(lambda: self._sdk.projects.create(**settings)))

    def update_project(self, id: int, settings: Fields) -> None:
        self._repeated(lambda: self._sdk.projects.update(id, **settings))

    def ensure_view(self, project: int, data: Fields) -> None:
        if not self._repeated(lambda: self._sdk.views.list(project=project)):
            self._once(lambda: self._sdk.views.create(project=project, data=data))

    def tasks(self, project: int) -> list[Fields]:
        """Each task's id and data, and whether anyone has worked on it."""
        marks = ("total_annotations", "cancelled_annotations", "draft_exists")
        options = {"project": project, "include": ",".join(("id", "data", *marks)), "resolve_uri": False}
        found = self._pages(
            lambda page: self._sdk.tasks.list(page=page, page_size=PAGE_SIZE, **options), "total"
        )
        return [
            {"id": task.id, "data": task.data, "touched": any(getattr(task, mark) for mark in marks)}
            for task in found
        ]

    def annotated_tasks(self, project: Project) -> list[Fields]:
        """As an export has them, but with no trace on the server, which keeps a file of every export.

        A listing for review stores no predictions, and tells only of the caller's own drafts.
        """
        options = {"project": project.id, "fields": "all", "resolve_uri": False, "review": project.predicts}
        found = self._pages(
            lambda page: self._sdk.tasks.list(page=page, page_size=PAGE_SIZE // 5, **options), "total"
        )
        tasks = (task.model_dump(mode="json", warnings=False) for task in found)
        return [
            task | {"drafts": task.get("drafts") or [{}] * bool(task.get("draft_exists"))} for task in tasks
        ]

    def import_tasks(self, project: int, tasks: list[Any]) -> None:
        """Return once they are in. Enterprise answers with the id of a job, and reports errors only there."""
        if job := self._once(lambda: self._sdk.projects.import_tasks(project, request=tasks)).import_:
            self._finish("import", lambda: self._sdk.projects.imports.get(project, job))

    def annotation_ids(self, task: int) -> list[int]:
        return [entry.id for entry in self._repeated(lambda: self._sdk.annotations.list(task)) if entry.id]

    def update_task(self, id: int, **fields: Any) -> None:
        self._repeated(lambda: self._sdk.tasks.update(str(id), **fields))

    def delete_untouched(self, project: int, ids: Sequence[int]) -> None:
        """The server checks again that nobody has annotated them: someone may have since we looked."""
        if not ids:
            return
        untouched = [
            {"filter": f"filter:tasks:{column}", "operator": "equal", "type": "Number", "value": 0}
            for column in ("total_annotations", "cancelled_annotations")
        ]
        body = {
            "selectedItems": {"all": False, "included": list(ids)},
            "filters": {"conjunction": "and", "items": untouched},
        }
        self._repeated(
            lambda: self._sdk.actions.create(
                id="delete_tasks", project=project, request_options={"additional_body_parameters": body}
            )
        )

    def export(self, project: int) -> list[Fields]:
        """Through a snapshot: a direct export must end within one request, and leaves a copy behind."""
        exports, title = self._sdk.projects.exports, f"{_SNAPSHOT} {uuid4().hex[:12]}"

        def snapshots() -> list[Any]:
            return self._repeated(lambda: exports.list(project))

        def create() -> Any:
            try:
                return self._once(lambda: exports.create(project, title=title)).id
            except NoAnswer:  # Community answers only when it has finished, and goes on if nobody waits
                if begun := [snapshot.id for snapshot in snapshots() if snapshot.title == title]:
                    return begun[0]
                raise

        try:
            id = retrying()(create)
            self._finish("export", lambda: exports.get(project, id))
            return list(self._repeated(lambda: json.loads(b"".join(exports.download(project, id)))))
        finally:
            abandoned = datetime.now(UTC) - timedelta(seconds=2 * JOB_TIMEOUT)  # by a pull that was killed
            with suppress(CoherenceError):
                for one in snapshots():
                    if one.title == title or (one.title.startswith(_SNAPSHOT) and one.created_at < abandoned):
                        self._repeated(partial(exports.delete, project, one.id))

    def names(self) -> dict[int, str]:
        return {user.id: user.email for user in self._repeated(self._sdk.users.list) if user.email}

    def _finish(self, what: str, look: Callable[[], Any]) -> None:
        """Wait for a job on the server. No error here is a `NoAnswer`, which would start the job again."""

        def is_complete() -> bool:
            with suppress(NoAnswer):
                if (job := self._once(look)).status == "failed":
                    reason = self._clean(str(getattr(job, "error", None) or "it gives no reason"))
                    raise CoherenceError(f"the {what} failed in Label Studio at {self.url}: {reason:.300}")
                return bool(job.status == "completed")
            return False

        if not server.wait_until(is_complete, JOB_TIMEOUT, POLL):
            raise CoherenceError(
                f"Label Studio at {self.url} has not finished the {what} in {JOB_TIMEOUT:.0f} s; "
                "run the same command again later"
            )

    def _pages(self, fetch: Callable[[int], Any], total: str) -> list[Any]:
        """Page by page up to the stated total: the SDK's own pager takes a failed page for the end."""
        found: list[Any] = []
        page = 1
        while True:
            pager = self._repeated(partial(fetch, page))
            found += pager.items or ()
            if not pager.items or len(found) >= getattr(pager.response, total):
                return found
            page += 1

    def _repeated(self, request: Callable[[], T]) -> T:
        """For a request that does no harm if it arrives twice."""
        return retrying()(lambda: self._once(request))

    def _once(self, request: Callable[[], T]) -> T:
        """A refused request has had no effect. The SDK renews a token by our clock, which may be behind."""
        try:
            return self._explained(request)
        except TokenRefused:
            self._explained(lambda: self._sdk.get_auth_headers(refresh=True))
            return self._explained(request)

    def _explained(self, request: Callable[[], T]) -> T:
        # Always `from None`: a library's own error may quote the request, and the token with it.
        try:
            return request()
        except httpx.HTTPError as error:
            reason = self._clean(str(error)) or type(error).__name__
            raise NoAnswer(f"no answer from Label Studio at {self.url} ({reason})") from None
        except ValueError:
            raise NoAnswer(f"the answer from {self.url} is cut short, or is not Label Studio's") from None
        except ApiError as error:
            raise self._explain(error.status_code or 0, error.body) from None

    def _explain(self, status: int, body: Any) -> CoherenceError:
        detail = (body.get("validation_errors") or body.get("detail")) if isinstance(body, dict) else None
        said = f"HTTP {status}" + (f": {self._clean(str(detail)):.300}" if detail else "")
        if status >= 500 or status in (408, 429):
            return NoAnswer(f"no answer from Label Studio at {self.url} ({said})")
        if status == 401:
            return TokenRefused(
                f"{self.url} refused the token ({said}). Set LABEL_STUDIO_API_KEY to a personal access token "
                "from Account & Settings"
            )
        if status == 413:
            return TooLarge(f"{self.url} takes no request of this size ({said}); have its limit raised")
        if status == 404 or status < 400:
            return NotFound(f"{self.url} does not answer as Label Studio does ({said}); check the address")
        return CoherenceError(f"Label Studio at {self.url} refused the request ({said})")

    def _refuse_moved(self, response: httpx.Response) -> None:
        """A redirect to another address turns a POST into a GET, which fails or does nothing."""
        asked = response.request.url
        if response.status_code == 400 and asked.scheme == "http" and b"HTTPS" in response.read():
            target = asked.copy_with(scheme="https")  # as nginx and Apache answer on a port for HTTPS
        elif response.has_redirect_location:
            target = asked.join(response.headers["Location"])
        else:
            return
        if (target.scheme, target.netloc) == (asked.scheme, asked.netloc):
            if response.request.method == "GET" or response.status_code in (307, 308):
                return
        elif "/download" in asked.path:  # a snapshot may be kept in cloud storage
            return
        route = asked.path.removeprefix(httpx.URL(self.url).path.rstrip("/")).rstrip("/")
        moved = str(target.copy_with(query=None, userinfo=b"")).rstrip("/")
        if moved.endswith(route) and (address := moved.removesuffix(route)) != self.url:
            raise CoherenceError(
                f"Label Studio is at {address}, not {self.url}; set LABEL_STUDIO_URL to that"
            )
        raise CoherenceError(f"{self.url} sends requests on to {moved}; check LABEL_STUDIO_URL")

    def _clean(self, text: str) -> str:
        return text.replace(self._token, "<token>")


def _is_address(url: str) -> bool:
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parts.scheme in ("http", "https") and bool(parts.host) and not (parts.userinfo or parts.query)


def _project(found: Any) -> Project:
    tasks, created = found.task_number or 0, found.created_at.astimezone(UTC).isoformat()
    config, predicts = found.label_config or "", bool(found.evaluate_predictions_automatically)
    return Project(found.id, found.title, config, tasks, found.maximum_annotations, created, predicts)
