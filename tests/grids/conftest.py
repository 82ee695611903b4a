from pathlib import Path

import pytest

from tests.reporting.support import dialogues
from tests.support import write_lines


@pytest.fixture(autouse=True)
def two_datasets(among_the_inputs):
    write_lines(Path("ten.jsonl"), dialogues(10))
    write_lines(Path("four.jsonl"), dialogues(4))


@pytest.fixture(autouse=True)
def quick_reports(request, monkeypatch):
    """A dataset's report takes seconds to draw. Only a test that uses the browser gets the real one."""
    if "browser" not in request.fixturenames:
        monkeypatch.setattr("coherence.reporting.page.render_report", lambda *_: "<body></body>")


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """These tests write hundreds of files, and none cuts the power."""
    monkeypatch.setattr("os.fsync", lambda _: None)
