"""``flag attach``."""

from typing import Any

import click

from flag.cli.export_options import export_options
from flag.cli.shared import engine_options, json_option, log_options, run


@click.command("attach")
@click.argument("log")
@click.option("--labels", metavar="FILE", required=True, help="A labels file from `flag assign`.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    help="Write the labelled log here; - for standard output.",
)
@click.option("--column", metavar="NAME", help="Which attribute or draw of the labels file.")
@export_options
@log_options
@engine_options
@json_option
def command(**arguments: Any) -> None:
    """Put saved labels on another log, such as a test split."""
    run("attach", arguments)
