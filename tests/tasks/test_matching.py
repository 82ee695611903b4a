"""The official rules' values were worked out by hand from each benchmark's own scorer."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import coherence
from coherence.metrics.signature import parse
from coherence.tasks.matching import RULES, unicode_tokens


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("O'Dowd", "O\u2019Dowd"),
        ("Hawai'i", "Hawai\u02bbi"),
        ("1820-1875", "1820\u20131875"),
        ("1820 \u2013 1875", "1820\u20131875"),
        ("cre\u0300me", "Crème"),
        ("STRASSE", "Straße"),
        ("\u22128 degrees", "-8 degrees."),
        ("(-8)", "-8"),
        ("«Ghent»", "the Ghent!"),
        ("1,000,000", "1000000"),
        ("1,00,000", "100000"),
        ("2,5 ml", "2.5 ml"),
        ("½", "1/2"),
        ("\uff11\uff12", "12."),
        ("南京 市。", "南京市"),
        ("co\u00adoperate", "co-operate"),
        ("U.S.", "US"),
        ("B-52", "B52"),
        ("c#.", "C#"),
        ("A.", "a"),
        ("?", "?"),
    ],
)
def test_unicode_passes_over_typography(answer, reference):
    assert RULES["unicode"].match(answer, [reference]) == (True, 1)


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("8", "-8"),
        ("$5", "-$5"),
        ("25", "2.5"),
        ("25", "2,5"),
        ("125", "0,125"),
        ("25", "2\u20135"),
        ("12", "1/2"),
        ("330", "3:30"),
        ("5", ".5"),
        ("O", "O-"),
        ("O+", "O\u2212"),
        ("C", "C#"),
        ("C", "C++"),
        ("A", "the"),
        ("?", "!"),
        ("creme", "crème"),
        ("no idea", "No."),
        ("yes", "yes and no"),
    ],
)
def test_unicode_keeps_what_changes_the_meaning(answer, reference):
    assert RULES["unicode"].match(answer, [reference]) == (False, 0)


@pytest.mark.parametrize(
    ("rule", "answer", "references", "exact", "f1"),
    [
        ("unicode", "是王老师", ["王老师"], False, 6 / 7),
        ("unicode", "零下8度", ["零下-8度"], False, 3 / 4),
        ("unicode", "iPhone 手机", ["iPhone"], False, 1 / 2),
        ("unicode", "8 degrees", ["-8 degrees"], False, 1 / 2),
        ("unicode", ".", [], False, 0),
        ("squad", ".", [], True, 1),
        ("squad", "the", ["Paris", "."], False, 0),
        ("squad", None, ["."], True, 1),
        ("squad", None, ["Paris"], False, 0),
        ("squad", "25 ml", ["2.5 ml"], True, 1),
        ("squad", "O'Dowd", ["O\u2019Dowd"], False, 0),
        ("squad", "no idea", ["no"], False, 2 / 3),
        ("squad", "the old old town", ["Ghent", "an old town hall"], False, 2 / 3),
        ("hotpotqa", "no idea", ["no"], False, 0),
        ("hotpotqa", "Yes.", ["yes it is"], False, 0),
        ("hotpotqa", "no-answer", ["noanswer given"], False, 0),
        ("hotpotqa", "the", ["A"], True, 0),
        ("hotpotqa", "old town", ["the old town hall"], False, 4 / 5),
        ("musique", "the", ["Paris", "."], True, 1),
        ("musique", "no idea", ["no"], False, 2 / 3),
        ("record", "The Times", ["Times"], True, 1),
        ("record", "the", ["."], True, 0),
        ("rucos", "The Times", ["Times"], False, 2 / 3),
        ("rucos", "«Газпром»", ["Газпром"], False, 0),
        ("drop", "Bo | Al", ["al | bo"], True, 1),
        ("drop", "5.0", ["5"], True, 1),
        ("drop", "4 yards", ["5 yards"], False, 0),
        ("drop", "Al", ["Al | Bo | Cy"], False, 0.33),
        ("drop", "1.5", ["15"], False, 0),
        ("drop", "1,200", ["1200.0"], True, 1),
        ("drop", "30-yard run", ["30 yard run"], True, 1),
        ("drop", "Al Ray | Bo | Cy", ["Bo | Al"], False, 0.56),
        ("0.2", "The  U.S. Navy!", ["us navy"], True, 1),
        ("0.2", ".", [], False, 0),
        ("0.2", "the", ["Paris", "."], True, 1),
    ],
)
def test_each_rule(rule, answer, references, exact, f1):
    assert RULES[rule].match(answer, references) == (exact, pytest.approx(f1))


@given(st.text(max_size=12), st.sampled_from(["NFC", "NFD"]))
def test_unicode_is_the_same_in_any_canonical_form(text, form):
    assert unicode_tokens(unicodedata.normalize(form, text)) == unicode_tokens(text)


def test_the_signature_names_the_rule_and_rescore_changes_it():
    record = {"task": "qa", "id": "a", "units": ["Take 2.5 ml."], "question": "Dose?", "answers": ["2.5 ml"]}
    run = coherence.score([record | {"evidence": [[0]]}], lambda spans: ["25 ml"])
    again = coherence.rescore(run, normalize="squad")
    assert [(parse(one.signature)["normalize"], one.accuracy) for one in (run, again)] == [
        ("unicode", 0),
        ("squad", 1),
    ]
    with pytest.raises(coherence.CoherenceError, match="applies to questions"):
        coherence.score("starter-dialogues", lambda spans: [], normalize="squad")
