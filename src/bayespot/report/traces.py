"""Trace plots for the HTML report. They are SVG polylines, since matplotlib would take seconds."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from xarray import DataTree

from bayespot.mcmc.diagnostics import Diagnostics
from bayespot.report.text import count_decimals

_SVG_WIDTH, _SVG_HEIGHT = 400, 100  # in the units of the viewBox in templates/parts.html
_MAX_POINT_COUNT = 1600  # in one plot, over all chains
# Titles by posterior variable. An item is a reported region or cluster.
_GLOBAL_TITLES = {"count": "Count", "total_size": "Total size"}
_ITEM_TITLES = {"size": "Size of region", "share": "Weight of cluster"}


class Trace(NamedTuple):
    title: str
    is_global: bool  # false for a variable of one region or cluster
    polylines: list[str]  # for each chain, the `points` attribute of an SVG polyline
    tick_labels: list[str]  # the minimum and the maximum
    rhat: float | None
    ess: float | None


def build_traces(
    tree: DataTree, diagnostics: Diagnostics, size_factor: float = 1, unit: str = ""
) -> list[Trace]:
    """Return the global traces, then those of each item. `size_factor` converts sizes to `unit`."""

    def build_trace(name: str, title: str, draws: ndarray, is_global: bool) -> Trace:
        if "size" in name:
            title, draws = f"{title} ({unit})", size_factor * draws
        draws = draws[:, :: math.ceil(draws.size / _MAX_POINT_COUNT)].astype(float)
        return Trace(
            title=title,
            is_global=is_global,
            polylines=_format_polylines(draws),
            tick_labels=_format_tick_labels(draws),
            rhat=diagnostics.rhat.get(name),
            ess=diagnostics.ess.get(name),
        )

    posterior = {name: array.data for name, array in tree["posterior"].items()}
    traces = [build_trace("lp", "Log posterior", tree["sample_stats/lp"].data, is_global=True)]
    traces += [
        build_trace(name, title, posterior[name], is_global=True)
        for name, title in _GLOBAL_TITLES.items()
        if name in posterior
    ]
    traces += [
        build_trace(f"{name}_{label}", f"{title} {label}", draws, is_global=False)
        for name, title in _ITEM_TITLES.items()
        if name in posterior
        for label, draws in enumerate(np.moveaxis(posterior[name], -1, 0), 1)
    ]
    return traces


def _format_polylines(draws: ndarray) -> list[str]:
    """Scale draws of shape (chain, draw) to the viewBox, whose y axis points down."""
    low, high = draws.min(), draws.max()
    relative_y = (high - draws) / (high - low) if high > low else np.full(draws.shape, 0.5)
    x = np.linspace(0, _SVG_WIDTH, draws.shape[1]).round().astype(int).tolist()
    y_by_chain = np.rint(_SVG_HEIGHT * relative_y).astype(int).tolist()
    return [" ".join(map("{},{}".format, x, y)) for y in y_by_chain]


def _format_tick_labels(draws: ndarray) -> list[str]:
    low, high = draws.min(), draws.max()
    is_integer = (draws % 1 == 0).all()
    decimals = 0 if is_integer else count_decimals(high - low, significant_digits=2)
    return [f"{limit:z.{decimals}f}" for limit in (low, high)]
