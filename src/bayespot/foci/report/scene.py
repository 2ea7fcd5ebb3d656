"""The viewer's scene for a foci result: clusters on the brain template, or among plain points."""

import numpy as np
import pandas as pd
from numpy import ndarray

from bayespot.foci.data import FociData
from bayespot.io.images.source import pad_points_to_3d
from bayespot.report.planes import make_anatomical_planes, make_cartesian_planes
from bayespot.report.style import MAX_ASPECT_RATIO
from bayespot.report.viewer import Layer, Scene, encode_array, encode_layers, make_scene
from bayespot.spatial.mni import AFFINE, SHAPE, convert_voxels_to_mni, load_brain_template

_SLAB_HALF_THICKNESS_MM = 4.0  # a slice displays the foci within this distance
_HALF_WIDTH_SDS = 4.0  # of a cluster's zoomed view among plain points, in standard deviations
_MIN_OVERLAY_INTENSITY = 0.35  # at a cluster's edge; its peak has 1
_MARGIN_FRACTION = 0.05  # of the extent of plain points, on each side
_STEPS_PER_MARGIN = 25  # sets the precision of the coordinates displayed for plain points


def build_scene(
    result: FociData, clusters: pd.DataFrame, points: ndarray, studies: pd.Series | None
) -> Scene:
    """Return the scene. `points` and `studies` have a row for each focus."""
    ndim = points.shape[1]
    axis_names = list("xyz"[:ndim])
    spreads = pad_points_to_3d(clusters[[f"spread_{name}" for name in axis_names]].to_numpy())
    centres, points = map(pad_points_to_3d, (clusters[axis_names].to_numpy(), points))
    scene = _build_brain_scene(result) if result.in_brain else _build_point_scene(points, ndim)
    origin = np.r_[scene["world"]["origin"], 0][:3]
    # The brain is never zoomed: it fits in the view, and its anatomy identifies a cluster.
    half_widths = [None] * result.count if result.in_brain else _HALF_WIDTH_SDS * spreads
    scene["items"] = [
        {"centre": centre - origin, "half_width": half_width}
        for centre, half_width in zip(centres, half_widths, strict=True)
    ]
    scene["foci"] = {
        "positions": encode_array(points - origin, "f4"),
        "labels": encode_array(result.labels, "u1"),
    }
    if studies is not None:
        study_indices, study_names = pd.factorize(studies)
        scene["foci"] |= {
            "study_indices": encode_array(study_indices, "u4"),
            "study_names": list(map(str, study_names)),
        }
    return scene


def _build_brain_scene(result: FociData) -> Scene:
    # The first axis of the MNI grid runs from right to left, so it is flipped.
    labels, density = (
        np.asarray(result.to_image(name).dataobj)[::-1] for name in ("labels", "density")
    )
    template, spacing = load_brain_template()[::-1], np.abs(np.diag(AFFINE)[:3])
    peak_densities = np.full(result.count + 1, np.finfo(np.float32).tiny)
    np.maximum.at(peak_densities, labels, density)
    overlay = (labels > 0) * (
        _MIN_OVERLAY_INTENSITY + (1 - _MIN_OVERLAY_INTENSITY) * density / peak_densities[labels]
    )
    layer = Layer(
        origin=np.zeros(3),
        spacing=spacing,
        values=template,
        mask=np.ones(SHAPE),
        overlay=overlay,
        labels=labels,
    )
    return make_scene(
        planes=make_anatomical_planes(np.eye(3)),
        bounds=(np.array([(0, 0, 0), SHAPE]) - 0.5) * spacing,
        directions=np.eye(3),
        origin=convert_voxels_to_mni(np.array([SHAPE[0] - 1, 0, 0])),
        unit="mm",
        step=spacing,
        slab_half_thickness=_SLAB_HALF_THICKNESS_MM,
        **encode_layers([layer]),
    )


def _build_point_scene(points: ndarray, ndim: int) -> Scene:
    origin, extent = points.min(axis=0), np.ptp(points, axis=0)
    margin = _MARGIN_FRACTION * np.where(extent > 0, extent, extent.max())
    return make_scene(
        planes=make_cartesian_planes(ndim),
        bounds=np.array([-margin, extent + margin]),
        directions=np.eye(ndim),
        origin=origin[:ndim],
        unit="",
        step=margin / _STEPS_PER_MARGIN,
        has_independent_scales=bool(extent.max() > MAX_ASPECT_RATIO * extent[:ndim].min()),
        layers=[],
    )
