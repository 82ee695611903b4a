from pathlib import Path

import pandas as pd
import pytest

import coherence
from tests.data.support import ROWS, saved
from tests.support import by_span, dialogue

pytestmark = pytest.mark.usefixtures("among_the_inputs")


def test_validate_takes_data_in_memory():
    (problem,) = coherence.validate(pd.DataFrame([dialogue(), dialogue("b", evidence=[[9]])])).problems
    assert (problem["row"], problem["id"]) == (2, "b")
    assert coherence.validate(coherence.read(ROWS)).to_dict()["annotated"] == 3


REVIEWS = "Review,stars,why,site\nIt is long. I loved it.,5,loved it,a\nDull. Slow. Long.,1,,b\nHm.,,,a\n"
ROLES = "text=review,label=stars,quotes=why"
SUMMARY = [
    "Read 3 classification examples (1 annotated, 1 label only, 1 unlabelled) from CSV",
    f"Columns: {ROLES}; not used: 'site'",
    "Units: sentences, 1 to 3 a text, median 2",
]


@pytest.fixture
def reviews():
    return saved(Path("reviews.csv"), REVIEWS.encode())


def test_the_summary_is_printed_once_for_a_file_and_is_no_warning(reviews, capsys):
    run = coherence.score(reviews, by_span({}, "5"), columns=ROLES, full_set=reviews, where="site=a")
    printed = capsys.readouterr().err
    assert printed.startswith("reviews.csv: " + "\n  ".join(SUMMARY) + "\n")
    assert (printed.count("Units:"), "Units:" in str(run.to_dict()["warnings"])) == (1, False)


def test_a_run_stores_the_summary_and_opens_in_silence(reviews, capsys):
    coherence.score(reviews, by_span({}, "5"), columns=ROLES, limit=2).save("run")
    capsys.readouterr()
    assert coherence.rescore(coherence.load_run("run")).record.reading.lines() == SUMMARY
    assert "Units:" not in capsys.readouterr().err


@pytest.mark.parametrize("chosen", [{}, {"where": "site=a"}, {"sample": 1}, {"limit": 1}])
def test_the_summary_stays_with_the_examples(reviews, chosen):
    assert coherence.read(coherence.read(reviews, columns=ROLES), **chosen).reading.lines() == SUMMARY


def test_the_summary_knows_whether_ids_are_row_numbers():
    for more, is_numbered in [({}, True), ({"idx": 1}, False), ({"id": 1.0}, False)]:
        dataset = coherence.read([{"premise": "A.", "hypothesis": "B.", **more}])
        assert (dataset.examples[0].id, dataset.reading.numbered_rows) == ("1", is_numbered)
