"""The saved result format: the parts that both analyses share.

Every name in this module, `regions_schema` and `foci_schema` is a key in users' files. Writers and
readers spell these keys out, so renaming a field elsewhere cannot change the format.

summary.json is declared as typed dictionaries, which mypy checks, and posterior.nc as groups of
variables, which are checked on writing and reading. `NotRequired` keys and optional variables are
absent where they do not apply, or from results of earlier releases.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import EllipsisType
from typing import Any, TypedDict

import numpy as np
from xarray import Dataset

FORMAT_VERSION = 2

# Dimension names. An ellipsis stands for the image's axes: axis_0, axis_1 and, in 3-D, axis_2.
Dimensions = tuple[str | EllipsisType, ...]
CHAIN_DRAW = ("chain", "draw")
# The dimensions that have integer coordinates, each with its first value.
_FIRST_COORDINATES = {"chain": 0, "draw": 0, "region": 1, "cluster": 1}


class DiagnosticsRecord(TypedDict):
    rhat: dict[str, float]
    ess: dict[str, float]
    disagreement: dict[str, float]
    problems: list[str]
    chains: int
    draws: int  # per chain


class CommonSummary(TypedDict):
    format_version: int
    analysis: str  # "regions" or "foci"
    converged: bool
    count: int
    count_probabilities: list[float]
    diagnostics: DiagnosticsRecord
    seed: int
    input_hashes: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True)
class GroupSchema:
    """One group of posterior.nc: the dimensions of its variables, and its attributes."""

    required: Mapping[str, Dimensions]
    optional: Mapping[str, Dimensions] = field(default_factory=dict)
    attributes: tuple[str, ...] = ()
    has_coordinates: bool = False
    is_optional: bool = False

    def build_dataset(
        self, variables: Mapping[str, Any], attributes: Mapping[str, Any] | None = None
    ) -> Dataset:
        """Attach dimensions to `variables`. Those whose value is None are omitted."""
        declared = {**self.required, **self.optional}
        arrays = {name: np.asarray(value) for name, value in variables.items() if value is not None}
        dataset = Dataset(
            {
                name: (_expand_dimensions(declared[name], array.ndim), array)
                for name, array in arrays.items()
            },
            attrs=attributes,
        )
        if undeclared := dataset.attrs.keys() - set(self.attributes):
            raise KeyError(f"undeclared attributes: {sorted(undeclared)}")
        if missing := self.find_missing_names(dataset):
            raise KeyError(f"missing variables or attributes: {missing}")
        if not self.has_coordinates:
            return dataset
        return dataset.assign_coords(
            {
                name: first + np.arange(dataset.sizes[name])
                for name, first in _FIRST_COORDINATES.items()
                if name in dataset.sizes
            }
        )

    def find_missing_names(self, dataset: Dataset) -> list[str]:
        variables = [name for name in self.required if name not in dataset.variables]
        return variables + [name for name in self.attributes if name not in dataset.attrs]


def _expand_dimensions(dimensions: Dimensions, ndim: int) -> list[str]:
    image_axes = [f"axis_{axis}" for axis in range(ndim - len(dimensions) + 1)]
    return [name for entry in dimensions for name in (image_axes if entry is ... else [entry])]


SAMPLE_STATS = GroupSchema(
    required={"lp": CHAIN_DRAW},
    optional={
        "move": ("move",),  # the moves' names
        "proposal_count": (*CHAIN_DRAW, "move"),
        "acceptance_rate": (*CHAIN_DRAW, "move"),
        "divergence_count": CHAIN_DRAW,
        "diverging": CHAIN_DRAW,
    },
    has_coordinates=True,
)
