import pytest

from bayespot.errors import InputError
from bayespot.io.foci.reader import load_foci
from tests.io.foci.helpers import VALID_CSV
from tests.io.tables.helpers import write_file


@pytest.mark.parametrize(
    ("content", "study", "pattern"),
    [
        (VALID_CSV.replace("Lee,2", ",2"), None, "line 3: the study is missing for 1 of 3 foci"),
        (VALID_CSV, "paper", "no column 'paper'. The columns are .*Emotion"),
        (VALID_CSV, [1, 2], "one label for each of the 3 points"),
    ],
)
def test_invalid_study_labels_are_rejected(tmp_path, content, study, pattern):
    with pytest.raises(InputError, match=pattern):
        load_foci(write_file(tmp_path / "a.csv", content), study=study)


def test_note_reports_study_and_experiment_counts(tmp_path):
    foci = load_foci(write_file(tmp_path / "a.csv", VALID_CSV))
    assert "The study is the column 'study': 2 studies, 3 experiments." in foci.notes
