"""The read stage: the image, and the arguments that can only be validated against it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from bayespot.errors import InputError
from bayespot.io.images.reader import Image, read_image
from bayespot.regions.settings import RegionSettings, check_volume_settings


@dataclass(frozen=True, eq=False)
class RegionInputs:
    image: Image
    point: ndarray | None  # `at`, in world coordinates
    start: ndarray | None  # rows of a centre in world coordinates and a radius


def read_inputs(
    source: Any,
    settings: RegionSettings,
    *,
    mask: Any = None,
    spacing: Any = None,
    slice: int | None = None,
    series: str | int | None = None,
    measure: Any = None,
    at: Any = None,
    start: Any = None,
) -> RegionInputs:
    """Read `source`. The keywords are those of `find_regions`."""
    image = read_image(
        source,
        spacing=spacing,
        mask=mask,
        mask_margin=settings.mask_margin,
        slice=slice,
        series=series,
        measure=measure,
    )
    if image.grid.ndim == 3:
        check_volume_settings(settings, image.name)
    start = None if start is None else _validate_start(image, start, settings)
    return RegionInputs(image, None if at is None else _validate_point(image, at, "at"), start)


def _validate_point(image: Image, value: Any, name: str) -> ndarray:
    """Return a point in world coordinates that lies in the analysed part of the image."""
    try:
        point = np.array(value, float)
    except (TypeError, ValueError):
        point = np.array(np.nan)
    if point.shape != image.grid.origin.shape or not np.isfinite(point).all():
        raise InputError(
            f"{name} must be {len(image.grid.origin)} world coordinates, not {value!r}."
        )
    if not _is_analysed(image, point):
        # DICOM, and most viewers that are built on ITK, show LPS.
        is_valid_as_lps = len(point) == 3 and _is_analysed(image, point * (-1, -1, 1))
        hint = " Coordinates are RAS: if yours are LPS, negate x and y." if is_valid_as_lps else ""
        raise InputError(
            f"{image.name}: the point ({', '.join(f'{x:g}' for x in point)}) is outside the part "
            f"that is analysed.{hint}"
        )
    return point


def _validate_start(image: Image, start: Any, settings: RegionSettings) -> ndarray:
    try:
        rows = np.atleast_2d(np.array(start, float))
    except (TypeError, ValueError):
        rows = np.zeros((1, 1))
    radii = rows[:, -1:]
    if rows.shape[1:] != (len(image.grid.origin) + 1,) or not (0 < radii.min() < np.inf):
        raise InputError(
            f"start must be {len(image.grid.origin)} world coordinates and a radius, or several "
            f"such rows, not {start!r}."
        )
    for row in rows:
        _validate_point(image, row[:-1], "start's centre")
    if not settings.min_regions <= len(rows) <= settings.max_regions:
        raise InputError(
            f"start must give from {settings.min_regions} to {settings.max_regions} regions, "
            f"not {len(rows)}."
        )
    return rows


def _is_analysed(image: Image, point: ndarray) -> bool:
    grid, local = image.grid, image.grid.to_local(point)
    if grid.points is not None:
        in_bounds = (grid.points.min(axis=0) <= local) & (local <= grid.points.max(axis=0))
        return in_bounds.all() and image.mask[np.linalg.norm(grid.points - local, axis=1).argmin()]
    index = np.rint(local / grid.spacing)
    return ((index >= 0) & (index < grid.shape)).all() and image.mask[*index.astype(int)]
