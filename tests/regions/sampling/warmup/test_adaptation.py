import numpy as np
import pytest
from scipy import signal

from bayespot.regions.sampling.draws import allocate_draws
from bayespot.regions.sampling.warmup.adaptation import find_persistent_regions, fit_components
from tests.regions.sampling.phantoms import Ball, make_phantom, make_regions

DRAW_COUNT = 400


@pytest.fixture
def toy():
    return make_phantom([], shape=(40, 40), max_regions=3)


def test_fit_components_recovers_mean_sd_and_frequency_of_each_mode(toy):
    draws, sd = allocate_draws(toy.posterior, DRAW_COUNT), 0.02
    means = make_regions(toy, [Ball((18, 20), radius=4), Ball((18, 20), radius=8)])
    draws.counts[:] = 1
    draws.regions[:, 0] = toy.rng.normal(means.repeat([320, 80], axis=0), sd)
    components = fit_components(toy.geometry, draws, lambda mean: np.eye(len(mean)) / sd**2)
    components.sort(key=lambda component: -component.weight)
    assert [component.weight**2 for component in components] == pytest.approx([0.8, 0.2])
    for component, mean in zip(components, means, strict=True):
        assert component.mean == pytest.approx(mean, abs=sd / 2)
        assert np.diag(np.linalg.inv(component.precision)) ** 0.5 == pytest.approx(sd, rel=0.25)
    assert fit_components(toy.geometry, draws, lambda mean: None) == []


def test_persistent_regions_are_always_present_and_well_mixed_if_uncorrelated(toy):
    draws = allocate_draws(toy.posterior, DRAW_COUNT)
    draws.regions[:] = make_regions(toy, [Ball((10, 10)), Ball((10, 28)), Ball((28, 20))])
    draws.sizes[:] = toy.rng.standard_normal(draws.sizes.shape)
    draws.sizes[:, 1] = signal.lfilter([1], [1, -0.9], draws.sizes[:, 1])
    draws.counts[:] = 2 + (toy.rng.random(DRAW_COUNT) < 0.9)
    expected = [(0, 10, 10, 2.5, True), (0, 10, 28, 2.5, False)]
    np.testing.assert_allclose(sorted(find_persistent_regions(toy.geometry, draws)), expected)
