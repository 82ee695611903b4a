import pytest

from tests.reporting.conftest import *  # noqa: F403 (the saved runs)


@pytest.fixture
def rows(bert, roberta):
    return ["--row", f"BERT={bert}", "--row", f"RoBERTa={roberta}"]


@pytest.fixture
def table(cli, tmp_path):
    """Runs `coherence table` on a text, saved byte for byte under that name."""

    def run(name, text, *arguments):
        (tmp_path / name).write_bytes(text.encode())
        return cli("table", tmp_path / name, *arguments)

    return run
