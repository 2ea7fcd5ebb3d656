"""The distribution: built, installed outside the checkout, and run."""

import json
import os
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path, PurePosixPath

import pytest

pytestmark = pytest.mark.slow

CHECKOUT_DIRECTORY = Path(__file__).parents[2]
TIMEOUT_SECONDS = 900


def run_command(*command, cwd=CHECKOUT_DIRECTORY, **variables):
    """Run `command` with these environment `variables`, and without PYTHONPATH and the like."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    process = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process


def list_tracked_files(directory):
    """Return the paths that git tracks, relative to `directory`."""
    return set(run_command("git", "ls-files", "-z", cwd=directory).stdout.split("\0")) - {""}


def read_modification_times(directory):
    """Return each file's time, except for bytecode, which root can write even if read-only."""
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.fixture(scope="module")
def dist_directory(tmp_path_factory):
    """A directory with the sdist, and the wheel that is built from it."""
    directory = tmp_path_factory.mktemp("dist")
    run_command(sys.executable, "-m", "build", "--outdir", directory)
    return directory


@pytest.fixture(scope="module")
def wheel_path(dist_directory):
    (path,) = dist_directory.glob("*.whl")
    return path


@pytest.fixture
def venv_directory(wheel_path, tmp_path):
    """A new environment with only the declared dependencies, and the package read-only."""
    directory = tmp_path / "venv"
    venv.create(directory, symlinks=True)
    pip_command = sys.executable, "-m", "pip", "--python", directory / "bin" / "python"
    # --no-compile saves time, since most of the dependencies' modules are never imported.
    run_command(*pip_command, "install", "--no-compile", wheel_path, cwd=tmp_path)
    (package_directory,) = directory.glob("lib/*/site-packages/bayespot")
    run_command("chmod", "-R", "a-w", package_directory)
    yield directory
    run_command("chmod", "-R", "u+w", package_directory)


def test_wheel_contains_exactly_the_tracked_package_files(wheel_path):
    with zipfile.ZipFile(wheel_path) as archive:
        member_names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert member_names == list_tracked_files(CHECKOUT_DIRECTORY / "src")


def test_sdist_contains_only_tracked_files(dist_directory):
    (sdist_path,) = dist_directory.glob("*.tar.gz")
    with tarfile.open(sdist_path) as archive:
        member_names = {"/".join(PurePosixPath(name).parts[1:]) for name in archive.getnames()}
    assert member_names - list_tracked_files(CHECKOUT_DIRECTORY) == {"PKG-INFO"}


def test_demo_runs_from_read_only_install_and_reuses_cache(venv_directory, tmp_path):
    cache_directory = tmp_path / "cache"

    def run_demo(working_directory):
        """Run the demo, and return the contents of its JSON and CSV outputs."""
        working_directory.mkdir()
        process = run_command(
            venv_directory / "bin" / "bayespot",
            "demo",
            cwd=working_directory,
            NUMBA_CACHE_DIR=str(cache_directory),
        )
        assert process.stdout.startswith("3 regions") and not process.stderr
        for name, expected_count in {"bayespot-demo": 3, "bayespot-demo/foci": 4}.items():
            directory = working_directory / name
            assert json.loads((directory / "summary.json").read_text())["count"] == expected_count
            assert (directory / "posterior.nc").exists() and (directory / "report.html").exists()
        paths = *working_directory.rglob("summary.json"), *working_directory.rglob("*.csv")
        return {path.relative_to(working_directory): path.read_bytes() for path in paths}

    venv_times = read_modification_times(venv_directory)
    cold_outputs = run_demo(tmp_path / "cold")
    cache_times = read_modification_times(cache_directory)
    assert cold_outputs and cache_times
    assert run_demo(tmp_path / "warm") == cold_outputs
    assert read_modification_times(cache_directory) == cache_times
    assert read_modification_times(venv_directory) == venv_times
