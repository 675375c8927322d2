"""``flag check``."""

from typing import Any

import click

from flag.cli.shared import (
    engine_options,
    json_option,
    log_options,
    model_options,
    plot_options,
    run,
)
from flag.errors import InfeasibleError


@click.command("check")
@click.argument("log")
@model_options
@log_options
@plot_options("check")
@engine_options
@json_option
def command(**arguments: Any) -> None:
    """Tell whether alpha and beta are feasible, and what to expect.

    Exits with 1 if they are not.
    """
    if problem := run("check", arguments).to_dict()["problem"]:
        raise InfeasibleError(problem)
