"""Images of balls in white noise, whose true regions are known. Lengths are in cells."""

from typing import NamedTuple

import numpy as np

from bayespot.parallel.threads import run_jobs
from bayespot.regions.model.parameters import CONTRAST, RADIUS
from bayespot.regions.model.priors import DEFAULT_PRIORS
from bayespot.regions.model.shapes import count_region_coordinates
from bayespot.regions.model.state import BACKGROUND, CURRENT
from bayespot.regions.sampling.chain import RegionChain
from reference_models.regions_toy import Toy

NOISE_SD = 0.4


class Ball(NamedTuple):
    centre: tuple
    radius: float = 5.0
    contrast: float = 2.5


TWO_BALLS = (Ball((8, 9)), Ball((20, 24), radius=4, contrast=2))


def make_phantom(balls, shape=(32, 32), level=0.0, **prior_overrides):
    """Return a toy model of an image of `balls`, with the default priors and no regions."""
    priors = DEFAULT_PRIORS[len(shape)]._replace(**prior_overrides)
    toy = Toy(np.random.default_rng(0), shape, **priors._asdict())
    values = level + NOISE_SD * toy.rng.standard_normal(len(toy.model.values))
    for ball in balls:
        depths = compute_depths(toy, ball)
        values += ball.contrast * (depths > 0 if priors.piecewise else (0.5 + depths).clip(0, 1))
    toy.set_observed_values(values)
    return toy


def compute_depths(toy, ball):
    """Return each site's signed distance to the surface of `ball`, positive inside."""
    positions = toy.model.sites.positions[:, -toy.ndim :]
    return ball.radius - np.linalg.norm(positions - ball.centre, axis=1)


def make_regions(toy, balls):
    """Return the sampler's coordinates for `balls`."""
    priors, regions = (
        toy.model.priors,
        np.zeros((len(balls), count_region_coordinates(toy.geometry))),
    )
    for region, (centre, radius, contrast) in zip(regions, balls, strict=True):
        region[RADIUS] = np.log((radius - priors.min_radius) / priors.median_excess_radius)
        region[CONTRAST] = np.log((contrast - priors.min_contrast) / priors.median_excess_contrast)
        region[toy.centre_slice] = centre
    return regions


def compute_dice(toy, ball, sites):
    """Return the Dice coefficient of `ball` and these site indices."""
    is_inside = compute_depths(toy, ball) > 0
    return 2 * is_inside[sites].sum() / (is_inside.sum() + len(sites))


def assert_regions_match(toy, posterior, balls, min_dice=0.9):
    """Assert that the current state of `posterior` has one region for each ball, and no other."""
    owners = posterior.state.owners[CURRENT]
    assert posterior.state.is_active[CURRENT].sum() == len(balls)
    regions = [np.flatnonzero(owners == slot) for slot in set(owners.tolist()) - {BACKGROUND}]
    for ball in balls:
        dice = max(compute_dice(toy, ball, sites) for sites in regions)
        assert dice > min_dice, f"{ball} has a Dice coefficient of {dice:.2f}"


def initialise_chains(toy, chain_count, start=None):
    chains = [RegionChain(toy.model, rng, start) for rng in toy.rng.spawn(chain_count)]
    run_jobs([chain.initialise_chain() for chain in chains])
    return chains
