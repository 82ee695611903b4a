"""Label Studio's API through its SDK: which server, what may be repeated, and errors in plain words."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from coherence.annotation.label_studio import server
from coherence.data.formats.base import Fields
from coherence.errors import CoherenceError

TIMEOUT = 300.0
PAUSES: Sequence[float] = (1, 2, 4)
"""Seconds before each further attempt."""
PAGE_SIZE = 5000
JOB_TIMEOUT = 1800.0
POLL = 1.0
"""Seconds between two looks at an import or export that runs in the background."""

T = TypeVar("T")


class NoAnswer(CoherenceError):
    """A request got no answer, or one from a gateway. It may have taken effect, or may yet."""


class NotFound(CoherenceError):
    """The server has nothing at that address."""


class TokenRefused(CoherenceError):
    """The token is wrong, or has been reset."""


class Project(NamedTuple):
    id: int
    title: str
    config: str
    tasks: int
    annotators: int


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url, self._token = url, token
        # Bypass any HTTP proxy for the local server, so that the proxy never gets its token.
        http = httpx.Client(follow_redirects=True, trust_env=httpx.URL(url).host != server.HOST)
        # The SDK would repeat a failed import, and so add its tasks twice.
        self._sdk = self._once(
            lambda: LabelStudio(  # type: ignore[no-untyped-call]
                base_url=url, api_key=token, timeout=TIMEOUT, max_retries=0, httpx_client=http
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
        return cls(url, token)

    def link(self, project: int) -> str:
        return f"{self.url}/projects/{project}/data"

    def edition(self) -> str:
        return str(self._repeated(self._sdk.versions.get).edition)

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
        """Enterprise, which the hosted service runs too, exports only through a snapshot."""
        exports = self._sdk.projects.exports
        if self.edition() != "Enterprise":
            options: Fields = {"export_type": "JSON", "download_all_tasks": True, "download_resources": False}
            return self._download(lambda: exports.download_sync(project, **options))
        snapshot: Any = self._repeated(lambda: exports.create(project, title="coherence pull")).id
        try:
            self._finish("export", lambda: exports.get(project, snapshot))
            return self._download(lambda: exports.download(project, snapshot, export_type="JSON"))
        finally:
            with suppress(CoherenceError):
                self._once(lambda: exports.delete(project, snapshot))

    def names(self) -> dict[int, str]:
        return {user.id: user.email for user in self._repeated(self._sdk.users.list) if user.email}

    def _download(self, chunks: Callable[[], Iterable[bytes]]) -> list[Fields]:
        return list(self._repeated(lambda: json.loads(b"".join(chunks()))))

    def _finish(self, what: str, look: Callable[[], Any]) -> None:
        """Wait for a job on the server. No error here is a `NoAnswer`, which would start the job again."""
        deadline = time.monotonic() + JOB_TIMEOUT
        while time.monotonic() < deadline:
            with suppress(NoAnswer):
                if (job := self._once(look)).status == "completed":
                    return
                if job.status == "failed":
                    reason = self._clean(str(getattr(job, "error", None) or "it gives no reason"))
                    raise CoherenceError(f"the {what} failed in Label Studio at {self.url}: {reason:.300}")
            time.sleep(POLL)
        raise CoherenceError(
            f"Label Studio at {self.url} has not finished the {what} in {JOB_TIMEOUT:.0f} s; "
            "run the same command again later"
        )

    def _pages(self, fetch: Callable[[int], Any], total: str) -> list[Any]:
        """Page by page up to the stated total: the SDK's own pager takes a failed page for the end."""
        found: list[Any] = []
        page = 1
        while True:
            pager = self._repeated(lambda: fetch(page))  # noqa: B023
            found += pager.items or ()
            if not pager.items or len(found) >= getattr(pager.response, total):
                return found
            page += 1

    def _repeated(self, request: Callable[[], T]) -> T:
        """For a request that does no harm if it arrives twice."""
        for pause in PAUSES:
            try:
                return self._once(request)
            except NoAnswer:
                time.sleep(pause)
        return self._once(request)

    def _once(self, request: Callable[[], T]) -> T:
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
        if status == 404 or status < 400:
            return NotFound(f"{self.url} does not answer as Label Studio does ({said}); check the address")
        return CoherenceError(f"Label Studio at {self.url} refused the request ({said})")

    def _clean(self, text: str) -> str:
        return text.replace(self._token, "<token>")


def _is_address(url: str) -> bool:
    try:
        parts = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return parts.scheme in ("http", "https") and bool(parts.host) and not (parts.userinfo or parts.query)


def _project(found: Any) -> Project:
    return Project(
        found.id, found.title, found.label_config, found.task_number or 0, found.maximum_annotations
    )
