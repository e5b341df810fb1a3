"""What every benchmark needs: a Markdown table, and others' scripts run apart from the product."""

import subprocess
from collections.abc import Iterable
from pathlib import Path


def print_table(headings: str, rows: Iterable[Iterable[object]]) -> None:
    """`headings` are parted by " | ". Each row is printed as soon as it is measured."""
    print(f"\n| {headings} |\n|{'---|' * len(headings.split(' | '))}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def in_own_environment(script: Path, *arguments: object) -> str:
    """The output of a script that declares its own dependencies."""
    command = ["uv", "run", "--quiet", "--script", str(script), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
