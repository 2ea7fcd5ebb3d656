"""The images that are timed."""

import nibabel
import numpy as np
import pandas as pd
from scipy import ndimage

from bayespot.simulate import lesion_image, lesion_volume

from .timing import time_cases


def simulate_large_volume(shape, spacing, noise, blur):
    """Simulate three lesions 8 to 24 mm wide. `blur` applies to both them and the noise."""
    rng, image = np.random.default_rng(shape), np.zeros(shape, np.float32)
    coordinates = [
        axis * step for axis, step in zip(np.indices(shape, sparse=True), spacing, strict=True)
    ]
    for centre in rng.uniform(0.2, 0.8, (3, 3)) * shape * spacing:
        squared = sum(
            (axis - offset) ** 2 for axis, offset in zip(coordinates, centre, strict=True)
        )
        image[squared < rng.uniform(4 + blur, 12) ** 2] = 5
    smooth_noise = ndimage.gaussian_filter(
        rng.standard_normal(shape, np.float32), np.divide(blur, spacing)
    )
    image = (
        10
        + ndimage.gaussian_filter(image, np.divide(blur, spacing))
        + noise * smooth_noise / smooth_noise.std()
    )
    return nibabel.Nifti1Image(image.astype(np.float32), np.diag([*spacing, 1]))


def simulate_large_slice(side, count, noise):
    """Simulate lesions a few pixels wide in a large field of view, as in an unmasked slice."""
    rng = np.random.default_rng(side)
    image = np.zeros((side, side))
    for centre in rng.uniform(0.1, 0.9, (count, 2, 1, 1)) * side:
        image[np.hypot(*(np.indices(image.shape) - centre)) < rng.uniform(6, 14)] = 5
    return 10 + ndimage.gaussian_filter(image, 1.5) + noise * rng.standard_normal(image.shape)


def simulate_scattered_points(count):
    rng = np.random.default_rng(count)
    points = rng.uniform(0, 63, (count, 2))
    value = ndimage.map_coordinates(5.0 * (lesion_image(64, 3, rng)[1] > 0), points.T, order=1)
    return pd.DataFrame(points, columns=["x", "y"]).assign(value=value + rng.normal(size=count))


CASES = {
    "40², 2 lesions": lambda: lesion_image(40, 2, 1)[0],
    "30³, 1 lesion": lambda: lesion_volume((30, 30, 30), (1, 1, 1), 1, rng=1)[0],
    "128², 4 lesions": lambda: lesion_image(128, 4, 1)[0],
    "128², 10 lesions": lambda: lesion_image(128, 10, 1)[0],
    "384², 3 spots, clean": lambda: simulate_large_slice(384, 3, 0.01),
    "384², 3 spots, noisy": lambda: simulate_large_slice(384, 3, 1),
    "384², noise alone": lambda: simulate_large_slice(384, 0, 1),
    "384², 3 wide lesions": lambda: lesion_image(384, 3, 1)[0],
    "1024², 3 spots, noisy": lambda: simulate_large_slice(1024, 3, 1),
    "2,000 scattered points": lambda: simulate_scattered_points(2000),
    "48³, 3 lesions": lambda: lesion_volume((48, 48, 48), (1, 1, 1), 3, rng=1)[0],
    "128³, 3 wide lesions": lambda: lesion_volume((128, 128, 128), (1, 1, 1), 3, rng=1)[0],
    "384² × 19, 3 lesions, noisy": lambda: simulate_large_volume(
        (384, 384, 19), (0.5, 0.5, 3), 1, 0
    ),
    "400² × 330, 3 lesions, smooth noise": lambda: simulate_large_volume(
        (400, 400, 330), (2, 2, 3), 0.3, 3
    ),
}


def run_study(study):
    study.write_table("regions", time_cases(study, "regions", CASES))
