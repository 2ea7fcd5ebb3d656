"""The integer seed from which a run can be reproduced."""

from numbers import Integral
from typing import Any

import numpy as np

from bayespot.errors import InputError


def resolve_seed(rng: Any) -> int:
    """Return `rng` if it is an integer; otherwise draw a seed from `default_rng(rng)`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The seed must be an integer of 0 or more, or a NumPy generator, not {rng!r}."
        ) from error
    return int(rng if isinstance(rng, Integral) else generator.integers(2**32))
