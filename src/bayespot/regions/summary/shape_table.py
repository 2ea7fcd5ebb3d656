"""The draws as a table with a row for every region of every draw."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bayespot.mcmc.draws import pool_chains, select_evenly_spaced
from bayespot.regions.model.parameters import WIDTH, constrain_region_parameters
from bayespot.regions.model.shapes import Geometry
from bayespot.regions.sampling.draws import Draws
from bayespot.regions.sampling.inference import RegionInference
from bayespot.regions.summary.blur_correction import correct_blur

_MAX_RASTERISED_DRAWS = 800


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """Regions after the correction for blur, in the model's units."""

    draws: Draws  # by chain and draw
    reported_count: int
    rasterised_draws: ndarray  # indices of the pooled draws that give maps, bands and measures
    # By row.
    draw_indices: ndarray  # into the pooled draws
    labels: ndarray  # from 1, or 0 if not reported
    regions: ndarray
    sizes: ndarray
    parameters: ndarray  # (parameter, row), from `constrain_region_parameters`
    is_rasterised: ndarray

    @property
    def reported_labels(self) -> range:
        return range(1, self.reported_count + 1)

    def select_rasterised_rows(self, label: int) -> ndarray:
        return self.is_rasterised & (self.labels == label)


def build_shape_table(geometry: Geometry, inference: RegionInference, rng: Generator) -> ShapeTable:
    draws = correct_blur(geometry, inference.draws, rng)
    pooled = pool_chains(draws)
    is_active = pooled.is_active
    labels = np.zeros(is_active.shape, np.uint8)
    for label, match in enumerate(inference.matches, 1):
        labels[match.draws, match.slots] = label
    regions, draw_indices = pooled.regions[is_active], is_active.nonzero()[0]
    parameters = constrain_region_parameters(geometry.priors, regions)
    # The width's coordinate is relative to the radius before correction.
    uncorrected = pool_chains(inference.draws).regions[is_active]
    parameters[WIDTH] = constrain_region_parameters(geometry.priors, uncorrected)[WIDTH]
    rasterised_draws = select_evenly_spaced(len(pooled.lp), _MAX_RASTERISED_DRAWS)
    return ShapeTable(
        draws=draws,
        reported_count=len(inference.matches),
        rasterised_draws=rasterised_draws,
        draw_indices=draw_indices,
        labels=labels[is_active],
        regions=regions,
        sizes=pooled.sizes[is_active],
        parameters=parameters,
        is_rasterised=np.isin(draw_indices, rasterised_draws),
    )
