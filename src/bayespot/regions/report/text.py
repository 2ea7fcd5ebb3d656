"""The headline, tables and notes of a regions result, and the units of its sizes."""

import math
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy import ndarray

from bayespot.io.results.regions_schema import RegionSummary
from bayespot.regions.data import RegionData
from bayespot.report.text import (
    MAX_PROBABILITY_AT_LIMIT,
    Description,
    count_decimals,
    format_number,
)
from bayespot.spatial.grid import Grid

_NOMINAL_POINT_STEPS = 100  # scattered points are formatted as if their extent had this many pixels


def get_size_name(grid: Grid) -> str:
    return "area" if grid.ndim == 2 else "volume"


def get_size_suffixes(grid: Grid) -> dict[str, float]:
    """Return the unit suffixes of the size columns in a CSV file, with their conversion factors."""
    suffixes = {"_" + unicodedata.normalize("NFKC", _get_size_unit(grid)): 1.0}
    return suffixes if grid.volume_factor == 1 else suffixes | {"_ml": grid.volume_factor}


def get_display_unit(grid: Grid) -> str:
    """Return the unit of a size multiplied by `grid.volume_factor`."""
    return _get_size_unit(grid) if grid.volume_factor == 1 else "mL"


def _get_size_unit(grid: Grid) -> str:
    if grid.unit == "px":
        return "px" if grid.ndim == 2 else "voxels"
    return grid.unit + ("²" if grid.ndim == 2 else "³")


def format_headline(result: RegionData) -> str:
    count, grid = result.count, result.grid
    headline = "No regions" if count == 0 else f"{count} region{'s' if count > 1 else ''}"
    if target_point := result.summary["settings"].get("at"):
        headline += f" at ({_format_point(target_point, grid)}) {grid.unit}"
    if grid.slice is None:
        return headline
    centre = _format_point(grid.to_world((np.array(grid.shape) - 1) / 2 * grid.spacing), grid)
    return f"{headline} in slice {grid.slice}, whose centre is at ({centre}) {grid.unit}"


def format_region_caption(result: RegionData, index: int) -> str:
    """Return the lines that are drawn beside the slices through ``result.regions[index]``."""
    region, grid = result.regions[index], result.grid
    size = _format_estimate(region.size, region.size_interval, grid.volume_factor)
    lines = (
        f"Region {index + 1}",
        f"existence {region.existence:.2f}",
        f"{size} {get_display_unit(grid)}",
        f"{format_number(region.diameter or 0)} {grid.unit} across",
        f"at {_format_point(region.centre, grid)}",
    )
    return "\n".join(lines)


def describe_result(result: RegionData) -> Description:
    tables = [_build_region_table(result), _build_measure_table(result)] if result.count else []
    # Format version 1 has no measures, so its second table has only the region column.
    tables = [table for table in tables if len(table.columns) > 1]
    return Description(result, format_headline(result), tables, _build_notes(result))


def _build_region_table(result: RegionData) -> pd.DataFrame:
    grid, regions, factor = result.grid, result.regions, result.grid.volume_factor
    # Leading spaces widen the gaps between printed columns.
    return pd.DataFrame(
        {
            "region": range(1, result.count + 1),
            " existence": [f"{region.existence:.2f}" for region in regions],
            f" {get_size_name(grid)} ({get_display_unit(grid)})": [
                format_number(factor * region.size) for region in regions
            ],
            " 95% interval": [
                " " + _format_interval(region.size_interval, factor) for region in regions
            ],
            " contrast": [format_number(region.contrast) for region in regions],
            f" centre ({grid.unit})": [
                " " + _format_point(region.centre, grid) for region in regions
            ],
            " touches edge": ["yes" if region.touches_edge else "no" for region in regions],
        }
    )


def _build_measure_table(result: RegionData) -> pd.DataFrame:
    headers = {
        "diameter": f"diameter ({result.grid.unit})",
        "mean": "mean",
        "peak": "peak",
        "integral": f"{get_display_unit(result.grid)} × mean",
        "measured": "measured image",
    }
    columns: dict[str, Sequence] = {"region": range(1, result.count + 1)}
    for name, header in headers.items():
        if getattr(result.regions[0], name) is not None:
            columns[f" {header}"] = [
                " " + _format_estimate(getattr(region, name), getattr(region, f"{name}_interval"))
                for region in result.regions
            ]
    return pd.DataFrame(columns)


