"""Reading the analysed part of an image, with its mask and measured image."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from bayespot.errors import InputError
from bayespot.io.images.dispatch import load_source
from bayespot.io.images.masks import dilate_mask, resample_mask
from bayespot.io.images.resampling import OVERLAP_ADVICE, resample_to_image
from bayespot.io.images.source import Source, format_shape
from bayespot.spatial.grid import Grid
from bayespot.validation import validate_distance

_MAX_SHEAR = 1e-3  # the cosine between two axes; rounding in headers stays well below it


@dataclass(frozen=True, eq=False)
class Image:
    """The analysed values, on a lattice or at scattered points."""

    values: np.ndarray  # unmasked, NaN if missing; float64, or float32 for a volume if lossless
    mask: np.ndarray  # true where a value is inside the mask and not NaN
    value_range: tuple[float, float]  # of the complete input, before slicing and masking
    grid: Grid
    name: str
    hashes: dict[str, str]  # SHA-256 of "image" and, if present, "mask" and "measure"
    measured: np.ndarray | None = None  # the measured image on `grid`; NaN where it is undefined


def read_image(
    source: Any,
    *,
    spacing: Any = None,
    mask: Any = None,
    mask_margin: float = 0.0,
    slice: int | None = None,
    series: str | int | None = None,
    measure: Any = None,
) -> Image:
    """Read an array, file, DICOM directory, image object or table. See docs/image-formats.md.

    `mask_margin` is the distance in mm by which the mask is dilated, in 3-D, before `slice`
    selects one slice along the third axis in nibabel's order. `series` selects a series in a DICOM
    directory. `measure` is a second image, resampled onto the analysed grid in the same way as a
    mask.
    """
    mask_margin = validate_distance("mask_margin", mask_margin)
    hashes = {}
    image, hashes["image"] = load_source(
        source,
        "image",
        is_fully_analysed=slice is None,
        series=None if series is None else str(series),
    )
    _check_dimensions(image)
    if spacing is not None:
        image = _apply_spacing(image, spacing)
    slice_index = None if slice is None else validate_slice(image, slice)
    grid = _build_grid(image, slice_index)

    dtype = _select_float_dtype(image.values.dtype, len(grid.shape))
    values = np.array(_extract_analysed_part(image.values, grid), dtype, order="C")
    is_analysed = ~np.isnan(values)
    slice_clause = _format_slice_clause(slice_index)
    if not is_analysed.any():
        raise InputError(f"{image.name}: every value{slice_clause} is missing (NaN).")

    if mask is not None:
        mask_source, hashes["mask"] = load_source(mask, "mask")
        is_analysed &= _compute_analysed_mask(mask_source, image, grid, mask_margin)
        if not is_analysed.any():
            raise InputError(
                f"{image.name}: every value inside {mask_source.name}{slice_clause} is missing "
                "(NaN)."
            )

    measured = None
    if measure is not None:
        measure_source, hashes["measure"] = load_source(measure, "measured image")
        measured = _resample_measured_image(measure_source, image, grid)
        if not (is_analysed & ~np.isnan(measured)).any():
            raise InputError(
                f"{measure_source.name}: the measured image has no value in the analysed part of "
                f"{image.name}{slice_clause}. {OVERLAP_ADVICE.format(role='measured image')}"
            )
    return Image(
        values=values,
        mask=is_analysed,
        value_range=image.value_range,
        grid=grid,
        name=image.name,
        hashes=hashes,
        measured=measured,
    )


def validate_slice(image: Source, slice_index: Any) -> int:
    """Return `slice_index` as an int, or raise `InputError` if `image` has no such slice."""
    if image.points is not None or len(image.axes) == 2:
        description = "is 2-D" if image.points is None else "consists of scattered points"
        raise InputError(f"{image.name}: the input {description}, so it has no slices; omit slice.")
    slice_count = image.values.shape[2]
    is_integer = isinstance(slice_index, Integral) and not isinstance(slice_index, bool)
    if not (is_integer and 0 <= int(slice_index) < slice_count):
        raise InputError(
            f"{image.name}: slice must be an integer from 0 to {slice_count - 1}, "
            f"not {slice_index}."
        )
    return int(slice_index)


def _check_dimensions(image: Source) -> None:
    if len(image.axes) < 2:
        shape = format_shape(image.layout.shape)
        cause = "points lie on one line" if image.is_table else f"shape is {shape}"
        raise InputError(f"{image.name}: the input must be 2-D or 3-D, but its {cause}.")


def _apply_spacing(image: Source, spacing: Any) -> Source:
    """Return `image` with the user's `spacing` in mm, if it defines no spacing itself."""
    if image.unit != "px":
        geometry = "coordinates" if image.is_table else "a spacing"
        raise InputError(f"{image.name}: the input already defines {geometry}; omit spacing.")
    axes = image.axes
    try:
        axis_spacings = np.array(spacing, float)
        if axis_spacings.shape == (len(image.layout.shape),):  # includes the axes of length 1
            axis_spacings = axis_spacings[axes]
        diagonal = np.ones(4)
        diagonal[axes] = axis_spacings
        has_valid_shape = axis_spacings.shape in ((), (len(axes),))
        is_valid = has_valid_shape and ((diagonal > 0) & (diagonal < np.inf)).all()
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid:
        raise InputError(
            f"{image.name}: spacing must be one positive number, or one for each of the "
            f"{len(axes)} axes, not {spacing!r}."
        )
    return replace(image, affine=np.diag(diagonal), unit="mm")


