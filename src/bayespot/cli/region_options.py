"""The options that `bayespot regions` and `bayespot cohort` share."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from bayespot.errors import InputError


@Parameter(name="*")
@dataclass(kw_only=True)
class RegionOptions:
    """The keywords of find_regions that are not specific to one image.

    Parameters
    ----------
    mask_margin
        Dilate the mask by this distance in mm.
    spacing
        Pixel size in mm for arrays, PNG and TIFF: one number, or one for each axis.
    direction
        Whether regions are brighter or darker than the background.
    values
        The value type. In a probability map, a region must also rise 0.05 above the background.
    model
        The likelihood: soft models blurred edges, and piecewise models step edges.
    min_regions
        The minimum number of regions.
    max_regions
        The maximum number of regions.
    chains
        The number of Markov chains.
    basis
        The functions in which a 2-D boundary is expanded.
    harmonics
        The boundary's highest degree, or cv to cross-validate it in 2-D.
    kernel
        The correlation function of the noise. wendland is the paper's tapered exponential.
    neighbours
        The size of Vecchia's conditioning sets, or all for the exact likelihood of a small image.
    priors
        paper, with the piecewise model; or NAME=VALUE,... such as least_contrast=2.5.
    iterations
        Run exactly this number of sweeps after warm-up, converged or not.
    burn_in
        The number of those sweeps to discard. By default, 40%.
    strict
        Sample until R-hat is at most 1.01 and ESS at least 400, for final results.
    """

    mask_margin: float = 0
    spacing: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None
    direction: Literal["high", "low"] = "high"
    values: Literal["auto", "probability", "intensity"] = "auto"
    model: Literal["soft", "piecewise"] = "soft"
    min_regions: int = 0
    max_regions: int = 10
    chains: int = 4
    basis: Literal["fourier", "spline", "wavelet"] = "fourier"
    harmonics: int | Literal["cv"] | None = None
    kernel: Literal["exponential", "matern32", "matern52", "wendland"] = "exponential"
    neighbours: int | Literal["all"] = 10
    priors: str | None = None
    iterations: int | None = None
    burn_in: int | None = None
    strict: bool = False

    def to_keywords(self) -> dict[str, Any]:
        """Return the options as keyword arguments of `find_regions`."""
        spacing = self.spacing[0] if self.spacing and len(self.spacing) == 1 else self.spacing
        return asdict(self) | {"spacing": spacing, "priors": _parse_priors(self.priors)}


def _parse_priors(priors: str | None) -> str | dict[str, float] | None:
    if priors is None or "=" not in priors:
        return priors
    try:
        pairs = (assignment.split("=") for assignment in priors.split(","))
        return {name.strip().replace("-", "_"): float(value) for name, value in pairs}
    except ValueError:
        raise InputError(f"--priors takes NAME=VALUE,NAME=VALUE, not {priors!r}.") from None
