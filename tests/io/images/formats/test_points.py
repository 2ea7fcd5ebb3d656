"""Tables of coordinates and values, read as lattices or as scattered points."""

import numpy as np
import pandas as pd
import pytest

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map
from tests.io.tables.helpers import assert_image_is_rejected, write_file


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (
            "x,y,value\n0,0,1.5\n0.5,0,-2\n0,2,\n0.5,2,4\n\n0.5,0,7",
            r"line 7: the point \(0.5, 0\) is already on line 3",
        ),
        ("x,y,a,b\n0,0,1,1", "cannot identify the value column"),
        ("x,y,value\n0,0,1\n0,1,1", "one line"),
    ],
)
def test_invalid_point_table_is_rejected(tmp_path, capfd, content, pattern):
    assert_image_is_rejected(write_file(tmp_path / "map.csv", content), pattern, capfd)


def test_spacing_is_rejected_for_point_table(capfd):
    frame = pd.DataFrame({"x": [0, 1, 0], "y": [0, 0, 1], "adc": [1, 2, 3]})
    assert_image_is_rejected(frame, "already defines coordinates", capfd, spacing=1)


@pytest.mark.parametrize("seed", range(6))
def test_rounded_shuffled_lattice_with_missing_values_round_trips(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((40, 31)) < 0.6, rng.random((40, 31), np.float32), np.nan)
    values[5:30] = np.nan if seed % 2 else 0.5
    indices = rng.permutation(np.argwhere(~np.isnan(values)))
    points = (indices / [39, 7] + [0, -3]).round(4)
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(value=values[*indices.T])
    image = read_image(frame)
    assert np.array_equal(image.values, values, equal_nan=True)
    assert np.allclose(image.grid.to_world(indices * image.grid.spacing), points, atol=1e-4)
    assert (image.grid.unit, image.grid.row_axis, image.grid.is_y_up) == ("unit", 1, True)
    written_frame = pd.read_csv(write_map(image.grid, image.values, tmp_path, "value"))
    pd.testing.assert_frame_equal(written_frame, frame, check_dtype=False)


def test_slice_selects_plane_of_3d_lattice():
    indices = np.argwhere(np.ones((3, 3, 3)))[::-1]
    frame = pd.DataFrame(indices * 2 + 1, columns=["x", "y", "z"]).assign(value=np.arange(27))
    image = read_image(frame, slice=1)
    assert image.grid.to_world([0, 2]).tolist() == [1, 3, 3]
    assert np.array_equal(image.grid.to_input(image.values), frame.value * (frame.z == 3))


@pytest.mark.parametrize("decimals", [2, 5, 15])
def test_rounded_scattered_points_are_not_read_as_lattice(capfd, decimals):
    points = np.unique(np.random.default_rng(0).random((300, 2)).round(decimals), axis=0)
    frame = pd.DataFrame(points, columns=["x", "y"]).assign(z=7.0, value=points[:, 0])
    image = read_image(frame)
    assert (image.grid.spacing, image.grid.ndim) == (None, 2)
    assert np.array_equal(image.values, frame.value)
    assert np.array_equal(image.grid.to_world(image.grid.points), frame[["x", "y", "z"]])
    assert_image_is_rejected(frame.iloc[[*range(200), 5]], "already on row 5", capfd)
    assert_image_is_rejected(frame, "scattered points, so it has no slices", capfd, slice=0)
