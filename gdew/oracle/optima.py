"""Optima by numerical minimisation.

Kinks are rounded, walls get a barrier and constraints a penalty, all of one softness μ. The
minimiser of that smooth problem is then followed as μ falls below the accuracy that is wanted.
"""

import random
from collections.abc import Iterator
from itertools import product
from math import prod

from gdew.notation import expression as node
from gdew.notation.build import constant_value, is_zero, transpose
from gdew.notation.expression import Box, Expr, Listed, Optimum, Relation, Simplex, Symbol
from gdew.notation.traversal import depends_on, walk
from gdew.oracle.arrays import Real, Value, Vector, distance, largest, shaped
from gdew.oracle.charts import Chart, LogChart, SimplexChart, SymmetricChart
from gdew.oracle.failures import NoValue, Undecided, Undefined
from gdew.oracle.machine import Cell, Code, Site
from gdew.oracle.newton import Minimum, Unbounded, height, minimise
from gdew.oracle.relations import gaps, oriented

MAX_VARIABLES = 60
_MAX_CANDIDATES = 4096
_MAX_STAGES = 30


def optimum(expr: Optimum, site: Site) -> Code:
    return _Problem(expr, site).solve


def _jumps(expr: Expr, variable: Symbol) -> bool:
    """Whether `expr` may be discontinuous in a way that hides its optimum from a descent."""
    return any(
        (
            (isinstance(part, node.Apply) and part.function in ("sign", "step", "floor", "ceil"))
            or (isinstance(part, Relation) and part.sign in ("=", "≠", "∈"))
            or (isinstance(part, node.Norm) and is_zero(part.order))
            or (isinstance(part, node.ArrayFunction) and part.function == "rank")
        )
        and depends_on(part, variable)
        for part in walk(expr)
    )


def _needs_positive(expr: Expr, variable: Symbol) -> bool:
    """Whether `expr` takes a logarithm, a root or a reciprocal of something that varies."""

    def argument(part: Expr) -> Expr | None:
        if isinstance(part, node.Apply) and part.function in ("log", "sqrt"):
            return part.arguments[0]
        if isinstance(part, node.Power) and constant_value(part.exponent) not in (1, 2, 3, 4):
            return part.base
        return part.denominator if isinstance(part, node.Div) else None

    return any((inner := argument(part)) and depends_on(inner, variable) for part in walk(expr))


