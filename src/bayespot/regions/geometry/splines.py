"""Periodic cubic splines, and the wavelets made of them, as series of B-splines on a circle.

Each function has the mean square of a cosine, so that the same prior applies.
"""

import math

import numpy as np
from numpy import ndarray
from scipy.interpolate import BSpline

from bayespot.jit.compiler import jit

_MIN_KNOT_COUNT = 4  # knots, below the first wavelets
_SAMPLES_PER_INTERVAL = 16  # between two knots, for inner products


def make_spline_series(max_degree: int) -> ndarray:
    """Return (knot, function) weights: a sampled cosine and sine for each degree from 2.

    With degrees 0 and 1, they would span every spline on these 2 × max_degree + 1 knots.
    """
    count = 2 * max_degree + 1
    phases = np.outer(np.arange(count) * math.tau / count, np.arange(2, max_degree + 1))
    return _normalise_series(np.stack([np.cos(phases), np.sin(phases)], axis=-1).reshape(count, -1))


def make_wavelet_series(max_degree: int) -> ndarray:
    """Return (knot, function) weights: degree 2 on four knots, then Battle–Lemarié wavelets.

    Levels of 4, 8, … wavelets are added until there are over 2 × max_degree knots.
    """
    finest_count = max(_MIN_KNOT_COUNT, 2 ** (2 * max_degree).bit_length())
    angles = _sample_angles(finest_count)
    functions = [evaluate_b_splines(_MIN_KNOT_COUNT, angles) @ [[1], [-1], [1], [-1]]]
    for count in 2 ** np.arange(_MIN_KNOT_COUNT.bit_length() - 1, finest_count.bit_length() - 1):
        coarse = evaluate_b_splines(count, angles)
        odd_splines = evaluate_b_splines(2 * count, angles)[:, 1::2]
        detail = odd_splines - coarse @ np.linalg.lstsq(coarse, odd_splines)[0]
        left, _, right = np.linalg.svd(detail, full_matrices=False)
        functions.append(left @ right)  # orthonormal, and still rotated copies of each other
    return _normalise_series(
        np.linalg.lstsq(evaluate_b_splines(finest_count, angles), np.hstack(functions))[0]
    )


def evaluate_b_splines(count: int, angles: ndarray, derivative: int = 0) -> ndarray:
    """Return an (angle, spline) matrix of `count` B-splines, each centred on its knot."""
    knots = np.arange(-3, count + 4) * math.tau / count
    weights = np.eye(count)[np.arange(-1, count + 2) % count]
    return BSpline(knots, weights, 3, extrapolate="periodic")(angles, derivative)


def compute_degrees_and_curvatures(series: ndarray) -> tuple[ndarray, ndarray]:
    """Return each function's rms frequency, and a bound on that frequency's second derivative."""
    values, derivatives, curvatures = (
        evaluate_b_splines(len(series), _sample_angles(len(series)), order) @ series
        for order in range(3)
    )
    degrees = np.round(np.linalg.norm(derivatives, axis=0) / np.linalg.norm(values, axis=0), 3)
    # Second derivatives are linear between knots, so their maximum is at a knot.
    return degrees, np.sqrt(curvatures**2 @ (degrees[:, None] == degrees)).max(axis=0)


def _sample_angles(knots: int) -> ndarray:
    return np.linspace(0, math.tau, _SAMPLES_PER_INTERVAL * knots, endpoint=False)


def _normalise_series(series: ndarray) -> ndarray:
    values = evaluate_b_splines(len(series), _sample_angles(len(series))) @ series
    return np.ascontiguousarray(series / np.sqrt(2 * (values**2).mean(axis=0)))


@jit
def fill_splines(series: ndarray, count: int, harmonics: ndarray) -> None:
    """Fill rows 2 onwards of `harmonics`, given the directions in rows 0 and 1."""
    for j in range(count):
        a, b, c, d, t = _locate_knots(len(series), harmonics[0, j], harmonics[1, j])
        s = 1 - t
        for k in range(series.shape[1]):
            ends = s**3 * series[a, k] + t**3 * series[d, k]
            middles = (4 + t * t * (3 * t - 6)) * series[b, k]
            middles += (4 + s * s * (3 * s - 6)) * series[c, k]
            harmonics[2 + k, j] = (ends + middles) / 6


@jit
def add_spline_gradient(
    series: ndarray, coefficients: ndarray, harmonics: ndarray, count: int, derivatives: ndarray
) -> None:
    """Add the tangential gradient of the splines' sum to `derivatives`, a row for each axis."""
    for j in range(count):
        a, b, c, d, t = _locate_knots(len(series), harmonics[0, j], harmonics[1, j])
        s, derivative = 1 - t, 0.0
        for k in range(series.shape[1]):
            ends = t * t * series[d, k] - s * s * series[a, k]
            middles = t * (3 * t - 4) * series[b, k] - s * (3 * s - 4) * series[c, k]
            derivative += coefficients[2 + k] * (ends + middles) * len(series) / (2 * math.tau)
        derivatives[0, j] -= derivative * harmonics[1, j]
        derivatives[1, j] += derivative * harmonics[0, j]


@jit
def _locate_knots(knots: int, cosine: float, sine: float) -> tuple[int, int, int, int, float]:
    """Return the four knots around a direction, and its fraction between the middle two."""
    position = (math.atan2(sine, cosine) / math.tau + 1) * knots
    index = int(position)
    indices = (index - 1) % knots, index % knots, (index + 1) % knots, (index + 2) % knots
    return *indices, position - index
