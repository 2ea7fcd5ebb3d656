import nibabel
import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from bayespot.errors import InputError
from bayespot.io.atlas import load_atlas
from tests.io.tables.helpers import write_file

LABELS = np.zeros((4, 3, 3), np.uint8)
LABELS[:3, 0, 0] = 1, 2, 3


def write_nifti(path, values, affine=None):
    nibabel.Nifti1Image(values, np.eye(4) if affine is None else affine).to_filename(path)
    return path


def sample_oblique_affine(rng, shape, centre):
    """Return a random affine, with flips, that maps the centre of `shape` near `centre`."""
    affine = np.eye(4)
    signed_spacing = rng.uniform(0.5, 2, 3) * rng.choice([-1, 1], 3)
    affine[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix() * signed_spacing
    affine[:3, 3] = rng.normal(centre, 0.5) - affine[:3, :3] @ shape / 2
    return affine


def test_default_atlas_names_points_inside_near_and_outside_regions():
    points = [[-22, -4, -18], [22, -4, -18], [-25, 20, 70], [0, 0, 150], [np.nan, 0, 0]]
    expected = ["Amygdala_L", "Amygdala_R", "near Frontal_Sup_2_L", "", ""]
    assert load_atlas(None).get_names_at(points) == expected


@pytest.mark.parametrize("atlas_name", ["aal", "HCPex"])
def test_packaged_atlas_loads_by_case_insensitive_name(atlas_name):
    names = load_atlas(atlas_name).get_names_at([[-24, -2, -18], [26, 0, -18]])
    assert names == ["Amygdala_L", "Amygdala_R"]


@pytest.mark.parametrize(
    ("sidecar_name", "sidecar_text"),
    [
        ("a.tsv", "name\tindex\tcolor\nArea 1\t1\t#fff\nArea 2\t2\t#000\n"),
        ("a.csv", 'id,label\n1,"Area 1",red\n2,Area 2,blue\n'),
        ("a.txt", "# names\n9 none\n1   Area 1\n\n2\tArea 2"),
        ("a.nii.txt", "1 Area 1\r\n2 Area 2\r\n"),
    ],
)
def test_region_names_are_read_from_sidecar(tmp_path, sidecar_name, sidecar_text):
    write_file(tmp_path / sidecar_name, sidecar_text)
    atlas = load_atlas(write_nifti(tmp_path / "a.nii.gz", LABELS))
    assert atlas.get_names_at([[0, 0, 0], [1, 0, 0], [2, 0, 0]]) == ["Area 1", "Area 2", "3"]


def test_colours_after_region_name_are_dropped(tmp_path):
    write_file(tmp_path / "a.txt", "1 Left-Amygdala 103 255 255 0\n2 Right-Amygdala 103 255 255 0")
    atlas = load_atlas(write_nifti(tmp_path / "a.nii", LABELS))
    assert atlas.get_names_at([[0, 0, 0]]) == ["Left-Amygdala"]


@pytest.mark.parametrize(
    ("values", "sidecar_text", "pattern"),
    [
        (LABELS / 4, "1 A", "not integers"),
        (LABELS * 0, "1 A", "contains no labels"),
        (LABELS[:, :, :1], "1 A", "must be a 3-D image"),
        (LABELS, "1 A\nB", "a.txt, line 2: 'B' is not an integer label"),
        (LABELS, "1 A\n1 B", "line 2.*repeated"),
        (LABELS, "0 A\n1 B\n2 C", "run from 0 to 2"),
    ],
)
def test_invalid_atlas_is_rejected(tmp_path, values, sidecar_text, pattern):
    write_file(tmp_path / "a.txt", sidecar_text)
    with pytest.raises(InputError, match=pattern):
        load_atlas(write_nifti(tmp_path / "a.nii", values))


def test_unknown_atlas_error_lists_packaged_atlases():
    with pytest.raises(InputError, match="AAL3, AAL, HCPEx or a NIfTI"):
        load_atlas("harvard")


@pytest.mark.parametrize("seed", range(4))
def test_names_on_oblique_grid_match_exhaustive_search(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape, centre = (9, 8, 7), (10, 20, 30)
    labels = (rng.integers(1, 99, shape) * (rng.random(shape) < 0.3)).astype(np.float32)
    affine = sample_oblique_affine(rng, shape, centre)
    points = rng.normal(centre, 6, (200, 3))
    labelled_voxels = np.argwhere(labels)
    distance_matrix = cdist(points, apply_affine(affine, labelled_voxels))
    containing_voxels = np.rint(apply_affine(np.linalg.inv(affine), points))
    expected = []
    for containing_voxel, distances in zip(containing_voxels, distance_matrix, strict=True):
        nearest_voxel = labelled_voxels[distances.argmin()]
        prefix = "" if (nearest_voxel == containing_voxel).all() else "near "
        expected.append(f"{prefix}{labels[*nearest_voxel]:.0f}" if distances.min() <= 6 else "")
    atlas = load_atlas(write_nifti(tmp_path / "a.nii", labels, affine))
    assert atlas.get_names_at(points) == expected
