import json

import numpy as np
import pytest

from bayespot import InputError
from bayespot.cohort.settings import validate_shared_settings


def test_explicit_defaults_give_the_same_settings():
    # Otherwise stating a default would change the fingerprint, and refit every case.
    explicit = validate_shared_settings({"chains": np.int64(4), "mask_margin": 0, "spacing": None})
    assert json.dumps(explicit) == json.dumps(validate_shared_settings({}))


@pytest.mark.parametrize(("spacing", "expected"), [(2, 2.0), (np.array([1, 2.5]), [1.0, 2.5])])
def test_spacing_is_converted_to_json_values(spacing, expected):
    settings = validate_shared_settings({"spacing": spacing})
    assert json.loads(json.dumps(settings))["spacing"] == expected


@pytest.mark.parametrize("spacing", [0, [1, -1], np.inf, "wide"])
def test_invalid_spacing_is_rejected(spacing):
    with pytest.raises(InputError, match="spacing"):
        validate_shared_settings({"spacing": spacing})


@pytest.mark.parametrize("keyword", ["mask", "slice", "at", "start", "max_region"])
def test_image_specific_or_unknown_keyword_is_rejected(keyword):
    with pytest.raises(TypeError, match=f"run_cohort.*'{keyword}'"):
        validate_shared_settings({keyword: 1})
