from dataclasses import replace

import numpy as np
import pytest
import xarray
from matplotlib import pyplot

from tests.report.saved_results import SLICE, VOLUME, build_result, copy_tree, load_result


def make_unreported_region(sample, draw_step):
    """Return a tree whose region is unreported and in every `draw_step`-th draw, and its mask."""
    tree = copy_tree(sample)
    shapes = tree["shapes"].to_dataset()
    shapes = shapes.isel(row=((shapes["label"] == 1) & (shapes["in_draw"] % draw_step == 0)).data)
    tree["shapes"] = shapes.assign(label=0 * shapes["label"])
    region_mask = tree["maps/labels"].data == 1
    tree["maps/labels"].data[:] = 0
    return tree, region_mask


def draw_existence_map(result):
    """Return the mappable of the last existence panel, and that panel's annotations."""
    figure = result.plot_existence()
    pyplot.close(figure)
    axes = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"][-1]
    return [*axes.images, *axes.collections][0], [text.get_text() for text in axes.texts]


def compute_brightness(mappable):
    return mappable.to_rgba(mappable.get_array())[..., :3].sum(axis=-1)


def test_higher_existence_is_drawn_darker():
    tree, region_mask = make_unreported_region(SLICE, draw_step=4)
    reported, reported_annotations = draw_existence_map(load_result(SLICE))
    unreported, unreported_annotations = draw_existence_map(build_result(tree, count=0))
    centre = tuple(np.argwhere(region_mask).mean(axis=0).astype(int))
    dark, light = compute_brightness(reported), compute_brightness(unreported)
    assert dark[centre] + 0.5 < light[centre] < light[0, 0] - 0.3
    assert reported_annotations == ["1: 1.00"]
    assert unreported_annotations == ["(0.25)"]
    assert np.sum((unreported.get_array() > 0) != region_mask) <= 0.1 * region_mask.sum()


def test_unreported_3d_region_is_projected_from_thinned_draws():
    tree, region_mask = make_unreported_region(VOLUME, draw_step=5)
    # The draws are thinned if the probability map's sum shows that they cover very many voxels.
    tree["maps/probability"].data[:] *= 1000
    mappable, _ = draw_existence_map(build_result(tree, count=0))
    projection, expected = mappable.get_array(), region_mask.any(axis=0).T
    assert projection.max() == pytest.approx(0.2, abs=0.01)
    assert np.sum((projection > 0) != expected) <= 0.1 * expected.sum()


def test_scattered_points_are_coloured_by_existence():
    tree, region_mask = make_unreported_region(SLICE, draw_step=4)
    for group in ("maps", "observed_data"):
        variables = {name: ("point", array.data.ravel()) for name, array in tree[group].items()}
        tree[group] = xarray.Dataset(variables)
    result = build_result(tree, count=0)
    points = np.argwhere(np.ones_like(region_mask)) * result.grid.spacing
    result.grid = replace(result.grid, shape=(len(points),), spacing=None, points=points)
    mappable, _ = draw_existence_map(result)
    values = mappable.get_array()
    assert values.max() == pytest.approx(0.25, abs=0.01)
    assert np.sum((values > 0) != region_mask.ravel()) <= 0.1 * region_mask.sum()


def test_region_below_min_existence_is_not_drawn():
    tree, _ = make_unreported_region(SLICE, draw_step=50)
    mappable, annotations = draw_existence_map(build_result(tree, count=0))
    assert mappable.get_array().max() < 0 and not annotations
