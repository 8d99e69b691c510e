"""Integrals over boxes and the simplex, each by the first rule that suits its integrand."""

import random
from collections.abc import Callable, Iterator
from itertools import pairwise
from math import prod

from gdew.notation import expression as node
from gdew.notation.build import add, constant_value, mul, neg
from gdew.notation.expression import Box, Expr, Integral, Symbol
from gdew.notation.traversal import depends_on, free_symbols, walk
from gdew.oracle import linear
from gdew.oracle.arrays import Real, Value, Vector, distance, flat, largest, shaped
from gdew.oracle.charts import Chart
from gdew.oracle.failures import NoValue, Undecided
from gdew.oracle.machine import Cell, Code, Site
from gdew.oracle.newton import Minimum, Unbounded, minimise
from gdew.oracle.quadrature import Divergent, Estimate, gauss_hermite
from gdew.oracle.regions import Axis, Region

_MAX_NODES = 5000
_NESTED_DIGITS = 12
_KINKS = ("abs", "sign", "step", "floor", "ceil", "max", "min")


def integral(expr: Integral, site: Site) -> Code:
    return _Integral(expr, site).value


def _exponents(expr: Expr, variable: Symbol) -> Iterator[Expr]:
    """The logarithms of the exponential factors of `expr`, which say where its mass lies."""
    if expr.shape and not isinstance(expr, node.Mul | node.Div | node.Named | node.Neg):
        return
    match expr:
        case _ if not depends_on(expr, variable):
            return
        case node.Apply("exp", (exponent,)):
            yield exponent
        case node.Mul(factors):
            for factor in factors:
                yield from _exponents(factor, variable)
        case node.Div(numerator, denominator):
            yield from _exponents(numerator, variable)
            yield from map(neg, _exponents(denominator, variable))
        case node.Named(_, inner, _) | node.Neg(inner):
            yield from _exponents(inner, variable)
        case node.Power(base, exponent) if not depends_on(exponent, variable):
            yield from (mul(exponent, each) for each in _exponents(base, variable))
        case node.Reduce("prod", index, over, body):
            yield from (
                node.Reduce("sum", index, over, each) for each in _exponents(body, variable)
            )


def _switches(expr: Expr, variable: Symbol) -> Iterator[Expr]:
    """For each kink or jump of `expr`, something that changes sign there."""
    for part in walk(expr):
        if not depends_on(part, variable):
            continue
        if isinstance(part, node.Apply) and part.function in _KINKS:
            first, *others = part.arguments
            yield add(first, neg(others[0])) if others else first
        elif isinstance(part, node.Relation) and part.sign not in "∈⊆":
            yield add(part.left, neg(part.right))
        elif isinstance(part, node.Relation) and isinstance(part.right, Box):
            yield from (add(part.left, neg(end)) for end in (part.right.lower, part.right.upper))
        elif isinstance(part, node.Norm) and constant_value(part.order) != 2:
            yield part.operand
        elif isinstance(part, node.Reduce) and part.operation in _KINKS:
            yield part.body


