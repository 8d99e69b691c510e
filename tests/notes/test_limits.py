import signal
import time
from contextlib import suppress

import pytest

from gdew.notes.limits import Overtime, time_limit


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the limit needs POSIX timers")
def test_a_limit_whose_exception_was_dropped_strikes_again():
    def drop_the_first():
        with suppress(Overtime):
            spin(5)
        spin(5)

    with pytest.raises(Overtime), time_limit(0.01):
        drop_the_first()
