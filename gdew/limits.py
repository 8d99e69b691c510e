"""The cores that gdew may use, and a cap on the time that a block of Python code may take."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

_RETRY_SECONDS = 0.5
"""Python drops an exception that is raised inside a finaliser, so the timer repeats."""


class Overtime(BaseException):
    """Not an `Exception`, so that the code being timed does not swallow it."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _interrupt(*_: object) -> None:
    raise Overtime


@contextmanager
def time_limit(
    seconds: float | None, clock: Literal["processor", "wall"] = "processor"
) -> Iterator[None]:
    """Raise `Overtime` after `seconds`, or when an enclosing limit on this clock runs out.

    The processor clock ignores a busy machine; the wall clock also stops code that waits.
    Signals reach only the main thread, and not on Windows. Elsewhere there is no limit.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if seconds is None or not is_main or not hasattr(signal, "setitimer"):
        yield
        return
    timer = signal.ITIMER_REAL if clock == "wall" else signal.ITIMER_PROF
    alarm = signal.SIGALRM if clock == "wall" else signal.SIGPROF
    outer, interval = signal.setitimer(timer, 0)
    handler = signal.signal(alarm, _interrupt)
    # Someone else's timer, such as a test runner's, is only paused: its end is no overtime.
    is_nested = outer > 0 and handler is _interrupt
    allowed = min(seconds, outer) if is_nested else seconds
    report = sys.unraisablehook
    sys.unraisablehook = lambda dropped: None if dropped.exc_type is Overtime else report(dropped)
    try:
        signal.setitimer(timer, allowed, _RETRY_SECONDS)
        yield
    finally:
        left, _ = signal.setitimer(timer, 0)
        signal.signal(alarm, handler)
        sys.unraisablehook = report
        if is_nested:
            outer = max(outer - allowed + left, 0.01)
        signal.setitimer(timer, outer, interval)
