"""The typed settings of a regions analysis, and their validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from bayespot.errors import InputError
from bayespot.mcmc.settings import SamplerSettings, validate_sampler_settings
from bayespot.regions.geometry.basis import BASIS_FAMILIES, MAX_DEGREE
from bayespot.regions.model.likelihoods.kernels import KERNEL_SMOOTHNESS
from bayespot.regions.model.likelihoods.vecchia import MAX_NEIGHBOURS
from bayespot.validation import validate_choice, validate_count, validate_distance

MAX_REGIONS = 100
_POSITIVE = (1e-30, 1e30)
# The keys of the `priors` keyword, each with its valid range.
PRIOR_RANGES = {
    "region_cost": (0, 1000),
    "typical_radius": _POSITIVE,
    "roughness": (0.001, 1),
    "smoothness": (0, 4),
    "least_contrast": _POSITIVE,
    "typical_contrast": _POSITIVE,
    "least_noise": _POSITIVE,
    "most_range": _POSITIVE,
}


@dataclass(frozen=True)
class PriorOverrides:
    """Priors set by the user, in the image's units. None keeps the default."""

    count_penalty: float | None = None
    median_radius: float | None = None
    roughness: float | None = None
    smoothness: float | None = None
    min_contrast: float | None = None
    median_excess_contrast: float | None = None
    min_noise_sd: float | None = None
    max_correlation_range: float | None = None

    @classmethod
    def from_keywords(cls, values: Mapping[str, float]) -> "PriorOverrides":
        return cls(
            count_penalty=values.get("region_cost"),
            median_radius=values.get("typical_radius"),
            roughness=values.get("roughness"),
            smoothness=values.get("smoothness"),
            min_contrast=values.get("least_contrast"),
            median_excess_contrast=values.get("typical_contrast"),
            min_noise_sd=values.get("least_noise"),
            max_correlation_range=values.get("most_range"),
        )


@dataclass(frozen=True)
class RegionSettings:
    """The validated keywords of `find_regions` that do not depend on the image."""

    mask_margin: float
    direction: str
    values: str
    model: str
    min_regions: int
    max_regions: int
    basis: str
    harmonics: int | Literal["cv"] | None
    kernel: str
    neighbours: int | Literal["all"]
    priors: Literal["paper"] | dict[str, float] | None
    sampler: SamplerSettings

    @property
    def uses_paper_priors(self) -> bool:
        return self.priors == "paper"

    @property
    def prior_overrides(self) -> PriorOverrides:
        return PriorOverrides.from_keywords(self.priors if isinstance(self.priors, dict) else {})


def validate_settings(
    *,
    mask_margin: Any,
    direction: Any,
    values: Any,
    model: Any,
    min_regions: Any,
    max_regions: Any,
    basis: Any,
    harmonics: Any,
    kernel: Any,
    neighbours: Any,
    priors: Any,
    chains: Any,
    iterations: Any,
    burn_in: Any,
    strict: Any,
) -> RegionSettings:
    model = validate_choice("model", model, ("soft", "piecewise"))
    max_regions = validate_count("max_regions", max_regions, 1, MAX_REGIONS)
    return RegionSettings(
        mask_margin=validate_distance("mask_margin", mask_margin),
        direction=validate_choice("direction", direction, ("high", "low")),
        values=validate_choice("values", values, ("auto", "probability", "intensity")),
        model=model,
        min_regions=validate_count("min_regions", min_regions, 0, max_regions),
        max_regions=max_regions,
        basis=validate_choice("basis", basis, BASIS_FAMILIES),
        harmonics=_validate_count_or_keyword("harmonics", harmonics, MAX_DEGREE[2], None, "cv"),
        kernel=validate_choice("kernel", kernel, KERNEL_SMOOTHNESS),
        neighbours=_validate_count_or_keyword("neighbours", neighbours, MAX_NEIGHBOURS, "all"),
        priors=_validate_priors(priors, model),
        sampler=validate_sampler_settings(chains, strict, iterations, burn_in),
    )


def check_volume_settings(settings: RegionSettings, image_name: str) -> None:
    """Refuse settings that apply only in 2-D."""
    for keyword, value, is_2d_only in (
        ("basis", settings.basis, settings.basis != "fourier"),
        ("harmonics", settings.harmonics, settings.harmonics == "cv"),
        ("priors", settings.priors, settings.uses_paper_priors),
    ):
        if is_2d_only:
            raise InputError(f"{image_name}: {keyword}={value!r} is for 2-D. Select a slice.")
    validate_count("In a volume, harmonics", settings.harmonics or 1, 1, MAX_DEGREE[3])


def _validate_count_or_keyword(name: str, value: Any, maximum: int, *keywords: str | None) -> Any:
    if isinstance(value, str | None) and value in keywords:
        return value
    return validate_count(f"{name}, if not {keywords[-1]!r},", value, 1, maximum)


def _validate_priors(priors: Any, model: str) -> Literal["paper"] | dict[str, float] | None:
    if priors is None:
        return None
    if isinstance(priors, Mapping):
        for name, value in priors.items():
            low, high = PRIOR_RANGES[validate_choice("A prior's name", name, PRIOR_RANGES)]
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")
        return {name: float(value) for name, value in priors.items()} or None
    if not (isinstance(priors, str) and priors == "paper"):
        raise InputError(f"priors must be 'paper', or names with their values, not {priors!r}.")
    if model != "piecewise":
        raise InputError(f"priors='paper' requires model='piecewise', not {model!r}.")
    return "paper"
