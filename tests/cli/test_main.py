"""The entry point in cli/__init__.py, run as a separate process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bayespot.simulate import lesion_image


def test_help_lists_commands_without_importing_numerical_libraries():
    script = (
        "import sys; from bayespot.cli import main; main(['--help']); "
        "print(sorted({'numba', 'numpy', 'pandas'} & sys.modules.keys()))"
    )
    stdout = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert {"cohort", "demo", "foci", "regions"} <= set(stdout.split())
    assert stdout.endswith("[]\n")


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_terminal_shows_progress_and_sigint_leaves_no_files():
    np.save("spots.npy", lesion_image(side=40, count=2, rng=1)[0])
    previous_paths = set(Path().iterdir())
    master_fd, slave_fd = os.openpty()
    command = [sys.executable, "-m", "bayespot", "regions", "spots.npy", "--strict", "--chains=64"]
    with subprocess.Popen(
        command,
        stderr=slave_fd,
        stdout=subprocess.PIPE,
        env=os.environ | {"TERM": "xterm"},
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(slave_fd)
        terminal_output = b""
        while b"Warming up" not in terminal_output and b"Sampling" not in terminal_output:
            terminal_output += os.read(master_fd, 4096)
        process.send_signal(signal.SIGINT)
        while b"interrupted" not in terminal_output:
            terminal_output += os.read(master_fd, 4096)
        assert process.wait() == 130 and not process.stdout.read()
    os.close(master_fd)
    assert b"Traceback" not in terminal_output
    assert set(Path().iterdir()) == previous_paths
