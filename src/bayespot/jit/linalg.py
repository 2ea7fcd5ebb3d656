"""In-place dense linear algebra for matrices so small that LAPACK's call overhead dominates."""

import math

from numpy import ndarray

from bayespot.jit.compiler import jit


@jit
def factorise_cholesky(matrix: ndarray, size: int) -> None:
    """Overwrite the leading block's lower triangle with its Cholesky factor L."""
    for i in range(size):
        for j in range(i + 1):
            residual = matrix[i, j]
            for k in range(j):
                residual -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = math.sqrt(residual) if i == j else residual / matrix[j, j]


@jit
def solve_lower_triangular(factor: ndarray, vector: ndarray) -> None:
    """Overwrite `vector` with L⁻¹ vector, where L is the lower triangle of `factor`."""
    for i in range(len(vector)):
        residual = vector[i]
        for k in range(i):
            residual -= factor[i, k] * vector[k]
        vector[i] = residual / factor[i, i]


@jit
def solve_upper_triangular(factor: ndarray, vector: ndarray) -> None:
    """Overwrite `vector` with L⁻ᵀ vector, which maps white noise to noise of precision L Lᵀ."""
    for i in range(len(vector) - 1, -1, -1):
        solution = vector[i] / factor[i, i]
        vector[i] = solution
        for k in range(i):
            vector[k] -= factor[i, k] * solution


@jit
def multiply_upper_triangular(factor: ndarray, vector: ndarray) -> None:
    """Overwrite `vector` with Lᵀ vector, which inverts `solve_upper_triangular`."""
    for j in range(len(vector)):
        total = 0.0
        for i in range(j, len(vector)):
            total += factor[i, j] * vector[i]
        vector[j] = total


@jit
def compute_squared_norm(vector: ndarray) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return total


@jit
def add_scaled_vector(target: ndarray, scale: float, vector: ndarray) -> None:
    """Add `scale` × `vector` to `target`."""
    for i in range(len(target)):
        target[i] += scale * vector[i]


@jit
def copy_vector(target: ndarray, source: ndarray) -> None:
    """Copy `source` into `target`. Numba takes seconds to compile the slice assignment."""
    for i in range(len(target)):
        target[i] = source[i]
