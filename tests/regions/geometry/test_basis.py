import numpy as np
import pytest

from bayespot.regions.geometry.basis import make_basis, make_uniform_directions


@pytest.mark.parametrize("ndim", [2, 3])
def test_covering_angle_is_a_tight_bound(ndim):
    basis, directions = make_basis(ndim), make_uniform_directions(ndim, 20_011)
    assert (
        0.9
        < np.arccos((directions @ basis.directions.T).max(axis=1).min()) / basis.covering_angle
        <= 1
    )
