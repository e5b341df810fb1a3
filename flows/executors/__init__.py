"""Where calls run: in this process, or as Prefect tasks on a Dask cluster."""

from collections.abc import Callable
from typing import TypeVar

from flows.executors.interface import Executor, Placement

Result = TypeVar("Result")


def run_flow(name: str, body: Callable[[Executor], Result], placement: Placement) -> Result:
    """Call `body` here, with an executor. Whatever was started for it is stopped afterwards."""
    if placement.executor == "inline":
        from flows.executors.inline import InlineExecutor

        return body(InlineExecutor())
    from flows.executors.orchestrated import run_orchestrated

    return run_orchestrated(name, body, placement)
