"""Round regions in the sampler's coordinates, on a small model."""

import numpy as np

from bayespot.regions.model.parameters import CENTRE, RADIUS
from bayespot.regions.model.shapes import count_region_coordinates
from reference_models.regions_toy import Toy


def make_toy(shape=(40, 40), **priors):
    return Toy(np.random.default_rng(0), shape, median_excess_radius=4.0, min_regions=1, **priors)


def make_disc(toy, centre, radius):
    """Return a disc or, in 3-D, a ball."""
    region, priors = np.zeros(count_region_coordinates(toy.geometry)), toy.model.priors
    region[RADIUS] = np.log((radius - priors.min_radius) / priors.median_excess_radius)
    region[CENTRE : CENTRE + toy.ndim] = centre
    return region
