"""Correcting radii for the shrinkage that blur causes.

Blur moves the half-plateau contour of a curved edge inwards, by half its variance times the
curvature. That is 8% of the volume of a ball whose radius is six times the blur's sd.
"""

import numpy as np
from numpy.random import Generator

from bayespot.regions.model.parameters import RADIUS, WIDTH, constrain_region_parameters
from bayespot.regions.model.shapes import Geometry, compute_sizes, map_row_chunks
from bayespot.regions.sampling.draws import Draws

_RAMP_VARIANCE = 1 / 20  # of the kernel that turns a step into a smoothstep of unit width
# The image does not identify the blur's variance: the slope may be the lesion's own, and real
# kernels have longer tails than the ramp. So it is uniform, from 0 to this multiple of the ramp's.
_MAX_BLUR_FACTOR = 2.0
_EDGE_ERROR_SD = 0.08  # cells: from binning, and from noise smoother than the priors allow
_MAX_SHRINKAGE = 0.9  # as a fraction of the radius's excess over its minimum


def correct_blur(geometry: Geometry, draws: Draws, rng: Generator) -> Draws:
    """Return the regions as they were before blurring. Piecewise regions are unchanged."""
    priors, is_active = geometry.priors, draws.is_active
    rows = draws.regions[is_active]
    radius, width = constrain_region_parameters(priors, rows)[[RADIUS, WIDTH]]
    # An image has one blur, so its sharpest edge bounds it.
    widths = np.full(is_active.shape, np.inf)
    widths[is_active] = width
    ramp_variance = _RAMP_VARIANCE * widths.min(axis=-1) ** 2
    blur_variance = rng.uniform(0, _MAX_BLUR_FACTOR, ramp_variance.shape) * ramp_variance
    increase = blur_variance[is_active.nonzero()[:-1]] / 2 * (geometry.sites.ndim - 1) / radius
    increase += rng.normal(0, _EDGE_ERROR_SD, len(rows)) * (width > 0)
    relative_increase = increase / (radius - priors.min_radius)
    rows[:, RADIUS] += np.log1p(np.maximum(relative_increase, -_MAX_SHRINKAGE))
    chunks = map_row_chunks(
        lambda chunk_geometry, chunk: compute_sizes(chunk_geometry, rows[chunk]),
        geometry,
        len(rows),
    )
    regions, sizes = draws.regions.copy(), draws.sizes.copy()
    regions[is_active], sizes[is_active] = rows, np.concatenate(chunks)
    return draws._replace(regions=regions, sizes=sizes)
