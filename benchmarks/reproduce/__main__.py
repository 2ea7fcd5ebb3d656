from benchmarks.study import run_command_line

PARTS = ("regions_simulated", "regions_real", "foci_simulated", "foci_real")

run_command_line(__package__, PARTS, "reproduction")
