import pytest

from tests.auditing.support import pairs
from tests.support import write_lines


@pytest.fixture
def planted(tmp_path):
    return write_lines(tmp_path / "planted.jsonl", pairs(600, cue="zilch"))
