import numpy as np
import pytest

from bayespot.foci.clusters.dahl import find_least_squares_draw


@pytest.mark.parametrize("seed", range(5))
def test_least_squares_draw_is_closest_to_mean_co_clustering_matrix(seed):
    labels = np.random.default_rng(seed).integers(0, 4, (30, 25), np.uint8)
    is_co_clustered = (labels[:, None] == labels[..., None]) & (labels[:, None] > 0)
    is_co_clustered &= ~np.eye(25, dtype=bool)
    losses = ((is_co_clustered - is_co_clustered.mean(axis=0)) ** 2).sum(axis=(1, 2))
    assert losses[find_least_squares_draw(labels)] == pytest.approx(losses.min())
