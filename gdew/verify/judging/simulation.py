"""The reference for an update rule: runs on balls, compared with the code's round by round."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any, Self, TypeVar

import numpy as np

from gdew.derive.derived import Derived
from gdew.notation.build import constant_value
from gdew.notation.expression import ZERO, Call, Expr, Symbol
from gdew.notation.names import Name
from gdew.notation.scope import Definition
from gdew.notation.traversal import map_children
from gdew.oracle import NoValue
from gdew.oracle.arrays import flat
from gdew.oracle.point import Lambda
from gdew.rules.queries import Query, query_of
from gdew.rules.rule import Update
from gdew.rules.variants import Variant
from gdew.verify.inputs.recipes import Recipe
from gdew.verify.inputs.runs import inputs_from, run_inputs
from gdew.verify.inputs.slots import update_slots
from gdew.verify.inputs.stand_ins import StandIn, stand_ins
from gdew.verify.judging import runs
from gdew.verify.judging.arithmetic import BallEvaluator, as_state, as_weight, instrumented
from gdew.verify.judging.balls import Ball, decides, in_range, narrowed
from gdew.verify.judging.comparison import ComparedRow, Comparison, Output, Reference, Undecidable
from gdew.verify.mathematics.forms import Formulation, formulations
from gdew.verify.results import Input
from gdew.verify.settings import Precision, VerifySettings

_RunKind = TypeVar("_RunKind", bound=runs.FreeRun)

_SAFE_MARGIN = 1000
"""An estimated radius is no bound, so only an output this many radii away is a miss."""


@dataclass(frozen=True, kw_only=True)
class Simulation(Reference):
    """What an update rule returns for any arguments, and how far rounding could move that."""

    update: Update
    forms: Sequence[Formulation] = ()
    formulas: Mapping[str, Lambda] = field(default_factory=dict)
    """For the callables that the code defines itself. The others are given stand-ins."""
    _evaluators: dict[type, BallEvaluator] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, derived: Derived, precision: Precision) -> Self:
        update, scope = derived.update, derived.scope
        assert update is not None
        slots, axes = update_slots(update, scope), (update.round, *update.iterate.axes)
        forms = list(formulations(derived, update))
        return cls(slots, scope, axes, precision, update=update, forms=forms)

    @property
    def positional(self) -> tuple[str, ...]:
        return tuple(slot.name for slot in self.slots[:2])

    @cached_property
    def callables(self) -> Mapping[str, StandIn]:
        return stand_ins([each for each in self.update.queries if each.name not in self.formulas])

    @cached_property
    def _answers(self) -> dict[Expr, Lambda]:
        formulas = {name: each.formula for name, each in self.callables.items()} | {**self.formulas}
        return {
            _callable(query): (own := formulas[query.name])._replace(body=instrumented(own.body))
            for query in self.update.queries
        }

    @property
    def starts_with_an_iterate(self) -> bool:
        return self.slots[0].axes == self.update.iterate.axes

    def edited(self, variant: Variant) -> "Simulation":
        """Another rule with the same arguments, for which this one's forms need not hold."""
        return replace(self, update=variant.update, scope=variant.scope, forms=())

    def inputs(self, settings: VerifySettings) -> list[Input]:
        inputs = run_inputs(self.update, self.conditions, settings)
        if self.update.samples_by_its_state:
            for number, arguments in enumerate(inputs):
                with suppress(NoValue):
                    self._sample(arguments, np.random.default_rng([settings.seed, number]))
        return inputs

    def inputs_from(self, recipes: Iterable[Recipe], settings: VerifySettings) -> list[Input]:
        return inputs_from(recipes, self.update, self.conditions, settings)

    def _sample(self, arguments: Input, rng: np.random.Generator) -> None:
        """Draw each sampled index by its law. A rule may divide by the chance of what comes up."""
        evaluator = self.start(runs.FreeRun, arguments, None).evaluator
        names = {slot.symbol: slot.name for slot in self.slots}
        for t in range(1, self.shape(arguments)[0] + 1):
            for drawn, law in self.update.laws:
                chances = [float(ball.centre) for ball in evaluator(law, ((self.update.round, t),))]
                index = 1 + int(np.searchsorted(np.cumsum(chances)[:-1], rng.random(), "right"))
                arguments[names[drawn.family]][t - 1] = index
                evaluator.put({(drawn.family, (t,)): index})

    def expected(self, arguments: Input) -> Output:
        """The iterates, rounded once. Where the rule has no value they are NaN."""
        shape = self.shape(arguments)
        iterates = np.full((shape[0], prod(shape[1:])), np.nan)
        with suppress(NoValue):
            run = self.start(runs.FreeRun, arguments, None)
            for t in range(1, shape[0] + 1):
                iterates[t - 1] = [float(ball.centre) for ball in run[t]]
        return iterates.reshape(shape)

    def judge(self, arguments: Input, output: Output | None) -> Comparison:
        return _Comparer(self, arguments, output).compare()

    def overflows(self, arguments: Input, output: Output | None, until: int) -> bool:
        run = self.start(runs.WatchedRun, arguments, output)
        with suppress(NoValue):
            run[until]
        return run.overflows

    def start(self, kind: type[_RunKind], arguments: Input, output: Output | None) -> _RunKind:
        """A new run, which ends the last one of its kind: they share their compiled equations."""
        if kind not in self._evaluators:
            self._evaluators[kind] = self._evaluator(marks_states=issubclass(kind, runs.WatchedRun))
        run = kind(self._evaluators[kind], self.update, output, self._answers)
        run.begin(self.slots, arguments)
        return run

    def _evaluator(self, *, marks_states: bool) -> BallEvaluator:
        scope, update = self.scope, self.update
        definitions = [form.iterate for form in self.forms]
        hidden = {each.target.family for each in update.equations} - {update.iterate.family}
        for target, value in scope.definitions:
            domain = scope.domain(target.family)
            if domain.simplex or domain.lower == (ZERO, False):
                value = as_weight(value)
            if marks_states and target.family in hidden:
                value = as_state(value)
            definitions.append(Definition(target, value))
        definitions = [Definition(target, _with_calls(value)) for target, value in definitions]
        values = (definition.value for definition in scope.definitions)
        return BallEvaluator(replace(scope, definitions=tuple(definitions)), self.precision, values)


