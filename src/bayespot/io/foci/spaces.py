"""Brain spaces: parsing their names, and converting foci from Talairach to MNI space."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_count, format_list
from bayespot.io.foci.batch import AXES
from bayespot.io.foci.origins import RowOrigins
from bayespot.io.tables.delimited import MISSING_VALUES

MNI, TALAIRACH, UNKNOWN_SPACE = "MNI", "Talairach", "unknown"

_MAX_COORDINATE_MM = 200  # in absolute value, on any axis; the brain extends to about 110 mm
# The conversion is recorded in a column, so that filtering and saving the table preserve it.
_CONVERTED_FROM_COLUMN = "converted_from"
# Lancaster et al. (2007), pooled over SPM and FSL: BrainMap's icbm_other2tal.
_MNI_TO_TALAIRACH_AFFINE = np.array(
    [
        [0.9357, 0.0029, -0.0072, -1.0423],
        [-0.0065, 0.9396, -0.0726, -1.3940],
        [0.0103, 0.0752, 0.8967, 3.6475],
    ]
)


class SpaceSummary(NamedTuple):
    """The outcome of `convert_to_mni`."""

    space: str | None  # MNI, or None for plain points
    filled_count: int  # foci that state no space and were assigned the default
    converted_count: int  # foci converted from Talairach, including by an earlier read
    notes: list[str]


def parse_space_name(text: str) -> str | None:
    """Return MNI, TALAIRACH or UNKNOWN_SPACE.

    Return None if `text` denotes neither space, or both, as "tal2mni" does.
    """
    text = text.strip().lower()
    if text in (*MISSING_VALUES, "unknown", "other", "?"):
        return UNKNOWN_SPACE
    if text.startswith(("mni", "icbm")) and "tal" not in text:
        return MNI
    if re.match(r"tal|t88|t&?t$", text) and not re.search("mni|icbm", text):
        return TALAIRACH
    return None


def validate_space(space: Any) -> str | None:
    """Return the `space` argument as MNI, TALAIRACH or None."""
    if space is None:
        return None
    canonical_name = parse_space_name(space) if isinstance(space, str) else None
    if canonical_name not in (MNI, TALAIRACH):
        raise InputError(f"space must be 'mni' or 'talairach', not {space!r}.")
    return canonical_name


def transform_talairach_to_mni(points: np.ndarray) -> np.ndarray:
    matrix, translation = _MNI_TO_TALAIRACH_AFFINE[:, :3], _MNI_TO_TALAIRACH_AFFINE[:, 3]
    return np.linalg.solve(matrix, (points - translation).T).T


def convert_to_mni(
    table: pd.DataFrame, default_space: str | None, origins: RowOrigins
) -> tuple[pd.DataFrame, SpaceSummary]:
    """Return `table` in MNI space, or unchanged if it has plain points, and a summary.

    `default_space` applies only to the foci whose space is unknown.
    """
    if default_space is None and "space" not in table:
        note = "No space is stated, so these are plain points."
        if "z" in table:
            note += " For brain coordinates, specify --space mni or --space talairach."
        return table, SpaceSummary(space=None, filled_count=0, converted_count=0, notes=[note])
    if "z" not in table:
        name = origins.batches[0].table.name
        raise InputError(f"{name}: foci in a brain space need x, y and z, but there is no z.")
    spaces = table["space"] if "space" in table else pd.Series(UNKNOWN_SPACE, index=table.index)
    unknown_rows = spaces.index[spaces == UNKNOWN_SPACE]
    if default_space is None and len(unknown_rows):
        raise InputError(
            f"{origins.format_location(unknown_rows[0])}: the space is unknown for "
            f"{len(unknown_rows):,} of {format_count(len(table), 'focus')}, starting here. "
            "Specify --space mni or --space talairach, which applies only to those foci, or "
            f"{origins.get_batch(unknown_rows[0]).space_advice}."
        )

    spaces = spaces.replace(UNKNOWN_SPACE, default_space or UNKNOWN_SPACE)
    is_talairach = (spaces == TALAIRACH).to_numpy(bool)
    points = table[list(AXES)].to_numpy(float, copy=True)
    points[is_talairach] = transform_talairach_to_mni(points[is_talairach])
    _check_coordinate_range(points, table, origins)
    table = table.assign(**dict(zip(AXES, points.T, strict=True)), space=MNI)
    original_spaces = table.get(_CONVERTED_FROM_COLUMN, pd.Series(None, table.index, object))
    if is_talairach.any():
        original_spaces = original_spaces.astype(object).mask(is_talairach, TALAIRACH)
        table[_CONVERTED_FROM_COLUMN] = original_spaces.infer_objects()

    converted_rows = table.index[original_spaces.isin([TALAIRACH])]
    notes = _describe_default_space(default_space, len(unknown_rows), focus_count=len(table))
    notes += _describe_conversion(converted_rows, origins, focus_count=len(table))
    return table, SpaceSummary(
        space=MNI, filled_count=len(unknown_rows), converted_count=len(converted_rows), notes=notes
    )


def _check_coordinate_range(
    mni_points: np.ndarray, table: pd.DataFrame, origins: RowOrigins
) -> None:
    """Reject the first out-of-range focus, quoting its original coordinates from `table`."""
    invalid_rows = table.index[~(np.abs(mni_points) <= _MAX_COORDINATE_MM).all(axis=1)]
    if len(invalid_rows):
        coordinates = ", ".join(f"{value:g}" for value in table.loc[invalid_rows[0], list(AXES)])
        raise InputError(
            f"{origins.format_location(invalid_rows[0])}: the focus ({coordinates}) has a "
            f"coordinate beyond {_MAX_COORDINATE_MM} mm, far outside any brain. Check it for a "
            "typing error."
        )


def _describe_default_space(
    default_space: str | None, filled_count: int, focus_count: int
) -> list[str]:
    if default_space and not filled_count:
        return [f"Every focus states its space, so --space {default_space.lower()} is not used."]
    if 0 < filled_count < focus_count:
        filled_foci = format_count(filled_count, "focus")
        return [f"The space is assumed to be {default_space} for {filled_foci}."]
    return []


def _describe_conversion(
    converted_rows: pd.Index, origins: RowOrigins, focus_count: int
) -> list[str]:
    if not len(converted_rows):
        return []
    counts = f"{len(converted_rows):,} of {format_count(focus_count, 'focus')}"
    if len(origins.batches) > 1:
        counts_by_file = origins.get_batch_names(converted_rows).value_counts(sort=False)
        file_counts = [f"{count:,} in {name}" for name, count in counts_by_file.items()]
        counts += f" ({format_list(file_counts, max_items=5)})"
    return [f"Converted from Talairach to MNI by Lancaster's pooled transform: {counts}."]
