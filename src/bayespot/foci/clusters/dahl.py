"""Dahl's least-squares estimate of a partition, without an n × n matrix."""

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.mcmc.draws import select_evenly_spaced

_MAX_CANDIDATE_DRAWS = 100  # the cost is quadratic in this


def find_least_squares_draw(labels: ndarray) -> int:
    """Return the row of (draw, item) `labels` that is closest to the mean co-clustering matrix.

    An item with label 0 is co-clustered with no other item.
    """
    candidates = select_evenly_spaced(len(labels), _MAX_CANDIDATE_DRAWS)
    pair_counts = _count_common_pairs(labels[candidates], int(labels.max()) + 1)
    return int(candidates[(np.diag(pair_counts) - 2 * pair_counts.mean(axis=1)).argmin()])


@jit
def _count_common_pairs(labels: ndarray, label_count: int) -> ndarray:
    """Count, for each two draws, the pairs of items that are co-clustered in both."""
    pair_counts = np.zeros((len(labels), len(labels)))
    contingency_table = np.zeros((label_count, label_count), np.int64)
    for a in range(len(labels)):
        for b in range(a + 1):
            first, second, count = labels[a], labels[b], 0
            for i in range(len(first)):
                count += contingency_table[first[i], second[i]] * (first[i] > 0) * (second[i] > 0)
                contingency_table[first[i], second[i]] += 1
            for i in range(len(first)):
                contingency_table[first[i], second[i]] = 0
            pair_counts[a, b] = pair_counts[b, a] = count
    return pair_counts
