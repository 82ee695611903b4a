import pytest

import coherence
from tests.support import by_span, dialogue, stories

ALWAYS = by_span({}, "entailment")


def clusters(data, model=ALWAYS, **options):
    found = coherence.score(data, model, **options).to_dict()
    return found["clusters"], found["clustered_by"]


def talks(**columns):
    return [
        dialogue(str(i), units=["Hi.", f"Text {i // 2}."], hypothesis=f"H{i}")
        | {k: f(i) for k, f in columns.items()}
        for i in range(16)
    ]


def test_by_default_a_cluster_is_a_text_or_a_released_layouts_document():
    assert clusters(talks(title=lambda i: "Chat", document=lambda i: 1)) == (8, None)
    assert clusters(talks(dialog_source=lambda i: i // 4)) == (4, "dialog_source")
    assert clusters(talks(doc_id=lambda i: i // 8, claim_id=str)) == (2, "doc_id")
    swapped = stories("b", stories=stories()["stories"][::-1], label=0)
    assert clusters([stories(), swapped], by_span({}, 0)) == (1, None)


def test_a_column_makes_them_and_a_blank_cell_falls_back_on_the_text():
    assert clusters(talks(), cluster="id") == (16, "id")
    assert clusters(talks(talk=lambda i: "a" if i < 8 else None), cluster="Talk") == (5, "talk")


def test_they_change_no_figure_and_no_signature():
    data = talks(talk=lambda i: i // 2 % 7)
    a, b = (coherence.score(data, ALWAYS, cluster=by) for by in ("talk", "id"))
    assert (a.signature, a.accuracy, a.strict, a.lenient) == (b.signature, b.accuracy, b.strict, b.lenient)
    assert a.to_dict()["intervals"]["accuracy"][0] < b.to_dict()["intervals"]["accuracy"][0] < 1


def test_a_missing_column_is_found_before_the_model_runs():
    with pytest.raises(coherence.CoherenceError, match="has no column 'talk'"):
        coherence.score(talks(), lambda spans: 1 / 0, cluster="talk")


def test_too_few_are_named(caplog):
    run = coherence.score(talks(talk=lambda i: 1), ALWAYS, cluster="talk")
    assert run.to_dict()["intervals"]["strict"] is None
    assert '`cluster="id"`' in caplog.text


def test_an_audit_finds_no_cue_in_what_only_names_a_document():
    """Each document has one label, by chance, and a word of its own."""
    records = [
        dialogue(f"{d}-{i}", units=[f"About topic{d}."], hypothesis=f"Claim {d} {i}.", evidence=None)
        | {"label": ("entailment", "not_entailment")[d % 2]}
        for d in range(10)
        for i in range(30)
    ]
    by_text, alone = (coherence.audit(records, parts="cues", cluster=by).to_dict() for by in (None, "id"))
    assert (by_text["clusters"], by_text["cues"]) == (10, [])
    assert alone["cues"]


def test_an_audit_finds_a_cue_that_holds_in_every_document():
    records = [
        dialogue(
            f"{d}-{i}", units=[f"About topic{d}."], hypothesis=f"Claim {d}{' not' * (i % 2)}.", evidence=None
        )
        | {"label": ("entailment", "not_entailment")[i % 2]}
        for d in range(10)
        for i in range(30)
    ]
    assert [cue["cue"] for cue in coherence.audit(records, parts="cues", top=1).to_dict()["cues"]] == ["not"]
