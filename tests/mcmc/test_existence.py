import numpy as np
import pytest

from bayespot.mcmc.existence import is_near_threshold


@pytest.mark.parametrize(
    ("existence", "run_length", "expected"),
    [(0.5, 1, True), (0.6, 1, False), (0.6, 100, True), (0.95, 100, False), (1.0, 1, False)],
)
def test_margin_around_threshold_grows_with_autocorrelation(existence, run_length, expected):
    run_count = 2000 // run_length
    is_present = np.random.default_rng(0).permutation(run_count) < existence * run_count
    assert is_near_threshold(is_present.repeat(run_length).reshape(4, -1)) == expected