class _Integral:
    def __init__(self, expr: Integral, site: Site) -> None:
        self.expr, self.site = expr, site
        self.arithmetic, self.context = site.arithmetic, site.arithmetic.context
        variable, cell = expr.variable, Cell()
        self.body = site.function_of(variable, cell, expr.body)
        self.sizes, self.result_sizes = site.sizes(variable.axes), site.sizes(expr.axes)
        exponents = list(_exponents(expr.body, variable))
        self.exponent = site.function_of(variable, cell, add(*exponents)) if exponents else None
        switches = list(_switches(expr.body, variable))
        self.kinked = bool(switches)
        visible = {variable, *free_symbols(expr.body)}
        self.switches = [
            site.function_of(variable, cell, switch)
            for switch in switches
            if visible.issuperset(free_symbols(switch))
        ]
        inner = (part for part in walk(expr.body) if isinstance(part, Integral))
        self.nested = any(depends_on(part, variable) for part in inner)
        box = expr.region if isinstance(expr.region, Box) else None
        self.ends = [site.code(end) for end in (box.lower, box.upper)] if box else []

    def value(self) -> Value:
        arithmetic, self.lengths = self.arithmetic, self.sizes()
        stretch, digits = arithmetic.stretch, arithmetic.goal + 2
        ends = [arithmetic.plain(end()) for end in self.ends]
        sign = -1 if ends and ends[0] > ends[1] else 1
        if ends and ends[0] == ends[1]:
            sizes = self.result_sizes()
            return shaped([arithmetic.number(0)] * prod(sizes), sizes)
        try:
            values, error, scale = self._estimate(sorted(ends), digits)
        finally:
            arithmetic.stretch = stretch
        values = self.site.machine.estimated(values, error, scale, "the quadrature")
        return shaped([-x if sign < 0 else x for x in values], self.result_sizes())

    def _at(self, point: Vector, function: Callable[[Value], Value] | None = None) -> Vector:
        argument = shaped([self.arithmetic.number(x) for x in point], self.lengths)
        return flat((function or self.body)(argument))

    def _estimate(self, ends: Vector, digits: int) -> Estimate:
        context, size = self.context, prod(self.lengths)
        whole_space = bool(ends) and not any(map(context.isfinite, ends))
        mode = self._mode(size) if whole_space and self.exponent else None
        best = None
        if mode and not self.kinked:
            best = self._gaussian(mode, digits)
            if size > 2 or best.error <= best.scale * context.mpf(10) ** -digits:
                return best
        if size == 1 and ends:
            return self._pieces(ends, mode, _NESTED_DIGITS if self.nested else digits)
        region = Region(self.arithmetic, [Axis(context, *(ends or (0, 1)))] * (size - (not ends)))
        function = region.pulled_back(self._at, simplex=not ends)
        if not region.axes:
            return Estimate(values := function([]), 0, largest(values))
        if found := self._separated(region, function, digits):
            return found
        if best and best.error <= best.scale * 10.0**-_NESTED_DIGITS:
            return best
        if len(region.axes) > 2 or self.kinked:
            raise Undecided("an integral has too many dimensions for quadrature")
        return self._iterated(region, function, mode)

    def _mode(self, size: int) -> Minimum | None:
        """Where the exponential factors peak, if they have a smooth peak."""
        exponent, plain = self.exponent, self.arithmetic.plain
        chart = Chart(self.arithmetic, size)
        start = chart.inside(random.Random(0), 0.5)
        try:
            mode = minimise(
                self.arithmetic,
                lambda point: -plain(self._at(point, exponent)[0]),
                chart,
                start,
                6 if self.kinked else self.arithmetic.goal + 4,
            )
        except Unbounded:
            if size > 1 and not self.kinked:
                raise Divergent("an integral diverges, or its mass has no centre") from None
            return None
        except NoValue:
            return None
        return mode if mode.factor and mode.error < 1e-5 else None

    def _gaussian(self, mode: Minimum, digits: int) -> Estimate:
        """Gauss–Hermite rules of growing order, in the coordinates that make the peak round."""
        arithmetic, size, factor = self.arithmetic, len(mode.point), mode.factor or []
        volume = 1 / prod(row[-1] for row in factor)

        def whitened(z: Vector) -> Vector:
            offsets = linear.backward(arithmetic, factor, z)
            return self._at([x + offset for x, offset in zip(mode.point, offsets, strict=True)])

        values: Vector = []
        error, scale = self.context.inf, self.context.one
        for count in (2, 3, 4, 5) + ((8, 12, 20, 32) if size > 1 else ()):
            if count**size > _MAX_NODES or error <= scale * self.context.mpf(10) ** -digits:
                break
            before = values
            values, scale = gauss_hermite(arithmetic, whitened, size, count)
            if before and scale:
                error = 4 * arithmetic.plain(distance(before, values))
        scaled = [arithmetic.number(volume) * x for x in values]
        return Estimate(scaled, error * volume, scale * volume)

    def _pieces(self, ends: Vector, mode: Minimum | None, digits: int) -> Estimate:
        """A one-dimensional integral, cut at the integrand's kinks."""
        whole = Axis(self.context, *ends)
        roots = [
            root
            for switch in self.switches
            for root in whole.roots(lambda x: self._at([x], switch))  # noqa: B023
        ]
        cuts = sorted({*ends, *roots})
        parts = []
        for lower, upper in pairwise(cuts):
            region = Region(self.arithmetic, [Axis(self.context, lower, upper)])
            function = region.pulled_back(self._at)
            peak = _peak(mode, 0) if mode and not roots else None
            parts.append(
                region.along(0, lambda u, f=function: f([u]), digits, peak, vanishing=bool(roots))
            )
        columns = zip(*(part.values for part in parts), strict=True)
        values = [self.arithmetic.total(column) for column in columns]
        return Estimate(values, sum(p.error for p in parts), sum(p.scale for p in parts))

    def _separated(
        self, region: Region, function: Callable[[Vector], Vector], digits: int
    ) -> Estimate | None:
        """The product of one integral for each axis, if every output is seen to factorise."""
        rng, context, count = random.Random(0), self.context, len(region.axes)
        base, *trials = ([context.mpf(rng.uniform(-2, 2)) for _ in range(count)] for _ in range(5))
        middle = function(base)

        def ratios(axis: int, u: Real) -> Vector:
            values = function([*base[:axis], u, *base[axis + 1 :]])
            return [x / m for x, m in zip(values, middle, strict=True)]

        def joined(factors: list[Vector]) -> Vector:
            return [prod(column) for column in zip(middle, *factors, strict=True)]

        if not all(middle) or (self.kinked and count > 1):
            return None
        for trial in trials:
            pairs = zip(
                joined([ratios(*each) for each in enumerate(trial)]), function(trial), strict=True
            )
            if any(abs(a - b) > abs(b) * context.mpf(10) ** -digits for a, b in pairs):
                return None
        parts = [region.along(i, lambda u, i=i: ratios(i, u), digits) for i in range(count)]  # type: ignore[misc]
        scale = largest(middle) * prod(part.scale for part in parts)
        error = scale * sum(part.error / part.scale for part in parts)
        return Estimate(joined([part.values for part in parts]), error, scale)

    def _iterated(
        self, region: Region, function: Callable[[Vector], Vector], mode: Minimum | None
    ) -> Estimate:
        errors = []

        def inner(u: Real) -> Vector:
            peak = _peak(mode, 1) if mode else None
            found = region.along(
                1, lambda v: function([u, v]), _NESTED_DIGITS, peak, vanishing=True
            )
            errors.append(found.error)
            return found.values

        outer = region.along(0, inner, _NESTED_DIGITS, _peak(mode, 0) if mode else None)
        floor = outer.scale * 10.0**-_NESTED_DIGITS
        return outer._replace(error=outer.error + max(errors) + floor)


def _peak(mode: Minimum, axis: int) -> tuple[Real, Real]:
    """The centre and the width of the mass along one axis."""
    assert mode.factor
    return mode.point[axis], 4 / mode.factor[axis][axis]
