"""The saved format of a regions result. docs/result-format.md gives each key's meaning."""

from typing import NotRequired, TypedDict

from bayespot.io.results.schema import CHAIN_DRAW, SAMPLE_STATS, CommonSummary, GroupSchema


class SettingsRecord(TypedDict, total=False):
    """Keywords of `find_regions`. Format version 1 has those up to `slice`."""

    direction: str
    values: str
    model: str
    max_regions: int
    min_regions: int
    chains: int
    strict: bool
    mask_margin: float
    spacing: list[float] | float | None
    slice: int | None
    at: list[float] | None
    start: list[list[float]] | None
    basis: str
    kernel: str
    harmonics: int | str | None
    neighbours: int | str
    priors: str | dict[str, float] | None
    iterations: int | None
    burn_in: int | None


class PaperPriorsRecord(TypedDict):
    used: bool
    most_radius: float
    harmonic_sd: float
    level_sd: float
    contrast_sd: float
    variance_shape: float
    variance_scale: float
    decay_shape: float
    decay_rate: float


class PriorsRecord(TypedDict):
    """Lengths are in units of fit["cell"], and values in units of fit["scale"]."""

    piecewise: bool
    paper: NotRequired[PaperPriorsRecord]
    min_regions: int
    max_regions: int
    region_cost: float
    first_cost: float
    least_radius: float
    typical_radius: float
    roughness: float
    drift: float
    smoothness: float
    narrowest_waist: float
    remoteness: NotRequired[float]
    overhang: NotRequired[float]
    overhang_precision: NotRequired[float]
    must_hold_a_site: NotRequired[bool]
    least_contrast: float
    typical_contrast: float
    most_spread: float
    least_width: float
    most_width: float
    level_sd: float
    least_noise: float
    seen_noise: float
    typical_noise: float
    least_reach: float
    most_reach: float
    most_clean_reach: float
    least_nugget: float
    least_misfit: float
    most_misfit: float


class FitRecord(TypedDict):
    bins: list[float]  # the width of a bin in voxels, along each axis
    cell: float  # the sampler's unit of length
    scale: float  # the sampler's unit of value


class CrossValidationRecord(TypedDict):
    harmonics: int
    score: float
    error: float
    converged: bool


class RegionSummary(CommonSummary):
    total_size: NotRequired[float]
    total_size_interval: NotRequired[list[float]]
    values_read_as: str
    least_contrast: float
    least_contrast_is_absolute: bool
    harmonics: NotRequired[int]
    cross_validation: NotRequired[list[CrossValidationRecord] | None]
    blur_corrected: NotRequired[bool]
    padding_voxels: NotRequired[int]
    settings: SettingsRecord
    fit: FitRecord
    priors: PriorsRecord


POSTERIOR = GroupSchema(
    required={
        "count": CHAIN_DRAW,
        "total_size": CHAIN_DRAW,
        "background": CHAIN_DRAW,
        "noise": CHAIN_DRAW,
        "range": CHAIN_DRAW,
        "nugget": CHAIN_DRAW,
    },
    optional={"misfit": CHAIN_DRAW, "size": (*CHAIN_DRAW, "region")},
    has_coordinates=True,
)
SHAPES = GroupSchema(
    required={
        "in_chain": ("row",),
        "in_draw": ("row",),
        "label": ("row",),
        "size": ("row",),
        "radius": ("row",),
        "edge_width": ("row",),
        "contrast": ("row",),
        "spread": ("row",),
        "centre": ("row", "world"),
        "harmonics": ("row", "harmonic"),
    }
)
OBSERVED_DATA = GroupSchema(required={"image": (...,), "inside": (...,)})
MAPS = GroupSchema(required={"labels": (...,), "probability": (...,)})
REGIONS = GroupSchema(
    required={
        "existence": ("region",),
        "touches_edge": ("region",),
        "inner_boundary": ("region", "ray", "world"),
        "boundary": ("region", "ray", "world"),
        "outer_boundary": ("region", "ray", "world"),
        "inner": ("region", ...),
        "outer": ("region", ...),
        "size": ("region",),
        "size_interval": ("region", "end"),
        "contrast": ("region",),
        "contrast_interval": ("region", "end"),
        "centre": ("region", "world"),
    },
    optional={
        "centre_interval": ("region", "world", "end"),
        "diameter": ("region",),
        "diameter_interval": ("region", "end"),
        "mean": ("region",),
        "mean_interval": ("region", "end"),
        "peak": ("region",),
        "peak_interval": ("region", "end"),
        "integral": ("region",),
        "integral_interval": ("region", "end"),
        "measured": ("region",),
        "measured_interval": ("region", "end"),
        "measured_share": ("region",),
        "triangles": ("triangle", "corner"),
        "total_integral": (),
        "total_integral_interval": ("end",),
    },
    has_coordinates=True,
)
# Attributes hold JSON, since netCDF has no None, bool or dict. An optional array that does not
# apply is stored as an attribute of the same name, with the value null.
GRID = GroupSchema(
    required={
        "grid_directions": ("grid_directions_0", "grid_directions_1"),
        "grid_origin": ("grid_origin_0",),
    },
    optional={
        "grid_points": ("grid_points_0", "grid_points_1"),
        "layout_coordinates": ("layout_coordinates_0", "layout_coordinates_1"),
        "layout_cells": ("layout_cells_0",),
    },
    attributes=(
        "grid_shape",
        "grid_spacing",
        "grid_unit",
        "grid_slice",
        "layout_suffix",
        "layout_shape",
        "layout_reversed_axes",
        "layout_header",
    ),
)

GROUPS = {
    "posterior": POSTERIOR,
    "sample_stats": SAMPLE_STATS,
    "shapes": SHAPES,
    "observed_data": OBSERVED_DATA,
    "maps": MAPS,
    "regions": REGIONS,
    "grid": GRID,
}
