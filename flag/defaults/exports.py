"""Choices of ``--format``."""

TOOLKITS = ("recbole", "librec-auto", "elliot", "lenskit")
NO_COLUMN = "none"
"""Given to ``--rating`` or ``--time``, it exports no such column."""
