"""Defaults of single verbs, written once for the command line and Python. No numeric library."""
