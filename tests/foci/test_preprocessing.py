import numpy as np
import pytest

import bayespot
from tests.foci.datasets import sample_cluster_pair


def test_cluster_foci_rejects_identical_points():
    with pytest.raises(bayespot.InputError, match="distinct points"):
        bayespot.cluster_foci(np.ones((9, 2)))


def test_preset_rejects_brain_foci_in_one_plane():
    with pytest.raises(bayespot.InputError, match="vary in x, y and z"):
        bayespot.cluster_foci(sample_cluster_pair() * (1, 1, 0), space="mni", model="normal")
