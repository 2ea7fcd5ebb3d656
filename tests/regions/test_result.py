"""Saving, loading and plotting a `RegionResult`."""

import json
from dataclasses import fields
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import xarray
from matplotlib import pyplot

import bayespot
from bayespot.simulate import lesion_image

PATIENT_NAME = "Jane Roe"


def make_nifti_image():
    """Return a volume with two lesions in slice 1, and a patient's name in its header."""
    volume = np.dstack([np.zeros((40, 40)), lesion_image(40, 2, rng=1)[0]])
    image = nibabel.Nifti1Image(volume, np.diag([-0.5, 0.7, 3, 1]))
    image.header["descrip"] = PATIENT_NAME
    return image


def make_point_table():
    points = np.random.default_rng(0).uniform(0, 1, (300, 2))
    values = 3.0 * (np.linalg.norm(points - 0.5, axis=1) < 0.25)
    return pd.DataFrame(points, columns=["x", "y"]).assign(value=values)


@pytest.fixture(scope="module")
def result():
    return bayespot.find_regions(make_nifti_image(), slice=1, rng=0)


@pytest.mark.parametrize(
    ("image", "options"),
    [(make_nifti_image(), {"slice": 1}), (np.ones((12, 9, 1)), {}), (make_point_table(), {})],
    ids=["slice", "no regions", "scattered"],
)
def test_save_and_load_round_trip(image, options, tmp_path):
    result = bayespot.find_regions(image, rng=0, **options)
    loaded = bayespot.load(result.save(tmp_path / "first"))
    assert loaded.to_datatree().identical(result.to_datatree())
    assert repr(loaded) == repr(result) and loaded._repr_html_() == result._repr_html_()
    assert loaded.diagnostics == result.diagnostics
    assert np.array_equal(loaded.labels, result.labels)
    for region, loaded_region in zip(result.regions, loaded.regions, strict=True):
        public_names = [field.name for field in fields(region) if not field.name.startswith("_")]
        for name in ["inner", "outer", *public_names]:
            assert np.array_equal(getattr(region, name), getattr(loaded_region, name))
    loaded.save(tmp_path / "second")
    for path in (tmp_path / "first").glob("*.csv"):
        assert path.read_bytes() == (tmp_path / "second" / path.name).read_bytes()


def test_load_reads_format_version_1(tmp_path):
    loaded = bayespot.load(Path(__file__).parent / "format_1")
    (region,) = loaded.regions
    assert loaded.converged and loaded.summary["format_version"] == 1
    assert (region.size, *region.size_interval) == pytest.approx((11.725506, 8.699767, 20.033306))
    assert region.centre == pytest.approx((8.714983, 4.090898))
    assert loaded.grid.spacing == (0.5, 0.8) and loaded.labels.shape == (24, 24)
    assert loaded.to_datatree()["sample_stats"]["lp"].shape == (1, 1200)
    assert repr(bayespot.load(loaded.save(tmp_path))) == repr(loaded)


def test_load_reads_format_version_2(tmp_path):
    loaded = bayespot.load(Path(__file__).parent / "format_2")
    (region,) = loaded.regions
    assert loaded.summary["format_version"] == 2 and loaded.labels.shape == (12, 12, 8)
    assert (region.size, region.diameter, region.measured) == pytest.approx(
        (142.80907, 7.237427, 94.92053)
    )
    assert repr(bayespot.load(loaded.save(tmp_path))) == repr(loaded)


@pytest.fixture(scope="module")
def output_directory(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("result") / "output")


def test_saved_summary_records_settings_and_provenance(output_directory):
    summary = json.loads((output_directory / "summary.json").read_text())
    assert (summary["format_version"], summary["count"], summary["seed"]) == (2, 2, 0)
    assert summary["converged"] and summary["settings"]["slice"] == 1
    assert len(summary["input_hashes"]["image"]) == 64 and "numba" in summary["versions"]


def test_saved_table_has_world_units(result, output_directory):
    table = pd.read_csv(output_directory / "regions.csv")
    assert list(table["area_mm2"]) == pytest.approx([region.size for region in result.regions])
    assert list(table["centre_z_mm"]) == [3, 3]


def test_saved_maps_match_result_on_input_grid(result, output_directory):
    expected_maps = {
        "labels": result.labels,
        "probability": result.probability,
        "inner": result.regions[0].inner + 2 * result.regions[1].inner,
        "outer": result.regions[0].outer + 2 * result.regions[1].outer,
    }
    for name, expected in expected_maps.items():
        saved_map = nibabel.load(output_directory / f"{name}.nii.gz")
        assert np.allclose(saved_map.affine, make_nifti_image().affine)
        assert np.array_equal(saved_map.get_fdata(), expected)


def test_saved_files_omit_header_text(output_directory):
    for path in output_directory.iterdir():
        assert PATIENT_NAME.encode() not in path.read_bytes()
        if path.name.endswith(".nii.gz"):
            assert PATIENT_NAME.encode() not in nibabel.load(path).to_bytes()


def test_saved_report_and_overview_show_regions(result, output_directory):
    page = (output_directory / "report.html").read_text(encoding="utf-8")
    assert result._build_description().headline in page
    assert pyplot.imread(output_directory / "overview.png").std() > 0.1


def test_saved_draws_have_chain_and_draw_dimensions(output_directory):
    with xarray.open_datatree(output_directory / "posterior.nc") as tree:
        for path in ("sample_stats/lp", "posterior/count", "posterior/total_size"):
            assert tree[path].dims == ("chain", "draw")


def test_shapes_group_is_consistent_with_posterior_and_regions(result):
    tree = result.to_datatree()
    shapes = tree["shapes"].to_dataset().drop_vars(["centre", "harmonics"]).to_dataframe()
    total_sizes = shapes.groupby(["in_chain", "in_draw"])["size"].sum().unstack()
    np.testing.assert_allclose(total_sizes, tree["posterior/total_size"])
    region_shapes, expected_size = shapes[shapes["label"] == 1], result.regions[0].size
    assert region_shapes["size"].median() == pytest.approx(expected_size)
    assert np.pi * region_shapes["radius"].mean() ** 2 == pytest.approx(expected_size, rel=0.1)


def test_save_replaces_result_only_with_overwrite(result, tmp_path):
    result.save(tmp_path)
    with pytest.raises(bayespot.InputError, match="overwrite"):
        result.save(tmp_path)
    assert bayespot.load(result.save(tmp_path, overwrite=True)).count == 2


def test_load_rejects_directory_without_result(tmp_path):
    with pytest.raises(bayespot.InputError, match="not a result directory"):
        bayespot.load(tmp_path)


def test_load_rejects_truncated_file(output_directory, tmp_path):
    (tmp_path / "posterior.nc").write_bytes((output_directory / "posterior.nc").read_bytes()[:5000])
    with pytest.raises(bayespot.InputError, match="corrupt"):
        bayespot.load(tmp_path)


def test_load_rejects_later_format_version(result, tmp_path):
    tree = result.to_datatree()
    tree.attrs["summary"] = json.dumps({"format_version": 99})
    tree.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    with pytest.raises(bayespot.InputError, match="upgrade"):
        bayespot.load(tmp_path)


def test_plot_draws_boundary_in_world_coordinates(result):
    figure = result.plot()
    outline = figure.axes[0].lines[0].get_xydata()[:-1]
    np.testing.assert_allclose(outline * (-1, 1), result.regions[0].boundary[:, :2])
    pyplot.close(figure)
