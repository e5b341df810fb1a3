"""How far a run is, and how long is left: a bar on a terminal, an occasional line in a log."""

import time
from datetime import timedelta

import click
from rich import progress as bars
from rich.console import Console

LOG_EVERY_S = 30


class Progress:
    """Says nothing."""

    def say(self, text: str) -> None:
        pass

    def begin(self, activity: str) -> None:
        pass

    def advance(self, done: float, total: float) -> None:
        pass

    def stop(self) -> None:
        pass


class ShownProgress(Progress):
    def __init__(self) -> None:
        self._bar: bars.Progress | None = None
        self._activity, self._began_s, self._log_at_s = "", 0.0, 0.0

    def say(self, text: str) -> None:
        self.stop()
        click.echo(text)

    def begin(self, activity: str) -> None:
        self.stop()
        self._activity, self._began_s = activity, time.monotonic()
        self._log_at_s = self._began_s + 1
        console = Console(stderr=True)
        if console.is_terminal:
            columns = bars.SpinnerColumn(), bars.BarColumn(), bars.TextColumn("{task.description}")
            self._bar = bars.Progress(*columns, console=console, transient=True, refresh_per_second=2)
            self._bar.add_task(activity, total=None)
            self._bar.start()

    def advance(self, done: float, total: float) -> None:
        now_s = time.monotonic()
        if done <= 0 or not (self._bar or now_s >= self._log_at_s):
            return
        left = timedelta(seconds=round((now_s - self._began_s) * max(total - done, 0) / done))
        text = f"{self._activity}: {done / total:.0%}, {left} left"
        if self._bar:
            self._bar.update(self._bar.task_ids[0], description=text, completed=done, total=total)
        else:
            click.echo(text)
            self._log_at_s = now_s + LOG_EVERY_S

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
