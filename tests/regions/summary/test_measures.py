import numpy as np
import pytest
from scipy.spatial.distance import pdist

from bayespot.regions.geometry.basis import make_uniform_directions
from bayespot.regions.summary.measures import compute_max_width


@pytest.mark.parametrize("seed", range(5))
def test_max_width_equals_longest_chord(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 50, 3) + rng.random((300, 3)) ** (1 + seed) * rng.uniform(1, 3, 3)
    width = compute_max_width(points, make_uniform_directions(3, 20_000).T.copy())
    assert width == pytest.approx(pdist(points).max(), rel=1e-3)
