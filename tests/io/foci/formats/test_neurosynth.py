import numpy as np
import pandas as pd
import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import read_foci
from tests.io.foci.helpers import AXES
from tests.io.tables.helpers import write_file

COORDINATES_TSV = "id\ttable_id\tx\ty\tz\n11\t5\t1\t2\t3\n12\t6\t-1.0423\t-1.394\t3.6475\n"
METADATA_TSV = "id\tspace\tyear\n12\tTAL\t2002\n11\tMNI\t2001\n"


@pytest.fixture
def coordinates_path(tmp_path):
    return write_file(tmp_path / "v7_coordinates.tsv.gz", COORDINATES_TSV)


def test_metadata_is_joined_by_study_id(tmp_path, coordinates_path):
    table = read_foci([write_file(tmp_path / "papers.tsv", METADATA_TSV), coordinates_path])
    assert np.allclose(table[AXES], [[1, 2, 3], [0, 0, 0]])
    rows = table[["study", "experiment", "year"]].to_numpy().tolist()
    assert rows == [[11, 5, 2001], [12, 6, 2002]]


def test_metadata_in_same_directory_is_found(tmp_path, coordinates_path):
    expected = read_foci([write_file(tmp_path / "papers.tsv", METADATA_TSV), coordinates_path])
    write_file(tmp_path / "v7_metadata.tsv", METADATA_TSV)
    pd.testing.assert_frame_equal(read_foci(coordinates_path), expected)


def test_coordinates_without_metadata_are_rejected(coordinates_path):
    with pytest.raises(InputError, match=r"unknown for 2 of 2 foci.*its metadata file"):
        read_foci(coordinates_path)


@pytest.mark.usefixtures("coordinates_path")
def test_metadata_without_coordinates_is_rejected(tmp_path):
    with pytest.raises(InputError, match="specify the coordinates file too"):
        read_foci(write_file(tmp_path / "v7_metadata.tsv", METADATA_TSV))


def test_conflicting_metadata_rows_are_rejected(tmp_path, coordinates_path):
    metadata_path = write_file(tmp_path / "papers.tsv", METADATA_TSV + "11\tTAL\t2001")
    with pytest.raises(InputError, match="the study 11 has two rows"):
        read_foci([coordinates_path, metadata_path])