def _build_notes(result: RegionData) -> list[str]:
    notes = []
    if result.summary["settings"].get("at"):
        notes.append(
            "The counts are for the whole image; only the region at the specified point is "
            "reported."
        )
    if result.count and result.grid.ndim == 3:
        notes.append(_format_burden_note(result))
    return [
        *notes,
        _format_contrast_note(result.summary),
        *_build_cross_validation_notes(result.summary),
        *_build_input_notes(result),
        *_build_count_notes(result),
    ]


def _format_burden_note(result: RegionData) -> str:
    grid, unit = result.grid, get_display_unit(result.grid)
    size = _format_estimate(result.total_size, result.total_size_interval, grid.volume_factor)
    text = f"Total burden, of all regions in the image: {size} {unit}"
    if result.total_integral is None or result.total_integral_interval is None:
        return f"{text}."
    integral = _format_estimate(result.total_integral, result.total_integral_interval)
    return f"{text}; {unit} × mean {integral}."


def _format_contrast_note(summary: RegionSummary) -> str:
    min_contrast = summary["least_contrast"]
    threshold = f"at least {min_contrast:.3g} " if min_contrast else ""
    direction = "above" if summary["settings"]["direction"] == "high" else "below"
    return (
        f"Values were read as {summary['values_read_as']}: a region lies {threshold}{direction} "
        "the background."
    )


def _build_cross_validation_notes(summary: RegionSummary) -> list[str]:
    if not (candidates := summary.get("cross_validation")):
        return []
    max_score = max(candidate["score"] for candidate in candidates)
    differences = ", ".join(
        f"{candidate['harmonics']}: {max_score - candidate['score']:.1f} ± {candidate['error']:.1f}"
        + ("" if candidate["converged"] else " (NOT CONVERGED)")
        for candidate in candidates
    )
    return [
        f"Cross-validation selected harmonics={summary['harmonics']}. Log predictive density "
        f"below the best candidate's, in nats: {differences}."
    ]


def _build_input_notes(result: RegionData) -> list[str]:
    """Return notes on binning, padding and missing values in the measured image."""
    notes, grid, bin_widths = [], result.grid, result.summary["fit"]["bins"]
    if grid.ndim == 3 and grid.spacing is not None and max(bin_widths) > 1:
        bin_size = " × ".join(map(format_number, np.multiply(bin_widths, grid.spacing)))
        notes.append(
            f"The fit used bins of {bin_size} {grid.unit}, and cannot resolve smaller regions."
        )
    if padding_count := result.summary.get("padding_voxels"):
        notes.append(f"{padding_count:,} voxels of constant padding were excluded.")
    notes += [
        f"The measured image has values in only {math.floor(100 * fraction)}% of region {label}."
        for label, region in enumerate(result.regions, 1)
        if (fraction := region.measured_share) is not None and fraction < 1
    ]
    return notes


def _build_count_notes(result: RegionData) -> list[str]:
    """Return advice if the count's posterior concentrates at zero or at `max_regions`."""
    notes, summary, probabilities = [], result.summary, result.count_probabilities
    if summary["least_contrast_is_absolute"] and probabilities[0] > 0.5:
        notes.append(
            f"P(count = 0) is {probabilities[0]:.2f} at a minimum contrast of "
            f"{summary['least_contrast']:.3g}. If the values are not probabilities, use "
            '--values intensity (in Python, values="intensity").'
        )
    is_count_fixed = summary["settings"]["min_regions"] >= summary["settings"]["max_regions"]
    if probabilities[-1] > MAX_PROBABILITY_AT_LIMIT and not is_count_fixed:
        notes.append(
            f"P(count = max_regions={len(probabilities) - 1}) is {probabilities[-1]:.2f}; "
            "increase max_regions."
        )
    return notes


def _format_interval(interval: Sequence[float], factor: float = 1) -> str:
    return " to ".join(format_number(factor * bound) for bound in interval)


def _format_estimate(value: float, interval: Sequence[float], factor: float = 1) -> str:
    """Return "value (low to high)", or only the value if the interval has zero width."""
    if np.isnan(value):
        return "no values"
    text = format_number(factor * value)
    return text if interval[0] == interval[1] else f"{text} ({_format_interval(interval, factor)})"


def _format_point(point: ndarray | Sequence[float], grid: Grid) -> str:
    """Return the coordinates, with enough decimals to resolve half a pixel."""
    if grid.spacing:
        pixel_size = min(grid.spacing)
    else:
        pixel_size = np.ptp(np.asarray(grid.points), axis=0).max() / _NOMINAL_POINT_STEPS
    decimals = count_decimals(pixel_size / 2, significant_digits=1)
    return ", ".join(f"{coordinate:z.{decimals}f}" for coordinate in point)
