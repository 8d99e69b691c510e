"""A cap on the processor time that one formula may take."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RETRY_SECONDS = 0.5
"""Python drops an exception that is raised inside a finaliser, so the timer repeats."""


class Overtime(BaseException):
    """Not an `Exception`, so that no library on the way out swallows it."""


def _interrupt(*_: object) -> None:
    raise Overtime


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `Overtime` after `seconds`, or when an enclosing limit runs out.

    Signals reach only the main thread, and not on Windows. There the oracle's own limit remains.
    """
    if (
        not hasattr(signal, "setitimer")
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    outer, _ = signal.getitimer(signal.ITIMER_PROF)
    allowed = min(seconds, outer or seconds)
    handler = signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, allowed, _RETRY_SECONDS)
    try:
        yield
    finally:
        left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        if outer:
            signal.setitimer(signal.ITIMER_PROF, max(outer - allowed + left, 0.01), _RETRY_SECONDS)
