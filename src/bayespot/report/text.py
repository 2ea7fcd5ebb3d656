"""The printed form of a result, as plain text for terminals and as HTML for notebooks."""

import html
import math
import textwrap
from typing import NamedTuple

import pandas as pd

from bayespot.result_data import ResultData

LINE_WIDTH = 100  # characters in a line
# A count's upper limit is reported as too low if its posterior probability exceeds this.
MAX_PROBABILITY_AT_LIMIT = 0.05
_MIN_PRINTED_PROBABILITY = 0.005  # a smaller one would print as 0.00


class Description(NamedTuple):
    """The contents of a printed result.

    The convergence verdict comes first if the chains did not converge, and otherwise last.
    """

    result: ResultData
    headline: str
    tables: list[pd.DataFrame]
    notes: list[str]

    def format_text(self) -> str:
        blocks = [textwrap.fill(line, LINE_WIDTH) for line in self._build_header_lines()]
        blocks += [table.to_string(index=False) for table in self.tables]
        blocks.append(
            "\n".join(textwrap.fill(line, LINE_WIDTH) for line in self._build_footer_lines())
        )
        return "\n\n".join(blocks)

    def format_html(self) -> str:
        header = "".join(
            f"<p><b>{html.escape(line)}</b></p>" for line in self._build_header_lines()
        )
        tables = "".join(table.to_html(index=False) for table in self.tables)
        footer = "<br>".join(map(html.escape, self._build_footer_lines()))
        return f"{header}{tables}<p>{footer}</p>"

    def _build_header_lines(self) -> list[str]:
        verdict = [] if self.result.converged else [self.result.diagnostics.verdict]
        return [*verdict, f"{self.headline}."]

    def _build_footer_lines(self) -> list[str]:
        probabilities = ", ".join(
            f"{count}: {probability:.2f}"
            for count, probability in enumerate(self.result.count_probabilities)
            if probability >= _MIN_PRINTED_PROBABILITY
        )
        verdict = [self.result.diagnostics.verdict] if self.result.converged else []
        return [f"Probability of each count: {probabilities}.", *self.notes, *verdict]


def count_decimals(magnitude: float, significant_digits: int) -> int:
    """Return the number of decimals that shows `magnitude` to `significant_digits`."""
    return max(0, significant_digits - 1 - math.floor(math.log10(magnitude or 1)))


def format_number(value: float) -> str:
    """Return `value` in fixed-point notation, with at least three significant digits."""
    return f"{value:.{count_decimals(abs(value), significant_digits=3)}f}"
