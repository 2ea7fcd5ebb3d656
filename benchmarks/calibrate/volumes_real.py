from .scans import run_on


def run(study):
    run_on(study, "volumes")
