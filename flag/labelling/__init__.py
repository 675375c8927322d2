"""The FLAG method, on arrays: power law, model, feasibility, draws and calibration."""
