"""`run_cohort` end to end, in one process. tests/system covers the real executors."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import bayespot
from bayespot.cohort import api, tasks
from bayespot.cohort.store import make_staging_path, open_store
from bayespot.io.results.cohort_schema import CohortSummary, ScoresRecord
from bayespot.mcmc import runner
from tests.cohort.cohort_data import (
    read_fit_times,
    read_outputs,
    use_serial_executor,
    write_cohort,
)


@pytest.fixture(scope="module", autouse=True)
def serial_executor():
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_serial_executor(monkeypatch)
        yield


@pytest.fixture(scope="module")
def finished_cohort(serial_executor, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cohort")
    return bayespot.run_cohort(write_cohort(directory, 2), directory / "out", rng=3)


@pytest.fixture
def output_directory(finished_cohort, tmp_path, monkeypatch):
    """A copy of the finished cohort, with its inputs in the working directory."""
    shutil.copytree(finished_cohort.output_directory.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Path("out")


def rerun_cohort(output_directory, **options):
    """Run the cohort again, and return the names of the cases that were refitted."""
    previous_times = read_fit_times(output_directory)
    bayespot.run_cohort("list.csv", output_directory, **options)
    return sorted(
        name for name, _ in read_fit_times(output_directory).items() - previous_times.items()
    )


def test_case_result_equals_find_regions(finished_cohort, output_directory):
    expected = bayespot.find_regions("image1.npy", rng=3)
    saved = bayespot.load(output_directory / finished_cohort.cases["folder"][1])
    assert np.array_equal(saved.probability, expected.probability)
    cases = pd.read_csv(output_directory / "cases.csv")
    regions = pd.read_csv(output_directory / "regions.csv")
    assert list(cases["case"]) == list(regions["case"]) == ["case0", "case1"]
    is_reported, truth = expected.labels > 0, np.load("truth1.npy") > 0
    dice = 2 * (is_reported & truth).sum() / (is_reported.sum() + truth.sum())
    assert cases.loc[1, ["dice", "hits", "misses"]].tolist() == pytest.approx([dice, 1, 0])
    assert regions["area_px"][1] == pytest.approx(expected.regions[0].size)
    burden = cases.loc[1, ["total_area_px", "total_area_low_px", "total_area_high_px"]]
    assert burden.tolist() == pytest.approx([expected.total_size, *expected.total_size_interval])
    assert 'href="cases/case1/report.html"' in read_outputs(output_directory)["index.html"]


def test_saved_summary_follows_schema_and_agrees_with_tables(finished_cohort):
    directory = finished_cohort.output_directory
    summary = json.loads((directory / "summary.json").read_text())
    assert summary == finished_cohort.summary
    assert summary.keys() == CohortSummary.__required_keys__
    assert [summary[key] for key in ("cases", "failed", "regions", "seed")] == [2, 0, 2, 3]
    assert (summary["settings"]["values"], summary["values_read_as"]) == ("auto", "intensity")
    cases, scores = pd.read_csv(directory / "cases.csv"), summary["scores"]
    assert scores.keys() <= ScoresRecord.__annotations__.keys()
    assert scores["mean_dice"] == pytest.approx(cases["dice"].mean())
    assert "auroc" not in scores and not (directory / "froc.png").exists()


def test_rerun_reuses_every_case_and_the_seed(output_directory):
    previous_outputs = read_outputs(output_directory)
    assert rerun_cohort(output_directory) == []
    assert read_outputs(output_directory) == previous_outputs
    assert not (output_directory / "superseded").exists()


def test_changed_image_is_refitted_and_previous_result_is_archived(output_directory):
    previous_outputs = read_outputs(output_directory)
    np.save("image1.npy", np.load("image1.npy").T)
    assert rerun_cohort(output_directory) == ["case1"]
    (archive_directory,) = (output_directory / "superseded").iterdir()
    assert read_outputs(archive_directory) == previous_outputs
    assert bayespot.load(archive_directory / "cases/case1").count == 1


@pytest.mark.slow
def test_overwrite_deletes_only_files_that_bayespot_wrote(output_directory):
    (output_directory / "cases/case0/notes.txt").write_text("added by the user")
    assert rerun_cohort(output_directory, max_regions=3, overwrite=True) == ["case0", "case1"]
    archived_paths = (output_directory / "superseded").rglob("*")
    assert [path.name for path in archived_paths if path.is_file()] == ["notes.txt"]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["mask", "corruption", "deletion", "seed", "upgrade"])
def test_case_is_refitted_after_change(output_directory, change, monkeypatch):
    np.save("mask.npy", np.ones((24, 24)))
    mask = "mask.npy" if change == "mask" else ""
    Path("list.csv").write_text(f"case,image,mask\ncase0,image0.npy,{mask}\n")
    if change == "corruption":
        (output_directory / "cases/case0/posterior.nc").write_bytes(b"")
    if change == "deletion":
        (output_directory / "cases/case0/report.html").unlink()
    if change == "upgrade":
        for module in (api, tasks):
            monkeypatch.setattr(module, "CODE_DIGEST", "later")
    assert rerun_cohort(output_directory, rng=4 if change == "seed" else None) == ["case0"]


def test_changed_truth_is_rescored_without_refitting(output_directory):
    np.save("truth0.npy", np.zeros((24, 24)))
    assert rerun_cohort(output_directory) == []
    assert pd.read_csv(output_directory / "cases.csv")["false_positives"].tolist() == [1, 0]


def test_failed_cases_are_recorded_with_escaped_names(output_directory):
    np.save("small.npy", np.ones((3, 3)))
    with Path("list.csv").open("a") as file:
        file.write("<script>,missing.npy,\n=1+1,,\n$x$,image0.npy,small.npy\n")
    with pytest.warns(bayespot.FailedCaseWarning, match="3 of 5 cases"):
        bayespot.run_cohort("list.csv", output_directory)
    cases = pd.read_csv(output_directory / "cases.csv").set_index("case")
    assert list(cases.index) == ["case0", "case1", "<script>", "'=1+1", "$x$"]
    assert list(cases["status"]) == ["done"] * 2 + ["failed"] * 3
    assert cases["error"]["<script>"].startswith("missing.npy")  # not its absolute path
    assert "small.npy" in cases["error"]["$x$"]
    assert "<script" not in read_outputs(output_directory)["index.html"]


def make_fit_raise(monkeypatch, error):
    def fit_case(context, case):
        raise error

    monkeypatch.setattr(tasks, "_fit_case", fit_case)


def test_unexpected_error_fails_the_case_and_run_continues(output_directory, monkeypatch):
    make_fit_raise(monkeypatch, ZeroDivisionError("division by zero"))
    with pytest.warns(bayespot.FailedCaseWarning, match="2 of 2"):
        result = bayespot.run_cohort("list.csv", "new")
    assert "ZeroDivisionError" in result.failed["case0"] and result.regions.empty


def test_full_disk_stops_the_run(output_directory, monkeypatch):
    make_fit_raise(monkeypatch, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(OSError, match="No space"):
        bayespot.run_cohort("list.csv", "new")


def test_unconverged_case_is_flagged_in_result_and_report(output_directory, monkeypatch):
    monkeypatch.setattr(runner, "ATTEMPT_THINNINGS", (1,))
    monkeypatch.setattr(runner, "CHECKPOINTS", (8,))
    with pytest.warns(bayespot.ConvergenceWarning, match="1 of 1 case"):
        result = bayespot.run_cohort(pd.read_csv("list.csv")[:1], "new")
    assert result.unconverged == ["case0"] and result.summary["unconverged"] == 1
    page = Path("new/cases/case0/report.html").read_text(encoding="utf-8").split("<main>")[1]
    assert page.index("NOT CONVERGED") < page.index("<h1>") and "were not met" in page


@pytest.mark.slow
def test_all_cases_use_the_majority_value_type(output_directory):
    blurred_truth = ndimage.gaussian_filter(1.0 * np.load("truth0.npy"), 1)
    np.save("empty.npy", np.zeros((24, 24)))
    for name, peak in {"faint": 0.004, "clear": 0.9, "bright": 3}.items():
        np.save(f"{name}.npy", peak * blurred_truth)
    cases = pd.DataFrame(
        [
            ("faint", "faint.npy", "empty.npy"),
            ("clear", "clear.npy", "truth0.npy"),
            ("bright", "bright.npy", None),
        ],
        columns=["case", "image", "truth"],
    )

    with pytest.warns(bayespot.FailedCaseWarning):
        result = bayespot.run_cohort(cases, "majority", rng=0)
    assert result.summary["values_read_as"] == "probability"
    assert list(result.cases["count"][:2]) == [0, 1]
    assert "bright.npy" in result.failed["bright"] and "probabilit" in result.failed["bright"]
    assert result.summary["scores"].keys() == ScoresRecord.__annotations__.keys()
    assert result.summary["scores"]["auroc"] == 1 and Path("majority/froc.png").exists()
    assert result.regions["confidence"].tolist() == pytest.approx([0.9 * blurred_truth.max()])

    result = bayespot.run_cohort(cases.iloc[[0, 2]], "tie", rng=0)
    assert result.summary["values_read_as"] == "intensity"
    assert list(result.cases["count"]) == [1, 1] and "Only 1 of 2" in result.summary["notes"][0]


@pytest.mark.slow
def test_run_interrupted_at_any_rename_resumes(output_directory, monkeypatch):
    """The store changes only by renames, so these are all the states that a kill can leave."""
    shutil.copytree(output_directory, "outdated")
    np.save("image0.npy", np.load("image0.npy").T)
    rerun_cohort(output_directory)
    expected_outputs, rename_path = read_outputs(output_directory), Path.rename

    def copy_fitted_case(context, case):
        assert case.name == "case0"
        staged_directory = make_staging_path(context.staging_directory)
        return shutil.copytree(output_directory / "cases/case0", staged_directory)

    def rename_or_interrupt(path, target):
        nonlocal remaining_rename_count
        if remaining_rename_count == 0:
            raise KeyboardInterrupt
        remaining_rename_count -= 1
        return rename_path(path, target)

    monkeypatch.setattr(tasks, "_fit_case", copy_fitted_case)
    monkeypatch.setattr(Path, "rename", rename_or_interrupt)
    for rename_count in range(10):
        directory = shutil.copytree("outdated", Path(f"attempt{rename_count}"))
        remaining_rename_count = rename_count
        with pytest.raises(KeyboardInterrupt):
            bayespot.run_cohort("list.csv", directory)
        assert (directory / "summary.json").exists() == (rename_count == 0)
        remaining_rename_count = 20
        bayespot.run_cohort("list.csv", directory)
        assert read_outputs(directory) == expected_outputs


def test_locked_output_directory_is_rejected(output_directory):
    with (
        open_store(output_directory, overwrite=False),
        pytest.raises(bayespot.InputError, match="another run"),
    ):
        bayespot.run_cohort("list.csv", output_directory)
