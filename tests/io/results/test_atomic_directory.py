import itertools
import os
from pathlib import Path

import pytest

from bayespot.errors import InputError
from bayespot.io.results.atomic_directory import (
    MANIFEST_FILENAME,
    check_destination,
    write_directory_atomically,
)

SUMMARY_FILE = {"summary.json": '{"format_version": 1}'}


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def save_result(directory, files, overwrite=False):
    with write_directory_atomically(directory, overwrite) as staging_directory:
        write_files(staging_directory, SUMMARY_FILE | files)


def read_files(directory):
    """Return the text of each file below `directory` by relative path, except for manifests."""
    return {
        path.relative_to(directory).as_posix(): path.read_text()
        for path in directory.rglob("*")
        if path.is_file() and path.name != MANIFEST_FILENAME
    }


def test_directory_is_created_on_exit_with_default_permissions(tmp_path):
    directory = tmp_path / "new" / "output"
    with write_directory_atomically(directory, overwrite=False) as staging_directory:
        write_files(staging_directory, SUMMARY_FILE)
        assert not directory.exists()
    assert list(directory.parent.iterdir()) == [directory]
    assert read_files(directory) == SUMMARY_FILE
    assert directory.stat().st_mode == directory.parent.stat().st_mode


def test_keyboard_interrupt_leaves_no_files(tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        write_directory_atomically(tmp_path / "output", overwrite=False) as staging_directory,
    ):
        write_files(staging_directory, SUMMARY_FILE)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("is_mount_point", [False, True])
def test_empty_working_directory_is_valid_destination(tmp_path, monkeypatch, is_mount_point):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "is_mount", lambda _: is_mount_point)
    save_result(Path(), {})
    assert read_files(Path()) == SUMMARY_FILE


def test_overwrite_replaces_result_files_and_keeps_user_files(tmp_path):
    directory = tmp_path / "output"
    save_result(directory, {"labels.npy": "old", "a/map": "old", "b/map": "old"})
    user_files = {"labels.png": "user", "a/notes": "user"}
    write_files(directory, user_files | {"foci.csv": "user foci"})
    with pytest.raises(InputError, match="--overwrite"):
        save_result(directory, {})
    new_files = {"labels.nii": "new", "a/map": "new", "foci.csv": "new"}
    save_result(directory, new_files, overwrite=True)
    (renamed_path,) = directory.glob("kept-*-foci.csv")
    expected_files = SUMMARY_FILE | user_files | new_files | {renamed_path.name: "user foci"}
    assert read_files(directory) == expected_files
    assert not (directory / "b").exists()
    assert list(tmp_path.iterdir()) == [directory]


@pytest.mark.parametrize("failing_call_index", range(6))
def test_interrupted_overwrite_is_rolled_back(tmp_path, monkeypatch, failing_call_index):
    save_result(tmp_path / "output", {"map": "old"})
    expected_files = read_files(tmp_path)
    original_rename, call_indices = Path.rename, itertools.count()

    def rename_with_interrupt(source, destination):
        if next(call_indices) == failing_call_index:
            raise KeyboardInterrupt
        return original_rename(source, destination)

    monkeypatch.setattr(Path, "rename", rename_with_interrupt)
    with pytest.raises(KeyboardInterrupt):
        save_result(tmp_path / "output", {"map": "new"}, overwrite=True)
    assert read_files(tmp_path) == expected_files


@pytest.mark.parametrize("files", [{"scan.nii": ""}, {"summary.json": "{}"}, {"summary.json": "?"}])
def test_directory_without_result_is_never_overwritten(tmp_path, files):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match="not an earlier result"):
        save_result(tmp_path, {}, overwrite=True)
    assert read_files(tmp_path) == files


@pytest.mark.parametrize("relative_path", ["file", "file/output"])
def test_destination_at_or_below_file_is_rejected(tmp_path, relative_path):
    write_files(tmp_path, {"file": ""})
    with pytest.raises(InputError, match="is a file, not a directory"):
        check_destination(tmp_path / relative_path, overwrite=True)


def test_destination_without_write_permission_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # chmod would not restrict root
    with pytest.raises(InputError, match="no permission"):
        check_destination(tmp_path / "output", overwrite=False)
