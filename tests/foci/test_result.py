"""A foci result's tables, maps, plot and files."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import bayespot
from bayespot.simulate import brain_foci
from tests.foci.saved_report import read_methods_section

FORMAT_1_DIRECTORY = Path(__file__).parent / "format_1"  # from an earlier release; never regenerate
# Names that a spreadsheet, a browser or a CSV parser could misinterpret.
STUDY_NAMES = {"study 1": "=1+1", "study 2": "<script>$x$", "study 3": "007"}


@pytest.fixture(scope="module")
def foci():
    foci = brain_foci(30, rng=2).replace({"study": STUDY_NAMES})
    tasks = np.resize(np.array(["@home", "<b>", None], object), len(foci))
    return foci.assign(Task=tasks, cluster=np.arange(len(foci)) / 7)


@pytest.fixture(scope="module")
def result(foci):
    return bayespot.cluster_foci(foci, by="task", rng=0)


@pytest.fixture(scope="module")
def directory(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved") / "result")


def test_tables_agree_with_labels(result, foci):
    for row in result.clusters.itertuples():
        members = foci[result.labels == row.cluster]
        expected_counts = members["study"].value_counts()
        assert (row.foci, row.studies) == (len(members), len(expected_counts))
        assert row.largest_study_share == expected_counts.max() / len(members)
        assert row.x_low < members["x"].mean() < row.x_high
        counts = result.studies.set_index("study")[f"cluster_{row.cluster}"]
        assert counts[counts > 0].to_dict() == expected_counts.to_dict()
        assert result.tabulate("TASK").loc[row.cluster, "<b>"] == (members["Task"] == "<b>").sum()
    assert result.count == 4 and result.tabulate("task").to_numpy().sum() == len(foci)
    assert result.group_shifts["studies"].sum() == len(result.study_groups) == 30


def test_sample_stats_have_proposals_of_every_move_and_account_for_count_changes(result):
    tree = result.to_datatree()
    proposal_counts = tree["sample_stats/proposal_count"]
    accepted_counts = (proposal_counts * tree["sample_stats/acceptance_rate"]).fillna(0).round()
    assert (accepted_counts.sum(["chain", "draw"]) > 0).all()
    jump_counts = accepted_counts.sel(move=["birth_death", "split_merge"]).sum("move").to_numpy()
    # Each accepted jump changes the component count by 1 or -1.
    excess = jump_counts[:, 1:] - abs(np.diff(tree["posterior/components"]))
    assert (excess >= 0).all() and (excess % 2 == 0).all()


def test_input_rows_are_saved_with_formulae_and_html_escaped(result, foci, directory):
    saved_foci = pd.read_csv(directory / "foci.csv", dtype={"study": str})
    np.testing.assert_array_equal(saved_foci["cluster"], result.labels)
    np.testing.assert_allclose(saved_foci["input_cluster"], foci["cluster"], rtol=1e-14)
    np.testing.assert_array_equal(saved_foci[["x", "y", "z"]], foci[["x", "y", "z"]])
    assert list(saved_foci["study"].unique()[:3]) == ["'=1+1", "<script>$x$", "007"]
    assert pd.read_csv(directory / "studies.csv")["study"][0] == "'=1+1"
    columns = pd.read_csv(directory / "tabulation.csv").columns
    assert list(columns) == ["cluster", "'@home", "<b>", "(blank)"]
    html = (directory / "report.html").read_text(encoding="utf-8")
    assert "<td>&lt;script&gt;$x$</td>" in html and "<script>$x$" not in html
    assert "&lt;b&gt;" in result._repr_html_() and "<b></th>" not in result._repr_html_()


def test_saved_maps_agree_with_cluster_table(result, directory):
    labels, density = (nibabel.load(directory / f"{name}.nii.gz") for name in ("labels", "density"))
    assert labels.shape == (91, 109, 91) and labels.header["sform_code"] == 4
    assert density.get_fdata().sum() * 2**3 == pytest.approx(1, abs=0.03)
    for row in result.clusters.itertuples():
        voxels = np.argwhere(labels.get_fdata() == row.cluster)
        centroid = nibabel.affines.apply_affine(labels.affine, voxels).mean(axis=0)
        np.testing.assert_allclose(centroid, (row.x, row.y, row.z), atol=3)
        assert row.volume_ml == pytest.approx(len(voxels) * 0.008)


def test_loaded_result_equals_original(result, foci, directory):
    loaded = bayespot.load(directory)
    assert loaded.to_datatree().identical(result.to_datatree()) and repr(loaded) == repr(result)
    for name in ("clusters", "foci", "studies", "group_shifts"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    np.testing.assert_array_equal(loaded.log_density(foci), result.log_density(foci))
    summary = json.loads((directory / "summary.json").read_text())
    assert (summary["count"], summary["seed"], summary["settings"]["by"]) == (4, 0, "Task")


@pytest.mark.slow
def test_mutating_attributes_does_not_change_saved_files(directory, tmp_path):
    loaded = bayespot.load(directory)
    loaded.clusters.loc[:, "x"] = 0.0
    del loaded.clusters["existence"]
    loaded.foci.loc[:, "x"] = 0.0
    loaded.labels[:] = 0
    new_directory = loaded.save(tmp_path, overwrite=True)
    for name in ("clusters.csv", "foci.csv"):
        assert (new_directory / name).read_text() == (directory / name).read_text()


def test_format_1_result_loads():
    result = bayespot.load(FORMAT_1_DIRECTORY)
    assert result.count == 2 and result.foci["Task"].tolist()[:2] == ["a", "b"]
    assert sorted(result.clusters["x"].round(-1)) == [0, 10] and len(result.studies) == 6
    assert result.log_density([[0, 0]]) > result.log_density([[5, 0]]) + 3
    assert repr(result).startswith("2 clusters among 60 points from 6 studies.")


@pytest.mark.slow
def test_format_1_result_is_saved_as_default_model(tmp_path):
    directory = bayespot.load(FORMAT_1_DIRECTORY).save(tmp_path / "result")
    assert "no valley" in read_methods_section(directory)
    assert bayespot.load(directory).count == 2


def test_repr_includes_interpretation_notes(result):
    assert "not a corrected p-value" in repr(result) and "region-of-interest" in repr(result)


def test_plot_shows_all_foci_and_an_ellipse_at_each_cluster_centre(result, foci):
    figure = result.plot()
    axial_view = figure.axes[2]
    assert len(axial_view.collections[0].get_offsets()) == len(foci)
    ellipse_centres = [line.get_xydata()[:-1].mean(axis=0) for line in axial_view.lines]
    np.testing.assert_allclose(ellipse_centres, result.clusters[["x", "y"]], atol=1e-6)
    pyplot.close(figure)


@pytest.mark.parametrize("points", [[[1, 2]], [[1, 2, np.nan]], "text", pd.DataFrame({"x": [1]})])
def test_log_density_rejects_invalid_points(result, points):
    with pytest.raises(bayespot.InputError, match="x, y, z"):
        result.log_density(points)
