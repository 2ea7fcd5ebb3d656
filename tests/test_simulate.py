import numpy as np
import pytest
from scipy import ndimage

from bayespot.simulate import BRAIN_CENTRES, brain_foci, lesion_image, lesion_volume


@pytest.mark.parametrize("count", [0, 1, 8])
@pytest.mark.parametrize("simulate", [lesion_image, lesion_volume])
def test_lesions_are_separate_and_brighter_than_background(simulate, count):
    image, labels = simulate(count=count, rng=0)
    assert image.shape == labels.shape
    assert np.unique(labels).tolist() == list(range(count + 1))
    assert ndimage.label(labels, np.ones((3,) * labels.ndim))[1] == count
    background, *lesion_means = ndimage.mean(image, labels, range(count + 1))
    assert background == pytest.approx(10, abs=0.3)
    assert all(mean > background + 2 for mean in lesion_means)


def test_brain_foci_lie_about_their_true_centres():
    foci = brain_foci(studies=100, each=10, clustered=0.8, rng=0)
    assert foci["study"].value_counts().tolist() == [10] * 100
    assert (foci["truth"] > 0).mean() == pytest.approx(0.8, abs=0.05)
    means = foci[foci["truth"] > 0].groupby("truth")[["x", "y", "z"]].mean()
    assert means.to_numpy() == pytest.approx(np.array(BRAIN_CENTRES), abs=1.5)
