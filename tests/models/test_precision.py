from random import Random

from hypothesis import given
from hypothesis import strategies as st

from coherence.models.precision import is_stable, probabilities


@given(st.integers(0, 10**6))
def test_no_error_within_the_doubt_changes_a_settled_answer(seed):
    def outcome(logits):
        shares = probabilities(logits)
        second, top = sorted(shares)[-2:]
        return shares.index(top), top - second >= 0.5

    rng = Random(seed)
    for _ in range(50):
        logits = [rng.gauss(0, 1.5) for _ in range(rng.randint(2, 4))]
        moved = [logit + rng.choice([0, 0.25]) for logit in logits]
        assert not is_stable(probabilities(logits), 0.25, [0.5]) or outcome(logits) == outcome(moved)
    assert is_stable([0.99, 0.01], 0.25, [0.5])


def test_a_margin_of_exactly_the_bound_is_unstable():
    margins = ([step / 64 + 0.25, step / 64, -3.0] for step in range(-128, 128))
    assert not any(is_stable(probabilities(logits), 0.25, []) for logits in margins)
