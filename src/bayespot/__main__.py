"""`python -m bayespot`."""

from bayespot.cli import run_program

raise SystemExit(run_program())
