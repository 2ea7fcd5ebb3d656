"""3-vectors and 3 × 3 matrices. For `ndim` < 3, unused axes are padded with the identity.

A covariance is passed as its lower Cholesky factor.
"""

import math

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import factorise_cholesky

LOG_TWO_PI = math.log(2 * math.pi)


@jit
def make_zero_vector() -> ndarray:
    return np.zeros(3)


@jit
def make_diagonal(value: float, ndim: int) -> ndarray:
    """Return a diagonal matrix with `value` on the first `ndim` axes, and 1 on the others."""
    matrix = np.zeros((3, 3))
    for i in range(3):
        matrix[i, i] = value if i < ndim else 1.0
    return matrix


@jit
def copy_matrix(target: ndarray, matrix: ndarray) -> None:
    for i in range(3):
        for j in range(3):
            target[i, j] = matrix[i, j]


@jit
def multiply_matrices(left: ndarray, right: ndarray) -> ndarray:
    result = np.zeros((3, 3))
    for i in range(3):
        for j in range(3):
            for k in range(3):
                result[i, j] += left[i, k] * right[k, j]
    return result


@jit
def transpose_matrix(matrix: ndarray) -> ndarray:
    result = np.zeros((3, 3))
    for i in range(3):
        for j in range(3):
            result[i, j] = matrix[j, i]
    return result


@jit
def apply_matrix(matrix: ndarray, vector: ndarray) -> ndarray:
    """Return `matrix @ vector`."""
    result = make_zero_vector()
    for i in range(3):
        for j in range(3):
            result[i] += matrix[i, j] * vector[j]
    return result


@jit
def offset_vector(origin: ndarray, multiplier: float, vector: ndarray) -> ndarray:
    """Return `origin + multiplier * vector`."""
    result = make_zero_vector()
    for i in range(3):
        result[i] = origin[i] + multiplier * vector[i]
    return result


@jit
def add_outer_product(target: ndarray, weight: float, vector: ndarray) -> None:
    """Add weight × vector vectorᵀ to `target`."""
    for i in range(3):
        for j in range(3):
            target[i, j] += weight * vector[i] * vector[j]


@jit
def add_gram_matrix(target: ndarray, weight: float, matrix: ndarray, ndim: int) -> None:
    """Add weight × matrix matrixᵀ to `target`, on the first `ndim` axes."""
    for i in range(ndim):
        for j in range(ndim):
            for k in range(ndim):
                target[i, j] += weight * matrix[i, k] * matrix[j, k]


@jit
def compute_cholesky(matrix: ndarray) -> ndarray:
    """Return the lower Cholesky factor. Only the lower triangle of `matrix` is read."""
    cholesky = np.zeros((3, 3))
    for i in range(3):
        for j in range(i + 1):
            cholesky[i, j] = matrix[i, j]
    factorise_cholesky(cholesky, len(cholesky))
    return cholesky


@jit
def compute_gram_cholesky(weight: float, matrix: ndarray, ndim: int) -> ndarray:
    """Return the Cholesky factor of weight × matrix matrixᵀ."""
    gram_matrix = make_diagonal(0.0, ndim)
    add_gram_matrix(gram_matrix, weight, matrix, ndim)
    return compute_cholesky(gram_matrix)


@jit
def invert_lower(lower: ndarray) -> ndarray:
    """Return the inverse of a lower triangular matrix."""
    inverse = np.zeros((3, 3))
    for i in range(3):
        inverse[i, i] = 1 / lower[i, i]
        for j in range(i):
            for k in range(j, i):
                inverse[i, j] -= lower[i, k] * inverse[k, j] * inverse[i, i]
    return inverse


@jit
def compute_determinant(lower: ndarray) -> float:
    """Return the determinant of a triangular matrix."""
    return lower[0, 0] * lower[1, 1] * lower[2, 2]


@jit
def sum_squares(matrix: ndarray, ndim: int) -> float:
    total = 0.0
    for i in range(ndim):
        for j in range(ndim):
            total += matrix[i, j] * matrix[i, j]
    return total


@jit
def sample_normal_vector(ndim: int, rng: Generator) -> ndarray:
    """Draw a vector that is standard normal on the first `ndim` axes, and 0 on the others."""
    vector = make_zero_vector()
    for i in range(ndim):
        vector[i] = rng.standard_normal()
    return vector
