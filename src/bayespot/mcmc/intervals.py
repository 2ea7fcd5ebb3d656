"""Posterior medians and equal-tailed credible intervals."""

import warnings

import numpy as np
from numpy import ndarray

CREDIBLE_LEVEL = 0.95
_INTERVAL_QUANTILES = (0.5 - CREDIBLE_LEVEL / 2, 0.5 + CREDIBLE_LEVEL / 2)


def compute_interval(draws: ndarray) -> ndarray:
    """Replace the leading draw axis by the lower and upper bound. NaN draws are ignored."""
    return _compute_quantiles(draws, _INTERVAL_QUANTILES)


def summarise_draws(draws: ndarray) -> ndarray:
    """Reduce the leading draw axis to the median, lower and upper bound, on a new last axis."""
    return np.moveaxis(_compute_quantiles(draws, (0.5, *_INTERVAL_QUANTILES)), 0, -1)


def _compute_quantiles(draws: ndarray, quantiles: tuple[float, ...]) -> ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all may be NaN
        values = np.nanquantile(draws, quantiles, axis=0)
    return values.reshape(len(quantiles), *draws.shape[1:])  # NumPy drops the axis if empty
