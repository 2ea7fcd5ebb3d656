"""Tests of the disk cache, with small kernels that are compiled in separate processes."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bayespot
from bayespot.jit.cache import compute_source_digest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and sets XDG_CACHE_HOME")

SCRIPT_TIMEOUT_SECONDS = 60

KERNELS_SOURCE = """
from collections import namedtuple
import numpy as np
from bayespot.jit.compiler import jit

@jit
def double_value(x):
    return x + x

@jit
def quadruple_value(x):
    return double_value(double_value(x))

@jit
def find_min(values):
    return np.nanmin(values)

@jit
def find_max(values):
    return np.nanmax(values)

WidthFirst, HeightFirst = namedtuple("Box", "width height"), namedtuple("Box", "height width")
WidthFirst.__qualname__, HeightFirst.__qualname__ = "WidthFirst", "HeightFirst"

@jit
def get_width(box):
    return box.width
"""

# Workers are forked from a process that has initialised Numba, which saves a second in each.
SCRIPT_PRELUDE = """
import errno, fcntl, json, multiprocessing, os, pathlib, signal, sys
import numba
from numba.core import event

numba.core.registry.cpu_target.target_context.refresh()
context = multiprocessing.get_context("fork")

class Worker:
    '''A forked process that calls `task` with the module of kernels.'''

    def __init__(self, task):
        self.receiver, sender = context.Pipe(duplex=False)

        def run_task():
            import kernels
            with event.install_recorder("numba:compile") as recorder:
                value = task(kernels)
            dispatchers = [e.data["dispatcher"] for _, e in recorder.buffer if e.is_start]
            names = [d.__name__ for d in dispatchers if getattr(kernels, d.__name__, None) is d]
            sender.send([value, names])

        self.process = context.Process(target=run_task)
        self.process.start()
        sender.close()

    def wait_for_result(self):
        '''Return [the task's value, the names of the kernels it compiled], or its exit code.'''
        self.process.join()
        return self.receiver.recv() if self.process.exitcode == 0 else self.process.exitcode

def run_worker(task):
    return Worker(task).wait_for_result()

def register_compile_hook(function_name, callback):
    class Listener(event.Listener):
        def on_start(self, compile_event):
            if compile_event.data["dispatcher"].__name__ == function_name:
                callback()
        def on_end(self, compile_event):
            pass
    event.register("numba:compile", Listener())

def kill_current_process():
    os.kill(os.getpid(), signal.SIGKILL)

def make_failing_stub(error_code):
    def raise_error(*args, **kwargs):
        raise OSError(error_code, os.strerror(error_code))
    return raise_error

