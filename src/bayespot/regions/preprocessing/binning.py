"""Binning an image to its effective resolution, so that oversampling does not add evidence."""

import math

import numpy as np
from numpy import ndarray
from scipy import sparse

# Roughness is the ratio of squared second differences to squared first differences: 3 for white
# noise, 2 for a step edge, and towards 0 as an image is oversampled. The bins of a noise-free image
# stay small enough to outline its lesions. A noisy image is binned further, because correlated
# noise would be fitted as regions.
_NOISE_FREE_TARGET_ROUGHNESS, _NOISY_TARGET_ROUGHNESS = 0.8, 2.0
_CHI_SQUARED_MEDIAN = 0.455  # with one degree of freedom
_MIN_BINS_PER_AXIS = 12
_MIN_REPEATED_RUNS = 8  # runs of identical planes, before the image counts as upsampled
_MIN_BIN_WIDTH = 1.2  # voxels: narrower bins would only blur
# The variances of the point-spread functions of upsampling and of averaging, in squared widths.
_INTERPOLATION_VARIANCE, _AVERAGING_VARIANCE = 1 / 6, 1 / 12
_MAX_BINS = {2: 2048**2, 3: 1_500_000}  # by ndim; a bin takes up to 800 bytes with four chains
_MAX_ROUGHNESS_VOXELS = 2048**2  # in a larger image, roughness is estimated on a subset of lines
_CANDIDATE_LENGTH_COUNT = 500  # the size of the grid search in `_coarsen_widths`


def bin_image(
    values: ndarray, spacing: ndarray, coarsening: float = 1.0
) -> tuple[ndarray, ndarray]:
    """Return each bin's deblurred mean and its voxel count. NaN marks masked voxels and empty bins.

    There are about `coarsening` times fewer bins than the effective resolution requires.
    """
    stride = math.ceil((values.size / _MAX_ROUGHNESS_VOXELS) ** (1 / (values.ndim - 1)))
    repeat_counts, base_widths = np.ones((2, values.ndim))
    for axis in range(values.ndim):
        lines = np.moveaxis(values, axis, 0)[:, *[slice(None, None, stride)] * (values.ndim - 1)]
        repeat_counts[axis] = _count_plane_repeats(lines)
        base_widths[axis] = _estimate_bin_width(lines[:: int(repeat_counts[axis])].astype(float))

    # Widths are in native voxels: those of the image without its repeated planes.
    native_shape, native_spacing = values.shape / repeat_counts, spacing * repeat_counts
    if values.ndim == 3:  # one straight edge, as in a cropped map, makes a whole axis rough
        median_length = np.median(base_widths * native_spacing)
        base_widths = _apply_min_length(median_length, base_widths, native_spacing, native_shape)
    coarsening *= max(np.prod(native_shape / base_widths) / _MAX_BINS[values.ndim], 1.0)
    widths = _coarsen_widths(base_widths, native_spacing, native_shape, coarsening)

    shape = np.round(native_shape / widths).astype(int).tolist()
    counts = _sum_into_bins(np.isfinite(values), shape)
    means = _sum_into_bins(np.nan_to_num(values), shape) / np.where(counts, counts, np.nan)
    blur_variances = (
        _INTERPOLATION_VARIANCE * (base_widths**2 - 1) + _AVERAGING_VARIANCE * (widths**2 - 1)
    ) / widths**2
    deblurred = means.copy()
    for axis, blur_variance in enumerate(blur_variances):
        differences = np.nan_to_num(np.diff(means, axis=axis))
        deblurred -= blur_variance / 2 * np.diff(differences, axis=axis, prepend=0, append=0)
    return deblurred, counts


def _coarsen_widths(widths: ndarray, spacing: ndarray, shape: ndarray, factor: float) -> ndarray:
    """Return widths whose product is `factor` times as large, widening the shortest sides first."""
    lengths = widths * spacing
    min_lengths = np.geomspace(lengths.min(), lengths.max() * factor, _CANDIDATE_LENGTH_COUNT)
    candidates = _apply_min_length(min_lengths[:, None], widths, spacing, shape)
    return candidates[np.abs((candidates / widths).prod(axis=1) - factor).argmin()]


