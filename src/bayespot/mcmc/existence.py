"""Existence: the posterior inclusion probability of a region or cluster matched across draws."""

import numpy as np
from numpy import ndarray

EXISTENCE_THRESHOLD = 0.5  # the minimum that is reported
RANKING_DECIMALS = 2  # smaller differences in existence are Monte Carlo error
_BATCH_COUNT = 16
_MIN_STANDARD_ERRORS = 2.5


def is_near_threshold(is_present: ndarray) -> bool:
    """Test by batch means whether Monte Carlo error could move an existence across the threshold.

    `is_present` has an entry for each chain and draw.
    """
    batch_means = [batch.mean() for batch in np.array_split(is_present.ravel(), _BATCH_COUNT)]
    standard_error = np.std(batch_means, ddof=1) / np.sqrt(_BATCH_COUNT)
    distance = abs(is_present.mean() - EXISTENCE_THRESHOLD)
    return bool(distance < _MIN_STANDARD_ERRORS * standard_error)
