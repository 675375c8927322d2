"""Figures, drawn from finished results. ``gallery`` lists those of each result."""
