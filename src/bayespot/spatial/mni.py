"""The MNI brain mask and template, and the 2 mm grid on which maps of foci are written."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

if TYPE_CHECKING:
    from nibabel import Nifti1Image

SHAPE = (91, 109, 91)
AFFINE = np.array([[-2.0, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])
VOXEL_VOLUME = 8.0  # mm³


@cache
def load_brain_mask() -> ndarray:
    """Return nilearn's ICBM152 2009 brain mask on the 2 mm grid."""
    from nilearn.datasets import load_mni152_brain_mask

    return _resample_to_grid(load_mni152_brain_mask()) > 0


def load_brain_template() -> ndarray:
    """Return nilearn's ICBM152 2009 T1 template on the 2 mm grid."""
    from nilearn.datasets import load_mni152_template

    return _resample_to_grid(load_mni152_template())


def _resample_to_grid(image: "Nifti1Image") -> ndarray:
    from scipy.ndimage import affine_transform

    grid_to_image = np.linalg.inv(image.affine) @ AFFINE
    return affine_transform(np.asarray(image.dataobj), grid_to_image, output_shape=SHAPE, order=0)


def make_mni_image(volume: ndarray) -> "Nifti1Image":
    """Return `volume`, on the 2 mm grid, as a NIfTI image in MNI space."""
    from nibabel import Nifti1Image

    image = Nifti1Image(volume, AFFINE)
    image.set_sform(AFFINE, "mni")
    image.set_qform(AFFINE, "mni")
    image.header.set_xyzt_units("mm")
    return image


def convert_voxels_to_mni(voxel_indices: ndarray) -> ndarray:
    """Return the MNI coordinates, in mm, of (..., 3) indices into the 2 mm grid."""
    return voxel_indices * np.diag(AFFINE)[:3] + AFFINE[:3, 3]


def sample_nearest_voxel(volume: ndarray, points: ndarray, fill_value: int) -> ndarray:
    """Return the value at each MNI point's nearest voxel, or `fill_value` outside the grid."""
    voxel_indices = np.floor((points - AFFINE[:3, 3]) / np.diag(AFFINE)[:3] + 0.5)
    is_in_bounds = ((voxel_indices >= 0) & (voxel_indices < SHAPE)).all(axis=1)
    clipped_indices = np.clip(voxel_indices, 0, np.subtract(SHAPE, 1)).astype(int)
    return np.where(is_in_bounds, volume[*clipped_indices.T], fill_value)
