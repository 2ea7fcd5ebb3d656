import numpy as np
import pytest
from scipy import ndimage

from bayespot import InputError, find_regions
from bayespot.regions.preprocessing.observations import extract_lattice_observations
from bayespot.regions.preprocessing.scaling import estimate_background_noise

SIDE = 48


def compute_autocorrelation_score(image):
    observations = extract_lattice_observations(
        image, mask=np.ones(image.shape, bool), spacing=np.ones(2), coarsening=1.0
    )
    noise = estimate_background_noise(observations.sites, observations.values, min_contrast=3.0)
    return noise.autocorrelation_score


def simulate_noise(seed, blur_sd):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), blur_sd, mode="wrap")
    return field / field.std() + rng.normal(0, 0.3, field.shape)


@pytest.mark.parametrize("seed", range(5))
def test_autocorrelation_score_is_high_for_smooth_noise(seed):
    assert compute_autocorrelation_score(simulate_noise(seed, blur_sd=2)) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_autocorrelation_score_is_zero_for_lesion_in_white_noise(seed):
    lesion = 5.0 * (np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2) < 8)
    assert compute_autocorrelation_score(simulate_noise(seed, blur_sd=0) + lesion) == 0


@pytest.mark.parametrize("seed", range(5))
def test_autocorrelation_score_is_zero_for_smooth_tissue_beside_air(seed):
    image = simulate_noise(seed, blur_sd=2)
    image[:, SIDE // 3 :] *= 0.01
    assert compute_autocorrelation_score(image) == 0


@pytest.mark.parametrize("reflect", [np.flipud, np.fliplr, np.transpose])
def test_autocorrelation_score_is_invariant_to_reflection(reflect):
    image = simulate_noise(0, blur_sd=2) + np.random.default_rng(1).normal(0, 0.35, (SIDE, SIDE))
    score = compute_autocorrelation_score(image)
    assert 0 < score < 1
    assert compute_autocorrelation_score(reflect(image)) == pytest.approx(score)


def test_autocorrelation_score_is_zero_for_image_too_small_for_lag_two():
    assert compute_autocorrelation_score(np.array([[0.0, 0.3], [0.5, 0.1]])) == 0


def test_probability_value_type_rejects_values_out_of_range():
    with pytest.raises(InputError, match="from 0 to 7, so they are not probabilities"):
        find_regions(7 * np.eye(9), values="probability")
