"""Writing a result directory atomically, without deleting files that the user added to it."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bayespot.errors import InputError

SUMMARY_FILENAME = "summary.json"
MANIFEST_FILENAME = ".bayespot-files"  # lists a result's files, to distinguish them from the user's
_STAGING_PREFIX = ".bayespot-partial-"


def check_destination(directory: Path, overwrite: bool) -> None:
    """Raise `InputError` if `write_directory_atomically` would reject `directory`.

    Calling this first avoids a failure at the end of a long run.
    """
    try:
        target = _resolve_path(directory)
        existing_path = next(path for path in (target, *target.parents) if path.exists())
        if not existing_path.is_dir():
            subject = "the path" if existing_path == target else existing_path
            raise InputError(f"{directory}: {subject} is a file, not a directory.")
        if not os.access(existing_path, os.W_OK | os.X_OK):
            raise InputError(f"{directory}: no permission to write in {existing_path}.")
        if existing_path != target or _is_empty_except_for_staging(target):
            return
    except OSError as error:
        raise InputError(f"{directory}: cannot be accessed ({error.strerror}).") from error
    if not _is_result_directory(target):
        raise InputError(
            f"{directory}: the directory contains files that are not an earlier result, so it is "
            "never overwritten. Choose a new or empty directory."
        )
    if not overwrite:
        raise InputError(
            f"{directory}: the directory already contains a result. Choose another directory, or "
            "replace the result with --overwrite (in Python, overwrite=True)."
        )


@contextmanager
def write_directory_atomically(directory: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a staging directory, whose contents move to `directory` only if the block succeeds."""
    check_destination(directory, overwrite)
    target = _resolve_path(directory)
    # A rename cannot cross a mount point, and a read-only parent cannot be used for staging.
    is_staged_in_target = target.is_dir() and (
        target.is_mount() or not os.access(target.parent, os.W_OK)
    )
    staging_parent = target if is_staged_in_target else target.parent
    staging_directory = staging_parent / f"{_STAGING_PREFIX}{secrets.token_hex(6)}"
    try:
        staging_directory.mkdir(parents=True)  # tempfile would restrict access to the owner
        yield staging_directory
        if (staging_directory / SUMMARY_FILENAME).exists():
            manifest = json.dumps(_list_relative_paths(staging_directory))
            (staging_directory / MANIFEST_FILENAME).write_text(manifest)
        check_destination(directory, overwrite)  # another run may have finished in the meantime
        if target.exists():
            _replace_result_files(staging_directory, target)
        else:
            staging_directory.rename(target)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def list_written_files(directory: Path) -> list[Path]:
    """Return the existing files that the manifest in `directory` lists, and the manifest itself."""
    result_names = _read_result_names(directory, default=[])
    return [directory / name for name in _list_relative_paths(directory) if name in result_names]


def _replace_result_files(staging_directory: Path, target: Path) -> None:
    """Replace the result in `target` file by file, and roll back on failure.

    `target` itself is not replaced, because it may be a shell's working directory or a mount point.
    """
    new_names = _list_relative_paths(staging_directory)
    result_names = set(_read_result_names(target, default=new_names))
    old_names = [name for name in _list_relative_paths(target) if name in result_names]
    backup_directory = staging_directory / _STAGING_PREFIX
    # The summary is removed first and added last, so a directory that has one is complete.
    renames = [(target / name, backup_directory / name) for name in reversed(old_names)]
    for name in new_names:
        path = target / name
        if name not in old_names and os.path.lexists(path):  # conflicts with a user's file
            renames.append((path, path.with_name(f"kept-{secrets.token_hex(3)}-{path.name}")))
        renames.append((staging_directory / name, path))
    _rename_with_rollback(renames)
    old_subdirectories = {parent for name in old_names for parent in Path(name).parents[:-1]}
    for subdirectory in sorted(old_subdirectories, reverse=True):
        with suppress(OSError):  # the subdirectory is not empty
            (target / subdirectory).rmdir()


def _rename_with_rollback(renames: list[tuple[Path, Path]]) -> None:
    """Apply (source, destination) renames in order, and revert them on any exception."""
    started_renames = []
    try:
        for source, destination in renames:
            destination.parent.mkdir(parents=True, exist_ok=True)
            started_renames.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started_renames):
            if not os.path.lexists(source):
                destination.rename(source)
        raise


def _read_result_names(directory: Path, default: list[str]) -> list[str]:
    """Return the manifest's filename and its entries, or `default` for those if it is invalid."""
    manifest = _read_json(directory / MANIFEST_FILENAME)
    return [MANIFEST_FILENAME, *(manifest if isinstance(manifest, list) else default)]


def _list_relative_paths(directory: Path) -> list[str]:
    """Return the sorted relative path of every file below `directory`, with the summary last."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    names = (path.relative_to(directory).as_posix() for path in paths)
    return sorted(names, key=lambda name: (name == SUMMARY_FILENAME, name))


def _resolve_path(directory: Path) -> Path:
    return Path(directory).expanduser().resolve()


def _is_empty_except_for_staging(directory: Path) -> bool:
    return all(path.name.startswith(_STAGING_PREFIX) for path in directory.iterdir())


def _is_result_directory(directory: Path) -> bool:
    summary = _read_json(directory / SUMMARY_FILENAME)
    return isinstance(summary, dict) and "format_version" in summary


def _read_json(path: Path) -> object:
    """Return the parsed content of `path`, or None if it is unreadable or is not valid JSON."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
