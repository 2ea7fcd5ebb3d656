"""The shape basis: Fourier's in a plane (the paper's equation 1), spherical harmonics in space.

The constant term is left out: it is the region's radius. The squares of one degree's harmonics
sum to 1 in every direction (Schmidt's scaling), so the same prior applies in 2-D and 3-D.

In a plane, splines or wavelets can replace all but degree 1, which only shifts the centre.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.regions.geometry.sites import embed_in_3d
from bayespot.regions.geometry.splines import (
    compute_degrees_and_curvatures,
    evaluate_b_splines,
    make_spline_series,
    make_wavelet_series,
)

BASIS_FAMILIES = ("fourier", "spline", "wavelet")
DEFAULT_DEGREE, MAX_DEGREE = {2: 7, 3: 5}, {2: 31, 3: 8}
_DIRECTION_FACTORS = {2: 8, 3: 12}  # times the highest degree, or in 3-D its square
_FIBONACCI_COVERING_FACTOR = 2.8  # n points cover the sphere to within this / √n radians
_CONSTANT_ROW = -1  # the last row of a block of harmonics is all ones
_DIFFERENCE_STEP = 1e-5


class Basis(NamedTuple):
    degrees: ndarray  # of each harmonic, ascending; those of degree 1 are the direction itself
    max_curvatures: ndarray  # of each degree's harmonics, with coefficients of norm 1
    splines: ndarray  # (knots, harmonics − 2), or empty
    # Each later harmonic is a × row × row + b × row × row, of earlier rows.
    parents: ndarray
    factors: ndarray
    gradients: ndarray  # (3, harmonics + 1, harmonics): of each as a polynomial, in lower ones
    directions: ndarray  # (directions, 3), evenly spread
    covering_angle: float  # the largest angle from any direction to the nearest of those
    table: ndarray  # (directions, harmonics)


def make_uniform_directions(ndim: int, count: int) -> ndarray:
    """Return unit vectors evenly spaced on the circle, or on a Fibonacci spiral on the sphere."""
    steps = np.arange(count)
    angles = steps * (math.tau / count if ndim == 2 else math.pi * (3 - math.sqrt(5)))
    circle = np.c_[np.cos(angles), np.sin(angles)]
    if ndim == 2:
        return embed_in_3d(circle)
    heights = 1 - (2 * steps + 1) / count
    return np.c_[heights, circle * np.sqrt(1 - heights**2)[:, None]]


def make_basis(ndim: int, family: str = "fourier", max_degree: int | None = None) -> Basis:
    max_degree = max_degree or DEFAULT_DEGREE[ndim]
    if family == "fourier" or max_degree == 1:
        return _make_harmonic_basis(ndim, max_degree, max_degree)
    series = (make_spline_series if family == "spline" else make_wavelet_series)(max_degree)
    first = _make_harmonic_basis(ndim, 1, len(series) // 2)
    degrees, max_curvatures = compute_degrees_and_curvatures(series)
    angles = np.arctan2(first.directions[:, 2], first.directions[:, 1])
    gradients = np.zeros((3, len(degrees) + 3, len(degrees) + 2))
    gradients[:, _CONSTANT_ROW, :2] = first.gradients[:, _CONSTANT_ROW]
    return first._replace(
        degrees=np.r_[first.degrees, degrees],
        max_curvatures=np.r_[first.max_curvatures, max_curvatures],
        splines=series,
        gradients=gradients,
        table=np.c_[first.table, evaluate_b_splines(len(series), angles) @ series],
    )


def _make_harmonic_basis(ndim: int, max_degree: int, resolved_degree: int) -> Basis:
    """Tabulate enough directions to resolve harmonics of `resolved_degree`."""
    count = _DIRECTION_FACTORS[ndim] * max(resolved_degree, DEFAULT_DEGREE[ndim]) ** (ndim - 1)
    degrees, parents, factors = _build_recurrence(ndim, max_degree)
    directions = make_uniform_directions(ndim, count)

    def evaluate_polynomials(points: ndarray) -> ndarray:
        lengths, harmonics = np.linalg.norm(points, axis=1), np.ones((len(degrees) + 1, count))
        harmonics[:ndim] = points.T[3 - ndim :] / lengths
        fill_harmonics(parents, factors, count, harmonics)
        return harmonics.T * lengths[:, None] ** np.r_[degrees, 0]

    table = evaluate_polynomials(directions)
    gradients = np.zeros((3, len(degrees) + 1, len(degrees)))
    for axis in range(3 - ndim, 3):
        offset = _DIFFERENCE_STEP * np.eye(3)[axis]
        derivatives = (
            evaluate_polynomials(directions + offset) - evaluate_polynomials(directions - offset)
        ) / (2 * _DIFFERENCE_STEP)
        gradients[axis] = np.linalg.lstsq(table, derivatives[:, :_CONSTANT_ROW])[0].round(7)
    covering_angle = math.pi / count if ndim == 2 else _FIBONACCI_COVERING_FACTOR / math.sqrt(count)
    table, splines = table[:, :_CONSTANT_ROW].copy(), np.empty((0, 0))
    return Basis(
        degrees, degrees**2, splines, parents, factors, gradients, directions, covering_angle, table
    )


def _build_recurrence(ndim: int, max_degree: int) -> tuple[ndarray, ndarray, ndarray]:
    """Return the degrees, parents and factors of `Basis`.

    Within a degree the orders are 0, 1, −1, 2, −2, …, negative for sines.
    The pole is the first axis. A plane has only the two highest orders of each degree.
    """
    pole, cos, sin = 0, ndim - 2, ndim - 1
    rows = {(0, 0): _CONSTANT_ROW, (1, 0): pole, (1, 1): cos, (1, -1): sin}
    degrees, parents, factors = [1] * ndim, [], []
    for degree in range(2, max_degree + 1):
        last = degree - 1
        for order in sorted(range(-degree, degree + 1), key=lambda m: (abs(m), -m)):
            if abs(order) == degree:  # the angle-sum formulas
                sign = order // degree
                scale = 1.0 if ndim == 2 else math.sqrt(1 - 0.5 / degree)
                parents.append((cos, rows[last, sign * last], sin, rows[last, -sign * last]))
                factors.append((scale, -sign * scale))
            elif ndim == 3:  # Legendre's recurrence
                root = math.sqrt(degree**2 - order**2)
                parents.append(
                    (
                        pole,
                        rows[last, order],
                        _CONSTANT_ROW,
                        rows.get((last - 1, order), _CONSTANT_ROW),
                    )
                )
                factors.append(((degree + last) / root, -math.sqrt(last**2 - order**2) / root))
            else:
                continue
            rows[degree, order] = len(degrees)
            degrees.append(degree)
    return (
        np.array(degrees, float),
        np.array(parents, int).reshape(-1, 4),
        np.reshape(factors, (-1, 2)),
    )


# These two take the first `count` columns of arrays with a column for each unit direction,
# a layout that the compiler can vectorise.


@jit
def fill_harmonics(parents: ndarray, factors: ndarray, count: int, harmonics: ndarray) -> None:
    """Evaluate each basis function, given those of degree 1 and the constant row."""
    first = len(harmonics) - 1 - len(parents)
    for k in range(len(parents)):
        row, a, b = harmonics[first + k], factors[k, 0], factors[k, 1]
        p, q = harmonics[parents[k, 0]], harmonics[parents[k, 1]]
        r, s = harmonics[parents[k, 2]], harmonics[parents[k, 3]]
        for j in range(count):
            row[j] = a * p[j] * q[j] + b * r[j] * s[j]


@jit
def fill_series_derivative(
    gradient: ndarray, harmonics: ndarray, count: int, derivatives: ndarray
) -> None:
    """Evaluate a series' derivative along one axis, given its own coefficients in `gradient`."""
    for j in range(count):
        derivatives[j] = 0.0
    for k in range(len(gradient)):
        coefficient, harmonic = gradient[k], harmonics[k]
        if coefficient != 0:
            for j in range(count):
                derivatives[j] += coefficient * harmonic[j]
