"""Read access to a result's tree. Reports depend on this layer, and `Result` depends on them."""

import numpy as np
from numpy import ndarray
from xarray import DataTree

from bayespot.io.results.datatree import read_summary
from bayespot.io.results.encoding import decode_diagnostics


class ResultData:
    """The attributes that the results of both analyses have."""

    def __init__(self, tree: DataTree) -> None:
        self._tree = tree
        self.summary = read_summary(tree)
        self.count: int = self.summary["count"]
        self.count_probabilities = np.array(self.summary["count_probabilities"])
        self.diagnostics = decode_diagnostics(self.summary["diagnostics"])
        self.converged = self.diagnostics.converged

    def to_datatree(self) -> DataTree:
        """Return the whole result as an xarray tree.

        Returns
        -------
        xarray.DataTree
            A copy of what posterior.nc holds, with the draws in ArviZ's layout.
        """
        return self._tree.copy(deep=True)

    def _copy_array(self, path: str) -> ndarray:
        """Return a copy, so that a user who edits an attribute does not change what is saved."""
        return np.array(self._tree[path])
