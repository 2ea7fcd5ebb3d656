"""The entry points for reading foci: the public `read_foci`, and `load_foci` for the analysis."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayespot.errors import InputError
from bayespot.formatting import format_count, format_list
from bayespot.io.foci.batch import AXES, STANDARD_COLUMNS, Batch, check_focus_count
from bayespot.io.foci.concatenation import concatenate_batches, parse_foci_rows
from bayespot.io.foci.dispatch import read_files
from bayespot.io.foci.formats import tabular
from bayespot.io.foci.origins import RowOrigins
from bayespot.io.foci.spaces import MNI, convert_to_mni, validate_space
from bayespot.io.foci.studies import (
    assign_studies,
    check_study_labels,
    normalise_study_labels,
    summarise_studies,
)
from bayespot.io.results.foci_schema import InputRecord
from bayespot.io.tables.columns import Conditions, find_column, format_conditions, select_rows
from bayespot.io.tables.delimited import convert_frame_to_table

# Keys of DataFrame.attrs, which pandas propagates when rows or columns are selected.
_SPACE_ATTRIBUTE, _NOTES_ATTRIBUTE = "bayespot_space", "bayespot_notes"


@dataclass(frozen=True, eq=False)
class Foci:
    """The selected rows of the input, in input order."""

    name: str  # for messages
    table: pd.DataFrame  # the standard columns that the input has, followed by its other columns
    points: np.ndarray  # (n, 2) or (n, 3)
    studies: np.ndarray | None  # one label per row; None if there are no study effects
    is_brain_space: bool  # True for MNI coordinates, False for plain points
    notes: list[str]
    provenance: InputRecord
    hashes: dict[str, str]  # SHA-256 by file name, or under "foci" for a DataFrame or an array

    def find_column(self, name: str) -> str:
        """Return the column of `table` that matches `name` in any letter case."""
        return find_column(self.table, name, self.name)


def read_foci(paths: Any, space: str | None = None) -> pd.DataFrame:
    """Read activation foci, or any 2-D or 3-D points, from one or more files.

    The formats are Sleuth text, CSV, TSV, xlsx, NIMADS or NiMARE JSON, and Neurosynth's tables.
    Talairach coordinates are converted to MNI. docs/foci-formats.md specifies each format.

    Parameters
    ----------
    paths : path-like or iterable of path-like
        The files, in any combination of formats. Text files may be gzipped.
    space : {"mni", "talairach"}, optional
        The space of foci whose file does not state one. By default such foci are rejected,
        except that tables without a ``space`` column are read as plain points.

    Returns
    -------
    pandas.DataFrame
        One row per focus, in input order, for filtering or for `cluster_foci`. The columns are:

        - ``x``, ``y`` and, in 3-D, ``z``. Brain coordinates are in MNI space, in mm.
        - ``study`` and ``experiment``, if the input has them.
        - ``space``, which is "MNI" in every row, for brain coordinates.
        - The files' other columns.
        - ``file`` and ``line``, the origin of each row. They are named ``source_file`` and
          ``source_line`` if the input has columns with those names. JSON has no line numbers.
        - ``converted_from``, which is "Talairach" in the converted rows, if there are any.

    Raises
    ------
    InputError
        If an argument is invalid, a file or a row cannot be read, a focus has a blank study or an
        unknown space, or a size limit is exceeded. For a row, the message names its file and line.

    See Also
    --------
    cluster_foci : Find clusters among the foci.

    Examples
    --------
    >>> import bayespot
    >>> with open("foci.txt", "w") as file:
    ...     print("// Reference=Talairach", file=file)
    ...     print("// Lee, 2001: fear > rest", file=file)
    ...     print("-22 -4 -18", file=file)
    ...     print(" 24 -2 -16", file=file)
    >>> foci = bayespot.read_foci("foci.txt")
    >>> foci[["x", "y", "z", "study", "space", "converted_from"]].round(1)
          x    y     z      study space converted_from
    0 -22.6 -4.7 -23.5  Lee, 2001   MNI      Talairach
    1  26.6 -2.2 -22.0  Lee, 2001   MNI      Talairach
    """
    file_paths = _to_paths(paths)
    if not file_paths:
        raise InputError(f"paths must be a path or a list of paths, not {paths!r:.60}.")
    foci = load_foci(file_paths, space=space)
    foci.table.attrs[_NOTES_ATTRIBUTE] = foci.provenance["reading_notes"]
    if foci.is_brain_space:
        foci.table.attrs[_SPACE_ATTRIBUTE] = MNI
    return foci.table


def load_foci(source: Any, study: Any = None, space: Any = None, where: Any = None) -> Foci:
    """Read `source`, select its rows, and resolve its studies and its space.

    `source` is one or more paths, a DataFrame, or an array of shape (n, 2) or (n, 3). The other
    parameters are those of `cluster_foci`.
    """
    default_space = validate_space(space)
    paths = _to_paths(source)
    batches, file_hashes = read_files(paths) if paths else ([_build_in_memory_batch(source)], {})
    name = format_list(file_hashes) or batches[0].table.name
    row_count = sum(len(batch.table.cells) for batch in batches)
    check_focus_count(row_count, name)
    origins = RowOrigins(batches)
    reading_notes = list(dict.fromkeys(note for batch in batches for note in batch.notes))
    if paths:
        table, label_notes = normalise_study_labels(concatenate_batches(origins))
        reading_notes += label_notes
    else:
        table = parse_foci_rows(batches[0].table)

    study_rule = _join_study_rules(batches)
    if study is not None:
        table, study_rule = assign_studies(table, study, name)
    conditions: Conditions = {}
    if where is not None:
        table, conditions = select_rows(table, where, name)
    if study_rule:
        check_study_labels(table, origins)
    table, space_summary = convert_to_mni(table, default_space, origins)
    if not paths and _is_multi_file_table(table):
        file_names = table["file"]
    else:
        file_names = origins.get_batch_names(table.index)
    study_summary = summarise_studies(table, study_rule, file_names)

    is_brain_space = space_summary.space == MNI
    provenance = InputRecord(
        rows=row_count,
        foci=len(table),
        where=conditions,
        study_rule=study_rule,
        studies=study_summary.study_count,
        experiments=study_summary.experiment_count,
        repeated_experiments=study_summary.repeated_experiments,
        space=space_summary.space,
        space_filled=space_summary.filled_count,
        converted=space_summary.converted_count,
        reading_notes=reading_notes,
    )
    if not is_brain_space:
        del provenance["space_filled"]

    table = _reorder_columns(table).reset_index(drop=True)
    points = np.array(table[[axis for axis in AXES if axis in table]], float, order="C")
    studies = table["study"].to_numpy(copy=True) if study_rule else None
    selection_notes = _describe_selection(conditions, len(table), row_count)
    return Foci(
        name=name,
        table=table,
        points=points,
        studies=studies,
        is_brain_space=is_brain_space,
        notes=reading_notes + selection_notes + study_summary.notes + space_summary.notes,
        provenance=provenance,
        hashes=file_hashes or {"foci": _hash_foci(points, studies)},
    )


def _to_paths(source: Any) -> list[Path]:
    """Return the paths in `source`, or [] unless it is a path or an iterable of paths."""
    if isinstance(source, str | os.PathLike):
        return [Path(source).expanduser()]
    if getattr(source, "ndim", 1) != 1 or not np.iterable(source):
        return []
    items = list(source)  # `source` may be an iterator, such as Path.glob returns
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [Path(item).expanduser() for item in items]
    return []


def _build_in_memory_batch(source: Any) -> Batch:
    """Convert a DataFrame or an array, restoring any space and notes that `read_foci` attached."""
    if isinstance(source, pd.DataFrame):
        name, frame = "the table", source
    else:
        name, frame = "the array", _convert_array_to_frame(source)
    table = convert_frame_to_table(frame, name, tabular.REQUIRED_COLUMNS, tabular.name_columns)
    table.cells.attrs = {}
    if _SPACE_ATTRIBUTE in frame.attrs and "space" not in table.cells and "z" in table.cells:
        table = replace(table, cells=table.cells.assign(space=frame.attrs[_SPACE_ATTRIBUTE]))
    return tabular.build_batch(table, notes=frame.attrs.get(_NOTES_ATTRIBUTE, ()))


def _convert_array_to_frame(source: Any) -> pd.DataFrame:
    try:
        array = np.asanyarray(source)
    except ValueError:
        raise InputError("the array: its rows differ in length.") from None
    if array.ndim != 2 or array.shape[1] not in (2, 3) or not len(array):
        actual = f"an array of shape {array.shape}" if array.ndim else f"a {type(source).__name__}"
        raise InputError(
            f"foci must be paths, a DataFrame, or an array of shape (n, 2) or (n, 3), not {actual}."
        )
    check_focus_count(len(array), "the array")
    return pd.DataFrame(array, columns=list(AXES[: array.shape[1]]))


def _join_study_rules(batches: list[Batch]) -> str | None:
    unique_rules = dict.fromkeys(batch.study_rule for batch in batches if batch.study_rule)
    return " or ".join(unique_rules) or None


def _is_multi_file_table(table: pd.DataFrame) -> bool:
    """Return whether `table` has rows that `read_foci` read from several files."""
    return "file" in table and table["file"].nunique() > 1 and "line" in table


def _reorder_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Move the standard columns to the front."""
    standard_columns = [column for column in STANDARD_COLUMNS if column in table]
    other_columns = [column for column in table if column not in standard_columns]
    return table[standard_columns + other_columns]


def _describe_selection(conditions: Conditions, selected_count: int, row_count: int) -> list[str]:
    if not conditions:
        return []
    counts = f"{selected_count:,} of {format_count(row_count, 'row')}"
    return [f"Selected {counts}, where {format_conditions(conditions)}."]


def _hash_foci(points: np.ndarray, studies: np.ndarray | None) -> str:
    labels = "" if studies is None else "\n".join(map(str, studies.tolist()))
    return hashlib.sha256(points.tobytes() + labels.encode()).hexdigest()
