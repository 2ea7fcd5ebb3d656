"""What `cluster_foci` returns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy import ndarray

from bayespot.errors import InputError
from bayespot.foci.data import MAP_NAMES, FociData
from bayespot.foci.model.predictive import compute_log_predictive_density
from bayespot.foci.report.text import describe_result, format_heading
from bayespot.foci.summary.serialisation import decode_domain, decode_mixture
from bayespot.foci.summary.tables import build_group_table
from bayespot.io.tables.serialisation import write_csv
from bayespot.report.text import Description
from bayespot.report.traces import build_traces
from bayespot.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FociResult(FociData, Result):
    """Clusters found among foci, as `cluster_foci` and `load` return them.

    Attributes
    ----------
    count : int
        The number of reported clusters: those with existence ≥ 0.5.
    count_probabilities : numpy.ndarray
        The posterior probability of 0, 1, 2, … clusters.
    labels : numpy.ndarray
        For each input row, its cluster from 1, or 0 for none.
    probability : numpy.ndarray
        For each input row, the posterior probability of its label.
    converged : bool
        Whether the chains met the convergence criteria.
    diagnostics : Diagnostics
        R-hat, ESS and the criteria that are not met.
    summary : dict
        The contents of summary.json.
    """

    def log_density(self, points: Any) -> ndarray:
        """Evaluate the posterior predictive log density of a new study's foci.

        Parameters
        ----------
        points : array_like or pandas.DataFrame
            Shape (n, d), or the columns x, y[, z], in MNI mm or the input's unit.

        Returns
        -------
        numpy.ndarray
            The log density at each point.
        """
        domain = decode_domain(self._tree["domain"].to_dataset())
        axes = list("xyz"[: len(domain.origin)])
        try:
            coordinates = points[axes] if isinstance(points, pd.DataFrame) else points
            array = np.atleast_2d(np.asarray(coordinates, float))
        except (KeyError, TypeError, ValueError):
            array = np.empty(0)
        if array.shape[1:] != (len(axes),) or not np.isfinite(array).all():
            raise InputError(f"points must be finite, with a column each for {', '.join(axes)}.")
        mixture, kernel = decode_mixture(self._tree["mixture"].to_dataset())
        return compute_log_predictive_density(mixture, kernel, domain, array)

    def _build_description(self) -> Description:
        return describe_result(self, self._build_cluster_table())

    def _write_files(self, directory: Path) -> None:
        write_csv(self._build_cluster_table(), directory / "clusters.csv")
        write_csv(self._build_foci_table(), directory / "foci.csv", float_format=None)
        if self._study_labels is not None:
            write_csv(self._build_study_table(), directory / "studies.csv")
            write_csv(build_group_table(self._tree), directory / "study_groups.csv")
        if by := self.summary["settings"]["by"]:
            table = self.tabulate(by).rename(columns=format_heading)
            write_csv(table.reset_index(allow_duplicates=True), directory / "tabulation.csv")
        for name in MAP_NAMES if self.in_brain else ():
            self.to_image(name).to_filename(directory / f"{name}.nii.gz")

    def _draw_overview(self, figure: "Figure") -> None:
        from bayespot.foci.report.plot import draw_overview

        centres = self._copy_array("clusters/centre")
        draw_overview(figure, self, self._points, centres, self._copy_array("clusters/covariance"))

    def _build_report_context(self) -> dict[str, Any]:
        from bayespot.foci.report.scene import build_scene

        clusters = self._build_cluster_table()
        return {
            "scene": build_scene(self, clusters, self._points, self._study_labels),
            "traces": build_traces(self._tree, self.diagnostics),
            "clusters": clusters,
            "studies": None if self._study_labels is None else self._build_study_table(),
        }
