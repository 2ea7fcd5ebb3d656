"""The data attributes of a foci result, read from its tree so that loading loses nothing."""

from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
from numpy import ndarray
from xarray import DataTree

from bayespot.errors import InputError
from bayespot.foci.summary.tables import build_cluster_table, build_group_table, tabulate_labels
from bayespot.io.results.foci_schema import FociSummary
from bayespot.io.tables.columns import find_column, make_unique_column_name
from bayespot.io.tables.serialisation import decode_frame
from bayespot.result_data import ResultData
from bayespot.spatial.mni import make_mni_image
from bayespot.validation import validate_choice

if TYPE_CHECKING:
    from nibabel import Nifti1Image

MAP_NAMES = ("labels", "density")


class FociData(ResultData):
    """The part of `FociResult` that reports read."""

    summary: FociSummary

    def __init__(self, tree: DataTree) -> None:
        super().__init__(tree)
        self.in_brain = "maps" in tree
        self.labels = self._copy_array("membership/label")
        self.probability = self._copy_array("membership/probability")

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """A row for each cluster, as in clusters.csv."""
        return self._build_cluster_table()

    @cached_property
    def foci(self) -> pd.DataFrame:
        """Every input row, with its cluster and that cluster's probability."""
        return self._build_foci_table()

    @cached_property
    def study_groups(self) -> pd.Series:
        """Each study's shift group, from 1. Empty without studies."""
        if self._study_labels is None:
            return pd.Series(name="group", dtype=int)
        index = pd.Index(self._study_labels.unique(), name="study")
        return pd.Series(self._copy_array("studies/group"), index, name="group")

    @cached_property
    def group_shifts(self) -> pd.DataFrame | None:
        """A row for each study group, with its shift from the mean and the 95% interval."""
        return None if self._study_labels is None else build_group_table(self._tree)

    @cached_property
    def studies(self) -> pd.DataFrame | None:
        """A row for each study: its group, its shift, and its foci in each cluster."""
        return None if self._study_labels is None else self._build_study_table()

    def tabulate(self, by: str) -> pd.DataFrame:
        """Count the foci by cluster and by the values of an input column.

        Parameters
        ----------
        by : str
            The column's name, in any letter case.

        Returns
        -------
        pandas.DataFrame
            A row for each cluster, from 0 for the background, and a column for each value.
        """
        values = self._input_table[find_column(self._input_table, by, "the foci")]
        return tabulate_labels(values, self._copy_array("membership/label"), self.count).T

    def to_image(self, name: str = "labels") -> "Nifti1Image":
        """Return a map of foci in brain space.

        Parameters
        ----------
        name : {"labels", "density"}, default "labels"
            The cluster labels, or the posterior mean density per mm³.

        Returns
        -------
        nibabel.Nifti1Image
            The map on the MNI 2 mm grid.

        Raises
        ------
        InputError
            If the result is of plain points.
        """
        if not self.in_brain:
            raise InputError("Only foci in brain space have maps.")
        return make_mni_image(self._copy_array(f"maps/{validate_choice('name', name, MAP_NAMES)}"))

    @cached_property
    def _input_table(self) -> pd.DataFrame:
        return decode_frame(self._tree["observed_data"].to_dataset())

    @cached_property
    def _points(self) -> ndarray:
        axes = list("xyz"[: self._tree["clusters/centre"].shape[1]])
        return self._input_table[axes].to_numpy(float)

    @cached_property
    def _study_labels(self) -> pd.Series | None:
        return self._input_table["study"] if "studies" in self._tree else None

    # Saving builds the tables again, so that it ignores a user's edits to the cached ones.

    def _build_cluster_table(self) -> pd.DataFrame:
        return build_cluster_table(self._tree, self._study_labels, self.summary["anatomy"])

    def _build_foci_table(self) -> pd.DataFrame:
        table = self._input_table
        renamed = {
            c: make_unique_column_name(c, table, "input_") for c in ("cluster", "probability")
        }
        return table.rename(columns=renamed).assign(
            cluster=self._copy_array("membership/label"),
            probability=self._copy_array("membership/probability").astype(float).round(4),
        )

    def _build_study_table(self) -> pd.DataFrame:
        counts = self.tabulate("study").T
        columns = {"group": self._copy_array("studies/group"), "foci": counts.sum(axis=1)}
        shifts = zip("xyz", self._copy_array("studies/shift").T, strict=False)
        columns |= {f"shift_{axis}": shift for axis, shift in shifts}
        columns |= {f"cluster_{k}" if k else "background": counts[k] for k in counts}
        return pd.DataFrame(columns, counts.index).reset_index()
