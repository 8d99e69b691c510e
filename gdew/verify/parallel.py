"""Running independent jobs on several cores, with a progress bar on a terminal."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")

_inherited: Sequence[Callable[[], Any]] = ()
"""In a worker process, the jobs. A fork hands them over, so they need not be picklable."""


@dataclass(frozen=True)
class Runner:
    processes: int = 1
    progress: bool = False

    def run(self, jobs: Sequence[Callable[[], Result]], title: str) -> list[Result]:
        """The jobs' results, in the jobs' order."""
        results: dict[int, Result] = {}
        with self._bar(title, len(jobs)) as advance:
            for at, result in self._finishing(jobs):
                results[at] = result
                advance()
        return [results[at] for at in range(len(jobs))]

    def _finishing(self, jobs: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result]]:
        processes = min(self.processes, len(jobs))
        if processes < 2 or "fork" not in multiprocessing.get_all_start_methods():
            yield from enumerate(job() for job in jobs)
            return
        context = multiprocessing.get_context("fork")
        pool = ProcessPoolExecutor(processes, context, _inherit, (jobs,))
        try:
            places = {pool.submit(_run_inherited, at): at for at in range(len(jobs))}
            for future in as_completed(places):
                yield places[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    @contextmanager
    def _bar(self, title: str, total: int) -> Iterator[Callable[[], None]]:
        if not (self.progress and sys.stderr.isatty()):
            yield lambda: None
            return
        from rich.console import Console
        from rich.progress import Progress

        # Drawing from a thread of its own would be unsafe across a fork.
        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task(title, total=total)
            yield lambda: bar.update(task, advance=1, refresh=True)


def _inherit(jobs: Sequence[Callable[[], Any]]) -> None:
    global _inherited
    _inherited = jobs
    # On Ctrl-C the parent does the talking.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run_inherited(at: int) -> Any:
    return _inherited[at]()
