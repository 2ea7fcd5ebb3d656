"""The correlation functions of the random field."""

import math
from typing import NamedTuple

from bayespot.jit.compiler import jit


class Kernel(NamedTuple):
    smoothness: float = 0.5  # Matérn's: 0.5, which is the exponential, 1.5 or 2.5
    inverse_taper: float = 0.0  # of the distance at which Wendland's taper ends, in cells


KERNEL_SMOOTHNESS = {"exponential": 0.5, "matern32": 1.5, "matern52": 2.5, "wendland": 0.5}
_TAPER_FRACTION = 0.1  # of the image's longest side, as in the paper


def make_kernel(name: str, extent: float) -> Kernel:
    return Kernel(
        KERNEL_SMOOTHNESS[name], 1 / (_TAPER_FRACTION * extent) if name == "wendland" else 0.0
    )


@jit
def compute_correlation(kernel: Kernel, distance: float, correlation_range: float) -> float:
    scaled = math.sqrt(2 * kernel.smoothness) * distance / correlation_range
    factor = 1.0
    if kernel.smoothness > 1:
        factor += scaled + (scaled * scaled / 3 if kernel.smoothness > 2 else 0.0)
    if kernel.inverse_taper:
        taper_fraction = min(distance * kernel.inverse_taper, 1.0)
        factor *= (1 - taper_fraction) ** 4 * (1 + 4 * taper_fraction)
    return factor * math.exp(-scaled)
