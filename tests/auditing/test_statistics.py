import numpy as np
import pytest
from sklearn import metrics

from coherence.auditing.baselines import score
from tests.auditing.support import corpus_of, counts, pairs
from tests.support import write_lines


@pytest.mark.parametrize("seed", range(3))
def test_scores_are_scikit_learns(tmp_path, seed):
    corpus, rng = corpus_of(tmp_path, pairs(80, seed=seed)), np.random.default_rng(seed)
    answers = np.where(rng.random(80) < 0.4, corpus.gold, rng.integers(3, size=80))
    found = score(corpus, answers)
    assert found.accuracy.value == pytest.approx(metrics.accuracy_score(corpus.gold, answers))
    assert found.macro_f1.value == pytest.approx(metrics.f1_score(corpus.gold, answers, average="macro"))
    assert found.mcc.value == pytest.approx(metrics.matthews_corrcoef(corpus.gold, answers))
    assert [item.value for item in found.f1.values()] == pytest.approx(
        metrics.f1_score(corpus.gold, answers, average=None)
    )


def test_baselines_by_hand(cli, tmp_path):
    records = [
        item | {"label": "entailment" if i < 30 else "not_entailment"} for i, item in enumerate(pairs(40))
    ]
    found = cli("audit", "baselines", write_lines(tmp_path / "d.jsonl", records), "--json").json["baselines"]
    assert counts(found["majority"]["accuracy"]) == (30, 40)
    assert found["majority"]["macro_f1"]["value"] == pytest.approx((2 * 30 / 70 + 0) / 2)
    assert found["majority"]["mcc"]["value"] == 0
    assert found["random"]["accuracy"]["value"] == pytest.approx(0.5)
    assert found["by_frequency"]["accuracy"]["value"] == pytest.approx(0.75**2 + 0.25**2)
