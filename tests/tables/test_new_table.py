"""New tables, and model cards."""

import csv
import io
import statistics

import pytest
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import coherence
from coherence.tables.markup import Markdown
from tests.reporting.support import BERT, ROBERTA, as_sampled, dialogues, save_run
from tests.tables.support import cells


def test_a_new_table_has_the_baselines_and_can_be_updated(cli, table, rows):
    written = cli("table", *rows).out
    assert written == (
        "| Model      | Accuracy (%) | Strict Coherence (Δ; %) | Lenient Coherence (Δ; %) |\n"
        "| ---------- | -----------: | ----------------------: | -----------------------: |\n"
        "| Majority   |        100.0 |                       - |                        - |\n"
        "| Text-blind |        100.0 |                     0.0 |                     66.7 |\n"
        "| BERT       |         80.0 |            40.0 (-40.0) |              78.3 (-1.7) |\n"
        "| RoBERTa    |         90.0 |            70.0 (-20.0) |               90.0 (0.0) |\n"
    )
    for kind, name in {"markdown": "t.md", "latex": "t.tex", "csv": "t.csv", "tsv": "t.tsv"}.items():
        written = cli("table", *rows, "--format", kind).out
        assert table(name, written, *rows).out == written


def test_seeds_give_the_mean_and_the_sample_deviation(cli, tmp_path):
    for seed, pattern in enumerate((BERT, ROBERTA, "c" * 10)):
        save_run(tmp_path / f"seed-{seed}", pattern)
    assert round(statistics.stdev([47 / 0.6, 90, 100]), 1) == 10.8
    result = cli("table", "--row", f"X={tmp_path}/seed-*")
    assert cells(result.out)["X"] == ["90.0 ± 10.0", "70.0 ± 30.0 (-20.0)", "89.4 ± 10.8 (-0.6)"]
    assert "standard deviation of 3 runs" in result.err


def test_the_interval_of_seeds_pairs_their_examples(cli, tmp_path):
    """Each example is right under exactly one seed, so the interval is narrower than one seed's."""
    save_run(tmp_path / "seed-0", "ccww")
    save_run(tmp_path / "seed-1", "ccww", dialogues(4)[::-1])
    written = cli("table", "--row", f"X={tmp_path}/seed-*", "--intervals").out
    assert cells(written)["X"][1] == "50.0 ± 0.0 (0.0) [25.4, 74.6]"


def test_other_signatures_are_refused_or_marked(cli, bert, roberta, old_protocol):
    arguments = ["table", "--row", f"Old={old_protocol}", "--row", f"A={bert}", "--row", f"B={roberta}"]
    refused = cli(*arguments)
    assert (refused.status, refused.out) == (1, "")
    assert "'A' and 'Old' differ in protocol (stated against emnlp2021), so" in refused.err
    marked = cli(*arguments, "--allow-mixed", "--bold")
    assert cells(marked.out)["Old"][:2] == ["90.0†", "70.0 (-20.0)†"]
    assert cells(marked.out)["B"][:2] == ["**90.0**", "**70.0** (-20.0)"]
    assert "†Not comparable: `protocol:emnlp2021`" in marked.err
    seeds = cli("table", "--row", f"A={bert}", "--row", f"A={old_protocol}", "--allow-mixed")
    assert "cannot be averaged" in seeds.err


def test_sampled_figures_are_marked(cli, bert, tmp_path):
    result = cli("table", "--row", f"X={as_sampled(bert, tmp_path / 'sampled')}")
    assert cells(result.out)["X"] == ["80.0", "≤40.0 (-40.0)", "≈78.3 (-1.7)"]
    assert "upper bound" in result.err


@pytest.mark.parametrize("kind", ["csv", "tsv"])
@pytest.mark.parametrize(
    ("name", "written"),
    [("=SUM(A1)", "'=SUM(A1)"), ("+x", "'+x"), ("-x", "'-x"), ("@x", "'@x"), ('a,"b"\tc', 'a,"b" c')],
)
def test_a_name_cannot_become_a_formula(cli, bert, kind, name, written):
    text = cli("table", f"--row={name}={bert}", "--format", kind).out
    assert list(csv.reader(io.StringIO(text), delimiter="," if kind == "csv" else "\t"))[-1][0] == written


@given(st.text("ab \\`*_[]()<>|~&#;!$é", min_size=1).map(lambda name: " ".join(name.split())).filter(bool))
def test_any_name_reads_as_it_was_given_in_markdown(name):
    written = Markdown().table([[["Model", "Accuracy"]], [[Markdown().escape(name), "80.0"]]])
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(written)
    read = [[(child.type, child.content) for child in token.children] for token in tokens if token.children]
    assert read[2:] == [[("text", name)], [("text", "80.0")]]


def test_the_hubs_own_parser_reads_the_model_index(cli, bert):
    name = "yes: #1 {x}"
    block = cli("table", f"--row={name}={bert}", "--format", "model-index").out
    card = ModelCard(f"---\n{block}---\n").data
    assert card.model_name == name
    assert [(one.metric_type, one.metric_value, one.dataset_name) for one in card.eval_results] == [
        ("accuracy", 0.8, "dogs"),
        ("strict_coherence", 0.4, "dogs"),
        ("lenient_coherence", 0.783333, "dogs"),
    ]
    assert card.eval_results[1].metric_args["signature"].startswith("protocol:stated|")


def test_a_model_index_is_of_one_model_and_replaces_no_card(cli, rows, tmp_path):
    assert "one model" in cli("table", *rows, "--format", "model-index").err
    (card := tmp_path / "README.md").write_text("My card")
    assert cli("table", *rows[:2], "--format", "model-index", "-o", card).status == 1
    assert card.read_text() == "My card"


def test_a_new_table_has_the_chosen_figures(reader):
    result = coherence.table(rows={"R": reader}, format="csv", figures="EM,f1,strict", compact=True)
    assert result.text == "Model,EM,F1,Strict Coh.\nText-blind,-,-,0.0\nR,50.0,83.3,50.0\n"
    assert "EM and F1 are on all 2 labelled examples." in result.caption
    assert result.to_dict()["rows"][0]["f1"] == pytest.approx(5 / 6)
