"""The reference for a formula's function, such as a gradient, and inputs for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import gmpy2
import numpy as np

from gdew.derive.derivation import Derivation
from gdew.errors import GdewError
from gdew.notation.build import constant_value, shifted
from gdew.notation.expression import ZERO, Expr, Integral, Member, Symbol
from gdew.notation.scope import Definition, Domain, Scope
from gdew.notation.signature import signature
from gdew.notation.traversal import walk
from gdew.oracle import Evaluator, NoValue, Point, Sampler
from gdew.oracle.arrays import flat, sizes_of
from gdew.verify.adapters import Arguments
from gdew.verify.arithmetic import BallEvaluator, instrumented
from gdew.verify.balls import Ball
from gdew.verify.forms import is_closed
from gdew.verify.judgement import Judgement, Output, decides, first_miss, outside
from gdew.verify.recipes import random_recipes
from gdew.verify.settings import Precision, Settings
from gdew.verify.slots import Conditions, Slot, values_of

_UNKNOWN_LENGTH = ZERO


def formula_slots(exprs: Sequence[Expr], scope: Scope, names: Mapping[Expr, str]) -> list[Slot]:
    """An argument for each input of `exprs`, and for each size that no shape shows."""
    found, slots = signature(exprs, scope), []
    subjects: list[Symbol | Member] = [*found.inputs, *found.starts]
    for subject in subjects:
        symbol = subject.family if isinstance(subject, Member) else subject
        if symbol.role == "function":
            raise GdewError(f"{symbol.name.text} has no definition, so no code can be checked.")
        axes, first = subject.axes, found.first_index.get(symbol, 1)
        if subject == symbol and symbol.arity:
            last = found.last_index.get(symbol)
            rows = shifted(last, 1 - first) if last else _UNKNOWN_LENGTH
            axes = (rows, *[_UNKNOWN_LENGTH] * (symbol.arity - 1), *axes)
        axes += (_UNKNOWN_LENGTH,) * (symbol.role == "set")
        name, domain = names.get(subject, symbol.name.identifier), scope.domain(symbol)
        slots.append(Slot(name=name, subject=subject, axes=axes, domain=domain, first_index=first))
    shown = {axis for slot in slots for axis in slot.axes}
    for size in found.sizes:
        if size in names or size not in shown:
            whole = replace(scope.domain(size), integer=True)
            name = names.get(size, size.name.identifier)
            slots.append(Slot(name=name, subject=size, axes=(), domain=whole))
    return slots


class FormulaReference:
    """An entry is right if it lies in the ball of the result, or of a line of its derivation."""

    def __init__(self, derivation: Derivation, slots: Sequence[Slot], precision: Precision) -> None:
        self.derivation, self.slots, self.precision = derivation, slots, precision
        scope, result = derivation.scope, derivation.result
        self.conditions = Conditions(slots, scope, precision)
        marked = tuple(
            Definition(target, instrumented(value)) for target, value in scope.definitions
        )
        integrates = any(isinstance(node, Integral) for node in walk(result))
        scope = replace(scope, definitions=marked)
        self.evaluator = BallEvaluator(scope, precision, integrates=integrates)
        self.result = instrumented(result)

    @cached_property
    def forms(self) -> list[Expr]:
        steps = (step.statement for step in self.derivation.steps if not step.given)
        lines = dict.fromkeys((self.derivation.problem, *(s.right for s in steps if s.sign == "=")))
        return [line for line in lines if line.shape == self.result.shape and is_closed(line)]

    def in_precision(self, precision: Precision) -> "FormulaReference":
        return FormulaReference(self.derivation, self.slots, precision)

    def shape(self, arguments: Arguments) -> tuple[int, ...]:
        return self.conditions.lengths(self.result.axes, values_of(self.slots, arguments))

    def judge(self, arguments: Arguments, output: Output | None) -> Judgement:
        shape, values = self.shape(arguments), values_of(self.slots, arguments)
        count = int(np.prod(shape))
        self.evaluator.move(values)
        balls = self._balls(self.result)
        if not balls or not decides(balls, self.precision):
            return Judgement(count, count)
        got = [float(ball.centre) for ball in balls] if output is None else output.ravel().tolist()
        wrong = outside(balls, got, self.precision)
        unsure = self.evaluator.arithmetic.wavered
        for other in self._other_balls(balls, values) if wrong else ():
            if decides(other, self.precision):
                wrong &= outside(other, got, self.precision)
            else:
                unsure = unsure or all(gmpy2.is_finite(ball.radius) for ball in other)
        if not wrong or unsure:
            return Judgement(count, count if wrong else 0)
        return Judgement(count, 0, first_miss(0, wrong, balls, got, shape))

    def _balls(self, expr: Expr) -> list[Ball]:
        try:
            return flat(self.evaluator(expr))
        except NoValue:
            return []

    def _other_balls(self, balls: list[Ball], values: Mapping[Expr, Any]) -> Iterator[list[Ball]]:
        for form in self.forms:
            other = self._balls(instrumented(form))
            pairs = zip(other, balls, strict=False)
            if other and all(abs(a.centre - b.centre) <= b.radius for a, b in pairs):
                yield other
        # Code may well find a small sigmoid as 1 − σ, with the error that it has near ½.
        self.evaluator.move(values)
        self.evaluator.arithmetic.flatten_exponentials = True
        if flattened := self._balls(self.result):
            yield [ball.widened(each.radius) for ball, each in zip(balls, flattened, strict=True)]


def formula_inputs(
    reference: FormulaReference, settings: Settings, pinned: Mapping[str, Any]
) -> list[Arguments]:
    """The oracle's points, with the arguments that may grow or shrink at each recipe's scale."""
    derivation, conditions = reference.derivation, reference.conditions
    scope, inputs = derivation.scope, []
    sampler = Sampler([derivation.result, derivation.problem], scope, seed=settings.seed)
    evaluator = Evaluator(scope, digits=20)
    for number, recipe in enumerate(random_recipes(settings)):
        try:
            evaluator.move(point := sampler.draw(number))
            # Values are drawn as they are read, and that shows how long each family must be.
            evaluator(derivation.result)
            plain = {slot.name: _drawn(slot, point, evaluator) for slot in conditions.slots}
        except NoValue:
            continue
        rng = np.random.default_rng([settings.seed, number])
        scaled = {
            slot.name: plain[slot.name] * recipe.scale
            for slot in conditions.slots
            if _is_cone(slot) and recipe.varied and rng.random() < 0.6
        }
        for values in (plain | scaled | dict(pinned), plain | dict(pinned)):
            arguments = {
                s.name: s.cast(values[s.name], settings.precision) for s in conditions.slots
            }
            if conditions.admit(arguments):
                inputs.append(arguments)
                break
    return sorted(inputs, key=lambda arguments: sum(map(np.size, arguments.values())))


def _drawn(slot: Slot, point: Point, evaluator: Evaluator) -> Any:
    symbol = slot.symbol
    if not slot.is_family:
        indices = slot.subject.indices if isinstance(slot.subject, Member) else ()
        value = np.array(point[symbol, tuple(int(constant_value(i) or 0) for i in indices)], float)
        return value - (symbol.role == "set")
    read = [indices for each, indices in point.values if each == symbol]
    firsts = [slot.first_index, *[1] * (symbol.arity - 1)]
    spans = [
        range(first, first + int(evaluator(axis)))
        if axis != _UNKNOWN_LENGTH
        else range(first, max([first, *(indices[at] for indices in read)]) + 1)
        for at, (first, axis) in enumerate(zip(firsts, slot.axes, strict=False))
    ]
    members = [point[symbol, indices] for indices in product(*spans)]
    if not members or len({sizes_of(member) for member in members}) > 1:
        raise NoValue("these members do not make an array")
    array = np.array(members, float).reshape(*map(len, spans), *sizes_of(members[0]))
    return array - (symbol.role == "set")


def _is_cone(slot: Slot) -> bool:
    domain: Domain = slot.domain
    ends = [end.value for end in (domain.lower, domain.upper) if end]
    return not (slot.is_whole or domain.simplex or domain.values) and set(ends) <= {ZERO}
