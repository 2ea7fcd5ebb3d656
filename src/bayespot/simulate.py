"""Simulated images and foci with known ground truth, for the demo and for experiments."""

from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray
from scipy import ndimage

from bayespot.spatial.mni import convert_voxels_to_mni, load_brain_mask

# In MNI mm: the amygdalae, the left insula and the medial frontal cortex.
BRAIN_CENTRES = ((-22, -4, -18), (22, -4, -18), (-36, 20, 2), (0, 50, 26))
_CLUSTER_SD_MM = 6

# In units of intensity.
_BACKGROUND_LEVEL = 10
_CONTRAST_RANGE = (4, 6)
_CORRELATED_NOISE_SD = 0.6
_WHITE_NOISE_SD = 0.5
# The SDs of Gaussian kernels: in pixels for an image, and in mm for a volume.
_IMAGE_BLUR_SD = 0.8
_NOISE_KERNEL_SD = 1.5
# The maximum offset of a lesion from the centre of its tile or octant, as a fraction of its side.
_MAX_CENTRE_OFFSET = 0.08
_IMAGE_RADIUS_RANGE = (0.14, 0.28)  # as a fraction of a tile's side
_HARMONIC_AMPLITUDE_RANGE = (0.1, 0.4)  # as a fraction of the radius, times the harmonic's degree
_VOLUME_RADIUS_RANGE = (0.09, 0.19)  # as a fraction of the volume's shortest side


def lesion_image(side: int = 64, count: int = 3, rng: Any = None) -> tuple[ndarray, ndarray]:
    """Simulate a square image of blurred, lobed lesions in spatially correlated noise.

    Parameters
    ----------
    side : int, default 64
        The image's width and height in pixels.
    count : int, default 3
        The number of lesions.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same image.

    Returns
    -------
    image : numpy.ndarray
        The intensities, of shape (side, side). The background is 10, each lesion's contrast is
        from 4 to 6, and the noise has an SD of about 0.8.
    labels : numpy.ndarray
        The ground truth before blurring: 0 in the background, and 1 to `count` in the lesions.

    Examples
    --------
    >>> from bayespot.simulate import lesion_image
    >>> image, labels = lesion_image(side=48, count=2, rng=1)
    >>> image.shape, int(labels.max())
    ((48, 48), 2)
    """
    rng = np.random.default_rng(rng)
    rows, columns = np.indices((side, side))
    labels, signal = np.zeros((side, side), np.uint8), np.zeros((side, side))
    # Each lesion has a separate tile, so that none overlap.
    tiles_per_side = int(np.ceil(np.sqrt(max(count, 4))))
    for label, tile_index in enumerate(rng.permutation(tiles_per_side**2)[:count], 1):
        tile_centre = np.add(divmod(tile_index, tiles_per_side), 0.5)
        offset = rng.uniform(-_MAX_CENTRE_OFFSET, _MAX_CENTRE_OFFSET, 2)
        centre = (tile_centre + offset) * side / tiles_per_side
        row_offsets, column_offsets = rows - centre[0], columns - centre[1]
        relative_radii = _sample_relative_radii(np.arctan2(row_offsets, column_offsets), rng)
        radius = rng.uniform(*_IMAGE_RADIUS_RANGE) * side / tiles_per_side
        is_inside = np.hypot(row_offsets, column_offsets) < radius * relative_radii
        labels[is_inside], signal[is_inside] = label, rng.uniform(*_CONTRAST_RANGE)
    return _simulate_acquisition(signal, _IMAGE_BLUR_SD, _NOISE_KERNEL_SD, rng), labels


