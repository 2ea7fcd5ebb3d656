import json

import numpy as np
import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci, read_foci
from tests.io.foci.helpers import AXES, EXPECTED_MNI_POINTS, VALID_CSV, has_note
from tests.io.tables.helpers import write_file
from tests.shared_data import SHARED_DATA_DIRECTORY


def test_provenance_of_brain_foci_matches_saved_format(tmp_path):
    path = write_file(tmp_path / "a.csv", VALID_CSV.replace("-18,MNI", "-18,"))
    foci = load_foci(path, space="mni", where={"emotion": "fear"})
    assert json.loads(json.dumps(foci.provenance)) == {
        "rows": 3,
        "foci": 2,
        "where": {"Emotion": ["fear"]},
        "study_rule": "the column 'study'",
        "studies": 2,
        "experiments": 2,
        "repeated_experiments": [],
        "space": "MNI",
        "space_filled": 1,
        "converted": 1,
        "reading_notes": [],
    }


def test_provenance_of_plain_points_omits_space_filled():
    assert load_foci(np.eye(3)).provenance == {
        "rows": 3,
        "foci": 3,
        "where": {},
        "study_rule": None,
        "studies": None,
        "experiments": None,
        "repeated_experiments": [],
        "space": None,
        "converted": 0,
        "reading_notes": [],
    }


def test_output_of_read_foci_is_not_converted_twice(tmp_path):
    table = read_foci(write_file(tmp_path / "a.csv", VALID_CSV))
    saved_path = write_file(tmp_path / "saved.csv", table.to_csv())
    for source in (table, table[AXES], pd.concat([table[:1], table[1:]]), saved_path):
        assert np.allclose(load_foci(source, space="talairach").points, EXPECTED_MNI_POINTS)
        assert load_foci(source).is_brain_space
    assert has_note(load_foci(table[1:]), "pooled transform: 1 of 2 foci")


def test_concatenated_outputs_of_read_foci_keep_file_names(tmp_path):
    tables = [read_foci(write_file(tmp_path / name, VALID_CSV)) for name in ("a.csv", "b.csv")]
    assert len(load_foci(pd.concat(tables)).provenance["repeated_experiments"]) == 3


def test_array_is_read_as_plain_points_and_hashed_with_studies():
    points = np.arange(6).reshape(3, 2) * 100
    foci = load_foci(points, study=np.array([5, 5, 1]))
    assert (foci.name, foci.is_brain_space, foci.studies.dtype.kind) == ("the array", False, "i")
    assert foci.hashes != load_foci(points).hashes


def test_dataframe_and_its_study_labels_are_not_modified():
    frame = pd.DataFrame(
        {"X": [1, 2], "Y": [3, 4], "Study": ["a", "A"], "Lab": [1, 1]}, index=[7, 7]
    )
    original_frame = frame.copy()
    assert load_foci(frame).studies.tolist() == ["a", "A"]
    table = load_foci(frame, study="lab").table
    assert (table.study.tolist(), table.original_study.tolist()) == ([1, 1], ["a", "A"])
    assert frame.equals(original_frame)


@pytest.mark.parametrize(
    ("source", "pattern"),
    [
        (np.zeros((3, 4)), r"shape \(3, 4\)"),
        ([], r"shape \(0,\)"),
        (None, "not a NoneType"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, 2], [3, np.nan]], "the array, row 1: y is missing"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "row 1: x is missing"),
        (np.ones((2, 2), complex), "not a valid number"),
        (np.broadcast_to(0.0, (1_000_001, 3)), "more than 1,000,000 foci"),
        ("missing.csv", "no such file"),
    ],
)
def test_load_foci_rejects_invalid_source(source, pattern):
    with pytest.raises(InputError, match=pattern):
        load_foci(source)


@pytest.mark.skipif(not SHARED_DATA_DIRECTORY.exists(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("relative_path", "expected_counts"),  # foci, studies, experiments, converted foci
    [
        ("emotion/emodb07.csv", (2478, 164, 437, 0)),
        ("emotion/Agency_meta_analysis_database.txt", (46, 18, 18, 0)),
        ("sleuth/Reward_Cluster_03162016_3_of_4.txt", (698, 131, 131, 698)),
        ("sleuth/children.txt", (687, 50, 50, 0)),
        ("studysets/nidm_pain_studyset.json", (267, 21, 21, 0)),
        ("studysets/neurosynth_dset.json", (583, 10, 14, 256)),
        ("neurosynth/emotion_v7_coordinates.tsv.gz", (31101, 868, 1756, 4914)),
    ],
)
def test_published_files_have_expected_counts(relative_path, expected_counts):
    foci = load_foci(SHARED_DATA_DIRECTORY / relative_path, space="mni")
    study_count, experiment_count = foci.table[["study", "experiment"]].nunique()
    counts = (len(foci.points), study_count, experiment_count, foci.provenance["converted"])
    assert counts == expected_counts
