"""The conditions of version 2, mining for a figure, and leaks."""

from random import Random

import pytest

import coherence
from coherence.auditing.rule_file import Condition, RuleFile, read_rules
from coherence.auditing.rules import Matcher
from tests.auditing.support import corpus_of, pairs, sentence
from tests.support import write_lines

BOTH = ["premise", "hypothesis"]
ROWS = [
    ("The dogs ran, and barked.", "the dogs ran"),
    ("A dog runs.", "Dogs run, jump, and sleep."),
    ("It rains.", "Nothing is wet."),
]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"starts_with": ["NO", "dog"], "in": "hypothesis"}, [0, 1, 1]),
        ({"contains": ", j", "in": "hypothesis", "not": True}, [1, 0, 1]),
        ({"inside": "hypothesis", "in": "premise"}, [1, 0, 0]),
        ({"words": "dog", "in": "premise", "lemmas": True}, [1, 1, 0]),
        ({"words": "dogs", "in": "premise", "lemmas": True}, [1, 1, 0]),
        ({"shared": BOTH, "at_least": 2}, [1, 0, 0]),
        ({"shared": BOTH, "lemmas": True, "at_least": 2}, [1, 1, 0]),
        ({"shared": BOTH, "verbatim": True, "at_least": 2}, [0, 0, 0]),
        ({"unshared": BOTH, "at_least": 2, "at_most": 2}, [1, 0, 0]),
        ({"unshared": BOTH, "among": ["Nothing", "dogs"], "above": 0}, [0, 1, 1]),
        ({"unshared": BOTH, "verbatim": True, "having": ",", "above": 1}, [0, 1, 0]),
    ],
)
def test_a_condition_by_hand(tmp_path, condition, expected):
    records = [dict(zip(BOTH, row, strict=True), label="neutral") for row in ROWS]
    parsed = Condition.model_validate(condition)
    assert Matcher(corpus_of(tmp_path, records), "en").meets(parsed).tolist() == expected
    file = RuleFile.model_validate({"rule": [{"when": condition, "label": "neutral"}]})
    (saved := tmp_path / "rules.toml").write_text(file.as_toml())
    assert (read_rules(saved).version, read_rules(saved).rules) == (2, file.rules)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ({"starts_with": "a"}, "needs the field"),
        ({"contains": "", "in": "premise"}, "empty string"),
        ({"shared": BOTH}, "needs one of"),
        ({"shared": ["premise"], "above": 0}, "at least 2"),
        ({"unshared": BOTH, "having": ",", "above": 0}, "add verbatim"),
        ({"shared": BOTH, "among": "not at all", "above": 0}, "single words"),
    ],
)
def test_a_condition_that_could_never_hold_is_refused(condition, message):
    with pytest.raises(ValueError, match=message):
        Condition.model_validate(condition)


def test_rules_of_the_first_version_are_saved_as_such():
    rule = {"when": {"length": "premise", "above": 3}, "label": "neutral"}
    assert RuleFile.model_validate({"rule": [rule]}).as_toml().startswith("version = 1\n")


def rare_class(seed, shuffled=False):
    """A short text makes the rare class likely, but never the majority."""
    rng = Random(seed)
    sizes = [rng.choice([3, 6, 7, 8, 9]) for _ in range(600)]
    labels = ["rare" if rng.random() < (0.4 if size == 3 else 0.03) else "usual" for size in sizes]
    labels = rng.sample(labels, len(labels)) if shuffled else labels
    return [
        {"task": "classification", "id": index, "units": [sentence(rng, size)], "label": label}
        for index, (size, label) in enumerate(zip(sizes, labels, strict=True))
    ]


def test_mining_for_macro_f1_finds_a_rule_for_a_rare_class(tmp_path):
    data, train = (write_lines(tmp_path / f"{seed}.jsonl", rare_class(seed)) for seed in (0, 1))
    plain, aimed = (coherence.audit(data, train=train, parts="rules", figure=f) for f in (None, "macro-f1"))
    assert "rare" not in [rule.label for rule in plain.cascade.file.rules]
    assert (str(aimed.cascade.file.rules[0]), aimed.cascade.file.rules[0].label) == (
        "text length is at most 3",
        "rare",
    )
    before, after = (audit.cascade.results.cascade.scores.macro_f1.value for audit in (plain, aimed))
    assert after > before + 0.15
    assert "in Macro F1" in aimed.findings[0]


@pytest.mark.parametrize("figure", ["accuracy", "macro-f1", "mcc"])
@pytest.mark.parametrize("seed", range(2))
def test_mining_for_a_figure_finds_nothing_on_shuffled_labels(tmp_path, figure, seed):
    data = write_lines(tmp_path / "d.jsonl", rare_class(seed, shuffled=True))
    audit = coherence.audit(data, parts="rules", figure=figure)
    assert (audit.cascade.file.rules, audit.findings) == ([], [])


def test_mining_uses_the_new_conditions(tmp_path):
    records = pairs(300)
    for record in records:
        words = record["units"][0].rstrip(".").split()[:4]
        record["hypothesis"] = " ".join(words if record["label"] == "entailment" else words[::-1])
    (first, *_) = coherence.audit(
        write_lines(tmp_path / "d.jsonl", records), parts="rules"
    ).cascade.file.rules
    assert (str(first), first.label) == ("hypothesis is inside premise", "entailment")


def test_a_leak_is_reported_and_no_rule_uses_it(tmp_path, caplog):
    rng, records = Random(0), pairs(400)
    for record in records:
        first, second = (rng.choice([1, 1, 1, 2, 3]) for _ in range(2))
        label = "entailment" if first == second else "not_entailment"
        record |= {"sense1": first, "sense2": second, "genre": rng.choice("ab"), "label": label}
    data = write_lines(tmp_path / "d.jsonl", records)
    audit = coherence.audit(data, parts="rules")
    assert [(leak.columns, leak.accuracy.value) for leak in audit.leaks] == [(("sense1", "sense2"), 1)]
    assert "leak" in audit.findings[0]
    assert (
        audit.cascade.file.rules
        == coherence.audit(data, parts="rules", mine="sense1").cascade.file.rules
        == []
    )
    assert "sense1 gives the label away" in caplog.text


def test_a_column_that_only_names_the_examples_is_no_leak(tmp_path):
    records = [record | {"row": index} for index, record in enumerate(pairs(50))]
    assert coherence.audit(write_lines(tmp_path / "d.jsonl", records), parts="rules").leaks == []