def make_read_only(directory):
    '''Reject writes with an audit hook, because file permissions do not apply to root.'''
    def reject_write(event_name, arguments):
        is_write = event_name == "os.mkdir" or (
            event_name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if is_write and str(arguments[0]).startswith(os.path.abspath(directory)):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
    sys.addaudithook(reject_write)

def print_results(*values):
    print(json.dumps(values))
"""


class ScriptRunner:
    """Runs scripts in a directory that holds the kernels and the cache."""

    def __init__(self, directory):
        self.directory, self.stderr = directory, ""
        (directory / "kernels.py").write_text(KERNELS_SOURCE)
        self.environment = os.environ | {
            "NUMBA_CACHE_DIR": str(directory / "cache"),
            "XDG_CACHE_HOME": str(directory / "home"),
            "PYTHONPATH": str(Path(bayespot.__file__).parent.parent),
        }

    def run_script(self, script, **environment_overrides):
        """Return the values that `script` passes to `print_results`, and record its stderr."""
        command = [sys.executable, "-c", f"{SCRIPT_PRELUDE}\nif True:{script}"]
        # A new process group, so that every worker can be killed after a deadlock.
        with subprocess.Popen(
            command,
            cwd=self.directory,
            env=self.environment | environment_overrides,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                stdout, self.stderr = process.communicate(timeout=SCRIPT_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise
        print(self.stderr, file=sys.stderr)
        assert process.returncode == 0
        return json.loads(stdout)


@pytest.fixture
def runner(tmp_path):
    return ScriptRunner(tmp_path)


def test_source_digest_depends_on_files_in_subpackages(tmp_path):
    (tmp_path / "subpackage").mkdir()
    (tmp_path / "subpackage" / "callee.py").write_text("a = 1")
    original_digest = compute_source_digest(tmp_path)
    (tmp_path / "subpackage" / "callee.py").write_text("a = 2")
    assert compute_source_digest(tmp_path) != original_digest


def test_interleaved_writes_keep_each_signature_with_its_code(runner):
    delayed_writer, reader = runner.run_script("""
        write_started, other_write_finished = context.Event(), context.Event()

        def delay_write_then_crash(kernels):
            replace_file = os.replace

            def replace_after_other_write(*paths):
                write_started.set()
                other_write_finished.wait()
                replace_file(*paths)
                kill_current_process()

            os.replace = replace_after_other_write
            kernels.double_value(1.5)

        delayed_writer = Worker(delay_write_then_crash)
        write_started.wait()
        run_worker(lambda kernels: kernels.double_value(1))
        other_write_finished.set()
        print_results(
            delayed_writer.wait_for_result(),
            run_worker(lambda kernels: [kernels.double_value(1.25), kernels.double_value(1)]),
        )
    """)
    assert delayed_writer == -signal.SIGKILL
    assert reader == [[2.5, 2], []]


@pytest.mark.slow
def test_symbols_from_two_processes_do_not_collide(runner):
    (result,) = runner.run_script("""
        import kernels
        values = kernels.np.arange(5.0)
        run_worker(lambda kernels: kernels.find_min(values))
        run_worker(lambda kernels: kernels.find_max(values))
        print_results(
            run_worker(lambda kernels: [kernels.find_min(values), kernels.find_max(values)])
        )
    """)
    assert result == [[0, 4], []]


def test_concurrent_workers_compile_each_function_once(runner):
    results = runner.run_script("""
        from concurrent.futures import ThreadPoolExecutor
        barrier = context.Barrier(3)

        def call_kernels_in_threads(kernels):
            barrier.wait()
            functions = [kernels.quadruple_value, kernels.double_value]
            return list(ThreadPoolExecutor(2).map(lambda function: function(1), functions))

        workers = [Worker(call_kernels_in_threads) for _ in range(3)]
        print_results(*[worker.wait_for_result() for worker in workers])
    """)
    assert [value for value, _ in results] == [[4, 2]] * 3
    compiled_names = sorted(name for _, names in results for name in names)
    assert compiled_names == ["double_value", "quadruple_value"]


def test_corrupt_entries_are_recompiled_and_replaced(runner):
    results = runner.run_script("""
        def truncate_content(content):
            return content[:100]

        def zero_middle_third(content):
            third = len(content) // 3
            return content[:third] + bytes(third) + content[2 * third :]

        results = [run_worker(lambda kernels: kernels.double_value(1))]
        for corrupt_content in (truncate_content, zero_middle_third):
            for path in pathlib.Path("cache").rglob("*.nbc"):
                path.write_bytes(corrupt_content(path.read_bytes()))
            results.append(run_worker(lambda kernels: kernels.double_value(1)))
        print_results(*results, run_worker(lambda kernels: kernels.double_value(1)))
    """)
    assert results == [[2, ["double_value"]]] * 3 + [[2, []]]


def test_read_only_cache_is_read_and_new_entries_go_to_user_cache(runner):
    existing_entry, cold_entry, warm_entry = runner.run_script("""
        run_worker(lambda kernels: kernels.double_value(1))
        make_read_only("cache")
        print_results(
            run_worker(lambda kernels: kernels.double_value(1)),
            *[run_worker(lambda kernels: kernels.quadruple_value(1)) for _ in range(2)],
        )
    """)
    assert existing_entry == [2, []]
    assert (cold_entry, warm_entry) == ([4, ["quadruple_value"]], [4, []])
    assert not runner.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "setup_code",
    [
        "make_read_only('cache'); make_read_only('home')",
        "os.replace = make_failing_stub(errno.ENOSPC)",
        "import pwd; pwd.getpwuid = {}.__getitem__; numba.config.CACHE_DIR = '';"
        "[os.environ.pop(name, 0) for name in ('HOME', 'XDG_CACHE_HOME', 'NUMBA_CACHE_DIR')]",
    ],
    ids=["read-only home", "full disk", "no home"],
)
def test_unwritable_cache_compiles_and_warns_once(runner, tmp_path, setup_code):
    (result,) = runner.run_script(f"""
        {setup_code}
        print_results(run_worker(lambda kernels: kernels.quadruple_value(1)))
    """)
    assert result == [4, ["quadruple_value"]]
    assert runner.stderr.count("NUMBA_CACHE_DIR") == 1
    assert not [*tmp_path.rglob("*.nbc"), *tmp_path.rglob("*.tmp")]


@pytest.mark.slow
@pytest.mark.parametrize("error_name", ["ENOSYS", "ENOLCK"])
def test_cache_works_after_killed_compilation_and_without_file_locks(runner, error_name):
    results = runner.run_script(f"""
        def crash_during_compilation(kernels):
            register_compile_hook("double_value", kill_current_process)
            kernels.quadruple_value(1)

        results = [run_worker(crash_during_compilation)]
        results.append(run_worker(lambda kernels: kernels.double_value(1)))
        fcntl.flock = make_failing_stub(errno.{error_name})
        results += [run_worker(lambda kernels: kernels.quadruple_value(1)) for _ in range(2)]
        print_results(*results)
    """)
    assert results == [-signal.SIGKILL, [2, ["double_value"]], [4, ["quadruple_value"]], [4, []]]


@pytest.mark.slow
def test_suspended_compilation_blocks_only_its_entry_until_timeout(runner):
    cached_entry, unrelated_entry, locked_entry = runner.run_script("""
        compilation_suspended = context.Event()

        def suspend_during_compilation(kernels):
            def suspend_process():
                compilation_suspended.set()
                signal.pause()

            register_compile_hook("double_value", suspend_process)
            kernels.quadruple_value(1.5)

        def compile_with_short_timeout(kernels):
            sys.modules["bayespot.jit.cache"]._CompileLock.timeout_seconds = 0.1
            return kernels.quadruple_value(1.5)

        run_worker(lambda kernels: kernels.quadruple_value(1))
        lock_owner = Worker(suspend_during_compilation)
        compilation_suspended.wait()
        print_results(
            run_worker(lambda kernels: kernels.quadruple_value(1)),
            run_worker(lambda kernels: kernels.double_value(True)),
            run_worker(compile_with_short_timeout),
        )
        lock_owner.process.kill()
    """)
    assert (cached_entry, unrelated_entry) == ([4, []], [2, ["double_value"]])
    assert locked_entry == [6, ["quadruple_value"]]


@pytest.mark.slow
def test_failed_compilation_releases_its_lock(runner):
    (result,) = runner.run_script("""
        compilation_failed = context.Event()

        def compile_invalid_signature(kernels):
            try:
                kernels.double_value(None)
            except numba.TypingError:
                return "failed"

        def fail_compilation_then_pause(kernels):
            compile_invalid_signature(kernels)
            compilation_failed.set()
            signal.pause()

        first_worker = Worker(fail_compilation_then_pause)
        compilation_failed.wait()
        print_results(run_worker(compile_invalid_signature))
        first_worker.process.kill()
    """)
    assert result == ["failed", ["double_value"]]


@pytest.mark.slow
def test_distinct_types_with_same_repr_do_not_share_code(runner):
    results = runner.run_script("""
        print_results(
            run_worker(lambda kernels: kernels.get_width(kernels.WidthFirst(1, 2))),
            run_worker(lambda kernels: kernels.get_width(kernels.HeightFirst(1, 2))),
        )
    """)
    assert [width for width, _ in results] == [1, 2]


@pytest.mark.slow
def test_each_cpu_model_has_separate_entries(runner):
    script = "\n print_results(run_worker(lambda kernels: kernels.double_value(1)))"
    assert runner.run_script(script) == [[2, ["double_value"]]]
    assert runner.run_script(script, NUMBA_CPU_NAME="generic") == [[2, ["double_value"]]]
    assert runner.run_script(script) == [[2, []]]
