from pathlib import Path

import pandas as pd
import pytest

from bayespot.cli import main
from tests.cli.assertions import assert_command_rejected
from tests.cohort.cohort_data import use_serial_executor, write_cohort


@pytest.fixture(autouse=True)
def input_files(working_directory, monkeypatch):
    use_serial_executor(monkeypatch)
    write_cohort(working_directory, 1)


def test_failed_case_exits_with_1_and_is_printed_first(capfd, recwarn):
    with Path("list.csv").open("a") as file:
        file.write("case1,missing.npy,\n")
    assert main(["cohort", "list.csv", "--iterations=40", "--seed=0"]) == 1
    stdout, stderr = capfd.readouterr()
    assert stdout.startswith("FAILED, and excluded from every total: 1 of 2 cases") and not stderr
    assert not [warning for warning in recwarn if warning.category.__module__ == "bayespot.errors"]
    assert list(pd.read_csv("list-cohort/cases.csv")["status"]) == ["done", "failed"]


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ("missing.csv", r"missing\.csv"),
        ("list.csv -o . --overwrite", "not a cohort"),
        ("list.csv -o image0.npy", r"image0\.npy.* file"),
        ("list.csv --workers 0", "workers must be"),
        ("list.csv --workers 2 --scheduler here", "workers=2.*scheduler='here'"),
        ("list.csv --mask-margin -1", "mask_margin"),
        ("list.csv --spacing 0", "spacing"),
        ("list.csv --seed -1", "seed"),
    ],
)
def test_invalid_input_prints_one_error_and_writes_nothing(arguments, pattern, capfd):
    assert_command_rejected(f"cohort {arguments}", pattern, capfd)
