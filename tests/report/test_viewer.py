import numpy as np
import pytest

from bayespot.report.viewer import MISSING_CODE, Layer, encode_layers
from tests.report.parsing import decode_array


@pytest.mark.parametrize("seed", range(3))
def test_encode_layers_keeps_precision_despite_an_outlier(seed):
    values = np.random.default_rng(seed).lognormal(size=(20, 20, 20))
    values[0, 0, :2] = 1e4, np.nan
    layer = Layer(
        origin=np.zeros(3),
        spacing=np.ones(3),
        values=values,
        mask=values > 0,
        overlay=np.zeros(values.shape),
    )
    scene = encode_layers([layer])
    codes, grey_levels = decode_array(scene["layers"][0]["codes"]), scene["grey_levels"]
    assert codes[1] == MISSING_CODE and len(grey_levels) <= MISSING_CODE
    assert grey_levels[codes[0]] == 1e4
    assert np.median(np.abs(grey_levels[codes[2:]] / values.ravel()[2:] - 1)) < 0.02
