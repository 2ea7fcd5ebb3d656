"""Mapping rows of the concatenated table back to their batches, for messages."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayespot.io.foci.batch import Batch


@dataclass(frozen=True, eq=False)
class RowOrigins:
    """The batch that each row comes from.

    A row's label is its position in the concatenation of `batches`. Selection preserves labels.
    """

    batches: list[Batch]

    def get_batch(self, row_label: int) -> Batch:
        return self.batches[self._find_batch_indices(pd.Index([row_label]))[0]]

    def get_batch_names(self, row_labels: pd.Index) -> pd.Series:
        """Return each row's file or sheet name, indexed by `row_labels`."""
        names = np.array([batch.table.name for batch in self.batches], object)
        return pd.Series(names[self._find_batch_indices(row_labels)], index=row_labels)

    def format_location(self, row_label: int) -> str:
        """Return the prefix of a message about a row, such as "foci.csv, line 7"."""
        batch_index = self._find_batch_indices(pd.Index([row_label]))[0]
        row_index = row_label - self._batch_offsets[batch_index]
        return self.batches[batch_index].table.format_location(row_index)

    @property
    def _batch_offsets(self) -> np.ndarray:
        return np.cumsum([0, *(len(batch.table.cells) for batch in self.batches)])

    def _find_batch_indices(self, row_labels: pd.Index) -> np.ndarray:
        return np.searchsorted(self._batch_offsets, row_labels, side="right") - 1
