import numpy as np
import pytest

import bayespot
from tests.foci.datasets import sample_cluster_pair


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "chains"),
        ({"model": "Ray"}, "model must be"),
        ({"model": "normal", "precisions": (1, 1)}, "only in the model 'paper'"),
        *(
            ({"model": "paper", "precisions": precisions}, "two numbers")
            for precisions in (1, "12", (1,), (1, 1, 1), (1, 0), (11, 1), (np.nan, 1))
        ),
    ],
)
def test_cluster_foci_rejects_invalid_settings(options, message):
    with pytest.raises(bayespot.InputError, match=message):
        bayespot.cluster_foci(sample_cluster_pair(), **options)
