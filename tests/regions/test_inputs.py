"""Validation of `at` and `start` against the image."""

import numpy as np
import pytest

from bayespot import InputError, find_regions


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ((1, 2, 3), "at must be 2 world coordinates"),
        ("here", "at must be 2 world coordinates"),
        ((48, 2), "outside the part that is analysed"),
    ],
)
def test_invalid_point_is_rejected(point, message):
    with pytest.raises(InputError, match=message):
        find_regions(np.eye(48), at=point)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": (1, 2)}, "and a radius"),
        ({"start": (1, 2, np.nan)}, "and a radius"),
        ({"start": (99, 2, 3)}, "outside"),
        ({"start": (9, 9, 3), "min_regions": 2}, "from 2 to 10"),
    ],
)
def test_invalid_start_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        find_regions(np.eye(48), **options)
