from pathlib import Path

import pytest

import bayespot
from bayespot.cli import main


@pytest.mark.slow
def test_demo_finds_simulated_truth_and_requires_overwrite_to_repeat(capfd):
    assert main(["demo"]) == 0
    stdout, stderr = capfd.readouterr()
    regions, foci = bayespot.load("bayespot-demo"), bayespot.load("bayespot-demo/foci")
    assert regions.count == 3 and regions.converged
    assert foci.count == 4 and len(foci.labels) == 600
    assert stdout.startswith(repr(regions)) and repr(foci) in stdout and not stderr
    assert Path("bayespot-demo/overview.png").exists()
    assert main(["demo"]) == 2
    assert main(["demo", "--overwrite"]) == 0
