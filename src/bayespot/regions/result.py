"""What `find_regions` returns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy import ndarray

from bayespot.io.images.writer import write_map
from bayespot.regions.data import RegionData
from bayespot.regions.report.text import (
    describe_result,
    get_display_unit,
    get_size_name,
    get_size_suffixes,
)
from bayespot.report.text import Description
from bayespot.report.traces import build_traces
from bayespot.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RegionResult(RegionData, Result):
    """Regions found in an image, as `find_regions` and `load` return them.

    Attributes
    ----------
    regions : list of Region
        The regions with existence ≥ 0.5, in descending order of existence and then contrast.
    count : int
        The number of reported regions.
    count_probabilities : numpy.ndarray
        The posterior probability of 0, 1, 2, … regions.
    total_size, total_integral : float or None
        The burden: the sum over all regions of a draw, reported or not. Each has an
        ``_interval``. `total_integral` is None except for intensity volumes.
    converged : bool
        Whether the chains met the convergence criteria.
    diagnostics : Diagnostics
        R-hat, ESS and the criteria that are not met.
    summary : dict
        The contents of summary.json.
    """

    def to_dataframe(self) -> pd.DataFrame:
        """Return the table that is saved as regions.csv.

        Returns
        -------
        pandas.DataFrame
            A row for each region. The column names state the units.
        """
        grid, saved = self.grid, self._tree["regions"]
        columns = {"region": np.arange(1, self.count + 1), "existence": saved["existence"].data}

        def add_columns(
            name: str, header: str, unit: str = "", factor: float = 1, axis: Any = ()
        ) -> None:
            if name in saved:
                columns[f"{header}{unit}"] = factor * saved[name].data[:, *axis]
            if f"{name}_interval" in saved:
                low, high = factor * saved[f"{name}_interval"].data[:, *axis].T
                columns[f"{header}_low{unit}"], columns[f"{header}_high{unit}"] = low, high

        for suffix, factor in get_size_suffixes(grid).items():
            add_columns("size", get_size_name(grid), suffix, factor)
        for axis in range(len(grid.origin)):
            add_columns("centre", f"centre_{'xyz'[axis]}", f"_{grid.unit}", axis=[axis])
        add_columns("contrast", "contrast")
        columns["touches_edge"] = saved["touches_edge"].data
        add_columns("diameter", "diameter", f"_{grid.unit}")
        add_columns("mean", "mean")
        add_columns("peak", "peak")
        add_columns("integral", "mean_x_volume", "_ml" if grid.volume_factor != 1 else "")
        add_columns("measured", "measured")
        add_columns("measured_share", "measured_share")
        return pd.DataFrame(columns)

    def plot_existence(self) -> "Figure":
        """Draw the image beside its regions, coloured by existence.

        Unreported regions appear from an existence of 0.05, with their values in brackets.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, managed by pyplot.
        """
        from matplotlib import pyplot

        from bayespot.regions.report.plot_existence import draw_existence
        from bayespot.regions.summary.candidates import find_unreported_regions

        unreported = find_unreported_regions(self._tree, self.grid, self.summary)
        figure, labels = pyplot.figure(), self._tree["maps/labels"].data
        draw_existence(figure, self, *self._get_image_and_mask(), labels, unreported)
        return figure

    def _write_files(self, directory: Path) -> None:
        labels = self._copy_array("maps/labels")
        maps = {"labels": labels, "probability": self._copy_array("maps/probability")}
        maps["inner"] = labels * self._tree["regions/inner"].data.any(axis=0)
        maps["outer"] = labels.copy()
        for label, outer in enumerate(self._tree["regions/outer"].data, 1):
            maps["outer"][outer & (maps["outer"] == 0)] = label
        if labels.ndim == 3 and self.summary["values_read_as"] == "probability":
            from bayespot.regions.summary.detection_map import build_detection_map

            image, _ = self._get_image_and_mask()
            maps["detection_map"] = build_detection_map(labels, self.confidences.tolist(), image)
        for name, array in maps.items():
            write_map(self.grid, array, directory, name)
        self.to_dataframe().to_csv(directory / "regions.csv", index=False, float_format="%.9g")

    def _build_description(self) -> Description:
        return describe_result(self)

    def _draw_overview(self, figure: "Figure") -> None:
        from bayespot.regions.report import plot_2d, plot_3d

        image, mask = self._get_image_and_mask()
        if self.grid.ndim == 3:
            plot_3d.draw_overview(figure, self, image, mask)
        else:
            plot_2d.draw_overview(figure, self, image, mask, self._copy_array("maps/probability"))

    def _build_report_context(self) -> dict[str, Any]:
        from bayespot.regions.report.scene import build_scene

        probability, unit = self._tree["maps/probability"].data, get_display_unit(self.grid)
        return {
            "scene": build_scene(self, *self._get_image_and_mask(), probability),
            "traces": build_traces(self._tree, self.diagnostics, self.grid.volume_factor, unit),
            "unit": unit,
        }

    def _get_image_and_mask(self) -> tuple[ndarray, ndarray]:
        return self._tree["observed_data/image"].data, self._tree["observed_data/inside"].data
