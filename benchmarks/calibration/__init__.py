"""The calibration studies of docs/calibration.md. Each study module has `run_study(options)`, which yields rows."""
