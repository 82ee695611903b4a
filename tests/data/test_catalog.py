import shutil
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from coherence import CoherenceError
from coherence.data.reader import read_examples
from tests.support import serving


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that is served on loopback in place of the authors' repository."""
    for name in ("ConvEnt", "ART"):
        (tmp_path / "mirror" / name).mkdir(parents=True)
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")) as url:
        monkeypatch.setenv("COHERENCE_DATA_URL", url)
        yield tmp_path / "mirror"


def test_ce_and_art_are_downloaded_once(mirror, ce, art):
    shutil.copy(ce, mirror / "ConvEnt")
    shutil.copy(art, mirror / "ART")
    assert (len(read_examples("ce")), len(read_examples("art"))) == (172, 189)
    shutil.rmtree(mirror)
    assert read_examples("ce") == read_examples(ce)


def test_a_download_with_another_hash_is_discarded(mirror, tmp_path):
    (mirror / "ConvEnt/ConvEnt_test_annotation_merged2.json").write_text("[]")
    with pytest.raises(CoherenceError, match="SHA-256"):
        read_examples("ce")
    assert not list((tmp_path / "coherence-cache").rglob("*.json"))


def test_a_failed_download_names_the_address(mirror):
    with pytest.raises(CoherenceError, match=r"cannot download art from http://127\.0\.0\.1"):
        read_examples("art")


@pytest.mark.parametrize("name", ["starter-dialogues", "starter-stories"])
def test_the_starter_sets_are_balanced_varied_and_marked(name):
    examples = read_examples(name)
    assert list(Counter(one.label for one in examples).values()) == [20, 20]
    assert all(one.annotated and one.provenance == "model-labelled" for one in examples)
    with_evidence = [one for one in examples if one.evidence]
    assert any(len(one.evidence) > 1 for one in with_evidence)
    assert any(max(one.evidence[0]) < one.size / 2 for one in with_evidence)
    assert any(min(one.evidence[0]) > one.size / 2 for one in with_evidence)
    assert any(max(one.evidence[0]) - min(one.evidence[0]) >= len(one.evidence[0]) for one in with_evidence)


def test_the_starter_questions_have_each_kind_of_evidence():
    def kind(evidence):
        if len(evidence) != 1:
            return "alternatives" if evidence else "unanswerable"
        return "one sentence" if len(evidence[0]) == 1 else "several sentences"

    examples = read_examples("starter-questions")
    assert all(e.provenance == "model-labelled" and e.type == kind(e.evidence) for e in examples)
    assert sorted(Counter(example.type for example in examples).values()) == [8, 10, 10, 12]
    for example in examples:
        for alternative in example.evidence:
            text = " ".join(example.units[index] for index in alternative).lower()
            assert any(answer.lower() in text for answer in example.answers), example.id
