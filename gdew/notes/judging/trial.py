"""Proving or testing a claim in each view of its context, until one confirms it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from gdew.errors import NotationError, ShapeError
from gdew.limits import MILLION, Budget, OutOfWork
from gdew.notation.expression import Relation, Symbol
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols
from gdew.notes.context.conventions import as_arrays
from gdew.notes.context.reading import ClaimReading, link_readings
from gdew.notes.context.tasks import Task, View
from gdew.notes.context.views import local_views, narrower_views, views_without_clashes
from gdew.notes.judging.conventions import filled_in, may_be_infinite, overruled
from gdew.notes.judging.proving import is_proved_by_expansion, proved
from gdew.notes.judging.repairs import Candidate, candidates_for
from gdew.notes.judging.ruling import Ruling, cited, claims_in
from gdew.notes.judging.testing import (
    FEW_POINTS,
    Tester,
    content,
    lightened,
    stranger,
    varying_under_derivatives,
    why_untestable,
)
from gdew.oracle import Examination

RANKS = ("a scalar", "a vector", "a matrix")

_MAX_READINGS = 8
_AS_NATURAL = 0.59
_NARROWING_WORK = 2 * MILLION
_WORTH_RETRYING = 250_000
"""After a test that decides nothing in this much work, a wider view would only take longer."""


class FailedReading(NamedTuple):
    view: View
    reading: ClaimReading
    finding: Examination
    is_partial: bool = False
    """Whether some premises were left out."""


class Trial:
    def __init__(self, task: Task) -> None:
        self.task, self.tester = task, Tester(task.varying)
        self.readings: dict[View, ClaimReading | None] = {}
        self.failures: list[FailedReading] = []
        self.errors: list[NotationError] = []
        self.obstacles: list[str] = []
        """Why some views could not be tested."""
        self._is_stuck = False
        self._unproved: set[Hashable] = set()
        self._candidates: dict[Relation, list[Candidate]] = {}

    def candidates(self, reading: ClaimReading) -> list[Candidate]:
        """The small edits of the claim. Most views give it the same tree."""
        if reading.statement not in self._candidates:
            self._candidates[reading.statement] = candidates_for(reading)
        return self._candidates[reading.statement]

    @property
    def main_failure(self) -> FailedReading:
        """That in the widest view which holds only what the document declares."""
        stated = [each for each in self.failures if each.view.is_stated]
        whole = [each for each in stated if not each.is_partial]
        return (
            whole or [each for each in stated if each.view in self.task.views] or self.failures[:1]
        )[-1]

    def confirmation(self) -> Ruling | None:
        views = [view for view in self.task.views if view.confirms]
        stated = [view for view in views if view.is_stated]
        widest = [stated[-1], *(view for view in views if not view.is_stated)]
        attempts: tuple[Callable[[], Ruling | None], ...] = (
            *(partial(self._proved_in, view) for view in dict.fromkeys((views[0], *widest))),
            *(partial(self._tested_in, view, lightly=True) for view in views),
            *(partial(self._tested_in, view) for view in widest),
            self._in_another_reading,
            self._with_less_context,
        )
        return next(filter(None, (attempt() for attempt in attempts)), None)

    def within(self, view: View) -> Ruling | None:
        """The ruling if the claim holds in this view. Otherwise the trial keeps what was found."""
        return self._proved_in(view) or self._tested_in(view, lightly=True) or self._tested_in(view)

    def read(self, view: View) -> ClaimReading | None:
        if view not in self.readings:
            self.readings[view] = None
            try:
                reading = next(link_readings(self.task.link, view.premises))
            except NotationError as error:
                self.errors.append(error)
                self.obstacles.append(error.reason)
            else:
                if reason := why_untestable(reading):
                    self.obstacles.append(reason)
                else:
                    self.readings[view] = reading
        return self.readings[view]

    def _proved_in(self, view: View) -> Ruling | None:
        if (reading := self.read(view)) is None:
            return None
        if stranger(reading) and all(map(free_symbols, reading.statement.fields[1:])):
            return None
        if (key := content(reading)) in self._unproved or (step := proved(reading)) is None:
            self._unproved.add(key)
            return None
        if flaw := self.tester.why_forced(step.reading):
            self.obstacles.append(flaw)
            return None
        how = (
            f"it follows by {' and '.join(step.lemmas)}" if step.lemmas else "it follows by algebra"
        )
        return self._confirmed(view, step.reading, Ruling("proved", how))

    def _tested_in(self, view: View, *, lightly: bool = False) -> Ruling | None:
        if (whole := self.read(view)) is None:
            return None
        reading = lightened(whole) if lightly else whole
        is_partial = reading is not whole or view not in self.task.views
        if self._is_stuck and not is_partial:
            return None
        with Budget() as budget:
            finding = self.tester.test(reading)
        if finding.outcome == "fails":
            self.failures.append(FailedReading(view, reading, finding, is_partial))
        elif finding.outcome == "undecided":
            self.obstacles.append(f"gdew could not test it: {finding.reason}.")
            self._is_stuck |= budget.spent > _WORTH_RETRYING
        elif not is_partial and self._is_barely_sampled(reading, finding):
            self.obstacles.append("gdew found too few points that meet the lines before it.")
        elif flaw := self.tester.why_hollow(reading):
            self.obstacles.append(flaw)
        else:
            return self._held(view, reading, finding)
        return None

    def _is_barely_sampled(self, reading: ClaimReading, finding: Examination) -> bool:
        """Equations that are hard to meet may keep a search away from where a bound has failed."""
        stated = (reading.stated(line) for line in reading.lines)
        has_equations = any(isinstance(each, Relation) and each.sign == "=" for each in stated)
        is_bound = reading.statement.sign not in "=∝"
        return is_bound and has_equations and bool(self.failures) and finding.points < FEW_POINTS

    def _with_less_context(self) -> Ruling | None:
        """An identity needs no definitions, so one that gdew stumbles over need not stop it."""
        usual = [view for view in self.task.views if view.is_stated][-1]
        views = local_views(self.task)
        if not any(failure.view == usual for failure in self.failures):
            views += narrower_views(self.task)
        if any(isinstance(error, ShapeError) for error in self.errors):
            views += views_without_clashes(self.task)
        obstacles, errors, ruling = list(self.obstacles), list(self.errors), None
        with suppress(OutOfWork), Budget(_NARROWING_WORK):
            ruling = next(filter(None, map(self._briefly_in, views)), None)
        self.obstacles, self.errors = obstacles, errors
        return ruling

    def _briefly_in(self, view: View) -> Ruling | None:
        with suppress(OutOfWork), Budget(_NARROWING_WORK // 3):
            ruling = self._lightly_in(view)
            reading = self.readings.get(view)
            if ruling and reading and (arrays := self._flattened(reading)):
                wider = View((*view.premises, *as_arrays(self.task.link, arrays)))
                return self._lightly_in(wider) or ruling
            return ruling
        return None

    def _lightly_in(self, view: View) -> Ruling | None:
        ruling = None if view.is_stated else self._proved_in(view)
        return ruling or self._tested_in(view, lightly=True)

    def _in_another_reading(self) -> Ruling | None:
        """A confirmation under a reading of the notation that is about as usual as the first."""
        if not self.failures:
            return None
        failure = self.main_failure
        for reading in self.other_readings(failure, _AS_NATURAL, keep_letters=True):
            if not reshaped(failure.reading, reading):
                finding = self.tester.test(reading := lightened(reading))
                if finding.outcome == "holds" and not self.tester.why_hollow(reading):
                    return self._held(failure.view, reading, finding)
        return None

    def is_ambiguous(self, failure: FailedReading) -> bool:
        """Whether the claim has another reading, with the same shapes, that is about as usual."""
        usual = failure.reading
        others = self.other_readings(failure, _AS_NATURAL, keep_letters=True)
        texts = (to_text(other.statement) for other in others if not reshaped(usual, other))
        return any(text != to_text(usual.statement) for text in texts)

    def other_readings(
        self, failure: FailedReading, within: float, *, keep_letters: bool = False
    ) -> Iterator[ClaimReading]:
        usual = self.readings[failure.view] or failure.reading
        same = (usual.statement, usual.scope)
        found = link_readings(
            self.task.link, failure.view.premises, within, keep_letters=keep_letters
        )
        others = (r for r in found if (r.statement, r.scope) != same and not why_untestable(r))
        return islice(others, _MAX_READINGS)

    def _held(self, view: View, reading: ClaimReading, finding: Examination) -> Ruling | None:
        ruling = Ruling("tested", finding.reason)
        if view.confirms and is_proved_by_expansion(reading):
            ruling = Ruling("proved", "both sides have the same normal form")
        return self._confirmed(view, reading, ruling)

    def _confirmed(self, view: View, reading: ClaimReading, ruling: Ruling) -> Ruling | None:
        extra = [premise for premise in reading.used if premise not in self.task.views[0].premises]
        given = f", given {cited(extra)}" if extra else ""
        if not view.confirms:
            return Ruling("skipped", f"it holds{given}, which may not be meant to apply here.")
        is_narrowed = view not in self.task.views
        if (is_narrowed or reading.atoms) and (arrays := self._flattened(reading)):
            name = arrays[0].name.text
            return Ruling("skipped", f"it holds if {name} is a scalar, which it was not before.")
        if is_narrowed and (name := self._frozen(reading)):
            return Ruling("skipped", f"it holds only if {name} is held fixed in the derivative.")
        if is_narrowed and (name := filled_in(reading, self.task.views[0].premises, self.tester)):
            self.obstacles.append(f"it holds only with the usual meaning of {name}.")
            return None
        if reading.is_transposed:
            return Ruling("skipped", "it holds, but one side is a row and the other a column.")
        if objection := overruled(reading, self.task.caveats.unused, self.tester):
            return Ruling("skipped", objection)
        if name := may_be_infinite(reading, self.task.views[0].premises):
            return Ruling("skipped", f"it holds if {name} is finite, but {name} may be infinite.")
        if reading.is_forked:
            given += f", read as {to_text(reading.statement)}"
        return Ruling(
            ruling.verdict, f"{ruling.message}{given}.", relies_on=claims_in(reading.used)
        )

    def _frozen(self, reading: ClaimReading) -> str:
        usual = self.readings.get(self.task.views[0])
        varying = varying_under_derivatives(usual) if usual else []
        kept = varying_under_derivatives(reading)
        return next((name.text for name in varying if name not in kept), "")

    def _flattened(self, reading: ClaimReading) -> list[Symbol]:
        """With less context a matrix may pass for a number, of which far more is true."""
        usual = self.readings.get(self.task.views[0])
        scalars = {s.name for s in free_symbols(reading.statement) if not s.shape}
        own = free_symbols(usual.statement) if usual else ()
        return [symbol for symbol in own if symbol.shape and symbol.name in scalars]


def reshaped(usual: ClaimReading, other: ClaimReading) -> str:
    """A symbol that the other reading gives another kind of shape, in words."""
    for key, symbol in other.scope.symbols.items():
        before = usual.scope.symbols.get(key)
        if before and len(before.axes) != len(symbol.axes):
            return f"{symbol.name.text} is {RANKS[len(symbol.axes)]}"
    return ""