def lesion_volume(
    shape: tuple[int, int, int] = (48, 48, 24),
    spacing: tuple[float, float, float] = (1, 1, 2),
    count: int = 2,
    blur: float = 1.0,
    rng: Any = None,
) -> tuple[ndarray, ndarray]:
    """Simulate a volume of blurred, randomly rotated ellipsoids in spatially correlated noise.

    Parameters
    ----------
    shape : tuple of 3 int, default (48, 48, 24)
        The number of voxels along each axis.
    spacing : tuple of 3 float, default (1, 1, 2)
        The voxel size in mm along each axis.
    count : int, default 2
        The number of lesions. Each has a separate octant, so there are at most 8.
    blur : float, default 1.0
        The SD of the Gaussian point-spread function in mm.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same volume.

    Returns
    -------
    image : numpy.ndarray
        The intensities, of shape `shape`, with the same levels as in `lesion_image`.
    labels : numpy.ndarray
        The ground truth before blurring: 0 in the background, and 1 to `count` in the lesions.

    Examples
    --------
    >>> from bayespot.simulate import lesion_volume
    >>> image, labels = lesion_volume(shape=(32, 32, 16), count=3, rng=0)
    >>> image.shape, int(labels.max())
    ((32, 32, 16), 3)
    """
    rng = np.random.default_rng(rng)
    side_lengths = np.multiply(shape, spacing)
    voxel_centres = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * spacing
    labels, signal = np.zeros(shape, np.uint8), np.zeros(shape)
    octants = np.argwhere(np.ones((2, 2, 2)))
    for label, octant in enumerate(rng.permutation(octants)[:count], 1):
        offset = rng.uniform(-_MAX_CENTRE_OFFSET, _MAX_CENTRE_OFFSET, 3)
        centre = (octant + 0.5 + offset) * side_lengths / 2
        rotation, _ = np.linalg.qr(rng.standard_normal((3, 3)))
        relative_radii = rng.uniform(*_VOLUME_RADIUS_RANGE, 3)
        distances = np.linalg.norm((voxel_centres - centre) @ rotation / relative_radii, axis=-1)
        is_inside = distances < side_lengths.min()
        labels[is_inside], signal[is_inside] = label, rng.uniform(*_CONTRAST_RANGE)
    blur_sd, noise_kernel_sd = np.divide(blur, spacing), np.divide(_NOISE_KERNEL_SD, spacing)
    return _simulate_acquisition(signal, blur_sd, noise_kernel_sd, rng), labels


def brain_foci(
    studies: int = 50, each: int = 12, clustered: float = 0.5, rng: Any = None
) -> pd.DataFrame:
    """Simulate a coordinate-based meta-analysis with four clusters, in MNI space.

    Parameters
    ----------
    studies : int, default 50
        The number of studies.
    each : int, default 12
        The number of foci per study.
    clustered : float, default 0.5
        The probability that a focus is normally distributed about one of `BRAIN_CENTRES`, with an
        SD of 6 mm. The other foci are uniform over the brain.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same foci.

    Returns
    -------
    pandas.DataFrame
        A row for each focus, with the columns x, y and z (rounded to 1 mm), study, space and
        truth. `truth` is the number of the focus's centre, from 1, or 0 for the background.

    Examples
    --------
    >>> from bayespot.simulate import brain_foci
    >>> foci = brain_foci(studies=10, each=5, rng=0)
    >>> len(foci), list(foci.columns)
    (50, ['x', 'y', 'z', 'study', 'space', 'truth'])
    """
    rng = np.random.default_rng(rng)
    focus_count = studies * each
    voxels = rng.choice(np.argwhere(load_brain_mask()), focus_count)
    background_points = convert_voxels_to_mni(voxels + rng.uniform(-0.5, 0.5, (focus_count, 3)))
    labels = rng.integers(1, len(BRAIN_CENTRES) + 1, focus_count)
    labels *= rng.random(focus_count) < clustered
    offsets = rng.normal(0, _CLUSTER_SD_MM, (focus_count, 3))
    cluster_points = np.array(BRAIN_CENTRES)[labels - 1] + offsets
    points = np.where(labels[:, None], cluster_points, background_points)
    table = pd.DataFrame(points.round(), columns=list("xyz"))
    study_names = [f"study {number}" for number in range(1, studies + 1)]
    return table.assign(study=np.repeat(study_names, each), space="MNI", truth=labels)


def _sample_relative_radii(angles: ndarray, rng: np.random.Generator) -> ndarray:
    """Return a random lobed boundary's radius at each angle, relative to its mean radius."""
    deviations = np.zeros(angles.shape)
    for degree in (2, 3, 4):
        amplitude = rng.uniform(*_HARMONIC_AMPLITUDE_RANGE) / degree
        phase = rng.uniform(0, 2 * np.pi)
        deviations += amplitude * np.cos(degree * angles + phase)
    return 1 + deviations


def _simulate_acquisition(
    signal: ndarray,
    blur_sd: float | ndarray,
    noise_kernel_sd: float | ndarray,
    rng: np.random.Generator,
) -> ndarray:
    """Blur `signal`, and add the background and the noise. The kernels' SDs are in voxels."""
    field = ndimage.gaussian_filter(rng.standard_normal(signal.shape), noise_kernel_sd)
    correlated_noise = _CORRELATED_NOISE_SD * field / field.std()
    noise = correlated_noise + _WHITE_NOISE_SD * rng.standard_normal(signal.shape)
    return _BACKGROUND_LEVEL + ndimage.gaussian_filter(signal, blur_sd) + noise