@dataclass(frozen=True, kw_only=True)
class SharedSimulation(Simulation):
    """For several functions that compute one rule, and so differ at most by rounding.

    They get the same inputs, and the balls that held the first one's output may hold the others'.
    """

    _inputs: dict[VerifySettings, list[Input]] = field(default_factory=dict, init=False)
    _first: dict[int, tuple["_Comparer", Comparison]] = field(default_factory=dict, init=False)
    """By the identity of the arguments, which the comparer keeps alive."""

    def inputs(self, settings: VerifySettings) -> list[Input]:
        if settings not in self._inputs:
            self._inputs[settings] = super().inputs(settings)
        return self._inputs[settings]

    def judge(self, arguments: Input, output: Output | None) -> Comparison:
        if known := self._first.get(id(arguments)):
            first, comparison = known
            if not comparison.miss and first.vouches_for(output):
                return comparison
        comparer = _Comparer(self, arguments, output)
        comparison = comparer.compare()
        self._first.setdefault(id(arguments), (comparer, comparison))
        return comparison


def _callable(query: Query) -> Symbol:
    return Symbol(Name(query.name, "callable"), query.node.shape, role="function")


def _with_calls(expr: Expr) -> Expr:
    """`expr` with a call in place of each query, as the code has it."""
    if query := query_of(expr):
        return Call(_callable(query), tuple(map(_with_calls, (*query.indices, *query.operands))))
    return map_children(expr, _with_calls)


