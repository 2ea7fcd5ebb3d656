import numpy as np

from bayespot.regions.geometry.sites import index_sites
from bayespot.regions.model.likelihoods.vecchia import build_lattice_graph


def test_neighbours_span_thick_slices():
    positions = np.argwhere(np.ones((9, 9, 5))) * (0.5, 0.5, 3)
    sites, _ = index_sites(positions, np.ones(len(positions)), np.array([0.5, 0.5, 3]))
    for direction in np.random.default_rng(0).standard_normal((10, 3)):
        assert 3 <= np.count_nonzero(build_lattice_graph(sites, direction).offsets[0, :, 2]) <= 6
