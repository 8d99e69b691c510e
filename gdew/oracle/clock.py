"""A cap on time that computations honour by asking."""

from math import inf
from time import thread_time

from gdew.oracle.failures import OutOfTime


class Clock:
    """It counts processor time, so that a busy machine gives the same findings as an idle one."""

    def __init__(self, seconds: float | None = None) -> None:
        self.deadline = inf if seconds is None else thread_time() + seconds
        self.work = 0
        """Terms, function values and pivots so far: a measure that is the same on every machine."""

    def tick(self) -> None:
        self.work += 1
        if not self.work % 16 and thread_time() > self.deadline:
            raise OutOfTime("the time ran out")
