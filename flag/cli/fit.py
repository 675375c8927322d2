"""``flag fit``."""

import math
from typing import Any

import click

from flag.cli.shared import engine_options, json_option, log_options, plot_options, run


def upper_bound(text: str) -> float:
    return math.inf if text.lower() in ("inf", "infinity") else int(text)


@click.command("fit")
@click.argument("log")
@click.option("--xmin", type=int, metavar="N", help="Fit sizes from here, not from the smallest.")
@click.option(
    "--xmax", type=upper_bound, metavar="N|inf", help="Fit sizes up to here, not up to the largest."
)
@click.option(
    "--compare", is_flag=True, help="Test the power law against three rival distributions."
)
@log_options
@plot_options("fit")
@engine_options
@json_option
def command(**arguments: Any) -> None:
    """Summarise the profile sizes, and fit their power law."""
    run("fit", arguments)
