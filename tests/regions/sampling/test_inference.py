import nibabel
import numpy as np
import pytest

import bayespot
from bayespot.errors import ConvergenceWarning
from bayespot.simulate import lesion_image
from tests.shared_data import SHARED_DATA_DIRECTORY

PET_DIRECTORY = SHARED_DATA_DIRECTORY / "pet"
requires_pet_data = pytest.mark.skipif(not PET_DIRECTORY.is_dir(), reason="requires the PET data")


def fit_pet_slice(case_name, seed_count):
    """Return a result for each seed, on the axial slice where the tumour's mask is largest."""
    volume = nibabel.load(PET_DIRECTORY / f"{case_name}_PET_image.nii.gz")
    mask = nibabel.load(PET_DIRECTORY / f"{case_name}_PET_mask.nii.gz").get_fdata() > 0
    image = volume.get_fdata(dtype=np.float32)[:, :, mask.sum(axis=(0, 1)).argmax()].T
    spacing = volume.header.get_zooms()[1::-1]
    return [bayespot.find_regions(image, spacing=spacing, rng=seed) for seed in range(seed_count)]


def test_move_statistics_reach_sample_stats():
    image, _ = lesion_image(side=24, count=1, rng=1)
    with pytest.warns(ConvergenceWarning):
        result = bayespot.find_regions(image, chains=1, iterations=40, rng=0)
    statistics = result.to_datatree()["sample_stats"]
    proposal_counts = statistics["proposal_count"]
    assert (proposal_counts.sel(move="hmc") >= 1).all()
    assert (proposal_counts.sel(move="centre_walk") == 0).all()  # only the piecewise model uses it
    assert 0 < statistics["acceptance_rate"].sel(move="hmc").mean() < 1


@pytest.mark.slow
@requires_pet_data
def test_seeds_agree_on_tumour_whose_best_mode_few_searches_find():
    results = fit_pet_slice("STS_002", seed_count=8)
    region_counts = [result.count for result in results if result.converged]
    assert np.bincount(region_counts).max() >= 7


@pytest.mark.slow
@requires_pet_data
def test_seeds_agree_on_faint_tissue_that_thresholding_connects_to_tumour():
    sizes = [np.count_nonzero(result.labels) for result in fit_pet_slice("STS_025", seed_count=5)]
    assert min(sizes) > 0.9 * max(sizes)
