"""Judging many formulas, on all cores where that pays, so that none can stop the rest."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from gdew.errors import GdewError
from gdew.limits import Overtime, all_cores, time_limit
from gdew.notes.judging import Judgement, judge
from gdew.notes.tasks import Task

MAX_SECONDS = 20
"""Of processor time, for each formula."""

_ALONE_SECONDS = 1.0
_BATCH = 4


def judge_all(
    tasks: Sequence[Task], jobs: int | None, progress: Callable[[int, int], None] | None
) -> list[Judgement]:
    judgements = []
    for judgement in _judged(tasks, jobs or all_cores()):
        judgements.append(judgement)
        if progress:
            progress(len(judgements), len(tasks))
    return judgements


def _judged(tasks: Sequence[Task], jobs: int) -> Iterator[Judgement]:
    """Start alone: a short document is done before a pool would be, and workers inherit imports."""
    start = time.monotonic()
    for done, task in enumerate(tasks):
        if (
            jobs > 1
            and time.monotonic() - start > _ALONE_SECONDS
            and len(tasks) - done > 2 * _BATCH
        ):
            with ProcessPoolExecutor(jobs) as pool:
                yield from pool.map(_guarded, tasks[done:], chunksize=_BATCH)
            return
        yield _guarded(task)


def _guarded(task: Task) -> Judgement:
    try:
        with time_limit(MAX_SECONDS):
            return judge(task)
    except Overtime:
        reason = f"it took over the limit of {MAX_SECONDS} seconds."
    except RecursionError:
        reason = "it is nested too deeply, or its definitions go round in a circle."
    except GdewError as error:
        reason = str(error).partition("\n")[0]
    except Exception as error:  # One formula must not cost the user the whole report.
        reason = f"gdew failed on it ({type(error).__name__}); please report this."
        if os.environ.get("GDEW_TRACEBACK"):
            raise
    return Judgement("definition" if task.role == "definition" else "skipped", reason)
