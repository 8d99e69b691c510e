"""The verdict on one formula.

A formula is confirmed by the first view of its context in which it holds. It is wrong only if it
holds in no view and no reading, and either gdew followed all that the document says of its symbols
or one slip of a sign, factor, power or index explains the failure.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from gdew.errors import NotationError, ShapeError
from gdew.notation.reader.convex import is_centre
from gdew.notation.traversal import free_symbols
from gdew.notes import excuses, repairs
from gdew.notes.clashes import is_sure_clash, misplaced_optimiser
from gdew.notes.findings import Verdict
from gdew.notes.flaws import flaw
from gdew.notes.knowledge import Premise
from gdew.notes.reading import Reading, link_readings, read_declarations
from gdew.notes.spellings import SUBGRADIENT
from gdew.notes.tasks import Setting, Task
from gdew.notes.testing import holds, is_proved, tested
from gdew.notes.transposes import mending_transpose
from gdew.oracle import Finding

_MAX_READINGS = 8
_AS_NATURAL = 0.6
_FAR_FETCHED = 4.0


class Judgement(NamedTuple):
    verdict: Verdict
    message: str
    repair: str = ""
    needs: str = ""
    suspect: bool = False
    relies_on: tuple[int, ...] = ()
    """The earlier claims that it was confirmed from."""
    is_explained: bool = False
    """Whether a wrong formula is one slip away from a true one."""


class _Failure:
    def __init__(
        self, setting: Setting, reading: Reading, finding: Finding, others: Iterator[Reading]
    ) -> None:
        self.setting, self.reading, self.finding, self._others = setting, reading, finding, others

    @cached_property
    def others(self) -> list[Reading]:
        same = (self.reading.statement, self.reading.scope)
        different = (each for each in self._others if (each.statement, each.scope) != same)
        return list(islice((each for each in different if not flaw(each)), _MAX_READINGS))


def judge(task: Task) -> Judgement:
    if task.role == "left out":
        return Judgement("skipped", task.note)
    if task.role == "definition":
        return _definition(task)
    judgement = _Trial(task).judgement()
    if task.role == "unless it holds" and judgement.verdict == "skipped":
        return Judgement("definition", f"taken as {task.note}, since it is not seen to follow.")
    return judgement


def _definition(task: Task) -> Judgement:
    if not task.declares:
        return Judgement("definition", f"{task.note}.")
    premises = task.settings[0].premises if task.settings else ()
    try:
        read_declarations(task.declares, premises)
    except NotationError as error:
        if isinstance(error, ShapeError) and is_sure_clash(task, error, premises):
            return Judgement("wrong", error.reason)
        return Judgement(
            "definition", f"{task.note}, whose shapes were not checked: {error.reason}"
        )
    return Judgement("definition", f"{task.note}; its shapes agree.")


class _Trial:
    def __init__(self, task: Task) -> None:
        self.task, self.firm = task, task.settings[0].premises
        self.failures: list[_Failure] = []
        self.obstacles: list[str] = []
        self.clashes: list[ShapeError] = []

    def judgement(self) -> Judgement:
        for setting in self.task.settings:
            if verdict := self._within(setting):
                return verdict
            if self.obstacles and "too long" in self.obstacles[-1]:
                break
        if self.obstacles or any(failure.reading.unread for failure in self.failures):
            if verdict := self._without_context():
                return verdict
        if len(self.clashes) == len(self.task.settings):
            if is_sure_clash(self.task, self.clashes[0], self.firm):
                return _wrong(self.clashes[0].reason, mending_transpose(self.task, self.firm))
        if not self.failures:
            return Judgement("skipped", self.obstacles[0])
        stated = [failure for failure in self.failures if failure.setting.is_stated]
        failure = stated[-1] if stated else self.failures[0]
        return self._natural_reading(failure) or self._failed(failure)

    def _within(self, setting: Setting) -> Judgement | None:
        try:
            found = link_readings(self.task.link, setting.premises)
            reading = next(found)
        except NotationError as error:
            self.clashes += [error] if isinstance(error, ShapeError) else []
            self.obstacles.append(error.reason)
            return None
        if reason := flaw(reading):
            self.obstacles.append(reason)
            return None
        finding = tested(reading, self.task)
        if finding.outcome == "holds":
            return self._confirmed(setting, reading, finding)
        mismatch = misplaced_optimiser(reading)
        if mismatch and not (self.task.hedge or self.task.doubt):
            return Judgement("wrong", f"shapes disagree: {mismatch}.")
        if finding.outcome == "fails":
            self.failures.append(_Failure(setting, reading, finding, found))
        else:
            self.obstacles.append(f"gdew could not test it: {finding.reason}.")
        return None

    def _without_context(self) -> Judgement | None:
        """An identity needs no definitions, so one that gdew stumbles over need not stop it."""
        for setting in self.task.fallbacks:
            try:
                reading = next(link_readings(self.task.link, setting.premises))
            except NotationError:
                continue
            if flaw(reading) or any(excuses.reshaped(f.reading, reading) for f in self.failures):
                continue
            if (finding := tested(reading, self.task)).outcome == "holds":
                return self._confirmed(setting, reading, finding)
        return None

    def _natural_reading(self, failure: _Failure) -> Judgement | None:
        """A confirmation under a reading of the notation that is about as usual as the first."""
        for reading in failure.others:
            if reading.strain < _AS_NATURAL and not excuses.reshaped(failure.reading, reading):
                if (finding := tested(reading, self.task)).outcome == "holds":
                    return self._confirmed(failure.setting, reading, finding)
        return None

    def _confirmed(self, setting: Setting, reading: Reading, finding: Finding) -> Judgement:
        extra = [premise for premise in reading.used if premise not in self.firm]
        given = f", given {_listed(extra)}" if extra else ""
        if not setting.confirms:
            return Judgement("skipped", f"it holds{given}, which may not be meant to apply here.")
        if reading.is_transposed:
            return Judgement("skipped", "it holds, but one side is a row and the other a column.")
        claims = tuple(premise.claim for premise in reading.used if premise.claim is not None)
        if stand_ins := _stand_ins(reading):
            return Judgement("tested", f"{finding.reason}{given}{stand_ins}.", relies_on=claims)
        if is_proved(reading):
            message = f"both sides have the same normal form{given}."
            return Judgement("proved", message, relies_on=claims)
        return Judgement("tested", f"{finding.reason}{given}.", relies_on=claims)

    def _failed(self, failure: _Failure) -> Judgement:
        task, reading, finding = self.task, failure.reading, failure.finding
        lack = excuses.lacking(reading)
        if not task.hedge and (change := excuses.alteration(task, reading)):
            return self._despite(change)
        reason = task.hedge or excuses.inexactness(task, reading, finding)
        reason = reason or excuses.notation(task, reading)
        repair = None
        if not reason:
            obstacle = "".join(self.obstacles[:1]).rstrip(".")
            doubt = task.doubt or obstacle or excuses.doubt(task, reading, lack)
            repair = repairs.numerical(task, reading, finding, only_slips=bool(doubt))
            if not (repair and repair.is_telling):
                reason = doubt or excuses.assumption_like(task, reading)
        if reason:
            return _excused(reason, needs=lack.declaration if lack else "")
        tried = (excuses.at_the_start, excuses.as_labels, excuses.held_fixed)
        found = filter(None, (excuse(task, reading) for excuse in tried))
        if excuse := self._unusual_reading() or next(found, ""):
            return Judgement("skipped", excuse)
        simpler = tested(reading, task, shrink=True)
        evidence = simpler.reason if simpler.outcome == "fails" else finding.reason
        return _wrong(f"{evidence}{_stand_ins(reading)}.", repair)

    def _despite(self, change: str) -> Judgement:
        """Only a slip that shows without the definitions that may have changed is still wrong."""
        unsettled = dict(self.task.unsettled)
        settings = tuple(
            replace(setting, premises=tuple(p for p in setting.premises if p not in unsettled))
            for setting in self.task.settings
        )
        task = replace(self.task, settings=settings, fallbacks=(), unsettled=(), doubt=change)
        judgement = _Trial(task).judgement()
        return judgement if judgement.verdict == "wrong" else _excused(change)

    def _unusual_reading(self) -> str:
        for failure in self.failures:
            for reading in failure.others:
                if reading.strain <= _FAR_FETCHED and holds(reading, self.task):
                    reshaped = excuses.reshaped(failure.reading, reading)
                    return f"it holds only if {reshaped or 'its notation is read unusually'}."
        return ""


def _excused(reason: str, needs: str = "") -> Judgement:
    message = f"it does not follow from what gdew read, but {reason}."
    return Judgement("skipped", message, needs=needs, suspect=True)


def _wrong(evidence: str, repair: repairs.Repair | None) -> Judgement:
    if repair is None:
        return Judgement("wrong", evidence)
    message = f"{evidence} Did you mean {repair.hint}?"
    return Judgement("wrong", message, repair.latex, is_explained=repair.is_slip)


def _stand_ins(reading: Reading) -> str:
    """The special cases that were tested in place of the general one."""
    used = (symbol for part in reading.parts for symbol in free_symbols(part))
    sets = dict.fromkeys(s.name._replace(below="").text for s in used if is_centre(s))
    cases = [f"a ball for {name}" for name in sets]
    if any(SUBGRADIENT in premise.text for premise in reading.used):
        cases.append("gradients for subgradients")
    return f", with {' and '.join(cases)}" if cases else ""


def _listed(premises: Iterable[Premise]) -> str:
    lines = sorted({premise.origin.line for premise in premises if premise.origin})
    parts = [f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"] * bool(lines)
    return " and ".join(parts + [premise.text for premise in premises if premise.origin is None])
