"""Colours and plot elements shared by both analyses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy import ndarray

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#F0E442", "#D55E00", "#0072B2")
OUTSIDE_MASK_COLOUR, OUTSIDE_MASK_OPACITY = "#DDE3EA", 0.45
# Beyond this ratio of extents, the axes of plain points may be in different units.
MAX_ASPECT_RATIO = 20
# The count axis starts at zero unless the minimum sampled count exceeds this.
_ZERO_BASED_COUNT_LIMIT = 10


def draw_title(figure: Figure, headline: str, is_converged: bool) -> None:
    """Set the figure's title, in red and with a warning if the chains did not converge."""
    warning = "" if is_converged else "NOT CONVERGED. "
    figure.suptitle(warning + headline, color="black" if is_converged else "red")


def draw_count_posterior(axes: Axes, probabilities: ndarray, plural_noun: str) -> None:
    """Draw a bar chart of the posterior probability of each count."""
    min_count, max_count = np.flatnonzero(probabilities)[[0, -1]]
    start = min_count - 1 if min_count > _ZERO_BASED_COUNT_LIMIT else 0
    counts = np.arange(start, min(max_count + 2, len(probabilities)))
    axes.bar(counts, probabilities[counts], color=COLOURS[-1])
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.set(title=f"How many {plural_noun}?", xlabel="count", ylabel="probability", ylim=(0, 1))
    axes.set_box_aspect(1.6)
    axes.spines[["top", "right"]].set_visible(False)
