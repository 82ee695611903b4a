"""Annotating only the examples that can still change a run's strict coherence."""

from pathlib import Path

import pytest

import coherence
from coherence.annotation.open_examples import Opening
from tests.annotation.support import counts, judged, needs_server, result
from tests.support import by_span, dialogue, stories, write_lines

pytestmark = pytest.mark.usefixtures("among_the_inputs")
YES, NO = "entailment", "not_entailment"
ROWS = [(f"Claim {n}.", YES if n < 4 else NO) for n in range(6)]
"""The evidence of the first four is unit 1."""


def write_rows(rows=ROWS):
    lines = ["premise,hypothesis,label", *(f"One. Two. Six.,{claim},{label}" for claim, label in rows)]
    Path("labels.csv").write_text("\n".join(lines))
    return "labels.csv"


def run_of(name, needs, **options):
    """A model that finds claim n entailed wherever a span has the unit `needs[n]`."""

    def entailed(span):
        return span["first"] <= needs.get(int(span["hypothesis"][6]), -1) <= span["last"]

    def model(spans):
        return [YES if entailed(span) else NO for span in spans]

    run = coherence.score(write_rows(), model, **{"all_spans": True} | options)
    run.save(name)
    return run


def test_open_examples_are_found_by_their_text_and_counted_among_their_runs():
    runs = {"a": run_of("a", {0: 1}, limit=2), "b": run_of("b", {2: 1, 3: 0}, limit=5)}
    dataset = coherence.read(write_rows([("Claim 9.", YES), *ROWS[::-1]]))
    opening = Opening.of(dataset, runs)
    assert (opening.ids, opening.among([]), opening.among(dataset.examples[:1])) == ({"7", "5", "4"}, 5, 6)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[1:], [], "for 1 open example of the run a ('1'), labels.csv lacks the text"),
        (ROWS, ["--units", "whole"], "splits it into other units"),
        ([("Claim 0.", NO)], [], "labels.csv has another label"),
        (ROWS, ["--suggest", "a"], "give at most one of"),
        (ROWS, ["--review"], "give at most one of"),
        (ROWS, ["--all-examples"], "either --open-for or --all-examples"),
    ],
)
def test_what_could_narrow_no_bound_is_refused(rows, options, message, cli):
    run_of("a", {0: 1})
    assert message in cli("studio", "push", write_rows(rows), "--open-for", "a", *options).err


def test_a_run_without_bounds_is_refused_with_the_command_that_gives_them(cli):
    run_of("a", {0: 1}, all_spans=False)
    refused = cli("studio", "push", "labels.csv", "--open-for", "a").err
    assert "`coherence score labels.csv --model MODEL --all-spans --out RUN`" in refused
    tales = [stories(evidence=None)]
    run = coherence.score(tales, lambda spans: [[0.1, 0.9]] * len(spans), all_spans=True)
    with pytest.raises(coherence.CoherenceError, match="--all-spans --threshold"):
        coherence.push(tales, open_for=run)


def test_where_nothing_is_open_no_server_is_needed():
    pushed = coherence.push(write_rows(), open_for=[run_of("a", {}), run_of("b", {4: 1})])
    assert "Nothing was pushed" in repr(pushed)
    assert [pushed.to_dict()[key] for key in ("project", "created", "not_open")] == [None, 0, 6]


@pytest.mark.parametrize(("among", "chosen"), [(3, True), (2, False)])
def test_agreement_on_open_examples_is_no_ceiling_until_all_are_annotated(among, chosen, cli):
    given = {"annotations": [judged(who, YES, [[1]]) for who in "ab"]}
    file = write_lines(Path("pulled.jsonl"), [dialogue("x", open_among=among) | given, dialogue("y") | given])
    printed = cli("agreement", file)
    assert ("ceiling" not in printed.out, "no figure is that of their data" in printed.err) == (chosen,) * 2
    assert coherence.agreement(file).to_dict()["chosen"] is chosen
    assert ("--evidence gold.jsonl" in cli("merge", file, "-o", "gold.jsonl").out) is chosen


def test_open_examples_are_no_sample_before_they_are_merged_either():
    pulled = dialogue("x", evidence=None, open_among=3, annotations=[judged("a", YES, [[1]])])
    with pytest.raises(coherence.CoherenceError, match="no sample of their data"):
        coherence.score([pulled], by_span({}, YES))
    # Until an open example has evidence, the annotated ones beside it are as good a sample as before.
    run = coherence.score([pulled, dialogue("y")], by_span({}, YES))
    assert (run.to_dict()["chosen"], run.strict, run.lenient) == (False, 0, pytest.approx(4 / 6))


@needs_server
def test_the_bounds_narrow_as_answers_are_pulled_until_they_meet(push, pull, studio, cli, tmp_path):
    people = studio.new_user(), studio.new_user()

    def annotate(*claims):
        for task in studio.tasks(project):
            for by in people if int(task["data"]["coherence_text"][6]) in claims else ():
                studio.submit(task["id"], result(YES, [1]), by=by)
        assert pull(project)[0].err == ""
        coherence.merge(tmp_path / "pulled.jsonl", "gold.jsonl", overwrite=True)

    def sixths(run):
        figures = coherence.rescore(run, evidence="gold.jsonl").to_dict()
        return [round(6 * bound) for bound in figures["strict_bounds"]]

    # Both are right on the two that are not entailed, and coherent wherever they need unit 1.
    run_of("a", {1: 1, 3: 0}), run_of("b", {1: 1, 2: 1})
    first = push("labels.csv", "--open-for", "a")
    project = first.json["project"]
    assert (counts(first), first.json["not_open"], studio.ids(project)) == ((2, 0, 0), 4, ["2", "4"])
    annotate(1)
    assert sixths("a") == [3, 4]
    assert "no sample of their data" in cli("score", "gold.jsonl", "--predictions", "a/predictions.jsonl").err

    write_rows([("Claim 9.", NO), *ROWS])  # claim 2 is now in row 4, which is claim 3's id in the project
    assert counts(push("labels.csv", "--open-for", "b")) == (1, 0, 2)
    assert counts(push("labels.csv")) == (0, 0, 3)
    assert "leave out --suggest" in push("labels.csv", "--suggest", "a").err
    for task in studio.tasks(project):
        assert (task["predictions"], "Given label" in task["data"]["coherence_notice"]) == ([], True)
    annotate(2, 3)
    assert [coherence.rescore(run, evidence="gold.jsonl").strict for run in "ab"] == [3 / 6, 4 / 6]
    export = studio.api("GET", f"projects/{project}/export?exportType=JSON_MIN")
    assert [record["open_among"] for record in coherence.merge(export).records] == [6] * 3

    assert counts(push("labels.csv", "--all-examples")) == (4, 0, 3)
    assert sum("open_among" in record for record in pull(project)[1]) == 3
    assert "a project of their own with --title" in push("labels.csv", "--open-for", "a").err
