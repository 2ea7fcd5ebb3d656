"""Validation of the `find_regions` keywords that all cases of a cohort share."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bayespot.errors import InputError
from bayespot.io.results.regions_schema import SettingsRecord
from bayespot.regions.api import find_regions
from bayespot.regions.settings import validate_settings
from bayespot.regions.summary.records import encode_settings

# The keywords that form a `RegionSettings`, with their defaults in `find_regions`.
_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(find_regions).parameters.items()
    if name in inspect.signature(validate_settings).parameters
}


def validate_shared_settings(options: Mapping[str, Any]) -> SettingsRecord:
    """Return `options` with defaults, as JSON values that can be hashed, saved and passed on."""
    keywords = {**_DEFAULTS, **options}
    spacing = keywords.pop("spacing", None)
    if unexpected := keywords.keys() - _DEFAULTS.keys():
        raise TypeError(f"run_cohort() got an unexpected keyword argument {min(unexpected)!r}")
    return encode_settings(validate_settings(**keywords)) | {"spacing": _validate_spacing(spacing)}


def _validate_spacing(spacing: Any) -> list[float] | float | None:
    """Check the values of `spacing`. Each case checks its length against the image's axes."""
    if spacing is None:
        return None
    with suppress(TypeError, ValueError):
        values = np.array(spacing, float)
        if ((values > 0) & np.isfinite(values)).all():
            return values.tolist()
    raise InputError(f"spacing must be one positive number, or one per axis, not {spacing!r}.")
