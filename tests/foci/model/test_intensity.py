import numpy as np

from bayespot.foci.model.intensity import approximate_exp


def test_approximate_exp_matches_exp():
    exponents = np.linspace(-15, 0, 500, dtype=np.float32)
    actual = [approximate_exp(exponent) for exponent in exponents]
    np.testing.assert_allclose(actual, np.exp(exponents), rtol=2e-5)
    assert 0 <= approximate_exp(np.float32(-1e9)) < 1e-25