class _Comparer:
    """Compares one output.

    A coordinate is right if it lies in the ball of the anchored step, of another formulation of
    that step, or of the run that never looks at the code, for code that sums from the start.
    """

    def __init__(self, simulation: Simulation, arguments: Input, output: Output | None) -> None:
        self.simulation, self.arguments, self.output = simulation, arguments, output
        self.precision = simulation.precision
        shape: tuple[int, ...] = simulation.shape(arguments) if output is None else output.shape
        self.rounds, self.axes = shape[0], shape[1:]
        self.runs: dict[type, Any] = {}
        self.passed: list[ComparedRow] = []

    def compare(self) -> Comparison:
        width, t = prod(self.axes), 1
        scale = float(np.max(np.abs(self.arguments["start"])))
        with suppress(NoValue, Undecidable):
            for t in range(1, self.rounds + 1):
                row = self._row(t, scale)
                if miss := row.miss(t, self.axes):
                    return Comparison(t * width, 0, miss)
                self.passed.append(row)
                scale = max(map(abs, row.got))
            return Comparison(self.rounds * width)
        # From here on the code's hidden state may be anything, but its output must be a number.
        with suppress(NoValue):
            if found := self._not_a_number(t):
                return found
        return Comparison(self.rounds * width, (self.rounds - t + 1) * width)

    def vouches_for(self, other: Output | None) -> bool:
        """Whether each round of `other` is the one that was compared, or within the same balls."""
        if self.output is None or other is None or other.shape != self.output.shape:
            return False
        rows = other.reshape(self.rounds, -1)
        differing = np.flatnonzero((rows != self.output.reshape(rows.shape)).any(axis=1))
        return all(
            t < len(self.passed) and self.passed[t].holds(rows[t].tolist()) for t in differing
        )

    def _run(self, kind: type[_RunKind]) -> _RunKind:
        if kind not in self.runs:
            run = self.runs[kind] = self.simulation.start(kind, self.arguments, self.output)
            if isinstance(run, runs.EstimatedRun):
                run.guide = self._run(runs.DisturbedRun)
        return self.runs[kind]  # type: ignore[no-any-return]

    def _row(self, t: int, scale: float) -> ComparedRow:
        anchored = self._run(runs.AnchoredRun)
        is_bounded = decides(balls := anchored[t], self.precision, scale)
        if not is_bounded and in_range(balls, self.precision):
            balls = self._run(runs.EstimatedRun)[t]
        if not (is_bounded or decides(balls, self.precision, scale)):
            # No output could be called wrong, but one that has the exact digits is right.
            row = ComparedRow(narrowed(balls, self.precision), anchored.got(t), self.precision)
            is_open = self.output is None or self.precision.is_half
            if row.wrong or is_open or not in_range(balls, self.precision):
                raise Undecidable
            return row
        row = ComparedRow(balls, anchored.got(t), self.precision, scale)
        if row.wrong and not is_bounded:
            row.admit([ball.widened(ball.radius * _SAFE_MARGIN) for ball in balls])
        if row.wrong:
            self._admit_others(row, t)
        if row.wrong and anchored.evaluator.arithmetic.may_differ:
            raise Undecidable
        return row

    def _admit_others(self, row: ComparedRow, t: int) -> None:
        exact = self._run(runs.FreeRun)[t]
        if decides(exact, self.precision, row.scale):
            slack = self._series_error(t)
            row.admit([ball.widened(slack) for ball in exact])
        for form in self.simulation.forms:
            if row.wrong and (balls := self._form(form.iterate.target.family, t)):
                row.admit(balls, as_written=form.is_stated)
        if row.wrong and any(len(each.target.axes) == 2 for each in self.simulation.update.initial):
            row.admit(self._run(runs.InverseKeepingRun)[t])

    def _series_error(self, t: int) -> float:
        """What a geometric series in closed form loses by dividing by 1 − β."""
        slots, arguments = self.simulation.slots, self.arguments
        tops = ((s, constant_value(s.domain.upper.value)) for s in slots if s.domain.upper)
        gaps = [top - arguments[s.name] for s, top in tops if top is not None and not s.axes]
        if not (gaps := [gap for gap in gaps if gap > 0]):
            return 0
        iterates = (
            [float(ball.centre) for ball in each] for each in self._run(runs.FreeRun).iterates[:t]
        )
        # A start that is not an iterate, such as a prior over a grid, may have another size.
        start = [np.ravel(arguments["start"])] if self.simulation.starts_with_an_iterate else []
        length = np.abs(np.diff([*start, *iterates], axis=0)).max(axis=1).sum()
        return float(4 * self.precision.unit * length / min(gaps))

    def _form(self, family: Symbol, t: int) -> list[Ball]:
        """Another form's iterate, or nothing unless that form is true here: claims can be false."""
        free = self._run(runs.FreeRun)
        size = max(abs(ball.centre) for ball in free[t]) * self.precision.unit
        with suppress(NoValue):
            pairs = zip(flat(free.evaluator.member(family, t)), free[t], strict=True)
            if all(abs(a.centre - b.centre) <= min(size, b.radius) for a, b in pairs):
                return flat(self._run(runs.AnchoredRun).evaluator.member(family, t))
        return []

    def _not_a_number(self, since: int) -> Comparison | None:
        """The first output that is not finite, if all that leads up to it is in range."""
        if self.output is None or np.isfinite(self.output).all():
            return None
        last = 1 + int(np.argwhere(~np.isfinite(self.output))[0][0])
        run = self._run(runs.WatchedRun)
        if not all(in_range(run[t], self.precision) for t in range(since, last + 1)):
            return None
        miss = ComparedRow(run[last], run.got(last), self.precision).not_a_number(last, self.axes)
        if miss is None or run.overflows or run.evaluator.arithmetic.may_differ:
            return None
        return Comparison(last * prod(self.axes), 0, miss)
