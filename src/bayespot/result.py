"""Printing, plotting and saving, as both analyses' results do it."""

import warnings
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayespot.errors import ConvergenceWarning
from bayespot.io.results.atomic_directory import write_directory_atomically
from bayespot.io.results.datatree import write_tree
from bayespot.mcmc.diagnostics import get_criteria
from bayespot.report.text import Description
from bayespot.result_data import ResultData

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OVERVIEW_DPI = 110


class Result(ResultData, ABC):
    """The base class of `RegionResult` and `FociResult`."""

    def plot(self) -> "Figure":
        """Draw the overview that `save` writes as overview.png.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, managed by pyplot.
        """
        from matplotlib import pyplot

        figure = pyplot.figure()
        self._draw_overview(figure)
        return figure

    def save(self, folder: str | PathLike[str], overwrite: bool = False) -> Path:
        """Write the report, tables, maps and draws, atomically.

        Parameters
        ----------
        folder : path-like
            The output directory. It must be new or empty, unless it holds an earlier result.
        overwrite : bool, default False
            Replace an earlier result. Files that the user added to it are kept.

        Returns
        -------
        pathlib.Path
            The output directory.

        Raises
        ------
        InputError
            If the directory cannot be written, holds other files, or holds a result and
            `overwrite` is false.
        """
        from matplotlib.figure import Figure

        with write_directory_atomically(Path(folder), overwrite) as staging_directory:
            self._write_files(staging_directory)
            figure = Figure()
            self._draw_overview(figure)
            figure.savefig(staging_directory / "overview.png", dpi=_OVERVIEW_DPI)
            self._write_report(staging_directory)
            write_tree(self._tree, staging_directory)
        return Path(folder)

    def __repr__(self) -> str:
        return self._build_description().format_text()

    def _repr_html_(self) -> str:
        return self._build_description().format_html()

    @abstractmethod
    def _build_description(self) -> Description:
        """Return the headline, tables and notes."""

    @abstractmethod
    def _write_files(self, directory: Path) -> None:
        """Write the tables and maps."""

    @abstractmethod
    def _draw_overview(self, figure: "Figure") -> None:
        """Draw the overview on an empty figure."""

    @abstractmethod
    def _build_report_context(self) -> dict[str, Any]:
        """Return the scene, the traces and the other variables of this analysis's template."""

    def _write_report(self, directory: Path) -> None:
        from bayespot.report.html import write_html

        description = self._build_description()
        write_html(
            directory / "report.html",
            self.summary["analysis"],
            result=self,
            headline=description.headline,
            tables=description.tables,
            notes=description.notes,
            summary=self.summary,
            criteria=get_criteria(self.summary["settings"]["strict"]),
            overview=directory / "overview.png",
            **self._build_report_context(),
        )


def warn_if_not_converged(result: ResultData) -> None:
    if not result.converged:
        # The caller is above this function, the entry point and its BLAS decorator.
        warnings.warn(result.diagnostics.verdict, ConvergenceWarning, stacklevel=4)
