"""End-to-end tests of `find_regions` on volumes."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import bayespot
from bayespot import find_regions
from bayespot.cli import main
from bayespot.simulate import lesion_volume
from tests.regions.overlap import compute_dice

SHAPE, SPACING = (36, 36, 16), (1, 1, 2.25)
PHANTOM_SPACING = (0.8, 0.8, 2)
# Oblique and left-handed, with the slice axis nearly anteroposterior.
AFFINE = nibabel.affines.from_matvec(
    Rotation.from_euler("xz", (80, 15), degrees=True).as_matrix() * (-0.8, 0.8, 2), (-30, 5, 40)
)
CENTRES = nibabel.affines.apply_affine(AFFINE, [(15.2, 16.4, 7.3), (35, 33, 11)])
RADII = np.array([(9, 6, 5), (4.5, 4.5, 4.5)])


def compute_world_coordinates(shape, affine):
    return nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def make_ball_mask(shape, centre, radius):
    return np.linalg.norm(compute_world_coordinates(shape, np.eye(4)) - centre, axis=-1) < radius


def simulate_noise(shape, sd):
    return sd * np.random.default_rng(0).standard_normal(shape)


@pytest.fixture(scope="module")
def phantom():
    """Two ellipsoids with values 8 and 6 on a background of 2, and their true labels."""
    coordinates = compute_world_coordinates((46, 44, 17), AFFINE)
    first_mask, second_mask = (
        np.linalg.norm((coordinates - centre) / radii, axis=-1) < 1
        for centre, radii in zip(CENTRES, RADII, strict=True)
    )
    image = 2 + 6 * first_mask + 4 * second_mask + simulate_noise(first_mask.shape, sd=0.4)
    return image, first_mask + 2 * second_mask


@pytest.fixture(scope="module")
def phantom_result(phantom):
    """The fit of the phantom, with an image of world x coordinates as `measure`."""
    image, _ = phantom
    affine = nibabel.affines.from_matvec(np.eye(3), (-80, -40, 20))
    x_image = nibabel.Nifti1Image(compute_world_coordinates((70, 70, 70), affine)[..., 0], affine)
    return find_regions(nibabel.Nifti1Image(image, AFFINE), measure=x_image, rng=0)


@pytest.mark.parametrize(
    ("count", "blur"), [(0, 0), (1, 0), pytest.param(4, 0.7, marks=pytest.mark.slow)]
)
def test_simulated_lesions_are_counted_and_segmented(count, blur):
    image, true_labels = lesion_volume(SHAPE, SPACING, count, blur, rng=count)
    result = find_regions(image, spacing=SPACING, rng=0)
    assert result.converged and result.count == count
    if count:
        assert compute_dice(result.labels > 0, true_labels > 0) > 0.88
    for label, region in enumerate(result.regions, 1):
        region_mask = result.labels == label
        assert region.inner.sum() < region_mask.sum() < region.outer.sum()
        assert region_mask[region.inner].all() and region.outer[region_mask].all()


def test_measures_match_known_ellipsoids(phantom_result, phantom):
    image, true_labels = phantom
    regions = phantom_result.regions
    assert phantom_result.count == 2 and phantom_result.converged
    for index, (region, expected_mean) in enumerate(zip(regions, (8, 6), strict=True)):
        true_mask = true_labels == index + 1
        assert compute_dice(phantom_result.labels == index + 1, true_mask) > 0.95
        assert region.size == pytest.approx(4 / 3 * np.pi * RADII[index].prod(), rel=0.08)
        assert region.diameter == pytest.approx(2 * RADII[index].max(), rel=0.12)
        assert region.centre == pytest.approx(CENTRES[index], abs=0.4)
        assert region.mean == pytest.approx(expected_mean, rel=0.05)
        assert region.peak == pytest.approx(image[true_mask].max())
        assert region.integral == pytest.approx(region.size / 1000 * region.mean, rel=0.02)
        assert region.measured == pytest.approx(CENTRES[index, 0], abs=0.4)
        for name in ("size", "diameter", "mean", "integral", "measured"):
            low, high = getattr(region, f"{name}_interval")
            assert low < getattr(region, name) < high
        low, high = region.centre_interval.T
        assert (low < region.centre).all() and (region.centre < high).all()
    expected_size = sum(region.size for region in regions)
    expected_integral = sum(region.integral for region in regions)
    assert phantom_result.total_size == pytest.approx(expected_size, rel=0.01)
    assert phantom_result.total_integral == pytest.approx(expected_integral, rel=0.01)


def test_surfaces_are_closed_nested_and_oriented_outwards(phantom_result):
    region = phantom_result.regions[0]
    inner_volume, mean_volume, outer_volume = (
        np.linalg.det(surface[region.triangles]).sum() / 6
        for surface in (region.inner_boundary, region.boundary, region.outer_boundary)
    )
    assert 0 < inner_volume < mean_volume < outer_volume
    assert mean_volume == pytest.approx(region.size, rel=0.03)


def test_saved_files_match_result_and_round_trip(phantom_result, tmp_path):
    output_directory, regions = phantom_result.save(tmp_path), phantom_result.regions
    table = pd.read_csv(output_directory / "regions.csv")
    expected_columns = {
        "volume_ml": [region.size / 1000 for region in regions],
        "volume_high_mm3": [region.size_interval[1] for region in regions],
        "measured": [region.measured for region in regions],
        "mean_x_volume_ml": [region.integral for region in regions],
    }
    for column, expected in expected_columns.items():
        assert list(table[column]) == pytest.approx(expected)
    labels = nibabel.load(output_directory / "labels.nii.gz")
    assert np.allclose(labels.affine, AFFINE, atol=1e-5)
    assert np.array_equal(labels.get_fdata(), phantom_result.labels)
    assert not list(output_directory.glob("detection_map*"))
    summary = json.loads((output_directory / "summary.json").read_text())
    assert summary["total_size"] == phantom_result.total_size
    assert "measure" in summary["input_hashes"]
    loaded = bayespot.load(output_directory)
    assert loaded.to_datatree().identical(phantom_result.to_datatree())
    assert repr(loaded) == repr(phantom_result)


def test_plot_outlines_lesion_in_each_plane(phantom_result):
    from matplotlib import pyplot
    from matplotlib.path import Path

    figure = phantom_result.plot()
    plane_axes = [axes for axes in figure.axes if axes.collections and axes.images]
    plane_names = [axes.get_title().split(",")[0] for axes in plane_axes]
    assert plane_names == ["Axial", "Coronal", "Sagittal"] * 2
    for axes in plane_axes:
        values, (left, right, bottom, top) = axes.images[0].get_array(), axes.images[0].get_extent()
        rows, columns = (np.indices(values.shape).reshape(2, -1) + 0.5) / np.c_[list(values.shape)]
        pixel_centres = np.c_[left + columns * (right - left), bottom + rows * (top - bottom)]
        (outline,) = axes.collections[1].get_segments()
        is_inside = Path(outline).contains_points(pixel_centres)
        assert compute_dice(is_inside, np.ravel(values > 4)) > 0.85
    pyplot.close(figure)


@pytest.mark.slow
def test_command_reports_only_region_at_point(phantom, tmp_path, capsys):
    image, true_labels = phantom
    image_path, output_directory = tmp_path / "scan.nii", tmp_path / "output"
    nibabel.save(nibabel.Nifti1Image(image, AFFINE), image_path)
    command = ["regions", str(image_path), "--seed", "0", "-o", str(output_directory)]
    assert main([*command, "--at", ",".join(map(str, CENTRES[1] * (-1, -1, 1)))]) == 2
    assert "if yours are LPS" in capsys.readouterr().err
    assert CENTRES[1, 0] < 0  # so the option's value starts with a hyphen
    assert main([*command, "--at", ",".join(map(str, CENTRES[1]))]) == 0
    result = bayespot.load(output_directory)
    assert repr(result) in capsys.readouterr().out
    assert result.count == 1 and result.summary["settings"]["at"] == pytest.approx(CENTRES[1])
    assert compute_dice(result.labels == 1, true_labels == 2) > 0.95 and result.labels.max() == 1
    assert result.count_probabilities.argmax() == 2


@pytest.mark.slow
def test_point_in_background_has_no_region(phantom):
    image, _ = phantom
    result = find_regions(image, spacing=PHANTOM_SPACING, at=(1, 30, 2), rng=0)
    assert result.count == 0 and not result.labels.any()
    assert result.summary["settings"]["at"] == [1, 30, 2]


@pytest.mark.slow
def test_dark_lesions_truncated_by_mask_and_image_edge_are_measured(phantom):
    image, true_labels = (array[:35] for array in phantom)
    mask = np.indices(image.shape)[1] >= 16
    result = find_regions(-image, mask=mask, spacing=PHANTOM_SPACING, direction="low", rng=0)
    assert result.count == 2 and not result.probability[~mask].any()
    for label, region in enumerate(result.regions, 1):
        true_mask = (true_labels == label) & mask
        assert region.touches_edge and compute_dice(result.labels == label, true_mask) > 0.92
        assert region.size == pytest.approx(true_mask.sum() * np.prod(PHANTOM_SPACING), rel=0.1)
        assert region.peak == pytest.approx(-image[true_mask].max())
        coordinates = np.argwhere(true_mask) * PHANTOM_SPACING
        true_diameter = np.linalg.norm(coordinates[:, None] - coordinates, axis=2).max()
        assert true_diameter - 0.5 < region.diameter < true_diameter + 3


@pytest.mark.slow
def test_probability_map_lesions_in_one_and_two_thick_slices_are_detected(tmp_path):
    image, (rows, columns) = np.zeros((80, 80, 12)), np.indices((80, 80))
    image[np.hypot(rows - 22, columns - 25) < 10, 3] = 0.4
    image[np.hypot(rows - 55, columns - 50) < 12, 7:9] = 0.9
    true_mask, image = image > 0, ndimage.gaussian_filter(image, (2, 2, 0))
    measured_image = np.where(np.arange(12) < 8, 900.0, np.nan) + np.zeros(image.shape)
    result = find_regions(image, spacing=(0.5, 0.5, 3), measure=measured_image, rng=0)
    assert result.count == 2 and compute_dice(result.labels > 0, true_mask) > 0.88
    assert [region.measured for region in result.regions] == pytest.approx([900, 900])
    assert result.regions[0].measured_share == pytest.approx(0.5, abs=0.05)
    assert result.regions[1].measured_share == 1
    assert result.regions[0].integral is None
    detections = np.load(result.save(tmp_path) / "detection_map.npy")
    assert np.array_equal(detections > 0, result.labels > 0)
    assert np.unique(detections) == pytest.approx([0, 0.4, 0.9], abs=0.01)
    assert find_regions(image / 200, spacing=(0.5, 0.5, 3), rng=0).count == 0


@pytest.mark.slow
@pytest.mark.parametrize("count", [0, 1])
def test_constant_padding_around_noisy_volume_is_excluded(count):
    image, true_labels = lesion_volume(SHAPE, SPACING, count, rng=5)
    padded = np.pad(image, 10, constant_values=10)
    result = find_regions(padded, spacing=SPACING, rng=0)
    assert result.count == count
    assert result.labels.sum() == pytest.approx(true_labels.sum(), rel=0.25)
    assert result.summary["padding_voxels"] == padded.size - image.size


@pytest.mark.slow
def test_small_lesion_is_detected_beside_large_one():
    shape = (56, 48, 48)
    small_mask = make_ball_mask(shape, centre=(48, 36, 30), radius=3.5)
    true_mask = make_ball_mask(shape, centre=22, radius=16) | small_mask
    result = find_regions(5 * true_mask + simulate_noise(shape, sd=1), rng=0)
    assert result.count == 2 and compute_dice(result.labels > 0, true_mask) > 0.97
    min_size = min(region.size for region in result.regions)
    assert min_size == pytest.approx(small_mask.sum(), rel=0.25)


@pytest.mark.slow
def test_lesion_that_fills_half_of_mask_is_segmented():
    shape = (22, 22, 22)
    true_mask, mask = (make_ball_mask(shape, centre=10.5, radius=radius) for radius in (8, 10))
    result = find_regions(4 * true_mask + simulate_noise(shape, sd=1), mask=mask, rng=0)
    assert result.count == 1 and compute_dice(result.labels > 0, true_mask) > 0.95


@pytest.mark.slow
def test_piecewise_model_segments_step_edge():
    true_mask = make_ball_mask((14, 14, 14), centre=6.3, radius=3.5)
    image = 4 * true_mask + simulate_noise(true_mask.shape, sd=1)
    result = find_regions(image, model="piecewise", rng=0)
    assert result.count == 1 and compute_dice(result.labels > 0, true_mask) > 0.95


@pytest.mark.slow
def test_scattered_points_are_segmented(tmp_path):
    points = np.random.default_rng(0).uniform(0, 10, (1200, 3))
    true_mask = np.linalg.norm(points - (4, 5, 6), axis=1) < 2.6
    values = 5 * true_mask + simulate_noise(len(true_mask), sd=0.5)
    result = find_regions(pd.DataFrame(points, columns=list("xyz")).assign(value=values), rng=0)
    assert result.count == 1 and compute_dice(result.labels > 0, true_mask) > 0.93
    assert result.regions[0].diameter == pytest.approx(5.2, rel=0.2)
    assert "volume_unit3" in pd.read_csv(result.save(tmp_path) / "regions.csv")


@pytest.mark.parametrize("shape", [(2, 2, 2), (12, 9, 3)])
def test_constant_volume_has_no_regions(shape, tmp_path):
    result = find_regions(np.full(shape, 7), rng=0)
    assert bayespot.load(result.save(tmp_path)).count == 0 and result.converged


def test_blur_correction_recovers_volume_of_ball():
    """The half-maximum surface of this blurred ball encloses 12% less than its true volume."""
    true_mask = make_ball_mask((28, 28, 28), centre=13.3, radius=7)
    image = ndimage.gaussian_filter(6.0 * true_mask, 1.4) + simulate_noise(true_mask.shape, sd=0.5)
    (region,) = find_regions(image, rng=0).regions
    assert region.size == pytest.approx(true_mask.sum(), rel=0.05)
    assert region.size_interval[0] < true_mask.sum() < region.size_interval[1]
    assert true_mask[region.inner].all() and region.outer[true_mask].all()
