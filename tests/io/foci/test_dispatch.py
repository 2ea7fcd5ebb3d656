import pytest

from bayespot.errors import InputError
from bayespot.io.foci import batch, dispatch
from bayespot.io.foci.reader import read_foci
from tests.io.foci.helpers import VALID_CSV
from tests.io.tables.helpers import write_file


@pytest.fixture
def limit_of_three_foci(monkeypatch):
    monkeypatch.setattr(batch, "MAX_FOCI", 3)
    monkeypatch.setattr(dispatch, "MAX_FOCI", 3)


@pytest.mark.usefixtures("limit_of_three_foci")
def test_focus_limit_ignores_empty_lines(tmp_path):
    assert len(read_foci(write_file(tmp_path / "a.csv", VALID_CSV + "\n" * 9))) == 3


@pytest.mark.usefixtures("limit_of_three_foci")
def test_focus_limit_is_checked_before_parsing(tmp_path):
    with pytest.raises(InputError, match="more than 3 foci"):
        read_foci(write_file(tmp_path / "a.csv", VALID_CSV + "1,not parsed\n" * 300))


@pytest.mark.usefixtures("limit_of_three_foci")
def test_focus_limit_applies_to_total_of_all_files(tmp_path):
    with pytest.raises(InputError, match="more than 3 foci"):
        read_foci([write_file(tmp_path / name, VALID_CSV) for name in ("a.csv", "b.csv")])


def test_duplicate_path_is_rejected(tmp_path):
    paths = [write_file(tmp_path / name, VALID_CSV) for name in ("a.csv", "b.csv")]
    with pytest.raises(InputError, match="specified twice"):
        read_foci([*paths, paths[0]])
