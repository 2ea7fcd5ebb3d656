"""Studies that measure bayespot: reproduction of the papers, calibration and speed."""
