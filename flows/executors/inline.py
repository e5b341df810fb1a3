"""Calls run one after another in this process."""

from collections import deque

from flows.executors.interface import Call, Executor, Finished


class InlineExecutor(Executor):
    def __init__(self) -> None:
        self._calls: deque[Call] = deque()

    @property
    def slots(self) -> int:
        return 1

    def submit(self, call: Call) -> None:
        self._calls.append(call)

    def next_finished(self) -> Finished:
        call = self._calls.popleft()
        try:
            return Finished(call, call.function())
        except Exception as error:
            return Finished(call, error=error)
