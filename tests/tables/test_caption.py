"""The caption."""

import coherence
from tests.reporting.support import dialogues, save_run
from tests.tables.support import SIMPLE, cells, save_unparsed


def test_the_caption_has_the_signature(cli, table, rows, bert):
    signature = cli("rescore", bert, "--json").json["signature"]
    caption = table("t.csv", SIMPLE, *rows, "--caption").out
    assert caption.startswith("Strict and lenient coherence (Storks and Chai, 2021) on 10 annotated examples")
    assert caption.endswith(f"Signature: {signature}.\n")
    assert caption in table("t.csv", SIMPLE, *rows).err


def test_runs_that_lack_a_figure_say_so(cli, tmp_path, story_runs):
    bare = save_run(tmp_path / "bare", "cw", [one | {"evidence": None} for one in dialogues(2)])
    result = cli("table", "--row", bare)
    assert cells(result.out)["bare"] == ["- (50.0)", "-", "-"]
    assert "no example with annotated evidence" in result.err
    result = cli("table", "--row", story_runs / "emnlp2021", "--intervals")
    assert ["[" in cell for cell in cells(result.out)["emnlp2021"]] == [True, False, False]
    assert "Coherence has no interval, as under emnlp2021" in result.err


def test_the_caption_says_where_the_best_is_no_better_than_text_blind(tmp_path, bert):
    """Always entailed gets 100, 0 and 66.7. This run gets 0, 0 and 33.3."""
    wrong = coherence.table(rows=save_run(tmp_path / "run", "ww"), bold=True).caption
    assert "The best accuracy is below the text-blind baseline, 100.0." in wrong
    assert "The best strict coherence only equals the text-blind baseline, 0.0." in wrong
    assert "The best lenient coherence is below the text-blind baseline, 66.7." in wrong
    assert "baseline" not in coherence.table(rows=bert, figures="strict,lenient", bold=True).caption


def test_a_better_figure_from_elsewhere_is_the_best(table, tmp_path):
    arguments = f"--row=X={save_run(tmp_path / 'run', 'ww')}", "--caption", "--allow-mixed"
    caption = table("t.csv", "M,Acc,Strict Coh.,Lenient Coh.\nX,0.0,,\nY,9.0,5.0,50.0\n", *arguments).out
    assert ("best strict" in caption, "best lenient coherence is below" in caption) == (False, True)


def test_the_caption_counts_the_clusters_or_says_that_there_is_one(tmp_path, bert):
    def caption(**rows):
        return coherence.table(rows=rows, intervals=True, format="latex").caption

    assert r"Square brackets hold 95\% intervals over 10 clusters, by id." in caption(A=bert)
    one_text = coherence.rescore(bert, cluster="label")
    assert "No interval can be given, as the examples form only 1 cluster, by label." in caption(A=one_text)
    assert "Square brackets" not in caption(A=one_text)
    assert r"by id, for A. No interval can be given for B\_1, as" in caption(A=bert, B_1=one_text)


def test_the_caption_and_a_model_card_count_the_unparsed_replies(cli, table, tmp_path):
    unparsed = save_unparsed(tmp_path / "run")
    said = "6 of the 12 replies of X could not be parsed, and count as wrong."
    assert said in cli("table", f"--row=X={unparsed}").err
    assert said in table("t.csv", "M,Acc\nX,50.0\n", f"--row=X={unparsed}", "--caption").out
    assert "unparsed_replies: 6" in cli("table", f"--row=X={unparsed}", "--format=model-index").out
