"""Test data for the image tests."""

import numpy as np
import pytest

from tests.shared_data import SHARED_DATA_DIRECTORY

RAMP = np.arange(60, dtype=np.float32).reshape(5, 4, 3)

requires_shared_data = pytest.mark.skipif(
    not SHARED_DATA_DIRECTORY.exists(), reason="requires the scans in shared/data"
)
