"""The read stage: the foci, the atlas, and the arguments that refer to the input's columns."""

from dataclasses import dataclass
from typing import Any

from bayespot.errors import InputError
from bayespot.io.atlas import Atlas, load_atlas
from bayespot.io.foci.reader import Foci, load_foci


@dataclass(frozen=True, eq=False)
class FociInputs:
    foci: Foci
    atlas: Atlas | None  # None for plain points
    study_column: str | None  # `study`, if it named a column
    space: str | None
    tabulated_column: str | None  # `by`


def read_inputs(
    source: Any,
    *,
    study: Any = None,
    space: str | None = None,
    where: Any = None,
    by: str | None = None,
    atlas: Any = None,
) -> FociInputs:
    """Read `source`. The keywords are those of `cluster_foci`."""
    foci = load_foci(source, study, space, where)
    tabulated_column = None if by is None else foci.find_column(by)
    if atlas is not None and not foci.is_brain_space:
        raise InputError(f"{foci.name}: an atlas needs brain coordinates. State their space.")
    return FociInputs(
        foci,
        atlas=load_atlas(atlas) if foci.is_brain_space else None,
        study_column=study if isinstance(study, str) else None,
        space=space and space.lower(),
        tabulated_column=tabulated_column,
    )
