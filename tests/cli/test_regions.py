import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import bayespot
from bayespot.cli import main
from bayespot.mcmc import runner
from bayespot.simulate import lesion_image
from tests.cli.assertions import assert_command_rejected
from tests.shared_data import SHARED_DATA_DIRECTORY

PROSTATE_DIRECTORY = SHARED_DATA_DIRECTORY / "prostate"


@pytest.fixture(autouse=True)
def input_files(working_directory):
    image, _ = lesion_image(side=40, count=2, rng=1)
    np.save("spots.npy", image.astype(np.float16))
    np.save("zeros.npy", np.zeros(image.shape))
    nibabel.Nifti1Image(np.dstack([image] * 3), np.eye(4)).to_filename("scan.nii.gz")
    Path("truncated.nii.gz").write_bytes(Path("scan.nii.gz").read_bytes()[:3000])
    Image.new("RGB", (20, 20), "red").save("colour.png")


def test_command_result_equals_find_regions(capfd):
    assert main(["regions", "scan.nii.gz", "--slice", "2", "--seed", "5"]) == 0
    expected = bayespot.find_regions("scan.nii.gz", slice=2, rng=5)
    assert capfd.readouterr().out.startswith(repr(expected))
    assert bayespot.load("scan-slice2-regions").to_datatree().identical(expected.to_datatree())


def test_every_option_is_passed_to_find_regions():
    np.save("dark.npy", -np.load("spots.npy")[:24, :24])
    np.save("mask.npy", np.ones((24, 24)))
    settings = {"direction": "low", "values": "intensity", "model": "soft", "mask_margin": 1}
    settings |= {"min_regions": 1, "max_regions": 3, "chains": 2}
    settings |= {"basis": "spline", "harmonics": 3, "kernel": "matern32", "neighbours": 6}
    settings |= {"iterations": 60, "burn_in": 10}
    options = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    options += ["--mask", "mask.npy", "--spacing", "2", "3", "--strict", "--seed", "0", "-o", "out"]
    options += ["--at", "4,6", "--measure", "dark.npy", "--start", "4,6,5"]
    options += ["--priors", "roughness=0.1, region-cost=3"]
    assert main(["regions", "dark.npy", *options]) == 0
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["settings"] == settings | {
        "spacing": [2, 3],
        "strict": True,
        "slice": None,
        "at": [4, 6],
        "start": [[4, 6, 5]],
        "priors": {"roughness": 0.1, "region_cost": 3},
    }
    assert summary["input_hashes"].keys() == {"image", "mask", "measure"}


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ("missing.nii", r"missing\.nii"),
        ("truncated.nii.gz --slice 0", r"truncated\.nii\.gz"),
        ("colour.png", r"colour\.png"),
        ("spots.npy --mask zeros.npy", r"zeros\.npy.*empty"),
        ("scan.nii.gz --at 1,2", "3 world coordinates"),
        ("scan.nii.gz --series 2", r"scan\.nii\.gz.*DICOM"),
        ("scan.nii.gz --slice 3", "slice.*0 to 2"),
        ("spots.npy --direction sideways", "sideways"),
        ("spots.npy --priors roughness=much", "NAME=VALUE"),
        ("spots.npy --neighbours all", "neighbours='all'.*500"),
        ("scan.nii.gz --harmonics cv", "harmonics='cv'.*2-D"),
        ("spots.npy --seed -4", "seed"),
        ("spots.npy -o .", r"^bayespot: \.: .*new or empty"),
    ],
)
def test_invalid_input_prints_one_error_and_writes_nothing(arguments, pattern, capfd):
    assert_command_rejected(f"regions {arguments}", pattern, capfd)


def test_unconverged_run_exits_with_0_and_prints_warning_first(monkeypatch, capfd):
    monkeypatch.setattr(runner, "ATTEMPT_THINNINGS", (1,))
    monkeypatch.setattr(runner, "CHECKPOINTS", (8,))
    assert main(["regions", "spots.npy"]) == 0
    assert capfd.readouterr().out.startswith("NOT CONVERGED")


@pytest.mark.slow
@pytest.mark.skipif(not PROSTATE_DIRECTORY.is_dir(), reason="needs the ProstateX maps")
def test_region_in_real_probability_map_overlaps_truth():
    image_path = PROSTATE_DIRECTORY / "ProstateX-0002_softmax.nii.gz"
    truth_path = PROSTATE_DIRECTORY / "ProstateX-0002_lesion.nii.gz"
    assert main(["regions", str(image_path), "--slice", "11", "--seed", "0", "-o", "out"]) == 0
    is_reported = nibabel.load("out/labels.nii.gz").get_fdata() > 0
    truth = nibabel.load(truth_path).get_fdata()[:, :, 11] > 0
    dice = 2 * is_reported[:, :, 11][truth].sum() / (is_reported.sum() + truth.sum())
    assert dice > 0.8
