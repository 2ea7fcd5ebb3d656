from types import SimpleNamespace

import numpy as np
import pytest

from bayespot.foci.clusters.matching import match_clusters


def make_draws(clusters_by_draw):
    """Return the fields that matching reads. A cluster is (weight, mean of x, sd of x)."""
    snapshots = np.empty(len(clusters_by_draw), object)
    for index, clusters in enumerate(clusters_by_draw):
        weights, means, sds = np.array(clusters).T
        snapshots[index] = SimpleNamespace(
            cluster_labels=1 + np.arange(len(clusters)),
            weight=weights,
            mean=np.outer(means, [1, 0, 0]),
            covariance_cholesky=np.array([np.diag([sd, 1, 1]) for sd in sds]),
            mean_shift=np.zeros(3),
            subsample_labels=np.ones(2, np.uint8),
        )
    counts = np.array([len(clusters) for clusters in clusters_by_draw])
    return SimpleNamespace(
        lp=np.ones(len(counts)),
        cluster_count=counts,
        component_count=counts,
        background_fraction=np.ones(len(counts)),
        snapshots=snapshots,
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("split_fraction", "expected_existence"), [(0.3, [1]), (0.8, [1, 0.8])])
def test_cluster_split_in_some_draws_is_matched_independently_of_draw_order(
    seed, split_fraction, expected_existence
):
    merged, split = [(1.0, -0.3, 1.8)], [(0.6, -1.5, 1.0), (0.4, 1.5, 1.0)]
    order = np.random.default_rng(seed).permutation(200)
    draws = make_draws([split if index < 200 * split_fraction else merged for index in order])
    assert match_clusters(draws).existence == pytest.approx(expected_existence)
