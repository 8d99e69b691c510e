"""Solving the equations among the facts by Newton's method, moving few numbers."""

from fractions import Fraction

from gdew.notation.expression import Integral, Optimum, Relation
from gdew.notation.text import to_text
from gdew.notation.traversal import walk
from gdew.oracle import linear
from gdew.oracle.arrays import Vector, flat, largest, mapped
from gdew.oracle.failures import Undecided, Undefined
from gdew.oracle.point import Changes, Point
from gdew.oracle.sampling.draws import exact
from gdew.oracle.sampling.facts import Facts

_MAX_STEPS = 30
_MAX_HALVINGS = 10
_MAX_UNKNOWNS = 120


def with_values(point: Point, changes: Changes, digits: int) -> Point:
    """`point` with values that solve an equation, exactly if they are simple, else to `digits`."""
    numbers = (x for value in changes.values() for x in flat(value) if isinstance(x, Fraction))
    changed = point.changed(changes)
    if any(x.denominator > 10**24 for x in numbers):
        changed.digits = digits
    return changed


class Equations:
    def __init__(self, facts: Facts, point: Point) -> None:
        self.facts, self.point, self.arithmetic = facts, point, facts.evaluator.arithmetic
        space = facts.space
        stated = [each for each in facts.instances(point) if each.sign == "="]
        for equation in stated:
            costly = any(isinstance(part, Optimum | Integral) for part in walk(equation))
            if costly and not facts.meets(point, equation):
                raise Undecided(f"gdew cannot draw points with {to_text(equation)}")
        self.equations = [each for each in stated if self._gaps(point, [each])]
        keys = dict.fromkeys(key for each in self.equations for key in facts.reads(point, each))
        domains = {key: space.domain(key[0]) for key in keys if key[0].role == "value"}
        self.keys = [key for key, own in domains.items() if not (own.integer or own.values)]
        shaping = (key for key in self.keys if domains[key].simplex or domains[key].symmetric)
        self.equations += [r for key in shaping for r in space.declarations(key) if r.sign in "=∈"]

    def solved(self) -> Point | None:
        arithmetic, digits = self.facts.at(self.point).arithmetic, self.facts.digits
        entries = [arithmetic.number(x) for key in self.keys for x in flat(self.point[key])]
        residual = self._residual(entries) if 0 < len(entries) <= _MAX_UNKNOWNS else []
        for _ in range(_MAX_STEPS):
            if not residual:
                break
            if largest(residual) <= arithmetic.context.mpf(10) ** -digits:
                values = self._values([exact(x, digits) for x in entries])
                return with_values(self.point, values, digits)
            entries, residual = self._improved(entries, residual)
        return None

    def _values(self, entries: Vector) -> Changes:
        rest = iter(entries)
        return {key: mapped(lambda _: next(rest), self.point[key]) for key in self.keys}

    def _gaps(self, point: Point, equations: list[Relation]) -> Vector:
        """The equations' gaps; none if one has no value."""
        evaluator = self.facts.at(point)
        try:
            return [g.value for each in equations for g in evaluator.gaps(each) if g.need == "zero"]
        except Undefined:
            return []

    def _residual(self, entries: Vector) -> Vector:
        return self._gaps(self.point.changed(self._values(entries)), self.equations)

    def _improved(self, entries: Vector, residual: Vector) -> tuple[Vector, Vector]:
        """A damped step and its residual, which is empty if no step helps."""
        arithmetic = self.arithmetic
        width = arithmetic.context.mpf(10) ** -(self.facts.digits // 2)
        nudged = ([*entries[:i], x + width, *entries[i + 1 :]] for i, x in enumerate(entries))
        columns = [self._residual(each) for each in nudged]
        if not all(columns):
            return entries, []
        rows = [
            [*((column[k] - r) / width for column in columns), r] for k, r in enumerate(residual)
        ]
        with arithmetic.tolerating(width * 10**10):
            rows, pivots, _ = linear.eliminate(arithmetic, rows, len(entries))
        step, before = {j: rows[i][-1] for i, j in pivots}, arithmetic.dot(residual, residual)
        for halvings in range(_MAX_HALVINGS):
            moved = [x - step[j] / 2**halvings if j in step else x for j, x in enumerate(entries)]
            smaller = self._residual(moved)
            if smaller and arithmetic.dot(smaller, smaller) < before:
                return moved, smaller
        return entries, []
