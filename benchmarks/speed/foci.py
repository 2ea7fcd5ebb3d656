"""The foci and points that are timed."""

import numpy as np
import pandas as pd

from bayespot.simulate import brain_foci

from .timing import time_cases


def simulate_blobs(size, count, ndim):
    rng = np.random.default_rng(size)
    centres = 8 * rng.permutation(np.argwhere(np.ones((6,) * ndim)))[:count]
    return _make_table(rng.choice(centres, size) + rng.standard_normal((size, ndim)))


def simulate_shifted_studies():
    study = np.arange(500) % 50
    return (simulate_blobs(500, 3, 3) + 3 * (study < 25)[:, None]).assign(study=study)


def simulate_squares(size):
    """Simulate two uniform squares, which need many normal components."""
    rng = np.random.default_rng(size)
    return _make_table(rng.random((size, 2)) + 1.3 * rng.integers(2, size=(size, 1)))


def _make_table(points):
    return pd.DataFrame(points, columns=list("xyz"[: points.shape[1]]))


CASES = {
    "500 points, 3 clusters, 50 studies": simulate_shifted_studies,
    "600 brain foci, 4 clusters": lambda: brain_foci(50, rng=7),
    "5,000 points, 2 flat squares": lambda: simulate_squares(5000),
    "10,000 points, 20 clusters": lambda: simulate_blobs(10_000, 20, 2),
    "100,000 points, 20 clusters": lambda: simulate_blobs(100_000, 20, 2),
    "12,000 brain foci, 4 clusters": lambda: brain_foci(1000, rng=7),
    "60,000 brain foci, 4 clusters": lambda: brain_foci(5000, rng=7),
}


def run_study(study):
    study.write_table("foci", time_cases(study, "foci", CASES))
