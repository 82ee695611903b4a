"""Models whose shortcut is known."""

import pytest

import coherence
from tests import tiny
from tests.auditing.support import choices, corpus_of, pairs
from tests.support import dialogue, oracle, write_lines


def by_cue(spans):
    return ["contradiction" if "zilch" in span["hypothesis"] else "neutral" for span in spans]


def outcomes(corpus, model, **options):
    found = coherence.audit(corpus.dataset, model, parts="model", **options)
    return {outcome.name: outcome for outcome in found.perturbations}


def test_a_model_that_reads_one_word_is_found_out(tmp_path):
    records = pairs(300, cue="zilch")
    found = coherence.audit(corpus_of(tmp_path, records).dataset, by_cue, parts=["model", "groups"])
    same = {item.name: item.same.count for item in found.perturbations}
    having = sum("zilch" in record["hypothesis"] for record in records)
    assert same["only-hypothesis"] == same["shuffle-1"] == same["shuffle-units"] == 300
    assert same["only-premise"] == 300 - having
    assert any("only the hypothesis" in finding for finding in found.findings)
    groups = {group.group: group.scores.accuracy for group in found.groups}
    assert groups["all"].count == having + sum(record["label"] == "neutral" for record in records)


def test_shuffles_that_are_called_invalid_are_counted(tmp_path):
    records = pairs(30)
    known = {record["hypothesis"]: record["label"] for record in records}

    def model(spans):
        return [known.get(span["hypothesis"], "invalid") for span in spans]

    corpus = corpus_of(tmp_path, records)
    shuffled = outcomes(corpus, model, only=["shuffle-2"])["shuffle-2"]
    assert (shuffled.invalid.count, shuffled.accuracy.count, shuffled.accuracy_before.count) == (30, 0, 30)
    assert outcomes(corpus, model, only=["shuffle-2"], field="premise")["shuffle-2"].same.count == 30


def test_swapping_shows_a_model_that_goes_by_position(tmp_path):
    corpus = corpus_of(tmp_path, choices(40))

    def alphabetical(spans):
        return [span["stories"].index(min(span["stories"])) for span in spans]

    assert outcomes(corpus, alphabetical, only=["swap-choices"])["swap-choices"].same.count == 40
    assert (
        outcomes(corpus, lambda spans: [0] * len(spans), only=["swap-choices"])["swap-choices"].same.count
        == 0
    )


def test_paraphrases_are_matched_by_id(tmp_path):
    records = pairs(20, cue="zilch")
    reworded = [record | {"hypothesis": "zilch it is."} for record in records[:10]]
    path = write_lines(tmp_path / "reworded.jsonl", reworded[::-1])
    found = outcomes(corpus_of(tmp_path, records), by_cue, only=["paraphrases"], paraphrases=str(path))
    assert found["paraphrases"].same.total == 10
    assert found["paraphrases"].same.count == sum("zilch" in record["hypothesis"] for record in records[:10])


def test_a_model_that_always_gives_the_majority_class_gets_a_warning(tmp_path, caplog):
    records = [record | {"label": "neutral" if i % 3 else "entailment"} for i, record in enumerate(pairs(30))]
    coherence.audit(
        corpus_of(tmp_path, records).dataset, parts="groups", model=lambda spans: ["neutral"] * len(spans)
    )
    assert "almost only the majority class" in caplog.text


def test_groups_by_rule_and_heuristic_have_their_own_coherence(tmp_path):
    records = [
        dialogue("a", heuristic="subsequence"),
        dialogue("b", heuristic="subsequence", hypothesis="No dog.", label="not_entailment", evidence=[]),
        dialogue("c", heuristic="constituent", hypothesis="No cat."),
    ]
    (rules := tmp_path / "rules.toml").write_text(
        '[[rule]]\nwhen = { words = "no", in = "hypothesis" }\nlabel = "not_entailment"\n'
    )
    model = oracle([*records[:2], records[2] | {"label": "not_entailment"}])
    found = coherence.audit(corpus_of(tmp_path, records).dataset, parts="groups", rules=rules, model=model)
    groups = {
        item.group: (item.scores.accuracy.value, item.strict.value, item.lenient.value)
        for item in found.groups
    }
    assert groups["obey the rules"] == groups["subsequence, not_entailment"] == (1, 1, 1)
    assert groups["break the rules"] == groups["constituent, entailment"] == (0, 0, pytest.approx(2 / 6))


def test_a_checkpoint_is_audited_through_the_cache_of_score(cli, tmp_path):
    model = tiny.save(tmp_path / "model", tiny.network(labels=(*tiny.NLI, "invalid")))
    data = write_lines(tmp_path / "d.jsonl", pairs(12))
    scored = cli("score", data, "--model", model, "--json").json
    result = cli("audit", "model", data, "--model", model, "--only", "order", "--json")
    assert "48 computed, 12 reused" in result.err
    assert result.json["model"]["scores"]["accuracy"]["value"] == scored["accuracy_all"]
    assert [item["invalid"]["total"] for item in result.json["perturbations"]] == [12] * 4


def test_a_model_in_memory_is_audited_like_its_folder(tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder, data = tiny.save(tmp_path / "model", tiny.network()), write_lines(tmp_path / "d.jsonl", pairs(12))
    network, tokenizer = (
        kind.from_pretrained(folder) for kind in (AutoModelForSequenceClassification, AutoTokenizer)
    )
    options = {"parts": "model", "only": "shuffle-1"}
    in_memory = coherence.audit(data, network, tokenizer=tokenizer, **options)
    assert in_memory.perturbations == coherence.audit(data, folder, **options).perturbations


def test_a_function_gets_each_line_once_and_each_id_by_itself(tmp_path):
    data, calls = [dialogue("a"), dialogue("b")], []

    def by_id(lines):
        calls.append(lines)
        return [line["id"] == "a" for line in lines]

    (rules := tmp_path / "rules.toml").write_text(
        '[[rule]]\nwhen = { words = "dog", in = "hypothesis" }\nlabel = "entailment"\n'
    )
    options = {
        "parts": ["model", "groups"],
        "rules": rules,
        "only": ["only-unit0", "only-unit2", "only-last"],
    }
    found = coherence.audit(data, by_id, **options)
    # The full texts; the other spans; and the last unit, which as a text of its own is span [0, 0].
    assert list(map(len, calls)) == [2, 10, 2]
    assert coherence.dry_run_audit(data, by_id, **options).requests == 14
    assert [one.accuracy.count for one in found.perturbations] == [1, 1, 1]


def test_an_audit_is_priced_and_run_under_subsets(cli, tmp_path):
    data = write_lines(tmp_path / "d.jsonl", [dialogue(), dialogue("b", units=list("abc"), evidence=None)])
    command = "audit", "groups", data, "--dry-run", "--json"
    assert cli(*command, "--all-spans").json["requests"] == 6 + 1
    assert cli(*command, "--protocol", "subsets").json["requests"] == 3 + 1
    assert "not emnlp2021" in cli(*command, "--protocol", "emnlp2021").err
    found = coherence.audit(data, lambda lines: [True] * len(lines), parts="groups", protocol="subsets")
    assert found.groups[0].lenient.value == pytest.approx(2 / 3)


def test_examples_that_were_chosen_for_being_open_give_no_coherence():
    data = [dialogue(open_among=2), dialogue("b", units=list("abc"), evidence=None)]
    found = coherence.audit(data, lambda lines: [True] * len(lines), parts="groups")
    assert (found.groups[0].scores.accuracy.count, found.groups[0].strict) == (2, None)
    assert "only the open examples" in found.not_applicable[-1]
