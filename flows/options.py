"""Command-line options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


placement_options = together(
    click.option(
        "--executor",
        type=click.Choice(["prefect", "inline"]),
        default="prefect",
        show_default=True,
        help="A Prefect flow on Dask, or the same stages in this process.",
    ),
    click.option("--workers", type=click.IntRange(1), help="Local worker processes.  [default: one for each core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Use an existing Dask cluster."),
)
"""Gives a command the three fields of a `Placement`."""
