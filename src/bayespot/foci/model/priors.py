"""The model's hyperparameters. docs/foci-model.md defines the symbols and justifies the values."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

MAX_COMPONENTS = 250
MAX_GROUPS = 250
_PLAIN_SHIFT_LIMIT = 0.1  # as a fraction of the data's range, as in the paper
_BRAIN_SHIFT_SD_MM = 3.0
_RELATIVE_INTENSITY_CUTOFF = 1e-3  # as a fraction of the background's typical density


class Priors(NamedTuple):
    """The hyperparameters. Vectors have three entries for any `ndim`; unused axes are 0."""

    ndim: int
    centre_min: ndarray  # a component's centre μ is uniform between these corners
    centre_max: ndarray
    wishart_scales: ndarray  # its Σ is inverse-Wishart with scale ψ I, and ψ one of these
    degrees_of_freedom: float  # of that inverse-Wishart
    shift_sd: float  # τ: a group's shift is normal, truncated at ± shift_limit; 0 for no shifts
    shift_limit: float
    stratum_concentrations: ndarray  # of the Dirichlet prior on the background's strata
    intensity_cutoff: float  # a component's intensity is treated as 0 below this
    max_components: int
    mean_components: float  # λ, of the Poisson prior
    background_concentration: float  # of the Dirichlet prior on the weights π
    component_concentration: float  # likewise, for each component
    stick_count: int = 6  # sub-clusters that are sampled; the remainder is integrated out
    within_fraction: float = 0.85  # the fraction of Σ that lies within sub-clusters
    dp_concentrations: ndarray = np.array([5.0, 15.0, 50.0, 150.0])  # the values of αₖ
    shift_concentrations: ndarray = np.array([0.1, 0.3, 1.0, 3.0])  # the values of αₚ


class NoisePrior(NamedTuple):
    """The inverse-gamma prior on a σ² that is common to all components."""

    shape: float
    scale: float


def make_plain_priors(
    ndim: int, half_ranges: ndarray, focus_count: int, has_shifts: bool, typical_density: float
) -> Priors:
    """Return the priors for points within ± `half_ranges`, whose longest range is 1.

    `typical_density` is the background's.
    """
    degrees_of_freedom = ndim + 3.0
    centre_max = np.where(np.arange(3) < ndim, half_ranges + _PLAIN_SHIFT_LIMIT, 0.0)
    return Priors(
        ndim=ndim,
        centre_min=-centre_max,
        centre_max=centre_max,
        # Standard deviations from 35% down to 0.009% of the range.
        wishart_scales=degrees_of_freedom * 0.5 ** np.arange(3.0, 28.0),
        degrees_of_freedom=degrees_of_freedom,
        shift_sd=_PLAIN_SHIFT_LIMIT / 2 * has_shifts,
        shift_limit=_PLAIN_SHIFT_LIMIT,
        stratum_concentrations=np.ones(1),
        background_concentration=1.0,
        # With 1, chains mix slowly, because of narrow components on two or three points.
        component_concentration=3.0,
        intensity_cutoff=_RELATIVE_INTENSITY_CUTOFF * typical_density,
        max_components=_compute_max_components(focus_count),
        mean_components=_compute_mean_components(focus_count),
    )


def make_brain_priors(
    bounding_box: ndarray,
    stratum_count: int,
    focus_count: int,
    has_shifts: bool,
    typical_density: float,
) -> Priors:
    """Return the priors for foci in mm. `bounding_box` is the brain's, of shape (2, 3)."""
    degrees_of_freedom, component_sds_mm = 15.0, np.geomspace(3.5, 10.0, 6)
    return Priors(
        ndim=3,
        centre_min=bounding_box[0],
        centre_max=bounding_box[1],
        wishart_scales=degrees_of_freedom * component_sds_mm**2,
        degrees_of_freedom=degrees_of_freedom,
        shift_sd=_BRAIN_SHIFT_SD_MM * has_shifts,
        shift_limit=3 * _BRAIN_SHIFT_SD_MM,
        stratum_concentrations=np.ones(stratum_count),
        # On average, the background has the same weight as all the components together.
        background_concentration=_compute_mean_components(focus_count),
        component_concentration=1.0,
        intensity_cutoff=_RELATIVE_INTENSITY_CUTOFF * typical_density,
        max_components=_compute_max_components(focus_count),
        mean_components=_compute_mean_components(focus_count),
    )


def _compute_max_components(focus_count: int) -> int:
    return min(10 + 2 * math.isqrt(focus_count), MAX_COMPONENTS)


def _compute_mean_components(focus_count: int) -> float:
    """Return λ. It is large, because chains with few components remain in one mode."""
    return min(math.sqrt(focus_count) / 2, MAX_COMPONENTS / 2)
