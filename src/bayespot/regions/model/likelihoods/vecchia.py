"""Vecchia's factorisation: a Gaussian field as each site given a few earlier neighbours."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

from bayespot.jit.compiler import jit
from bayespot.jit.linalg import factorise_cholesky, solve_upper_triangular
from bayespot.regions.geometry.sites import Sites, embed_in_3d
from bayespot.regions.model.likelihoods.kernels import Kernel, compute_correlation

DEFAULT_NEIGHBOURS = 10
MAX_NEIGHBOURS = 60  # each is a bit of a pattern
_MAX_SPACING_RATIO = 2.5


class VecchiaGraph(NamedTuple):
    """The conditioning sets. A site's last column is itself, and so is any unused column.

    Sites with the same stencil have the same offsets to their neighbours, so they share weights.
    """

    neighbours: ndarray  # (site, column)
    stencil_ids: ndarray
    offsets: ndarray  # (stencil, column, 3)
    patterns: ndarray  # per stencil, a bit for each column that is used
    # The transposed graph, in compressed sparse form.
    dependant_starts: ndarray
    dependants: ndarray  # the sites that condition on a site, itself included
    dependant_weight_indices: ndarray  # of its weight in each, as stencil × width + column
    unshared_ends: ndarray  # the dependants that the previous site lacks come first, and end here
    kernel: Kernel = Kernel()
    is_exact: bool = False  # see `build_exact_graph`


def build_lattice_graph(
    sites: Sites, ordering_direction: ndarray, count: int = DEFAULT_NEIGHBOURS
) -> VecchiaGraph:
    """Order the sites along `ordering_direction`, and give each `count` earlier neighbours."""
    bucket_coordinates = ((sites.positions - sites.corner) / sites.bucket_size).astype(np.int64)
    steps = _find_stencil_offsets(sites, ordering_direction, count)
    border = np.abs(steps).max(axis=0)
    site_grid = np.full(sites.bucket_counts + 2 * border, -1, np.int32)
    strides = np.array(site_grid.strides) // site_grid.itemsize
    flat = (bucket_coordinates + border) @ strides
    site_grid.flat[flat] = np.arange(len(bucket_coordinates))
    neighbours = np.stack([site_grid.ravel()[flat + step] for step in steps @ strides], axis=1)
    patterns, stencil_ids = np.unique(_compute_bit_patterns(neighbours), return_inverse=True)
    offsets = np.tile(steps * sites.bucket_size, (len(patterns), 1, 1))
    return _make_graph(neighbours, stencil_ids, offsets, patterns)


def build_scattered_graph(
    sites: Sites, ordering_direction: ndarray, count: int = DEFAULT_NEIGHBOURS
) -> VecchiaGraph:
    from scipy.spatial import KDTree

    site_indices = np.arange(len(sites.positions))
    # About half of a site's nearest neighbours come before it.
    _, nearest = KDTree(sites.positions).query(sites.positions, k=list(range(1, 3 * count + 1)))
    # The last entry is for the index that KDTree gives to missing neighbours.
    projections = np.r_[sites.positions @ ordering_direction, np.inf]
    earlier = np.where(projections[nearest] < projections[site_indices, None], nearest, -1)
    earlier_first = np.argsort(earlier < 0, axis=1, kind="stable")[:, :count]
    neighbours = np.c_[np.take_along_axis(earlier, earlier_first, axis=1), site_indices]
    offsets = sites.positions[neighbours] - sites.positions[:, None]
    return _make_graph(neighbours, site_indices, offsets, _compute_bit_patterns(neighbours))


def build_exact_graph(sites: Sites, ordering_direction: ndarray) -> VecchiaGraph:
    """Condition each site on all earlier ones. Its rank is its stencil, and its column in others.

    There are no patterns, and the only offsets are the sites' positions by rank.
    """
    order = np.argsort(sites.positions @ ordering_direction, kind="stable")
    ranks = np.argsort(order)
    neighbours = np.where(np.arange(len(order)) < ranks[:, None], order, -1)
    neighbours[:, -1] = np.arange(len(order))
    graph = _make_graph(neighbours, ranks, sites.positions[order][None], np.empty(0, np.int64))
    return graph._replace(is_exact=True)


def _find_stencil_offsets(sites: Sites, ordering_direction: ndarray, count: int) -> ndarray:
    """Return `count` index offsets to earlier buckets, followed by the zero offset."""
    candidates = itertools.product(range(-count, count + 1), repeat=sites.ndim)
    steps = embed_in_3d(np.array(list(candidates))).astype(np.int64)
    projections = steps * sites.bucket_size @ ordering_direction
    # Spacing is capped and not squared here, so that a coarse axis still gets some neighbours.
    sizes = np.minimum(
        sites.bucket_size, _MAX_SPACING_RATIO * sites.bucket_size[-sites.ndim :].min()
    )
    order = np.lexsort((projections, np.round(steps**2 @ sizes, 6), projections >= 0))
    return np.r_[steps[order[:count]], [[0, 0, 0]]]


def _compute_bit_patterns(neighbours: ndarray) -> ndarray:
    return np.einsum("ij,j", neighbours >= 0, 1 << np.arange(neighbours.shape[1]))


def _make_graph(
    neighbours: ndarray, stencil_ids: ndarray, offsets: ndarray, patterns: ndarray
) -> VecchiaGraph:
    count, width = neighbours.shape
    is_filled = neighbours >= 0
    columns = np.arange(width, dtype=np.uint32)
    weight_indices = stencil_ids.astype(np.uint32)[:, None] * width + columns
    starts = np.r_[0, is_filled.sum(axis=1).cumsum()].astype(np.int32)
    adjacency = sparse.csr_array(
        (weight_indices[is_filled], neighbours[is_filled], starts), (count, count)
    ).tocsc()
    site_indices = np.arange(count, dtype=np.int32)[:, None]
    # Unsigned indices skip Numba's wraparound test.
    starts, dependants = adjacency.indptr.astype(np.uint32), adjacency.indices.astype(np.uint32)
    unshared_ends = np.empty(count, np.uint32)
    _partition_dependants(
        starts, dependants, adjacency.data, unshared_ends, np.full(count, -2, np.int32)
    )
    return VecchiaGraph(
        np.where(is_filled, neighbours, site_indices).astype(np.uint32, order="C"),
        stencil_ids.astype(np.uint32),
        offsets,
        patterns,
        starts,
        dependants,
        adjacency.data,
        unshared_ends,
    )


@jit
def _partition_dependants(
    starts: ndarray,
    dependants: ndarray,
    weight_indices: ndarray,
    ends: ndarray,
    last_parent: ndarray,
) -> None:
    """Move the dependants that the previous site lacks to the front, and record their `ends`."""
    for site in range(len(ends)):
        end = starts[site] + 0
        for edge in range(starts[site], starts[site + 1]):
            dependant = dependants[edge]
            if last_parent[dependant] != site - 1:
                dependants[edge], dependants[end] = dependants[end], dependant
                weight_indices[edge], weight_indices[end] = (
                    weight_indices[end],
                    weight_indices[edge],
                )
                end += 1
            last_parent[dependant] = site
        ends[site] = end


@jit
def compute_conditional_weights(
    graph: VecchiaGraph,
    stencil: int,
    pattern: int,
    correlation_range: float,
    nugget: float,
    matrix: ndarray,
    weights: ndarray,
) -> None:
    """Fill the `weights` that map a unit-variance field on a stencil to a standard normal.

    Only the columns in `pattern` are used.
    """
    offsets, kernel, width = graph.offsets[stencil], graph.kernel, len(weights)
    size = 0
    for a in range(width):
        if pattern >> a & 1:
            column = 0
            for b in range(a):
                if pattern >> b & 1:
                    squared = 0.0
                    for axis in range(3):
                        squared += (offsets[a, axis] - offsets[b, axis]) ** 2
                    matrix[size, column] = (1 - nugget) * compute_correlation(
                        kernel, math.sqrt(squared), correlation_range
                    )
                    column += 1
            matrix[size, size] = 1.0
            weights[size] = 0.0
            size += 1
    factorise_cholesky(matrix, size)
    weights[size - 1] = 1.0
    solve_upper_triangular(matrix, weights[:size])
    for a in range(width - 1, -1, -1):
        if pattern >> a & 1:
            size -= 1
            weights[a] = weights[size]
        else:
            weights[a] = 0.0
