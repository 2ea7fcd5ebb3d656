import numpy as np

from bayespot.regions.model.coverage import match_regions
from bayespot.regions.model.parameters import CENTRE
from bayespot.regions.model.shapes import count_region_coordinates
from tests.regions.discs import make_disc, make_toy


def test_regions_are_matched_by_overlap_regardless_of_slot():
    toy = make_toy()
    positions, existences = [(10, 10), (10, 19), (28, 30)], np.array([1.0, 0.7, 0.3])
    is_present = toy.rng.random((400, 3)) < existences
    regions = np.zeros((400, 3, count_region_coordinates(toy.geometry)))
    for draw, row in enumerate(is_present):
        for slot, index in enumerate(toy.rng.permutation(np.flatnonzero(row))):
            regions[draw, slot] = make_disc(toy, toy.rng.normal(positions[index], 0.5), 4)
    is_active = np.arange(3) < is_present.sum(axis=1)[:, None]
    matches = match_regions(toy.geometry, regions, is_active, 0.5)
    assert len(matches) == 2
    for match, position, expected in zip(matches, positions, is_present.T, strict=False):
        assert list(match.draws) == list(np.flatnonzero(expected))
        assert np.abs(regions[match.draws, match.slots, CENTRE : CENTRE + 2] - position).max() < 2.5
