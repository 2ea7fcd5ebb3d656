"""Cohorts on real processes, and on a real Dask scheduler with two workers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil
import pytest

import bayespot
from bayespot.cohort.executors.base import Failure
from bayespot.cohort.executors.local import open_local_executor
from tests.cohort.cohort_data import read_fit_times, read_outputs, write_cohort

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]
CASE_COUNT = 6
TIMEOUT_SECONDS = 300


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def table_path(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"), CASE_COUNT)


@pytest.fixture(scope="module")
def expected_outputs(table_path):
    """The outputs of a run with one worker, started by a script with no `__main__` guard."""
    script = table_path.with_name("script.py")
    script.write_text("import bayespot\nbayespot.run_cohort('list.csv', 'one', rng=1, workers=1)\n")
    subprocess.run([sys.executable, script], cwd=table_path.parent, check=True)
    return read_outputs(table_path.with_name("one"))


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cluster(tmp_path):
    scheduler_file = tmp_path / "scheduler.json"
    options = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
    options += (f"--scheduler-file={scheduler_file}",)
    with ExitStack() as stack:

        def start_dask(*arguments):
            return stack.enter_context(start_module("dask", *arguments, *options))

        scheduler = start_dask("scheduler", "--port=0")
        workers = [start_dask("worker", "--no-nanny", "--nthreads=2") for _ in range(2)]
        wait_until(
            lambda: scheduler_file.exists() and scheduler_file.read_text().rstrip().endswith("}")
        )
        yield Cluster(json.loads(scheduler_file.read_text())["address"], scheduler, workers)


@contextmanager
def start_module(module, *arguments):
    """Yield a `python -m module` process, and kill it when the block exits."""
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE if module == "bayespot" else subprocess.DEVNULL,
        text=True,
        start_new_session=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_cohort(table_path, output_directory, *options):
    """Start `bayespot cohort`, and yield its process once some but not all cases have finished."""
    arguments = ("cohort", table_path, "-o", output_directory, "--seed=1", *options)
    with start_module("bayespot", *arguments) as process:
        wait_until(lambda: read_fit_times(output_directory) or process.poll() is not None)
        assert 0 < len(read_fit_times(output_directory)) < CASE_COUNT
        yield process


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def assert_run_resumes(table_path, output_directory, expected_outputs, **options):
    """Assert that a second run completes the outputs without refitting the finished cases."""
    previous_times = read_fit_times(output_directory)
    assert not (output_directory / "summary.json").exists()
    bayespot.run_cohort(table_path, output_directory, **options)
    assert read_outputs(output_directory) == expected_outputs
    assert previous_times.items() <= read_fit_times(output_directory).items()
    assert not (output_directory / "superseded").exists()


def test_killed_run_leaves_no_workers_and_resumes(table_path, output_directory, expected_outputs):
    with start_cohort(table_path, output_directory) as process:
        children = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: not any(map(is_alive, children)))
    assert_run_resumes(table_path, output_directory, expected_outputs, workers=3)


def test_sigint_exits_with_130_and_run_resumes(table_path, output_directory, expected_outputs):
    with start_cohort(table_path, output_directory) as process:
        os.killpg(process.pid, signal.SIGINT)
        _, stderr = process.communicate()
        assert stderr == "bayespot: interrupted.\n" and process.returncode == 130
    assert_run_resumes(table_path, output_directory, expected_outputs)


def test_killed_local_worker_is_replaced(table_path, output_directory, expected_outputs):
    with start_cohort(table_path, output_directory, "--workers=2") as process:
        children = psutil.Process(process.pid).children()
        # The smaller children are resource trackers.
        max(children, key=lambda child: child.memory_info().rss).kill()
        _, stderr = process.communicate()
        assert not stderr and process.returncode == 0
    assert read_outputs(output_directory) == expected_outputs


def test_case_that_terminates_every_worker_does_not_fail_other_cases():
    with open_local_executor(worker_count=2) as map_cases:
        values = dict(map_cases(lambda case: os._exit(1) if case == 2 else -case, [1, 2, 3, 4]))
    assert isinstance(values.pop(2), Failure) and values == {1: -1, 3: -3, 4: -4}


def test_dask_gives_the_same_outputs_when_a_worker_is_killed(
    table_path, output_directory, expected_outputs, cluster
):
    with start_cohort(table_path, output_directory, "--scheduler", cluster.address) as process:
        cluster.workers[0].kill()
        _, stderr = process.communicate()
        assert not stderr and process.returncode == 0
    assert read_outputs(output_directory) == expected_outputs


def test_killed_dask_run_resumes(table_path, output_directory, expected_outputs, cluster):
    with start_cohort(table_path, output_directory, "--scheduler", cluster.address) as process:
        process.kill()
    assert_run_resumes(table_path, output_directory, expected_outputs, scheduler=cluster.address)


def test_lost_scheduler_exits_with_1_and_run_resumes(
    table_path, output_directory, expected_outputs, cluster
):
    with start_cohort(table_path, output_directory, "--scheduler", cluster.address) as process:
        cluster.scheduler.kill()
        _, stderr = process.communicate(timeout=200)
        assert "run again to resume" in stderr and process.returncode == 1
    assert_run_resumes(table_path, output_directory, expected_outputs)


def test_address_without_scheduler_is_rejected(table_path, output_directory, monkeypatch):
    monkeypatch.setattr("bayespot.cohort.executors.dask._CONNECTION_TIMEOUT_SECONDS", 1)
    with socket.socket() as bound_socket:  # it reserves the port, but does not listen
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(bayespot.InputError, match="cannot connect to a Dask scheduler"):
            bayespot.run_cohort(table_path, output_directory, scheduler=address)
    assert not output_directory.exists()
