import numpy as np
import pytest

import bayespot


def test_cluster_foci_rejects_atlas_for_plain_points():
    with pytest.raises(bayespot.InputError, match="needs brain coordinates"):
        bayespot.cluster_foci(np.eye(3), atlas="AAL")


def test_cluster_foci_rejects_unknown_by_column():
    with pytest.raises(bayespot.InputError, match="task"):
        bayespot.cluster_foci(np.eye(3), by="task")
