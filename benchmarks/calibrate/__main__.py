from benchmarks.study import run_command_line

PARTS = ("ranks", "coverage", "centres", "existence", "slices_real", "volumes_real", "foci_real")

run_command_line(__package__, PARTS, "calibration")