def _apply_min_length(
    min_length: ndarray, widths: ndarray, spacing: ndarray, shape: ndarray
) -> ndarray:
    """Widen bins to `min_length`, in the image's units, as far as `_MIN_BINS_PER_AXIS` allows."""
    new_widths = np.maximum(np.minimum(min_length / spacing, shape / _MIN_BINS_PER_AXIS), widths)
    return np.where(new_widths < _MIN_BIN_WIDTH, 1.0, new_widths)


def _estimate_bin_width(lines: ndarray) -> float:
    """Return the fractional lag along axis 0, in voxels, at which roughness meets its target."""
    max_width = max(len(lines) / _MIN_BINS_PER_AXIS, 1.0)
    lags, excess_roughness = [1], [_compute_excess_roughness(lines, lag=1)]
    while excess_roughness[-1] < 0 and lags[-1] < max_width:
        lags.append(lags[-1] + 1 + lags[-1] // 8)
        excess_roughness.append(_compute_excess_roughness(lines, lags[-1]))
    zero_crossing = np.interp(0, np.maximum.accumulate(excess_roughness), lags)
    width = min(float(zero_crossing), max_width)
    return width if width >= _MIN_BIN_WIDTH else 1.0


def _count_plane_repeats(values: ndarray) -> int:
    """Return how often each plane along axis 0 is repeated, as by nearest-neighbour upsampling."""
    has_changed = (np.abs(np.diff(values, axis=0)) > 0).any(axis=tuple(range(1, values.ndim)))
    run_lengths = np.diff(np.flatnonzero(has_changed))
    is_regular = len(run_lengths) >= _MIN_REPEATED_RUNS and np.ptp(run_lengths) <= 1
    return round(run_lengths.mean()) if is_regular else 1


def _compute_excess_roughness(values: ndarray, lag: int) -> float:
    """Return the roughness at `lag` along axis 0, minus its target."""
    first_differences = values[lag:] - values[:-lag]
    second_differences = first_differences[lag:] - first_differences[:-lag]
    first_differences = first_differences[np.isfinite(first_differences)]
    second_differences = second_differences[np.isfinite(second_differences)]
    first_squares, second_squares = first_differences**2, second_differences**2
    if not (first_squares.any() and second_squares.size):
        return np.inf
    # Noise affects every difference, whereas edges are too sparse to affect the median.
    noise_fraction = np.median(first_squares) / _CHI_SQUARED_MEDIAN / first_squares.mean()
    target_roughness = np.interp(
        noise_fraction, [0, 1], [_NOISE_FREE_TARGET_ROUGHNESS, _NOISY_TARGET_ROUGHNESS]
    )
    return float(second_squares.sum() / first_squares.sum() - target_roughness)


def _sum_into_bins(array: ndarray, binned_shape: list[int]) -> ndarray:
    """Sum `array` into equal bins, weighting each voxel by its overlap with the bin."""
    for axis, bin_count in enumerate(binned_shape):
        voxel_count = array.shape[axis]
        # In units of 1 / bin_count voxels, every edge of a voxel or a bin is an integer.
        edges = np.union1d(
            np.arange(voxel_count + 1) * bin_count, np.arange(bin_count + 1) * voxel_count
        )
        bin_indices, voxel_indices = edges[:-1] // voxel_count, edges[:-1] // bin_count
        weights = sparse.csr_array(
            (np.diff(edges) / bin_count, (bin_indices, voxel_indices)), (bin_count, voxel_count)
        )
        lines = np.moveaxis(array, axis, 0)
        sums = weights @ lines.reshape(voxel_count, -1)
        array = np.moveaxis(sums.reshape(bin_count, *lines.shape[1:]), 0, axis)
    return array
