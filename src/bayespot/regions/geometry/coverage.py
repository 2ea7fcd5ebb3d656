"""The sites that each of many boundaries covers, as a sparse matrix."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import copy_vector
from bayespot.parallel.threads import map_in_threads
from bayespot.regions.geometry.basis import Basis
from bayespot.regions.geometry.boundary import Rasteriser, make_rasteriser, rasterise_boundary
from bayespot.regions.geometry.sites import Sites, embed_in_3d

_CHUNK_COUNT = 4  # fixed, so that sums over chunks do not depend on the number of threads


class Boundaries(NamedTuple):
    """A row for each boundary, in the units of the sites' positions."""

    centres: ndarray  # (row, ndim)
    radii: ndarray
    coefficients: ndarray  # (row, harmonic)


def split_rows(row_count: int) -> list[slice]:
    """Return consecutive chunks of rows, to be processed on threads."""
    return [
        slice(row_count * index // _CHUNK_COUNT, row_count * (index + 1) // _CHUNK_COUNT)
        for index in range(_CHUNK_COUNT)
    ]


def compute_boundary_coverage(
    sites: Sites, basis: Basis, boundaries: Boundaries
) -> sparse.csr_array:
    """Return a row for each boundary, with ones at the sites inside it."""

    def list_chunk_sites(rows: slice) -> tuple[ndarray, ndarray]:
        chunk = Boundaries(*(array[rows] for array in boundaries))
        return list_boundary_sites(make_rasteriser(sites, basis), chunk)

    row_count = len(boundaries.radii)
    chunks = map_in_threads(list_chunk_sites, split_rows(row_count))
    indices, counts = map(np.concatenate, zip(*chunks, strict=True))
    return sparse.csr_array(
        (np.ones(len(indices), np.float32), indices, np.r_[0, counts.cumsum()]),
        shape=(row_count, len(sites.positions)),
    )


def list_boundary_sites(rasteriser: Rasteriser, boundaries: Boundaries) -> tuple[ndarray, ndarray]:
    """Return the concatenated site indices of the boundaries, and the number in each."""
    radii, coefficients = (np.array(array, float, order="C") for array in boundaries[1:])
    return _list_sites(rasteriser, embed_in_3d(boundaries.centres), radii, coefficients)


@jit
def _list_sites(
    rasteriser: Rasteriser, centres: ndarray, radii: ndarray, coefficients: ndarray
) -> tuple[ndarray, ndarray]:
    covered, counts = rasteriser.covered, np.empty(len(radii), np.int64)
    indices, total = np.empty(0, np.int32), 0
    for row in range(len(radii)):
        copy_vector(rasteriser.coefficients, coefficients[row])
        centre = centres[row, 0], centres[row, 1], centres[row, 2]
        counts[row] = rasterise_boundary(rasteriser, centre, radii[row], 0.0).covered_count
        if total + counts[row] > len(indices):
            indices, previous = np.empty(2 * total + counts[row], np.int32), indices
            for k in range(total):
                indices[k] = previous[k]
        for k in range(counts[row]):
            indices[total + k] = covered[k]
        total += counts[row]
    return indices[:total], counts