class _Problem:
    def __init__(self, expr: Optimum, site: Site) -> None:
        self.expr, self.site = expr, site
        self.machine, self.arithmetic = site.machine, site.arithmetic
        self.context = site.arithmetic.context
        variable = expr.variable
        self.cell = Cell(softness=self.context.zero)
        self.sign = -1 if expr.kind.endswith("max") else 1
        self.body = site.function_of(variable, self.cell, expr.body)
        self.sizes = site.sizes(variable.axes)
        self.space: Expr | None = None
        self.symmetric = self.definite = False
        self.others = [each for each in expr.constraints if not self._is_space(oriented(each))]
        self.constraints = [gaps(each, site.bind(variable, self.cell)) for each in self.others]
        self.positive = _needs_positive(expr.body, variable)
        sides = [side for each in self.others for side in (each.left, each.right)]
        self.jumps = any(_jumps(part, variable) for part in (expr.body, *sides))

    def _is_space(self, relation: Relation) -> bool:
        """Take in a constraint that a chart can keep."""
        variable, right = self.expr.variable, relation.right
        if relation.left != variable or (self.space and relation.sign != "="):
            return False
        if relation.sign == "∈" and not depends_on(right, variable):
            self.space = right
        elif relation.sign in "≻⪰" and is_zero(right) and len(variable.axes) == 2:
            self.symmetric = self.definite = True
        elif relation.sign == "=" and right == transpose(variable) and not self.space:
            self.symmetric = True
        else:
            return False
        return True

    def solve(self) -> Value:
        stretch, self.lengths = self.arithmetic.stretch, self.sizes()
        if prod(self.lengths) > MAX_VARIABLES:
            raise Undecided(f"gdew optimises numerically over at most {MAX_VARIABLES} variables")
        try:
            point, error = self._enumerate() if isinstance(self.space, Listed) else self._descend()
        finally:
            self.arithmetic.stretch, self.cell.softness = stretch, self.context.zero
        scale = max(largest(point), 1)
        if self.expr.kind.startswith("arg"):
            entries = self.machine.estimated(point, error, scale, "the minimisation")
            return shaped([self.arithmetic.number(+x) for x in entries], self.lengths)
        value = self.sign * self._level(point)
        size = max(abs(value), 1)
        return self.machine.estimated([value], error * size / scale, size, "the minimisation")[0]

    def _level(self, point: Vector) -> Real:
        value = self.body(shaped(point, self.lengths))
        return -value if self.sign < 0 else value

    def _violation(self, point: Vector) -> Real:
        self.cell.set(shaped(point, self.lengths), self.context.prec)
        every = (gap for code in self.constraints for gap in code())
        return max([0, *(abs(g.value) if g.need == "zero" else -g.value for g in every)])

    def _enumerate(self) -> tuple[Vector, Real]:
        assert isinstance(self.space, Listed)
        values = [self.site.code(value)() for value in self.space.values]
        if len(values) ** prod(self.lengths) > _MAX_CANDIDATES:
            raise Undecided("an optimum runs over too many points")
        candidates = map(list, product(values, repeat=prod(self.lengths)))
        allowed = (p for p in candidates if self._violation(p) <= self.arithmetic.epsilon)
        ranked = sorted((self._level(point), point) for point in allowed)
        if not ranked:
            raise Undefined("the constraints cannot all be met")
        (best, point), *rest = ranked
        if rest and rest[0][0] - best <= self.arithmetic.epsilon * abs(best):
            self._refuse_tie()
        return point, 0

    def _refuse_tie(self) -> None:
        if self.expr.kind.startswith("arg"):
            raise Undecided("the optimum is not unique")

    def _charts(self) -> Iterator[Chart]:
        arithmetic, space, size = self.arithmetic, self.space, prod(self.lengths)
        ends: list[Real] = []
        if isinstance(space, Box) and not space.integer:
            ends = [self.site.code(end)() for end in (space.lower, space.upper)]
            if not ends[0] < ends[1]:
                raise Undefined("the set has no interior")
        elif space and not isinstance(space, Simplex):
            raise Undecided("gdew does not optimise numerically over whole numbers")
        simplex = isinstance(space, Simplex)
        if self.positive and (simplex or ends == [0, self.context.inf]):
            yield LogChart(arithmetic, size, simplex=simplex)
        if self.symmetric:
            yield SymmetricChart(arithmetic, self.lengths[0], definite=self.definite)
        else:
            yield SimplexChart(arithmetic, size) if simplex else Chart(arithmetic, size, ends)

    def _descend(self) -> tuple[Vector, Real]:
        if self.jumps or any(each.sign in "≠∈⊆" for each in self.others if _discrete(each)):
            raise Undecided("gdew does not optimise numerically across jumps")
        *first, last = self._charts()
        for chart in first:
            try:
                return self._search(chart, strict=True)
            except NoValue:
                continue
        return self._search(last)

    def _search(self, chart: Chart, *, strict: bool = False) -> tuple[Vector, Real]:
        """The minimiser and its error, after looking for a better one elsewhere."""
        rng, goal = random.Random(0), self.arithmetic.goal
        if not chart.dimension:
            return chart.inside(rng, 1), 0
        found, error = self._follow(chart, self._start(chart, rng, 0.5), goal + 3)
        if strict and error > self.context.mpf(10) ** -goal:
            raise Undecided("the minimisation did not converge")
        self._look_around(chart, found, error, rng)
        if self.machine.doubt or chart.concave:
            found, error = self._restart(chart, found, error, rng)
        if found.factor is None or self._is_flat(chart, found, error):
            self._refuse_tie()
        point = found.point
        if not chart.relative and error < self.context.mpf(10) ** -goal:
            # A coordinate at a kink or a wall must be exactly there, or its sign would be noise.
            marks, near = (self.context.zero, chart.lower, chart.upper), 1000 * error
            point = [next((m for m in marks if abs(x - m) <= near), x) for x in point]
        return point, error

    def _start(self, chart: Chart, rng: random.Random, spread: float) -> Vector:
        self.cell.softness = self.context.one
        for attempt in range(200):
            point = chart.inside(rng, spread * (1 + attempt % 20))
            if height(lambda p: self._smooth(chart, p), point) is not None:
                return point
        raise Undefined("the objective has no value at any point tried")

    def _smooth(self, chart: Chart, point: Vector) -> Real:
        softness, context = self.cell.softness, self.context
        total = softness * chart.barrier(point) if chart.has_walls else 0
        total += self._level(point)
        for gap in (gap for code in self.constraints for gap in code()):
            if gap.need == "zero":
                total += gap.value**2 / (2 * softness)
                continue
            # A barrier on a slack, and a penalty on the slack's distance from the gap.
            root = context.hypot(gap.value, 2 * softness)
            slack = (
                (gap.value + root) / 2 if gap.value > 0 else 2 * softness**2 / (root - gap.value)
            )
            total += (slack - gap.value) ** 2 / (2 * softness) - softness * context.ln(slack)
        if not context.isfinite(total):
            raise Undefined("the objective is not finite")
        return total

    def _follow(
        self, chart: Chart, start: Vector, digits: int, first: int = 0
    ) -> tuple[Minimum, Real]:
        """Follow the minimiser as the softness falls from 10^−`first` to 10^−`digits`."""
        arithmetic, ten = self.arithmetic, self.context.mpf(10)

        def objective(point: Vector) -> Real:
            return self._smooth(chart, point)

        if not (self.constraints or chart.has_walls or self.cell in self.machine.kinked):
            self.cell.softness = self.context.zero
            found = minimise(arithmetic, objective, chart, start, digits)
            return found, max(found.error, ten**-digits) * chart.unit(found.point)
        path: list[tuple[Real, Minimum]] = []
        fineness, stride, error = first, 1, self.context.inf
        for _ in range(_MAX_STAGES):
            with arithmetic.working(3 * fineness + 10):
                self.cell.softness = softness = ten**-fineness
                guess = self._predicted(path, objective) if path else start
                try:
                    found = minimise(arithmetic, objective, chart, guess, fineness + 2, fineness)
                except Unbounded:
                    # A barrier alone can push a variable away, and a weak penalty can let it go.
                    if path or fineness >= 6:
                        raise
                    fineness += 3
                    continue
                unit = chart.unit(found.point)
                if found.error > softness:
                    if not path:
                        raise Undecided("the minimisation did not converge")
                    self.cell.softness = path[-1][0]
                    break
                if path:
                    error = self._path_error(path, found, softness) + softness * unit
                    stride = fineness // 2 if distance(guess, found.point) < softness * unit else 0
                path.append((softness, found))
            if error <= ten**-digits * unit or fineness > digits + 8:
                break
            fineness = min(
                fineness + max(stride, 1 + (fineness > 3)), max(digits + 2, fineness + 2)
            )
        found = path[-1][1]
        if self._violation(found.point) > max(self.cell.softness, ten**-20) ** 0.3:
            raise Undefined("the constraints cannot all be met")
        return found, error

    def _predicted(self, path: list[tuple[Real, Minimum]], objective: object) -> Vector:
        """The polynomial through the last minimisers, at the current softness, if that is lower."""
        last, softness = path[-1][1].point, self.cell.softness
        nodes = [mu for mu, _ in path[-3:]]
        weights = [prod((softness - b) / (a - b) for b in nodes if b != a) for a in nodes]
        columns = zip(*(found.point for _, found in path[-3:]), strict=True)
        guess = [self.context.fdot(weights, column) for column in columns]
        level = height(objective, guess)  # type: ignore[arg-type]
        return guess if level is not None and level <= objective(last) else last  # type: ignore[operator]

    def _path_error(self, path: list[tuple[Real, Minimum]], found: Minimum, softness: Real) -> Real:
        """The distance left, if the minimiser goes on moving like the same power of μ."""
        (before, previous), context = path[-1], self.context
        moved = distance(previous.point, found.point)
        if len(path) < 2 or not moved:
            return moved if len(path) > 1 else context.inf
        earlier = distance(path[-2][1].point, previous.point)
        rate = (
            min(1, context.ln(earlier / moved) / context.ln(path[-2][0] / before)) if earlier else 0
        )
        return 4 * moved * (softness / before) ** rate if rate > 0.2 else context.inf

    def _is_flat(self, chart: Chart, found: Minimum, error: Real) -> bool:
        """Whether the only curvature in some direction is what the softness or rounding put in."""
        if chart.relative or not found.factor:
            return False
        pivots = [row[-1] ** 2 for row in found.factor]
        floor = self.cell.softness**0.6 + self.arithmetic.epsilon * min(max(pivots), 1)
        return bool(min(pivots) < floor)

    def _look_around(self, chart: Chart, found: Minimum, error: Real, rng: random.Random) -> None:
        """Refuse a minimum that a random point beats: it is only local."""
        margin = (abs(found.value) + 1) * error**0.5
        for attempt in range(120 if self.machine.doubt else 6):
            point = chart.inside(rng, (2, 8, 40)[attempt % 3])
            try:
                level = height(lambda p: self._smooth(chart, p), point)
            except Undecided:
                continue
            if level is not None and level < found.value - margin:
                chart.concave = True

    def _restart(
        self, chart: Chart, found: Minimum, error: Real, rng: random.Random
    ) -> tuple[Minimum, Real]:
        """Descend roughly from other points, and refuse if they end elsewhere."""
        softness, ends = self.cell.softness, []
        for spread in (1, 2, 4, 8) * (1 + chart.concave):
            try:
                ends.append(self._follow(chart, self._start(chart, rng, spread), 8, spread // 4)[0])
            except Undecided:
                continue
        self.cell.softness = softness
        for end in ends:
            if distance(end.point, found.point) > 1e-3 * max(largest(found.point), 1):
                if abs(end.value - found.value) > 1e-4 * (abs(found.value) + 1):
                    raise Undecided("the objective has several local optima")
                self._refuse_tie()
        if chart.concave:
            raise Undecided("the objective has several local optima")
        return found, error


def _discrete(relation: Relation) -> bool:
    space = relation.right
    return relation.sign == "≠" or not (
        isinstance(space, Simplex | Box) and not getattr(space, "integer", False)
    )
