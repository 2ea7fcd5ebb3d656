"""The images of Masotti et al.'s simulation, and real slices instead of their private scans."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import nibabel
import numpy as np
from matplotlib.path import Path as Polygon
from sklearn.gaussian_process.kernels import Matern

from bayespot.io.images.reader import read_image

SIDE, RANGE = 40, 0.05
MEANS, BACKGROUND_SMOOTHNESS = (0, 2, 4), 1.0
SETTINGS = {1: (1.5, 0.1), 2: (0.5, 0.1), 3: (1.5, 0.5), 4: (0.5, 0.5)}  # smoothness and nugget
SEED_STREAM = 7_301_946  # makes these images independent of those that the priors were tuned on
GLAND_MARGIN = 5  # mm

_PIXEL_CENTRES = (np.argwhere(np.ones((SIDE, SIDE))) + 0.5) / SIDE


class Case(NamedTuple):
    image: np.ndarray
    truth: np.ndarray
    mask: np.ndarray  # what is analysed
    spacing: tuple | None = None


def make_true_labels():
    """Label a large heart 1 and a small square 2. The paper gives no sizes or positions."""
    angles = np.linspace(0, 2 * np.pi, 400)
    height = np.cos(np.outer(angles, [1, 2, 3, 4])) @ [13, -5, -2, -1]
    heart = Polygon(0.6 + 0.015 * np.c_[height, 16 * np.sin(angles) ** 3]).contains_points(
        _PIXEL_CENTRES
    )
    square = np.abs(_PIXEL_CENTRES - 0.2).max(axis=1) < 0.1
    return (heart + 2 * square).reshape(SIDE, SIDE)


def simulate_case(setting, seed, empty=False):
    """Simulate independent Matérn fields. An empty image takes the setting's smoothness."""
    rng = np.random.default_rng([SEED_STREAM, int(empty), setting, seed])
    image = np.empty(SIDE**2)
    for mean, (pixels, factor) in zip(MEANS, _factorise_fields(setting, empty), strict=False):
        image[pixels] = mean + factor @ rng.standard_normal(len(factor))
    truth = (make_true_labels() > 0) & (not empty)
    return Case(image.reshape(truth.shape), truth, np.ones_like(truth))


@cache
def _factorise_fields(setting, empty):
    """Return each label's pixels, and the Cholesky factor of their covariance."""
    (smoothness, nugget), labels = SETTINGS[setting], make_true_labels().ravel() * (not empty)
    fields = []
    for label in np.unique(labels):
        pixels = labels == label
        kernel = Matern(RANGE, nu=smoothness if label or empty else BACKGROUND_SMOOTHNESS)
        covariance = kernel(_PIXEL_CENTRES[pixels]) + nugget * np.eye(pixels.sum())
        fields.append((pixels, np.linalg.cholesky(covariance)))
    return fields


def list_real_paths(directory, collection):
    pattern = {"pet": "*_image.nii.gz", "prostate": "*_softmax.nii.gz"}[collection]
    paths = sorted((directory / collection).glob(pattern))
    if not paths:
        raise SystemExit(f"{directory / collection} contains no {pattern}.")
    return [str(path) for path in paths]


@cache
def read_real_volume(path):
    path = Path(path)

    def get_sibling_path(role):
        return path.with_name(f"{get_case_name(path)}_{role}.nii.gz")

    if path.parent.name == "pet":
        volume, truth = read_image(path), get_sibling_path("mask")
    else:
        volume = read_image(path, mask=get_sibling_path("gland"), mask_margin=GLAND_MARGIN)
        truth = get_sibling_path("lesion")
    truth = np.asarray(nibabel.load(truth).dataobj) > 0
    return Case(volume.values, truth, volume.mask, volume.grid.spacing)


def read_real_slice(path):
    """Read the slice with the most truth or, without any, the largest sum within the gland."""
    image, truth, mask, spacing = read_real_volume(path)
    weights = truth if truth.any() else np.where(mask, image, 0)
    index = weights.sum(axis=(0, 1)).argmax()
    return Case(*(array[:, :, index].T.copy() for array in (image, truth, mask)), spacing[1::-1])


def get_case_name(path):
    return Path(path).name.rpartition("_")[0]
