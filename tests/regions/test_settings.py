"""Validation of the settings, through the keywords of `find_regions`."""

import numpy as np
import pytest

from bayespot import InputError, find_regions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "up"}, "direction must be 'high' or 'low'"),
        ({"model": None}, "model must be"),
        ({"min_regions": 3, "max_regions": 2}, "min_regions must be an integer from 0 to 2"),
        ({"max_regions": 10**9}, "max_regions must be"),
        ({"basis": "haar"}, "basis must be"),
        ({"harmonics": 0}, "from 1 to 31"),
        ({"neighbours": 61}, "if not 'all'"),
        ({"priors": "paper"}, "requires model='piecewise'"),
        ({"priors": "vague"}, "priors must be"),
        ({"priors": {"radius": 3}}, "typical_radius"),
        ({"priors": {"roughness": np.nan}}, "roughness must be"),
        ({"chains": 0}, "chains must be"),
        ({"chains": 2.5}, "chains must be"),
        ({"burn_in": 10}, "requires iterations"),
        ({"iterations": 100, "burn_in": 100}, "from 0 to 80"),
        ({"rng": -1}, "seed"),
        ({"rng": "one"}, "seed"),
    ],
)
def test_invalid_settings_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        find_regions(np.eye(9), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basis": "spline"}, "basis='spline' is for 2-D"),
        ({"harmonics": "cv"}, "harmonics='cv' is for 2-D"),
        ({"model": "piecewise", "priors": "paper"}, "priors='paper' is for 2-D"),
        ({"harmonics": 31}, "In a volume, harmonics must be"),
    ],
)
def test_2d_settings_are_rejected_for_volume(options, message):
    with pytest.raises(InputError, match=message):
        find_regions(np.ones((9, 9, 9)), **options)