def _build_grid(image: Source, slice_index: int | None) -> Grid:
    axes = image.axes if slice_index is None else [0, 1]
    directions = (image.affine[: image.world_ndim, axes] / image.spacing[axes]).T
    _check_orthogonality(image.name, axes, directions)
    if image.points is None:
        shape = tuple(image.values.shape[axis] for axis in axes)
        spacing, points = tuple(image.spacing[axes].tolist()), None
        origin = image.affine @ (0, 0, slice_index or 0, 1)
    else:
        shape, spacing, points = image.values.shape, None, image.points[:, axes].copy()
        origin = image.points[0].copy()
        origin[axes] = 0  # keeps only a coordinate that is constant over the points
    return Grid(
        shape=shape,
        spacing=spacing,
        points=points,
        unit=image.unit,
        slice=slice_index,
        directions=directions,
        origin=origin[: image.world_ndim],
        layout=image.layout,
    )


def _check_orthogonality(name: str, axes: list[int], directions: np.ndarray) -> None:
    cosines = np.abs(np.triu(directions @ directions.T, 1))
    if cosines.max() > _MAX_SHEAR:
        row, column = np.unravel_index(cosines.argmax(), cosines.shape)
        advice = "Resample it" if cosines[0, 1] > _MAX_SHEAR else "Select a slice, or resample it"
        raise InputError(
            f"{name}: the grid is sheared: axes {axes[row]} and {axes[column]} are "
            f"{np.degrees(np.arcsin(min(cosines.max(), 1))):.2f}° from perpendicular. {advice} "
            "onto a rectangular grid."
        )


def _select_float_dtype(stored_dtype: np.dtype, ndim: int) -> type[np.floating]:
    """Return float32 for a volume if that is lossless, to save memory, and otherwise float64."""
    return np.float32 if ndim == 3 and np.can_cast(stored_dtype, np.float32) else np.float64


def _extract_analysed_part(array: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the selected slice of `array`, or all of it, in the shape of `grid`."""
    return (array if grid.slice is None else array[:, :, grid.slice]).reshape(grid.shape)


def _compute_analysed_mask(mask: Source, image: Source, grid: Grid, margin: float) -> np.ndarray:
    """Resample `mask` onto `image`, dilate it by `margin`, and return its part on `grid`."""
    resampled_mask = resample_mask(mask, image)
    full_mask = dilate_mask(resampled_mask, image, margin, grid.slice) if margin else resampled_mask
    analysed_mask = _extract_analysed_part(full_mask, grid)
    if not analysed_mask.any():
        raise InputError(
            f"{mask.name}: the mask is empty{_format_slice_clause(grid.slice)}; it covers "
            f"{_format_covered_slices(resampled_mask)}."
        )
    return analysed_mask


def _resample_measured_image(measure: Source, image: Source, grid: Grid) -> np.ndarray:
    fill_value = _select_float_dtype(measure.values.dtype, len(grid.shape))(np.nan)
    measured = resample_to_image(measure, image, "measured image", fill_value, grid.slice)
    return measured.reshape(grid.shape)


def _format_slice_clause(slice_index: int | None) -> str:
    return "" if slice_index is None else f" on slice {slice_index}"


def _format_covered_slices(mask: np.ndarray) -> str:
    """Return, for example, "slices 3 to 7, 9"."""
    slice_indices = np.flatnonzero(mask.any(axis=(0, 1)))
    runs = np.split(slice_indices, np.flatnonzero(np.diff(slice_indices) > 1) + 1)
    ranges = (f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
    return f"slice{'s' if len(slice_indices) > 1 else ''} {', '.join(ranges)}"
