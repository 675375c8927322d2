"""Write commands.md from the code: ``python docs/make_commands.py``. A test keeps it current."""

from pathlib import Path

import click

from flag.cli.main import main
from flag.cli.shared import log_options

INTRODUCTION = """\
# Commands

`flag COMMAND --help` prints the same. With `--json`, a command prints its result as JSON and
nothing else, with `null` for what is undefined or unbounded. Exit codes: 0 done; 1 bad data or
infeasible parameters; 2 bad usage; 3 a gap above `--fail-above`.
`python docs/make_commands.py` writes this page.
"""


def option_rows(command: click.Command) -> list[str]:
    context = click.Context(command)
    records = filter(None, (option.get_help_record(context) for option in command.params))
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in record] for record in records)
    return [f"| `{names}` | {text} |" for names, text in cells]


def table(rows: list[str]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) + "\n"


def reference() -> str:
    context = click.Context(main)
    shared = option_rows(click.command()(log_options(lambda: None)))
    parts = [INTRODUCTION]
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        rows = option_rows(command)
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        about = click.formatting.wrap_text(command.help, 100, preserve_paragraphs=True)
        parts += [f"## {name}\n", f"`flag {name} {usage}`\n", f"{about}\n"]
        if set(shared) <= set(rows):
            parts += [table([row for row in rows if row not in shared])]
            parts += ["Also the [options for reading a log](#reading-a-log).\n"]
        else:
            parts += [table(rows)]
    parts += ["## Reading a log\n", "[Formats](formats.md) explains these.\n", table(shared)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(reference(), encoding="utf-8")
