"""Tables with one focus per row, and the mapping of their headings to the standard columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bayespot.errors import InputError
from bayespot.io.foci.batch import STANDARD_COLUMNS, Batch
from bayespot.io.tables.delimited import Table, normalise_column_names

REQUIRED_COLUMNS = ("x", "y")

_SUMMARY_ROW_PATTERN = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_COLUMN_ALIASES = {  # in order of precedence
    "study": ("study_id", "study_name"),
    "experiment": ("contrast", "experiment_id", "experiment_name", "contrast_id", "contrast_name"),
}


def name_columns(headings: list[str]) -> list[str]:
    """Return canonical names for the standard columns, and the headings of the others."""
    normalised_names = normalise_column_names(headings)
    names = [
        heading.strip() if normalised_name else ""
        for heading, normalised_name in zip(headings, normalised_names, strict=True)
    ]
    expected_z_heading = names[normalised_names.index("x")].translate(str.maketrans("xX", "zZ"))
    for column in STANDARD_COLUMNS:
        matches = [index for index, name in enumerate(normalised_names) if name == column]
        exact_matches = [index for index in matches if names[index].lower() == column]
        if column == "z" and len(matches) > 1:
            # The coordinate's heading is written like that of x, and the other is a Z score.
            matches = [index for index in matches if names[index] == expected_z_heading] or matches
            for index in set(exact_matches) - set(matches):
                names[index] += " score"
        elif exact_matches or column == "space":
            matches = exact_matches  # "Space (original)" does not describe x, y and z
        for index in matches:
            names[index] = column
    return names


def build_batch(table: Table, notes: Sequence[str] = ()) -> Batch:
    """Return `table` as a batch.

    A missing study or experiment column is copied from an alias, such as Contrast.
    """
    cells = table.cells
    last_row_label = str(cells.iat[-1, 0]).strip()
    if _SUMMARY_ROW_PATTERN.fullmatch(last_row_label):
        raise InputError(
            f"{table.format_location(-1)}: '{last_row_label}' indicates a summary row, not a "
            "focus. Remove the row."
        )
    columns_by_key = {re.sub(r"[ .-]", "_", column.lower()): column for column in cells}
    source_columns = {}
    for column, aliases in _COLUMN_ALIASES.items():
        keys = [key for key in (column, *aliases) if key in columns_by_key]
        if keys:
            source_columns[column] = columns_by_key[keys[0]]
    cells = cells.assign(**{column: cells[source] for column, source in source_columns.items()})
    return Batch(
        replace(table, cells=cells),
        study_rule=f"the column '{source_columns['study']}'" if "study" in source_columns else None,
        space_advice="state it in a column named space",
        notes=notes,
    )
