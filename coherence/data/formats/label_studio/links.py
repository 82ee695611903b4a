"""Links that open one person's answer in Label Studio."""

import base64
import gzip
import json

_NO_TASK = {"filter": "filter:tasks:id", "operator": "less", "value": 0}
_EMPTY_TAB = {"title": "Link", "filters": {"items": [_NO_TASK]}}


def answer_link(project_url: str, task: int, annotation: int) -> str:
    """The link carries a temporary tab of the task table, with no rows.

    If the table has a row for the task, Label Studio 1.23 ignores `annotation` and opens the last answer.
    """
    packed = gzip.compress(json.dumps(_EMPTY_TAB, separators=(",", ":")).encode(), mtime=0)
    tab = base64.urlsafe_b64encode(packed).decode().rstrip("=")
    return f"{project_url}?task={task}&annotation={annotation}&tab={tab}"
