"""Assertions that the tests of all subcommands share."""

import re
from pathlib import Path

from bayespot.cli import main


def assert_command_rejected(command, pattern, capfd):
    """Assert exit code 2, a one-line error that matches `pattern`, and no new files."""
    previous_paths = set(Path().iterdir())
    exit_code = main(command.split())
    stdout, stderr = capfd.readouterr()
    assert exit_code == 2, stderr
    assert not stdout, stdout
    assert re.search(pattern, stderr) and stderr.count("\n") == 1, stderr
    assert set(Path().iterdir()) == previous_paths
