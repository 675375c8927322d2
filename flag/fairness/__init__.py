"""Fairness metrics and their inference, on arrays and frames. Nothing here touches a file."""
