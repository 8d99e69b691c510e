"""Intervals, boxes and the simplex as images of the whole space, for quadrature."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from math import prod

from mpmath import MPContext

from gdew.oracle.arithmetic import Arithmetic
from gdew.oracle.arrays import Real, Vector, largest
from gdew.oracle.failures import NoValue, Undecided
from gdew.oracle.quadrature import Estimate, trapezoid

Integrand = Callable[[Vector], Vector]
Peak = tuple[Real, Real] | None
"""The centre and the width of the mass along an axis, if known."""

_LOG_REACH = 20_000.0
_MAX_KINKS = 12


class Axis:
    """An interval, with a coordinate u that runs over all the reals."""

    def __init__(self, context: MPContext, lower: Real, upper: Real) -> None:
        self.context, self.lower, self.upper = context, lower, upper
        self.finite = context.isfinite(lower), context.isfinite(upper)

    def place(self, u: Real) -> tuple[Real, Real]:
        """The point at `u`, and its derivative."""
        if not any(self.finite):
            return u, self.context.one
        grown = self.context.exp(u)
        if not all(self.finite):
            return self.lower + grown if self.finite[0] else self.upper - grown, grown
        share = (self.upper - self.lower) / (1 + grown)
        return self.lower + share * grown, share * grown / (1 + grown)

    def extra_digits(self, u: Real) -> int:
        """What it takes to keep the point at `u` apart from the end that it is near."""
        if all(self.finite) and u > 0:
            return int(0.44 * u)
        end = self.lower if self.finite[0] else self.upper
        return int(-0.44 * u) if any(self.finite) and u < 0 and end else 0

    def scan(self) -> Vector:
        """Coordinates that cover the places where something is likely to happen."""
        mpf = self.context.mpf
        if any(self.finite):
            return [mpf(k) + 0.0625 for k in range(-8, 9, 1 + all(self.finite))]
        return [self.context.sinh(mpf(k) / 2 + 0.0625) for k in range(-10, 11)]

    def roots(self, function: Integrand) -> Iterator[Real]:
        """The points where an output changes sign, by bisection between those of a grid."""
        context, grain = self.context, self.context.prec - 24
        steps = (context.mpf(k) / 8 + 0.01 for k in range(-96, 97))
        grid = [self.place(u if any(self.finite) else context.sinh(u))[0] for u in steps]
        signs = [[value > 0 for value in function([x])] for x in grid]
        changes = [
            (left, right, output, sign)
            for (left, before), (right, after) in pairwise(zip(grid, signs, strict=True))
            for output, sign in enumerate(before)
            if sign != after[output]
        ]
        if len(changes) > _MAX_KINKS:
            raise Undecided("an integrand has too many kinks")
        for low, high, output, sign in changes:
            for _ in range(context.prec):
                middle = (low + high) / 2
                low, high = (
                    (middle, high) if (function([middle])[output] > 0) == sign else (low, middle)
                )
            # Rounded, the same root found twice makes one cut.
            yield context.ldexp(context.nint(context.ldexp(low, grain)), -grain)


class Region:
    """A product of intervals."""

    def __init__(self, arithmetic: Arithmetic, axes: Sequence[Axis]) -> None:
        self.arithmetic, self.axes = arithmetic, axes

    def pulled_back(self, integrand: Integrand, *, simplex: bool = False) -> Integrand:
        """The integrand times the volume element, as a function of the coordinates.

        On the simplex, each axis is the share that its coordinate takes of what is left.
        """
        arithmetic, context = self.arithmetic, self.arithmetic.context

        def weighted(us: Vector) -> Vector:
            point, volume, left = [], context.one, context.one
            for axis, u in zip(self.axes, us, strict=True):
                x, slope = axis.place(u)
                if simplex:
                    x, slope, left = left * x, left * slope, left * (1 - x)
                point.append(x)
                volume *= slope
            factor = arithmetic.number(volume)
            return [factor * y for y in integrand([*point, left] if simplex else point)]

        def function(us: Vector) -> Vector:
            extra = sum(axis.extra_digits(u) for axis, u in zip(self.axes, us, strict=True))
            if extra < 4:
                return weighted(us)
            with arithmetic.working(arithmetic.goal + extra):
                return weighted(us)

        return function

    def along(
        self,
        axis: int,
        function: Integrand,
        base: Vector,
        digits: int,
        peak: Peak = None,
        *,
        vanishing: bool = False,
    ) -> Estimate:
        """The integral along one axis through `base`, centred on `peak` or on the top of a scan.

        If the integrand may be `vanishing`, a scan that finds only zeros settles it.
        """
        interval, context = self.axes[axis], self.arithmetic.context

        def line(u: Real) -> Vector:
            return function([*base[:axis], u, *base[axis + 1 :]])

        if peak is None:
            seen = []
            for u in interval.scan():
                with suppress(NoValue):
                    values = line(u)
                    seen.append((self.arithmetic.plain(largest(values)), u, values))
            size, centre, values = max(seen, key=lambda each: each[0], default=(1, context.one, []))
            if vanishing and not size:
                return Estimate(values, 0, 0)
            peak = centre, context.mpf(3 if all(interval.finite) else 1)
        reach = _LOG_REACH if any(interval.finite) else 1e55
        return trapezoid(self.arithmetic, line, *peak, reach, digits)

    def separated(self, function: Integrand, digits: int) -> Estimate | None:
        """The product of one integral for each axis, if every output is seen to factorise."""
        rng, context, axes = random.Random(0), self.arithmetic.context, range(len(self.axes))
        base, *trials = ([context.mpf(rng.uniform(-2, 2)) for _ in axes] for _ in range(5))
        if len(axes) == 1:
            return self.along(0, function, base, digits)
        middle = function(base)

        def ratios(us: Vector) -> Vector:
            return [x / m for x, m in zip(function(us), middle, strict=True)]

        def joined(factors: list[Vector]) -> Vector:
            return [prod(column) for column in zip(middle, *factors, strict=True)]

        def factorises(us: Vector) -> bool:
            guess = joined([ratios([*base[:i], us[i], *base[i + 1 :]]) for i in axes])
            pairs = zip(guess, function(us), strict=True)
            return all(abs(a - b) <= abs(b) * context.mpf(10) ** -digits for a, b in pairs)

        if not all(middle) or not all(map(factorises, trials)):
            return None
        parts = [self.along(i, ratios, base, digits) for i in axes]
        values = joined([part.values for part in parts])
        scale = max(abs(m) for m in middle) * prod(part.scale for part in parts)
        return Estimate(values, scale * sum(part.error / part.scale for part in parts), scale)

    def iterated(self, function: Integrand, digits: int, peaks: Sequence[Peak]) -> Estimate:
        """The integral over two axes, one inside the other."""
        errors = []

        def inner(us: Vector) -> Vector:
            found = self.along(1, function, us, digits, peaks[1], vanishing=True)
            errors.append(found.error)
            return found.values

        outer = self.along(0, inner, [0, 0], digits, peaks[0])
        return outer._replace(error=outer.error + max(errors) + outer.scale * 10.0**-digits)
