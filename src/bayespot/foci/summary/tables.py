"""The tables of a foci result, built from its tree and its labelled rows."""

import math

import numpy as np
import pandas as pd
from scipy.special import chdtri
from xarray import DataTree

from bayespot.spatial.mni import VOXEL_VOLUME

_MM3_PER_ML = 1000
_ELLIPSOID_TAIL_PROBABILITY = 0.05


def build_cluster_table(
    tree: DataTree, study_labels: pd.Series | None, anatomy: list[str] | None
) -> pd.DataFrame:
    """Return a row for each cluster. `study_labels` has an entry for each focus."""
    clusters, labels = tree["clusters"], tree["membership/label"].to_numpy()
    centres, (low, high) = clusters["centre"].to_numpy(), clusters["centre_interval"].to_numpy()
    cluster_count, covariances = len(centres), clusters["covariance"].to_numpy()
    axes = list(enumerate("xyz"[: centres.shape[1]]))
    columns: dict = {"cluster": np.arange(1, cluster_count + 1)}
    if anatomy is not None:
        columns["anatomy"] = pd.Series(anatomy, dtype=str)
    columns |= {axis: centres[:, i] for i, axis in axes}
    for i, axis in axes:
        columns |= {f"{axis}_low": low[:, i], f"{axis}_high": high[:, i]}
    columns |= {f"spread_{axis}": np.sqrt(covariances[:, i, i]) for i, axis in axes}
    if "maps" in tree:
        voxel_labels = tree["maps/labels"].to_numpy().ravel()
        voxel_counts = np.bincount(voxel_labels, minlength=cluster_count + 1)[1:]
        columns["volume_ml"] = voxel_counts * VOXEL_VOLUME / _MM3_PER_ML
    else:
        columns["area" if len(axes) == 2 else "volume"] = _compute_ellipsoid_volumes(covariances)
    columns["foci"] = np.bincount(labels, minlength=cluster_count + 1)[1:]
    if study_labels is not None:
        focus_counts = tabulate_labels(study_labels, labels, cluster_count).iloc[:, 1:]
        columns["studies"] = (focus_counts > 0).sum().to_numpy()
        columns["largest_study_share"] = (focus_counts.max() / focus_counts.sum()).to_numpy()
    columns |= {name: clusters[name].to_numpy() for name in ("share", "existence")}
    return pd.DataFrame(columns, copy=True)


def tabulate_labels(values: pd.Series, labels: np.ndarray, cluster_count: int) -> pd.DataFrame:
    """Count the foci by value, in order of appearance, and by cluster label from 0.

    Missing values are counted as one value.
    """
    codes, distinct_values = pd.factorize(values, use_na_sentinel=False)
    row_count, column_count = len(distinct_values), cluster_count + 1
    counts = np.bincount(codes * column_count + labels, minlength=row_count * column_count)
    return pd.DataFrame(
        counts.reshape(row_count, -1),
        index=pd.Index(distinct_values, name=values.name),
        columns=pd.RangeIndex(column_count, name="cluster"),
    )


def build_group_table(tree: DataTree) -> pd.DataFrame:
    """Return a row for each study group, with its shift and that shift's credible interval."""
    studies = tree["studies"]
    shifts = studies["group_shift"].to_numpy()
    low, high = studies["group_shift_interval"].to_numpy()
    columns = {"group": np.arange(1, len(shifts) + 1), "studies": np.bincount(studies["group"])[1:]}
    for i, axis in enumerate("xyz"[: shifts.shape[1]]):
        for suffix, values in (("", shifts), ("_low", low), ("_high", high)):
            columns[f"shift_{axis}{suffix}"] = values[:, i]
    return pd.DataFrame(columns, copy=True)


def _compute_ellipsoid_volumes(covariances: np.ndarray) -> np.ndarray:
    """Return the volumes, or areas, of the ellipsoids that contain 95% of normal clusters."""
    ndim = covariances.shape[-1]
    squared_radius = chdtri(ndim, _ELLIPSOID_TAIL_PROBABILITY)
    ball_volume = (math.pi * squared_radius) ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    return ball_volume * np.sqrt(np.maximum(np.linalg.det(covariances), 0))
