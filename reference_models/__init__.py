"""Independent statements of both models, shared by the tests and the calibration study."""
