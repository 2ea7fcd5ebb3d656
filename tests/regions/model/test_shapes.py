import numpy as np
import pytest

from bayespot.regions.model.shapes import compute_size, rasterise_region
from reference_models import regions_density as reference
from reference_models.regions_toy import Toy
from tests.regions.discs import make_disc, make_toy


@pytest.mark.parametrize(
    ("shape", "basis"),
    [((40, 40), ()), ((8, 14, 12), ()), ((40, 40), ("spline", 2)), ((40, 40), ("wavelet", 31))],
)
def test_rasterise_region_lists_exactly_the_sites_within_margin(shape, basis):
    options = {"median_excess_radius": 3.0, "min_regions": 1, "max_regions": 1}
    toy = Toy(np.random.default_rng(0), shape, basis=basis, **options)
    for _ in range(100):
        toy.sample_prior_state()
        region, margin = toy.regions[0], toy.rng.uniform(0, 2)
        depths = reference.compute_depths(toy.model, region, toy.model.sites.positions)
        count, _ = rasterise_region(toy.geometry, region, margin)
        assert sorted(toy.geometry.rasteriser.covered[:count]) == list(
            np.flatnonzero(depths > -margin)
        )


def test_size_counts_only_observed_sites():
    toy = make_toy()
    observed = toy.model.sites.volumes.sum() / toy.box_extents.prod()
    whole, half = (compute_size(toy.geometry, make_disc(toy, (x, 20), 12)) for x in (18, -0.45))
    assert whole == pytest.approx(observed * np.pi * 12**2, rel=0.05)
    assert half == pytest.approx(whole / 2, rel=0.07)
