"""Vecchia's factorisation with every earlier site as a neighbour, which is exact.

The sites' conditionals then nest, so one Cholesky factor gives them all.
"""

import math

import numpy as np
from numpy import ndarray

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import factorise_cholesky, solve_upper_triangular
from bayespot.regions.model.likelihoods.kernels import compute_correlation
from bayespot.regions.model.likelihoods.vecchia import VecchiaGraph


@jit
def factorise_correlation(
    graph: VecchiaGraph, ranks: ndarray, correlation_range: float, nugget: float, matrix: ndarray
) -> None:
    """Fill `matrix` with the Cholesky factor of the correlation of the sites of these ranks."""
    offsets = graph.offsets[0]
    for i in range(len(ranks)):
        for j in range(i):
            squared = 0.0
            for axis in range(3):
                squared += (offsets[ranks[i], axis] - offsets[ranks[j], axis]) ** 2
            matrix[i, j] = (1 - nugget) * compute_correlation(
                graph.kernel, math.sqrt(squared), correlation_range
            )
        matrix[i, i] = 1.0
    factorise_cholesky(matrix, len(ranks))


@jit
def fill_exact_weights(
    graph: VecchiaGraph, correlation_range: float, nugget: float, matrix: ndarray, weights: ndarray
) -> None:
    """Fill the conditional weights of every site, whose stencil is its rank."""
    factorise_correlation(graph, np.arange(len(weights)), correlation_range, nugget, matrix)
    for rank in range(len(weights)):
        row = weights[rank]
        for column in range(len(row)):
            row[column] = column == rank
        solve_upper_triangular(matrix, row[: rank + 1])
        self_weight, row[rank] = row[rank], 0.0
        row[-1] = self_weight
