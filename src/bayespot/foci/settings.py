"""The typed settings of a foci analysis, and their validation."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bayespot.errors import InputError
from bayespot.foci.presets import PRESETS, Precisions, Preset
from bayespot.mcmc.settings import SamplerSettings, validate_sampler_settings
from bayespot.validation import validate_choice

_MIN_PRECISION, _MAX_PRECISION = 0.001, 10.0


@dataclass(frozen=True)
class FociSettings:
    """The validated keywords of `cluster_foci` that do not depend on the input."""

    preset: Preset
    precisions: Precisions | None  # None: selected by DIC, if the preset has them
    sampler: SamplerSettings


def validate_settings(*, model: Any, precisions: Any, chains: Any, strict: Any) -> FociSettings:
    preset = PRESETS[validate_choice("model", model, PRESETS)]
    return FociSettings(
        preset,
        precisions=None if precisions is None else _validate_precisions(precisions, preset),
        sampler=validate_sampler_settings(chains, strict),
    )


def _validate_precisions(precisions: Any, preset: Preset) -> Precisions:
    if not preset.has_fixed_precisions:
        raise InputError(
            f"precisions can be fixed only in the model 'paper', not in {preset.name!r}."
        )
    values = list(precisions) if np.iterable(precisions) else []
    if len(values) != 2 or not all(
        isinstance(value, Real) and _MIN_PRECISION <= float(value) <= _MAX_PRECISION
        for value in values
    ):
        raise InputError(
            f"precisions must be two numbers from {_MIN_PRECISION:g} to {_MAX_PRECISION:g}, "
            f"alpha and alpha_p, not {precisions!r}."
        )
    return Precisions(*map(float, values))
