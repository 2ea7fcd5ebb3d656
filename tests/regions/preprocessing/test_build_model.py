import numpy as np
import pandas as pd
import pytest

from bayespot import InputError, find_regions


def test_constant_image_is_rejected_if_min_regions_is_positive():
    with pytest.raises(InputError, match="constant, so min_regions=1"):
        find_regions(np.ones((9, 9)), min_regions=1)


def test_image_above_pixel_limit_is_rejected():
    with pytest.raises(InputError, match="limit is 4,194,304"):
        find_regions(np.zeros((2049, 2049), np.uint8))


def test_coplanar_points_are_rejected():
    x, y, values = np.random.default_rng(0).uniform(0, 10, (3, 1200))
    with pytest.raises(InputError, match="in one plane"):
        find_regions(pd.DataFrame({"x": x, "y": y, "z": x + y, "value": values}))
