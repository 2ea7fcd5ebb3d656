"""The Wishart and inverse-Wishart distributions, on the padded Cholesky factors of `linalg3`."""

import math

from numpy import ndarray
from numpy.random import Generator

from bayespot.foci.model import linalg3 as la
from bayespot.jit.compiler import jit


@jit
def sample_wishart(degrees_of_freedom: float, ndim: int, rng: Generator) -> ndarray:
    """Draw the Cholesky factor of a Wishart matrix with identity scale, by Bartlett's method."""
    cholesky = la.make_diagonal(1.0, ndim)
    for i in range(ndim):
        cholesky[i, i] = math.sqrt(2 * rng.standard_gamma((degrees_of_freedom - i) / 2))
        for j in range(i):
            cholesky[i, j] = rng.standard_normal()
    return cholesky


@jit
def sample_inverse_wishart(
    degrees_of_freedom: float, scale_cholesky: ndarray, ndim: int, rng: Generator
) -> ndarray:
    """Draw the Cholesky factor of an inverse-Wishart matrix."""
    standard = la.transpose_matrix(la.invert_lower(sample_wishart(degrees_of_freedom, ndim, rng)))
    return la.compute_gram_cholesky(1.0, la.multiply_matrices(scale_cholesky, standard), ndim)


@jit
def compute_log_wishart_constant(degrees_of_freedom: float, ndim: int) -> float:
    """Return the constant term of a Wishart or inverse-Wishart log density with identity scale."""
    total = degrees_of_freedom * ndim / 2 * math.log(2.0)
    total += ndim * (ndim - 1) / 4 * math.log(math.pi)
    for i in range(ndim):
        total += math.lgamma((degrees_of_freedom - i) / 2)
    return -total
