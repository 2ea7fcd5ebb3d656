"""The output of every format's parser: foci whose spaces and studies are not yet resolved."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayespot.errors import InputError
from bayespot.io.tables.delimited import Table

MAX_FOCI = 1_000_000
AXES = ("x", "y", "z")
STANDARD_COLUMNS = (*AXES, "study", "experiment", "space")  # in output order


@dataclass(frozen=True, eq=False)
class Batch:
    """The foci of one file, sheet or DataFrame."""

    table: Table  # x, y, the other standard columns that the input has, and any further columns
    study_rule: str | None  # completes "The study is ..."; None if there is no study column
    space_advice: str  # how to state the space in this format; completes "..., or ..."
    notes: Sequence[str] = ()  # sentences for the user, saved as reading notes


def check_focus_count(focus_count: int, name: str) -> None:
    if focus_count > MAX_FOCI:
        raise InputError(f"{name}: there are more than {MAX_FOCI:,} foci, which is the limit.")
