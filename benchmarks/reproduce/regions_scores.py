"""Scoring detected regions against the truth, and summarising many cases."""

import numpy as np

PIXEL_SCORES = ["sensitivity", "specificity", "dice"]


def score_labels(labels, truth, mask):
    """Truth outside the mask counts as missed, and background outside it is ignored.

    `best_dice` is that of the best single region, so it ignores other hot spots.
    With no truth, there is only specificity.
    """
    is_detected, size = labels > 0, truth.sum() or np.nan
    true_positives, sizes = (
        np.bincount(values, minlength=labels.max() + 2)[1:]
        for values in (labels[truth], labels.ravel())
    )
    return {
        "sensitivity": true_positives.sum() / size,
        "specificity": 1 - is_detected[mask & ~truth].mean(),
        "dice": 2 * true_positives.sum() / (sizes.sum() + size),
        "best_dice": (2 * true_positives / (sizes + size)).max(),
    }


def summarise_scores(rows, groups, columns):
    """Return means by group, but the median time, since a process's first fit loads code."""
    means = {name: (name, "mean") for name in [*columns, "converged"]}
    return (
        rows.groupby(groups, sort=False)
        .agg(images=("count", "size"), **means, median_seconds=("seconds", "median"))
        .reset_index()
    )
