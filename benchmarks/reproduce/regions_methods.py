"""The methods that both studies of regions compare, behind one call."""

import time

import numpy as np
from scipy import ndimage

import bayespot
from benchmarks.study import run_silently

from .regions_competitors import COMPETITORS
from .regions_scores import score_labels

DEFAULT_METHOD = "bayespot"
# Keywords of `find_regions`.
BAYESPOT_OPTIONS = {
    DEFAULT_METHOD: {},
    "piecewise": {"model": "piecewise"},
    "paper's set-up": {
        "model": "piecewise",
        "priors": "paper",
        "kernel": "wendland",
        "harmonics": 5,
        "iterations": 1000,  # of fixed length, as there, and with as many proposals
    },
    "BFSP-1": {"model": "piecewise", "min_regions": 1, "max_regions": 1},
}
SLOW_METHODS = ("piecewise", "paper's set-up")
METHODS = [*BAYESPOT_OPTIONS, *COMPETITORS]


def allows_zero_regions(method):
    return not BAYESPOT_OPTIONS.get(method, {}).get("min_regions")


def run_bayespot(method, case, seed):
    options = {"spacing": case.spacing, "rng": seed, **BAYESPOT_OPTIONS[method]}
    return run_silently(bayespot.find_regions, case.image, case.mask, **options)


def score_method(method, case, seed):
    """Return a row of scores, with the flat indices of the detected pixels under `found`.

    A competitor's regions are the 8-connected components of its higher class.
    """
    start = time.perf_counter()
    if method in BAYESPOT_OPTIONS:
        result = run_bayespot(method, case, seed)
        labels, count = result.labels, result.count
        diagnostics = {
            "converged": int(result.converged),
            "certainty": result.count_probabilities.max(),
        }
    else:
        is_high = np.zeros_like(case.mask)
        is_high[case.mask] = COMPETITORS[method](case.image[case.mask], case.mask, seed)
        labels, count = ndimage.label(is_high, np.ones((3, 3)))
        diagnostics = {"converged": np.nan, "certainty": np.nan}
    return {
        "method": method,
        "seconds": time.perf_counter() - start,
        "count": count,
        **diagnostics,
        **score_labels(labels, case.truth, case.mask),
        "found": np.flatnonzero(labels),
    }
