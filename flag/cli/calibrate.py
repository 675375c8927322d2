"""``flag calibrate``."""

from typing import Any

import click

from flag.cli.shared import confidence_option, json_option, log_options, plot_options, run


@click.command("calibrate")
@click.argument("log")
@click.option("--column", metavar="COLUMN", required=True, help="The real attribute.")
@click.option(
    "--protected",
    metavar="VALUE",
    help="Fit this value against all others. Without it, every value.",
)
@click.option(
    "--attributes",
    metavar="FILE",
    help="The table that has the attribute, if not the log or its data set.",
)
@click.option("--id", metavar="COLUMN", help="That table's id column.")
@click.option("--rest", metavar="VALUE", help="The value in the part of A, if not the commonest.")
@confidence_option
@click.option(
    "--save", metavar="FILE", help="Write the parameters, for `flag assign --parameters`."
)
@log_options
@plot_options("calibrate")
@json_option
def command(**arguments: Any) -> None:
    """Estimate alpha and beta from a real attribute."""
    run("calibrate", arguments)
