import numpy as np
import pytest

from bayespot.regions.model.parameters import CENTRE
from bayespot.regions.model.shapes import count_region_coordinates
from bayespot.regions.summary.bands import compute_credible_band, find_sites_in_band
from reference_models import regions_density as reference
from tests.regions.discs import make_disc, make_toy


def test_band_has_simultaneous_coverage_of_95_percent():
    toy = make_toy()
    sds = np.r_[
        0.05, 0, 0, 0, 0.3, 0.3, np.full(count_region_coordinates(toy.geometry) - CENTRE - 2, 0.3)
    ]
    regions = make_disc(toy, (18, 20), 8) + sds * toy.rng.standard_normal((1600, len(sds)))
    band = compute_credible_band(toy.geometry, regions[:800])
    inner, outer = (band.compute_boundary(radii)[:, 1:] for radii in (band.inner, band.outer))
    is_covered = [
        reference.compute_depths(toy.model, region, inner).min() > 0
        and reference.compute_depths(toy.model, region, outer).max() < 0
        for region in regions[800:]
    ]
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.03)
    assert band.mean == pytest.approx(8, abs=0.1)
    in_inner, in_outer = find_sites_in_band(band, toy.model.sites)
    distances = np.linalg.norm(toy.model.sites.positions - band.centre, axis=1)
    assert in_inner[distances < band.inner.min()].all()
    assert not in_inner[distances > band.inner.max()].any()
    assert in_outer[distances < band.outer.min()].all()
    assert not in_outer[distances > band.outer.max()].any()


def test_rays_end_on_the_boundary():
    toy = make_toy()
    sds = np.r_[
        0.05, 0, 0, 0, 1, 1, np.full(count_region_coordinates(toy.geometry) - CENTRE - 2, 0.7)
    ]
    regions = make_disc(toy, (18, 20), 10) + sds * toy.rng.standard_normal((20, len(sds)))
    band = compute_credible_band(toy.geometry, regions)
    for region, boundary in zip(regions, band.compute_boundary(band.draws), strict=True):
        assert np.abs(reference.compute_depths(toy.model, region, boundary[:, 1:])).max() < 0.02
