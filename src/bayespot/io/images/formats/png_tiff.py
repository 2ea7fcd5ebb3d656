"""PNG and TIFF files.

Neither Pillow nor ITK reads every variant. ITK cannot open a grey + alpha PNG, and silently
misreads TIFFs with alpha, a palette or 16-bit floats. Pillow truncates 16-bit colour to 8 bits,
and misreads signed or 32-bit samples that are big-endian and compressed. Pillow therefore opens
every file, and ITK decodes those with a high bit depth.

The dpi is a print setting (often a default of 72), and is never used as a spacing.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from bayespot.errors import InputError
from bayespot.io.file_errors import translate_reader_errors
from bayespot.io.images.source import Source, make_pixel_source, reshape_to_3d
from bayespot.io.images.validation import check_shape, extract_grey_channel
from bayespot.spatial.grid import Grid

_DESCRIPTION_TAG, _SAMPLE_FORMAT_TAG = 270, 339  # TIFF tags
_SIGNED_SAMPLE_FORMAT = (2,)


def read_file(path: Path, suffix: str, is_fully_analysed: bool) -> Source:
    name = path.name
    format_name = (
        "PNG" if suffix == ".png" else "a TIFF of 32-bit floats or of integers up to 32 bits"
    )
    with translate_reader_errors(name, format_name):
        with Image.open(path, formats=["PNG", "TIFF"]) as image:
            image.verify()  # verifies PNG's checksums; the file must be reopened afterwards
        with Image.open(path) as image:
            page_count = getattr(image, "n_frames", 1)
            check_shape(name, (*image.size, page_count), is_fully_analysed)
            _check_pages_are_slices(image, page_count, name)
            is_16_bit_colour = len(image.getbands()) > 1 and ";16" in str(image.tile[0].args)
            if is_16_bit_colour or image.mode in ("I", "F"):
                pages = _decode_pages_with_itk(path, has_channels=is_16_bit_colour)
            else:
                pages = [_decode_page(page, name) for page in ImageSequence.Iterator(image)]
    values = np.stack(pages) if page_count > 1 else pages[0]
    return make_pixel_source(name, values.T, suffix)


def write_file(grid: Grid, array: np.ndarray, path: Path) -> None:
    if path.suffix == ".png" and array.dtype.kind == "f":  # PNG stores only integers
        array = np.rint(array * np.iinfo(np.uint16).max).astype(np.uint16)
    first_page, *other_pages = map(Image.fromarray, reshape_to_3d(grid.to_volume(array)).T)
    first_page.save(path, save_all=bool(other_pages), append_images=other_pages)


def _check_pages_are_slices(image: Any, page_count: int, name: str) -> None:
    if page_count == 1:
        return
    if image.format == "PNG":
        raise InputError(f"{name}: animated PNG is not supported. Save one frame, or a TIFF stack.")
    # ImageJ interleaves channels and time points with slices, and records that in the description.
    description = str(image.tag_v2.get(_DESCRIPTION_TAG))
    axis_lengths = dict(re.findall(r"^(channels|slices|frames)=(\d+)", description, re.MULTILINE))
    axes = [axis for axis, length in axis_lengths.items() if int(length) > 1]
    if "channels" in axes or len(axes) > 1:
        raise InputError(
            f"{name}: the pages are {' × '.join(axes)}. Select one time point or channel."
        )
    if len({page.size for page in ImageSequence.Iterator(image)}) > 1:
        raise InputError(f"{name}: the pages differ in size. Save only the required page.")
    image.seek(0)


def _decode_page(page: Any, name: str) -> np.ndarray:
    if page.mode == "P" or len(page.getbands()) > 1:  # palette indices are not grey levels
        return extract_grey_channel(name, np.asarray(page.convert("RGBA")))
    is_signed = (
        page.format == "TIFF" and page.tag_v2.get(_SAMPLE_FORMAT_TAG) == _SIGNED_SAMPLE_FORMAT
    )
    return np.asarray(page).view(np.int8) if is_signed else np.asarray(page)  # Pillow has no int8


def _decode_pages_with_itk(path: Path, has_channels: bool) -> list[np.ndarray]:
    import SimpleITK as sitk

    image = sitk.ReadImage(str(path))
    values = sitk.GetArrayFromImage(image)
    if has_channels:
        if image.GetNumberOfComponentsPerPixel() < 3:
            raise InputError(
                f"{path.name}: 16-bit greyscale with alpha is not supported. Save the image "
                "without its alpha channel."
            )
        values = extract_grey_channel(path.name, values)
    return list(values.reshape(-1, *values.shape[-2:]))
