"""``flag sweep``."""

from typing import Any

import click

from flag.cli.shared import (
    engine_options,
    json_option,
    log_options,
    numbers_option,
    plot_options,
    run,
)
from flag.options import SWEEP_STEPS


@click.command("sweep")
@click.argument("log")
@click.option("--beta", type=float, help="The share of the group whose alpha varies.")
@numbers_option("--alpha", help="Tabulate these values: repeat the option, or use commas.")
@click.option("--steps", default=SWEEP_STEPS, show_default=True, help="Rows across the interval.")
@click.option(
    "--group",
    metavar="NAME:ALPHA:BETA",
    multiple=True,
    help="A group to hold as it is. Repeat it for more.",
)
@click.option("--vary", metavar="NAME", help="The group whose alpha varies, if not B.")
@log_options
@plot_options("sweep")
@engine_options
@json_option
def command(**arguments: Any) -> None:
    """Find the feasible alphas for a beta, and how far the groups part."""
    run("sweep", arguments)
