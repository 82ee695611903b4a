import json

import pandas as pd
import pytest

import coherence


@pytest.fixture
def convert(cli):
    def run(file, *options):
        result = cli("convert", file, *options)
        assert result.status == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return run


@pytest.fixture(params=["list", "csv"])
def read(request, tmp_path):
    """Reads rows as they are, or from a CSV in which their lists and objects are spelt out."""

    def run(rows, columns=None, **options):
        if request.param == "csv":
            pd.DataFrame(rows, dtype=object).to_csv(rows := tmp_path / "d.csv", index=False)
        return coherence.read(rows, columns=columns, **options).examples

    return run
