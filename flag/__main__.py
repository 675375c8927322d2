"""``python -m flag``."""

from flag.cli.main import main

main(prog_name="flag")
