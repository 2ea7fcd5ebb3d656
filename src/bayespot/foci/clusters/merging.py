"""Merging a draw's components into clusters, by the ridgeline of Ray and Lindsay.

Whether a skewed cluster is one component or two is barely identified, so components are merged
unless the intensity has a clear saddle between them. This summarises a draw, and never changes the
chain's state.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.foci.model import linalg3 as la
from bayespot.foci.model.state import State
from bayespot.jit.compiler import jit
from bayespot.jit.linalg import (
    add_scaled_vector,
    compute_squared_norm,
    solve_lower_triangular,
    solve_upper_triangular,
)

_RIDGELINE_POINT_COUNT = 7
# Limits on squared Mahalanobis distances.
_MAX_PAIR_SQUARED_DISTANCE = 12.0  # in a pair's summed covariance; a more distant pair is separate
_MAX_INTENSITY_SQUARED_DISTANCE = 16.0  # beyond which a component's intensity is negligible
_MAX_LINE_SQUARED_DISTANCE = 2.0  # from a pair's line, for other components' foci to be counted
# The test for a dip in the counts of foci. The line between two means is three windows long.
_BINS_PER_WINDOW = 6
_MAX_DIP_RATIO = 0.75  # of the smallest count to the smaller of the counts at the two means
_MIN_DIP_STANDARD_ERRORS = 2.0


class RidgelineThresholds(NamedTuple):
    """A saddle ratio is the minimum intensity on a ridgeline divided by that of the lower peak."""

    min_saddle_ratio: float  # below this, two components are separate
    unimodal_saddle_ratio: float  # above this, they merge; in between, the foci are counted
    min_set_saddle_ratio: float  # for two sets of components that are each merged already
    max_scale_ratio: float  # a narrow component within a wide one is a separate cluster


# Normal components that tile a uniform region have saddles where the points have none.
PLAIN_THRESHOLDS = RidgelineThresholds(
    min_saddle_ratio=0.15, unimodal_saddle_ratio=0.8, min_set_saddle_ratio=0.55, max_scale_ratio=3.0
)
# Grey matter is connected, so every distinct peak is reported.
BRAIN_THRESHOLDS = RidgelineThresholds(
    min_saddle_ratio=0.85,
    unimodal_saddle_ratio=0.85,
    min_set_saddle_ratio=0.85,
    max_scale_ratio=1.8,
)
# No pair has a scale ratio below 1.
NO_MERGING = RidgelineThresholds(
    min_saddle_ratio=1.0, unimodal_saddle_ratio=1.0, min_set_saddle_ratio=1.0, max_scale_ratio=0.5
)


class GaussianComponents(NamedTuple):
    """The active components, approximated by normal intensities with the same moments."""

    mean: ndarray
    precision: ndarray
    amplitude: ndarray  # the intensity at the mean, up to a common factor
    scale: ndarray  # the geometric mean of the principal standard deviations


@jit
def merge_components(state: State, thresholds: RidgelineThresholds) -> ndarray:
    """Return each active component's root: the one with the highest peak in its merged set."""
    count, gaussians = state.component_count[0], _make_gaussian_components(state)
    peaks, scale = np.zeros(count), gaussians.scale
    for k in range(count):
        min_scale = scale[k] / thresholds.max_scale_ratio
        peaks[k] = _sum_intensities(gaussians, gaussians.mean[k], min_scale)
    pairs, saddles, edge_count = np.zeros(count * count, np.int64), np.zeros(count * count), 0
    mean, cholesky, slots = state.mean, state.covariance_cholesky, state.slots
    for first in range(count):
        for second in range(first):
            min_scale = max(scale[first], scale[second]) / thresholds.max_scale_ratio
            if min(scale[first], scale[second]) < min_scale:
                continue
            # For the difference d of the means: dᵀ d, and dᵀ (Σ₁ + Σ₂) d.
            squared_norm = quadratic_form = 0.0
            for b in range(3):
                first_projection = second_projection = 0.0
                for a in range(3):
                    difference = mean[slots[first], a] - mean[slots[second], a]
                    first_projection += cholesky[slots[first], a, b] * difference
                    second_projection += cholesky[slots[second], a, b] * difference
                squared_norm += (mean[slots[first], b] - mean[slots[second], b]) ** 2
                quadratic_form += first_projection**2 + second_projection**2
            if squared_norm * squared_norm <= _MAX_PAIR_SQUARED_DISTANCE * quadratic_form:
                lower_peak = min(peaks[first], peaks[second])
                saddles[edge_count] = _find_saddle(
                    state, gaussians, first, second, lower_peak, min_scale, thresholds
                )
                pairs[edge_count] = first * count + second
                edge_count += saddles[edge_count] > 0
    # Merge in descending order of saddle, so that a small component cannot connect two peaks.
    roots = np.arange(count)
    for _ in range(edge_count):
        edge = saddles[:edge_count].argmax()
        lower_root, higher_root = roots[pairs[edge] // count], roots[pairs[edge] % count]
        if peaks[lower_root] > peaks[higher_root]:
            lower_root, higher_root = higher_root, lower_root
        if saddles[edge] > thresholds.min_set_saddle_ratio * peaks[lower_root]:
            for k in range(count):
                if roots[k] == lower_root:
                    roots[k] = higher_root
        saddles[edge] = 0
    return roots


@jit
def _make_gaussian_components(state: State) -> GaussianComponents:
    count, ndim = state.component_count[0], state.priors.ndim
    gaussians = GaussianComponents(
        np.zeros((count, 3)), np.zeros((count, 3, 3)), np.zeros(count), np.zeros(count)
    )
    for k in range(count):
        slot = state.slots[k]
        cholesky = state.covariance_cholesky[slot]
        add_scaled_vector(gaussians.mean[k], 1.0, state.mean[slot])
        la.add_gram_matrix(
            gaussians.precision[k], 1.0, la.transpose_matrix(la.invert_lower(cholesky)), ndim
        )
        determinant = la.compute_determinant(cholesky)
        gaussians.amplitude[k] = state.weight[slot] / determinant
        gaussians.scale[k] = determinant ** (1 / ndim)
    return gaussians


@jit
def _find_saddle(
    state: State,
    gaussians: GaussianComponents,
    first: int,
    second: int,
    lower_peak: float,
    min_scale: float,
    thresholds: RidgelineThresholds,
) -> float:
    """Return the minimum intensity on a pair's ridgeline, or 0 if the pair is separate.

    An intermediate saddle that the counts of foci do not confirm is returned as `lower_peak`.
    """
    saddle, mean, precision = lower_peak, gaussians.mean, gaussians.precision
    for step in range(_RIDGELINE_POINT_COUNT):
        index = (step + _RIDGELINE_POINT_COUNT // 2) % _RIDGELINE_POINT_COUNT  # the midpoint first
        position = (index + 0.5) / _RIDGELINE_POINT_COUNT
        mixed_precision, point = la.make_diagonal(0.0, state.priors.ndim), la.make_zero_vector()
        for k, fraction in ((first, 1 - position), (second, position)):
            weight = fraction * gaussians.scale[k] ** 2
            for a in range(3):
                for b in range(3):
                    mixed_precision[a, b] += weight * precision[k, a, b]
                    point[a] += weight * precision[k, a, b] * mean[k, b]
        cholesky = la.compute_cholesky(mixed_precision)
        solve_lower_triangular(cholesky, point)
        solve_upper_triangular(cholesky, point)
        saddle = min(saddle, _sum_intensities(gaussians, point, min_scale))
        if saddle < thresholds.min_saddle_ratio * lower_peak:
            return 0.0
    if saddle >= thresholds.unimodal_saddle_ratio * lower_peak:
        return saddle
    return 0.0 if _has_density_dip(state, gaussians, first, second, min_scale) else lower_peak


@jit
def _sum_intensities(gaussians: GaussianComponents, point: ndarray, min_scale: float) -> float:
    """Sum the intensities at `point` of the components whose scale is at least `min_scale`."""
    total, (mean, precision, amplitude, scale) = 0.0, gaussians
    for k in range(len(amplitude)):
        x, y, z = point[0] - mean[k, 0], point[1] - mean[k, 1], point[2] - mean[k, 2]
        squared_distance = precision[k, 0, 0] * x * x + precision[k, 1, 1] * y * y
        squared_distance += precision[k, 2, 2] * z * z + 2 * precision[k, 1, 2] * y * z
        squared_distance += 2 * x * (precision[k, 0, 1] * y + precision[k, 0, 2] * z)
        if squared_distance < _MAX_INTENSITY_SQUARED_DISTANCE and scale[k] >= min_scale:
            total += amplitude[k] * math.exp(-squared_distance / 2)
    return total


@jit
def _has_density_dip(
    state: State, gaussians: GaussianComponents, first: int, second: int, min_scale: float
) -> bool:
    """Test whether a window between two means has significantly fewer foci than those at them."""
    first_slot, second_slot, ndim = state.slots[first], state.slots[second], state.priors.ndim
    pooled_covariance = la.make_diagonal(0.0, ndim)
    for slot in (first_slot, second_slot):
        la.add_gram_matrix(pooled_covariance, 0.5, state.covariance_cholesky[slot], ndim)
    inverse = la.invert_lower(la.compute_cholesky(pooled_covariance))
    origin = state.mean[first_slot]
    direction = la.apply_matrix(inverse, la.offset_vector(state.mean[second_slot], -1.0, origin))
    squared_length = compute_squared_norm(direction)
    is_slot_counted = np.zeros(len(state.slots) + 1)  # BACKGROUND indexes the last entry
    for k in range(len(gaussians.scale)):
        is_slot_counted[state.slots[k]] = gaussians.scale[k] >= min_scale
    window_counts = np.zeros(3 * _BINS_PER_WINDOW + 1)
    coordinates, labels = state.sorted_points.coordinates, state.component_labels
    for i in range(len(labels)):
        projection = squared_norm = 0.0
        for a in range(3):
            whitened = 0.0
            for b in range(3):
                whitened += inverse[a, b] * (coordinates[b, i] - origin[b])
            projection += whitened * direction[a]
            squared_norm += whitened * whitened
        is_near_line = is_slot_counted[labels[i]] and (
            squared_norm - projection * projection / squared_length < _MAX_LINE_SQUARED_DISTANCE
        )
        if is_near_line or labels[i] == first_slot or labels[i] == second_slot:
            last_window = math.floor((3 * projection / squared_length + 0.5) * _BINS_PER_WINDOW)
            first_window = max(last_window - _BINS_PER_WINDOW + 1, 0)
            for window in range(first_window, min(last_window + 1, len(window_counts))):
                window_counts[window] += 1
    end_count, min_count = min(window_counts[0], window_counts[-1]), window_counts.min()
    return min_count < _MAX_DIP_RATIO * end_count and (
        end_count - min_count > _MIN_DIP_STANDARD_ERRORS * math.sqrt(end_count + min_count)
    )
