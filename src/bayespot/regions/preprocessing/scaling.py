"""Standardising an image's values to the scale on which the priors are stated."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import ndimage

from bayespot.errors import InputError
from bayespot.regions.geometry.sites import Sites, rasterise_values

MIN_PROBABILITY_CONTRAST = 0.05
_PROBABILITY_RANGE = (-0.05, 1.05)  # interpolation overshoots 0 and 1
_SCALE_FACTOR = 0.7  # the unit of the standard scale, in gradient-weighted sds

# The noise floor, in background sds, is linear in the inverse gradient kurtosis between two knots.
_NOISE_FLOOR_KNOTS, _NOISE_FLOOR_FACTORS = (0.5, 0.8), (1.05, 0.6)
# The noise autocorrelation score is the product of two ramps from 0 to 1, over these intervals.
_CORRELATION_RAMP, _INVERSE_KURTOSIS_RAMP = (0.55, 0.7), (0.55, 0.75)
# Fractions of `min_contrast`, by ndim: smoothing attenuates a small region more in 3-D.
_BACKGROUND_THRESHOLD = {2: 0.5, 3: 0.3}
_BACKGROUND_WINDOW = 3  # bins

# Lesions fill little of a volume, so noise sets its scale, and it has many random peaks. The
# minimum contrast, in sds of the smoothed background, is slope × √log(site count), up to a cap.
_NOISE_THRESHOLD_SLOPE, _MAX_NOISE_THRESHOLD = 2.1, 6.8
_NORMAL_QUANTILE_GAPS = (0.97, 0.674, 0.674)  # between the 5%, 25%, 50% and 75% quantiles
_SMOOTHING_SD = 1.0  # bins
_COMPONENT_THRESHOLD = 0.8  # a fraction of `min_contrast`


class Scaling(NamedTuple):
    """The affine map: value = offset + sign × scale × standardised value."""

    offset: float
    scale: float
    sign: float
    min_contrast: float  # on the standard scale
    has_absolute_min_contrast: bool  # `min_contrast` is set by MIN_PROBABILITY_CONTRAST
    is_noise_limited: bool  # `min_contrast` is set by the sd of the smoothed background

    def standardise_values(self, values: ndarray) -> ndarray:
        return (values - self.offset) / (self.sign * self.scale)


class BackgroundNoise(NamedTuple):
    sd_floor: float  # a lower bound on σ₀
    autocorrelation_score: float  # from 0 to 1, where 1 is smooth and stationary noise


def is_probability_range(value_range: tuple[float, float]) -> bool:
    return _PROBABILITY_RANGE[0] <= value_range[0] and value_range[1] <= _PROBABILITY_RANGE[1]


def infer_value_type(
    requested_type: str, direction: str, value_range: tuple[float, float], image_name: str
) -> str:
    """Resolve the `values` keyword, `requested_type`, to "probability" or "intensity"."""
    is_in_range = is_probability_range(value_range)
    if requested_type == "probability" and not is_in_range:
        raise InputError(
            f"{image_name}: its values range from {value_range[0]:.4g} to {value_range[1]:.4g}, so "
            "they are not probabilities. Rescale them to between 0 and 1, or set "
            "values='intensity'."
        )
    if requested_type != "auto":
        return requested_type
    return "probability" if is_in_range and direction == "high" else "intensity"


def estimate_scaling(
    sites: Sites, values: ndarray, value_type: str, direction: str, default_min_contrast: float
) -> Scaling:
    """Estimate the scaling. `default_min_contrast`, on the standard scale, may be increased."""
    edge_scale = _estimate_edge_scale(sites, values) if np.ptp(values) > 0 else 0.0
    absolute_floor = MIN_PROBABILITY_CONTRAST if value_type == "probability" else 0.0
    offset, sign = float(np.median(values)), 1.0 if direction == "high" else -1.0
    scale = max(edge_scale, absolute_floor) or 1.0
    noise_threshold = 0.0
    if sites.ndim == 3:
        sd_count = _NOISE_THRESHOLD_SLOPE * math.sqrt(math.log(len(values)))
        background_sd = _estimate_smoothed_background_sd(sites, sign * (values - offset))
        noise_threshold = min(sd_count, _MAX_NOISE_THRESHOLD) * background_sd
    min_contrast = max(default_min_contrast * scale, noise_threshold, absolute_floor)
    return Scaling(
        offset=offset,
        scale=scale,
        sign=sign,
        min_contrast=min_contrast / scale,
        has_absolute_min_contrast=min_contrast == absolute_floor,
        is_noise_limited=min_contrast == noise_threshold,
    )


def measure_largest_component(sites: Sites, values: ndarray, scaling: Scaling) -> int:
    """Return the number of bins in the largest connected component that could be a region."""
    smoothed = _smooth_values(sites, scaling.standardise_values(values))
    components = ndimage.label(smoothed > _COMPONENT_THRESHOLD * scaling.min_contrast)[0]
    return int(np.bincount(components.ravel(), minlength=2)[1:].max())


def estimate_background_noise(
    sites: Sites, standardised: ndarray, min_contrast: float
) -> BackgroundNoise:
    """Estimate the noise from the non-constant parts of the background.

    Air or padding would bias σ₀ downwards, until ordinary noise was fitted as regions. Stationary
    noise needs a lower floor, and only in stationary noise is smoothness evidence of correlation.
    """
    raster = rasterise_values(sites, standardised)
    smoothed = ndimage.uniform_filter(np.nan_to_num(raster), _BACKGROUND_WINDOW)
    threshold = _BACKGROUND_THRESHOLD[sites.ndim] * min_contrast
    is_background = np.isfinite(raster) & (smoothed < threshold)
    weights = _compute_squared_gradient(sites, raster)[is_background]
    background_sd = _compute_weighted_sd(raster[is_background], weights)
    if not background_sd:
        return BackgroundNoise(sd_floor=0.0, autocorrelation_score=0.0)
    # The inverse kurtosis of the gradient, normalised to 1 for a stationary Gaussian field.
    inverse_kurtosis = (1 + 2 / sites.ndim) * weights.mean() ** 2 / (weights**2).mean()
    floor_factor = np.interp(inverse_kurtosis, _NOISE_FLOOR_KNOTS, _NOISE_FLOOR_FACTORS)
    correlation_score = np.interp(_estimate_lag_one_correlation(raster), _CORRELATION_RAMP, (0, 1))
    stationarity_score = np.interp(inverse_kurtosis, _INVERSE_KURTOSIS_RAMP, (0, 1))
    return BackgroundNoise(
        sd_floor=background_sd * float(floor_factor),
        autocorrelation_score=float(correlation_score * stationarity_score),
    )


def _smooth_values(sites: Sites, values: ndarray) -> ndarray:
    """Return a Gaussian-filtered raster of `values`, with NaN in empty buckets."""
    raster = rasterise_values(sites, values)
    smoothed = ndimage.gaussian_filter(np.nan_to_num(raster), _SMOOTHING_SD)
    return np.where(np.isfinite(raster), smoothed, np.nan)


def _estimate_smoothed_background_sd(sites: Sites, centred_values: ndarray) -> float:
    """Estimate the sd from the narrowest of three gaps between quantiles.

    A lesion in a tight mask, air around a body, or a second tissue type widens only some gaps.
    """
    smoothed = _smooth_values(sites, centred_values)
    median = np.nanmedian(smoothed)
    # Padding is constant, so it has no gradient.
    has_gradient = _compute_squared_gradient(sites, rasterise_values(sites, centred_values)) > 0
    smoothed = smoothed[has_gradient]
    lower_half, upper_half = smoothed[smoothed < median], smoothed[smoothed > median]
    if not (len(lower_half) and len(upper_half)):
        return 0.0
    quantiles = [*np.quantile(lower_half, (0.1, 0.5)), median, np.median(upper_half)]
    return float(np.min(np.diff(quantiles) / _NORMAL_QUANTILE_GAPS))


def _estimate_edge_scale(sites: Sites, values: ndarray) -> float:
    """Return a multiple of the gradient-weighted sd, which constant background does not reduce."""
    raster = rasterise_values(sites, values)
    is_observed = np.isfinite(raster)
    weights = _compute_squared_gradient(sites, raster)[is_observed]
    weighted_sd = _compute_weighted_sd(raster[is_observed], weights)
    return _SCALE_FACTOR * (weighted_sd or float(values.std()))


def _estimate_lag_one_correlation(raster: ndarray) -> float:
    """Return variogram(2) / variogram(1) − 1, the lag-1 correlation under an exponential kernel.

    The variogram is estimated from absolute differences, so that edges have less weight.
    """
    lag_one_sum = lag_two_sum = 0.0
    for axis in range(raster.ndim):
        lines = np.moveaxis(raster, axis, 0)
        differences = np.abs(np.diff(lines, axis=0))
        lag_one, lag_two = (differences[1:] + differences[:-1]) / 2, np.abs(lines[2:] - lines[:-2])
        is_observed = np.isfinite(lag_one + lag_two)
        lag_one_sum += lag_one[is_observed].sum()
        lag_two_sum += lag_two[is_observed].sum()
    return (lag_two_sum / lag_one_sum) ** 2 - 1 if lag_one_sum else 0.0


def _compute_squared_gradient(sites: Sites, raster: ndarray) -> ndarray:
    spacing, total = sites.bucket_size[3 - sites.ndim :], np.zeros(raster.shape)
    for axis in np.flatnonzero(np.array(raster.shape) > 1):
        total += np.nan_to_num(np.gradient(raster, spacing[axis], axis=axis)) ** 2
    return total


def _compute_weighted_sd(values: ndarray, weights: ndarray) -> float:
    return math.sqrt(np.cov(values, aweights=weights, ddof=0)) if weights.any() else 0.0
