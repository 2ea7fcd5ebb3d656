import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from bayespot.io.images.reader import read_image
from bayespot.io.images.writer import write_map

INDICES = np.arange(12, dtype=np.uint8).reshape(3, 4)
GREY_LEVELS = 250 - 20 * INDICES


@pytest.fixture(params=["a.png", "a.tif"])
def image_path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "I;16"])
def test_greyscale_in_any_mode_is_read_column_first_ignoring_dpi(image_path, mode):
    Image.fromarray(GREY_LEVELS).convert(mode).save(image_path, dpi=(72, 72))
    image = read_image(image_path)
    assert np.array_equal(image.values, GREY_LEVELS.T)
    assert (image.grid.spacing, image.grid.unit, image.grid.is_y_up) == ((1, 1), "px", False)
    assert read_image(image_path, spacing=(2, 3)).grid.spacing == (2, 3)


def test_palette_image_is_read_as_grey_levels(image_path):
    bitmap = Image.fromarray(INDICES)
    bitmap.putpalette(np.repeat(GREY_LEVELS, 3).tobytes())
    bitmap.save(image_path)
    assert np.array_equal(read_image(image_path).values, GREY_LEVELS.T)


def test_colour_palette_is_rejected(image_path, assert_rejected):
    bitmap = Image.fromarray(INDICES)
    bitmap.putpalette(bytes(range(36)))
    bitmap.save(image_path)
    assert_rejected(image_path, "colour image")


def test_transparency_is_rejected(image_path, assert_rejected):
    Image.fromarray(np.dstack([GREY_LEVELS, INDICES])).save(image_path)
    assert_rejected(image_path, "not an opaque alpha")


def test_16_bit_rgb_keeps_bit_depth(image_path):
    values = GREY_LEVELS.astype(np.uint16) * 200 + 1
    sitk.WriteImage(sitk.GetImageFromArray(np.dstack([values] * 3), isVector=True), str(image_path))
    assert np.array_equal(read_image(image_path).values, values.T)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint16, np.float32])
def test_tiff_stack_values_are_read_exactly(save_image, dtype):
    stack = np.arange(-12, 12).reshape(4, 3, 2).astype(dtype)
    assert np.array_equal(read_image(save_image("a.tif", stack)).values, stack)


@pytest.mark.parametrize("dtype", [">f4", ">i2", ">u2", "<u4"])
def test_compressed_tiff_is_read_in_either_byte_order(tmp_path, dtype):
    tifffile = pytest.importorskip("tifffile")
    values = (np.arange(12).reshape(3, 4) - 3).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", values, compression="zlib")
    assert np.array_equal(read_image(tmp_path / "a.tif").values, values.T)


def test_tiff_pages_that_are_not_slices_are_rejected(tmp_path, assert_rejected):
    page, path = Image.fromarray(GREY_LEVELS), tmp_path / "a.tif"
    page.save(path, save_all=True, append_images=[Image.fromarray(GREY_LEVELS.T)])
    assert_rejected(path, "differ in size")
    page.save(path, save_all=True, append_images=[page], description="ImageJ=1\nchannels=2\n")
    assert_rejected(path, "pages are channels")


def test_rows_of_1_bit_mask_align_with_rows_of_array(image_path):
    mask = np.triu(np.ones((4, 4), bool))
    Image.fromarray(mask).save(image_path)
    assert np.array_equal(read_image(np.ones((4, 4)), mask=image_path).mask, mask)


def test_maps_overlay_input(image_path, tmp_path):
    Image.fromarray(GREY_LEVELS).save(image_path)
    grid = read_image(image_path).grid
    with Image.open(write_map(grid, INDICES.T, tmp_path, "labels")) as labels:
        assert np.array_equal(labels, INDICES)
    with Image.open(write_map(grid, INDICES.T / 11, tmp_path, "probability")) as probability:
        scale = 65535 if image_path.suffix == ".png" else 1
        assert np.allclose(np.asarray(probability) / scale, INDICES / 11, atol=1e-5)


def test_map_of_tiff_stack_is_written_as_stack(save_image, tmp_path):
    grid = read_image(save_image("a.tif", np.ones((4, 3, 5), np.uint8)), slice=2).grid
    labels = sitk.ReadImage(str(write_map(grid, GREY_LEVELS.T, tmp_path, "labels")))
    expected = GREY_LEVELS.T[..., None] * [0, 0, 1, 0, 0]
    assert np.array_equal(sitk.GetArrayFromImage(labels).T, expected)
