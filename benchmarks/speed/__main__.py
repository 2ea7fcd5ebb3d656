from benchmarks.study import run_command_line

PARTS = ("regions", "foci", "command", "scaling", "peers", "files_real")

run_command_line(__package__, PARTS, "timings")
