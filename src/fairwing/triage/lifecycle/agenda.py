"""The order in which triage works: it confirms every finding, then shrinks, then explains."""

import collections
import enum
from collections.abc import Iterator


class Phase(enum.IntEnum):
    CONFIRMING, SHRINKING, EXPLAINING, DOUBTED = range(4)


# Yields after each execution, so that fuzzing can go on in between, and on entering a phase.
Task = Iterator[Phase | None]


class Agenda:
    def __init__(self) -> None:
        self._queues = {phase: collections.deque[Task]() for phase in Phase}

    def __bool__(self) -> bool:
        return any(self._queues.values())

    @property
    def waiting(self) -> int:
        """Less the doubted, which only get any time that is left."""
        return sum(len(tasks) for phase, tasks in self._queues.items() if phase < Phase.DOUBTED)

    def add(self, task: Task, phase: Phase) -> None:
        self._queues[phase].append(task)

    def step(self) -> None:
        phase, tasks = next(each for each in self._queues.items() if each[1])
        task = tasks[0]
        try:
            entered = next(task)
        except StopIteration:
            tasks.remove(task)
            return
        if entered and entered > phase:
            tasks.remove(task)
            self.add(task, entered)
