"""Simulated points for the foci tests."""

import numpy as np

PAIR_CENTRES = np.array([(-30.0, -20, 0), (30, 10, 20)])
PAIR_LABELS = np.arange(160) // 80
PAIR_STUDIES = np.arange(160) % 16
IS_SHIFTED = PAIR_STUDIES < 8


def sample_normal_clusters(centres, cluster_size=60, sd=1.0, seed=0):
    """Return points from isotropic normal clusters, and each point's index into `centres`."""
    true_labels = np.repeat(np.arange(len(centres)), cluster_size)
    noise = np.random.default_rng(seed).normal(0, sd, (len(true_labels), len(centres[0])))
    return np.array(centres, float)[true_labels] + noise, true_labels


def sample_cluster_pair(sds=(3, 3)):
    """Return two clusters, shifted on each axis by 3 where IS_SHIFTED and by -3 elsewhere."""
    noise = np.random.default_rng(0).normal(0, np.array(sds)[PAIR_LABELS, None], (160, 3))
    return PAIR_CENTRES[PAIR_LABELS] + noise + 6 * IS_SHIFTED[:, None] - 3
