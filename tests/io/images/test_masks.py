import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from nibabel.affines import apply_affine, from_matvec
from scipy.spatial.distance import cdist

from bayespot.io.images.reader import read_image

ONES = np.ones((8, 8, 8), np.uint8)
VOXEL_INDICES = np.moveaxis(np.indices(ONES.shape), 0, -1)
MASK = (np.random.default_rng(0).random(ONES.shape) < 0.3).astype(np.uint8)


@pytest.mark.parametrize("seed", range(8))
def test_mask_on_different_grid_is_resampled_by_nearest_neighbour(
    save_image, sample_oblique_affine, seed
):
    rng = np.random.default_rng(seed)
    mask = rng.integers(0, 3, (4, 7, 5), np.uint8)
    image_affine = sample_oblique_affine(rng, ONES.shape)
    mask_affine = sample_oblique_affine(rng, mask.shape)
    image_path = save_image("a.mha", ONES, image_affine)
    image = read_image(image_path, mask=save_image("m.nii", mask, mask_affine))
    positions = apply_affine(np.linalg.inv(mask_affine) @ image_affine, VOXEL_INDICES)
    padded_indices = np.clip(np.rint(positions).astype(int) + 1, 0, np.add(mask.shape, 1))
    expected = np.pad(mask, 1)[*np.moveaxis(padded_indices, -1, 0)] != 0
    is_unambiguous = (np.abs(positions % 1 - 0.5) > 0.002).all(axis=-1)
    assert np.array_equal(image.mask[is_unambiguous], expected[is_unambiguous])


def test_ties_between_mask_voxels_are_broken_consistently(save_image, sample_oblique_affine):
    affine = sample_oblique_affine(np.random.default_rng(0), ONES.shape)
    mask_path = save_image("m.nii", MASK, affine @ from_matvec(np.eye(3), [0.5, 0.5, 0.5]))
    assert np.array_equal(read_image(save_image("a.mha", ONES, affine), mask=mask_path).mask, MASK)


def test_mask_is_aligned_by_index_if_either_input_has_no_position(save_image):
    path = save_image("a.nrrd", ONES, np.diag([-2, 1, 3, 1]))
    for source, mask in [
        (path, MASK * -3.0),
        (path, np.where(MASK, 0.2, np.nan)[..., None]),
        (path, nibabel.Nifti1Image(MASK, None)),
        (ONES, save_image("m.mha", MASK)),
        (ONES, sitk.GetImageFromArray(MASK)),
        (sitk.ReadImage(str(path)), MASK),
    ]:
        image = read_image(source, mask=mask)
        assert np.array_equal(image.grid.to_input(image.mask), MASK)


def test_2d_mask_applies_to_single_slice_at_any_z(save_image, assert_rejected):
    mask_path = save_image("m.mha", MASK[..., 0])
    z_translation = from_matvec(np.eye(3), [0, 0, 40])
    image = read_image(save_image("a.nii", ONES[..., :1], z_translation), mask=mask_path)
    assert np.array_equal(image.mask, MASK[..., 0])
    assert_rejected(save_image("b.nii", ONES), "extends in z", mask=mask_path)


@pytest.mark.parametrize("seed", range(8))
def test_mask_margin_is_euclidean_distance_in_3d(seed):
    rng = np.random.default_rng(seed)
    spacing, margin = rng.uniform(0.5, 3, 3), rng.uniform(3, 5)
    mask = np.zeros(ONES.shape, bool)
    mask[*rng.integers(0, 8, 2), 3] = mask[*rng.integers(0, 8, 3)] = True
    distances = cdist(VOXEL_INDICES.reshape(-1, 3) * spacing, VOXEL_INDICES[mask] * spacing)
    expected = distances.min(axis=1).reshape(ONES.shape) <= margin
    options = {"spacing": spacing, "mask": mask, "mask_margin": margin}
    assert np.array_equal(read_image(ONES, **options).mask, expected)
    for slice_index in 2, 3, 4:
        image = read_image(ONES, slice=slice_index, **options)
        assert np.array_equal(image.mask, expected[..., slice_index])


@pytest.mark.parametrize(
    ("array", "mask", "pattern"),
    [
        (ONES, ONES * 0, "the mask is empty"),
        (ONES[0, :5], ONES[0, :5].T, "is 8 × 5 but the image is 5 × 8.*transpose"),
        (np.where(MASK, np.nan, 1), MASK, "every value inside the mask is missing"),
    ],
)
def test_unusable_mask_is_rejected(assert_rejected, array, mask, pattern):
    assert_rejected(array, pattern, mask=mask)


def test_mask_outside_image_is_rejected(save_image, assert_rejected):
    mask_path = save_image("m.nii", ONES, from_matvec(np.eye(3), [99, 0, 0]))
    pattern = "m.nii: the mask does not overlap a.nii"
    assert_rejected(save_image("a.nii", ONES), pattern, mask=mask_path)


@pytest.mark.parametrize("margin", [0, 1])
def test_mask_outside_selected_slice_is_rejected_with_covered_slices(assert_rejected, margin):
    mask = ONES * [0, 0, 0, 1, 1, 1, 0, 1]
    pattern = "on slice 0; it covers slices 3 to 5, 7"
    assert_rejected(ONES, pattern, mask=mask, slice=0, mask_margin=margin)


@pytest.mark.parametrize("jitter", [0, 0.4], ids=["lattice", "scattered"])
def test_table_is_accepted_as_image_and_as_mask(jitter):
    rng = np.random.default_rng(0)
    pixel_indices = VOXEL_INDICES[:, :, 0, :2]
    points = rng.permutation(pixel_indices.reshape(-1, 2)) + rng.uniform(0, jitter, (64, 2))
    table = pd.DataFrame(points, columns=["x", "y"]).assign(value=1.0)
    is_left = table.x < 2.5

    def read_row_mask(mask, **options):
        image = read_image(table, mask=mask, **options)
        return image.grid.to_input(image.mask)

    lattice = pd.DataFrame(pixel_indices[:3].reshape(-1, 2), columns=["x", "y"]).assign(keep=1)
    for mask in is_left, table.assign(value=is_left)[::-1], table[is_left], lattice:
        assert np.array_equal(read_row_mask(mask), is_left)
    is_within_margin = cdist(points, points[is_left]).min(axis=1) <= 2
    assert np.array_equal(read_row_mask(is_left, mask_margin=2), is_within_margin)
    assert np.array_equal(read_image(ONES[0], mask=table[is_left]).mask, pixel_indices[..., 0] < 3)


@pytest.mark.parametrize(("x", "y"), [([0.1, 0.5], [0.2, 0.7]), ([0.1, 0.2, 0.3], [0.4] * 3)])
def test_mask_of_collinear_points_selects_only_their_pixels(x, y):
    mask = pd.DataFrame({"x": x, "y": y, "z": 5, "value": 1})
    image = read_image(ONES[0], spacing=0.1, mask=mask)
    assert np.allclose(np.argwhere(image.mask) / 10, mask[["x", "y"]])
