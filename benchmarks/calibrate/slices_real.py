from .real_scans import run_scan_study


def run_study(study):
    run_scan_study(study, "slices")
