import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayespot.mcmc.diagnostics import (
    DEFAULT_CRITERIA,
    compute_count_disagreement,
    compute_diagnostics,
)


def test_constant_chains_that_differ_fail_with_finite_diagnostics():
    agreeing, split = np.full((4, 200), 2), np.repeat([[2], [2], [2], [3]], 200, axis=1)
    assert compute_count_disagreement(agreeing) == 0 and compute_count_disagreement(split) == 1
    diagnostics = compute_diagnostics({"count": split}, {"count": 1.0}, DEFAULT_CRITERIA)
    assert "chains disagree on the count" in diagnostics.problems
    assert np.isfinite([*diagnostics.rhat.values(), *diagnostics.ess.values()]).all()


@settings(derandomize=True, database=None, deadline=None)
@given(arrays(int, (2, 12), elements=st.integers(0, 4)))
def test_count_disagreement_of_two_chains_is_total_variation_distance(counts):
    first, second = ((row[:, None] == np.arange(5)).mean(axis=0) for row in counts)
    assert np.isclose(compute_count_disagreement(counts), np.abs(first - second).sum() / 2)
