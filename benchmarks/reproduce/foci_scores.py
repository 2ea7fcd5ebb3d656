"""How well labels recover the simulated clusters, by the measures of Ray et al., section 3.1."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score


def score_labels(labels, truth):
    """Each true cluster, from 0, is matched with at most one found cluster, from 1.

    The paper's accuracy counts true positives and true negatives. `correct` counts only the first.
    """
    count, size = truth.max() + 1, len(truth)
    overlap = np.zeros((count, labels.max() + 1 + count))  # the extra columns mean no match
    np.add.at(overlap, (truth, labels), 1)
    overlap = overlap[:, 1:]
    rows, matches = linear_sum_assignment(overlap, maximize=True)
    cluster_sizes, true_positives = np.bincount(truth), overlap[rows, matches]
    false_positives = np.where(true_positives > 0, overlap.sum(axis=0)[matches] - true_positives, 0)
    true_negatives = size - cluster_sizes - false_positives
    singleton_labels = np.where(
        labels > 0, labels, -np.arange(size)
    )  # each unclustered focus is a singleton
    return {
        **{f"sensitivity_{k}": value for k, value in enumerate(true_positives / cluster_sizes, 1)},
        **{
            f"specificity_{k}": value
            for k, value in enumerate(true_negatives / (size - cluster_sizes), 1)
        },
        "accuracy": (true_positives + true_negatives).mean() / size,
        "correct": true_positives.sum() / size,
        "adjusted_rand": adjusted_rand_score(truth, singleton_labels),
    }
