"""Intervals, boxes and the simplex as images of the whole space, for quadrature."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from mpmath import MPContext

from gdew.oracle.arithmetic import Arithmetic
from gdew.oracle.arrays import Real, Vector, largest
from gdew.oracle.failures import NoValue
from gdew.oracle.quadrature import Estimate, Line, trapezoid

_LOG_REACH = 20_000.0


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

    def roots(self, function: Callable[[Real], Vector]) -> Iterator[Real]:
        """The points where an output changes sign, by bisection between those of a grid."""
        steps = (self.context.mpf(k) / 8 + 0.01 for k in range(-96, 97))
        grid = [self.place(u if any(self.finite) else self.context.sinh(u))[0] for u in steps]
        signs = [[value > 0 for value in function(x)] for x in grid]
        for (left, before), (right, after) in pairwise(zip(grid, signs, strict=True)):
            for output in (k for k, sign in enumerate(before) if sign != after[k]):
                low, high = left, right
                for _ in range(self.context.prec):
                    middle = (low + high) / 2
                    same = (function(middle)[output] > 0) == before[output]
                    low, high = (middle, high) if same else (low, middle)
                # Rounded, the same root found twice makes one cut.
                yield self.context.ldexp(
                    self.context.nint(self.context.ldexp(low, self.context.prec - 24)),
                    24 - self.context.prec,
                )


class Region:
    """A product of intervals."""

    def __init__(self, arithmetic: Arithmetic, axes: Sequence[Axis]) -> None:
        self.arithmetic, self.axes = arithmetic, axes

    def pulled_back(
        self, integrand: Callable[[Vector], Vector], *, simplex: bool = False
    ) -> Callable[[Vector], Vector]:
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
        line: Line,
        digits: int,
        peak: tuple[Real, Real] | None = None,
        *,
        vanishing: bool = False,
    ) -> Estimate:
        """The integral along one axis, centred on `peak` or on the largest value of a scan.

        If the integrand may be `vanishing`, a scan that finds only zeros settles it.
        """
        interval, context = self.axes[axis], self.arithmetic.context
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
