"""Quadrature rules: the double-exponential trapezoid on a line, and Gauss–Hermite."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from math import asinh, prod
from typing import NamedTuple

from mpmath import MPContext

from gdew.oracle.arithmetic import Arithmetic
from gdew.oracle.arrays import Real, Vector, distance, largest
from gdew.oracle.failures import Undecided, Undefined

Line = Callable[[Real], Vector]

_MAX_LEVELS = 8


class Estimate(NamedTuple):
    values: Vector
    error: Real
    scale: Real
    """About the integral of the largest absolute value."""


class Divergent(Undefined):
    """The integrand does not fall off."""


def trapezoid(
    arithmetic: Arithmetic, line: Line, centre: Real, width: Real, reach: float, digits: int
) -> Estimate:
    """∫ line(u) du by the trapezoid rule in t, where u = centre + width · sinh t.

    `line` must have died out by the time that u is `reach` from the centre.
    """
    context, plain = arithmetic.context, arithmetic.plain
    tolerance, limit = context.mpf(10) ** -digits, asinh(reach / float(width))
    weights: Vector = []
    rows: list[Vector] = []
    sizes: Vector = []

    def visit(t: float) -> Real:
        grown = context.exp(t) * width / 2
        shrunk = width * width / (4 * grown)
        rows.append(line(centre + grown - shrunk))
        weights.append(arithmetic.number(grown + shrunk))
        sizes.append((grown + shrunk) * plain(largest(rows[-1])))
        return sizes[-1]

    visit(0)
    step = 0.5
    (high, cut), (low, other_cut) = (
        _tail(visit, sizes, s, limit, tolerance) for s in (step, -step)
    )
    history: list[Vector] = []
    changes: Vector = []
    for _ in range(_MAX_LEVELS):
        factor = arithmetic.number(step)
        values = [factor * arithmetic.dot(weights, column) for column in zip(*rows, strict=True)]
        scale = step * context.fsum(sizes)
        history.append([plain(x) for x in values])
        if len(history) > 1:
            changes.append(distance(history[-1], history[-2]) / (scale or 1))
        error = _error(changes, context)
        if error <= tolerance and (scale or step < 0.02):
            break
        for k in range(int(low / step), int(high / step)):
            visit((k + 0.5) * step)
        step /= 2
    if not scale:
        raise Undecided("an integrand is zero wherever it was sampled")
    return Estimate(values, error * scale + cut + other_cut, scale)


def _tail(
    visit: Callable[[float], Real], sizes: Vector, step: float, limit: float, tolerance: Real
) -> tuple[float, Real]:
    """Walk outwards until the terms are negligible; return how far, and what may be left out."""
    t, last = step, sizes[0]
    while abs(t) < limit:
        try:
            size = visit(t)
        except Divergent:
            raise
        except Undefined:
            # Rounding can put a node just outside an integrand's domain at the very end.
            if last > tolerance**0.3 * max(sizes) or abs(t) < 2:
                raise
            return t - step, last
        if abs(t) >= 2.5 and size <= tolerance * max(sizes) / 100 and size <= last and max(sizes):
            return t, 0
        t, last = t + step, size
        if size > max(sizes[0], 1) * 2**100_000:
            break
    if last > max(sizes) / 10**8:
        raise Divergent("an integral diverges")
    return t - step, last


def _error(changes: Vector, context: MPContext) -> Real:
    """The relative error, given how much each halving of the step changed the sum."""
    if len(changes) < 2:
        return context.inf
    before, last = changes[-2:]
    if last < 1e-6 and last <= before**1.6:
        # The digits nearly double with each halving, as they do for an analytic integrand.
        return last**1.5
    return max(last, before / 2)


@lru_cache(maxsize=64)
def _hermite(count: int, bits: int) -> list[tuple[Real, Real]]:
    """The nodes for the weight e^(−z²/2), each with its weight divided by that."""
    context = MPContext()
    context.prec = bits + 20

    def polynomial(degree: int, z: Real) -> tuple[Real, Real]:
        previous, value = 0, 1
        for k in range(degree):
            previous, value = value, z * value - k * previous
        return value, degree * previous

    # The roots are more than 1/√count apart, so a finer grid brackets each of them.
    spacing = 0.25 / count**0.5
    grid = [(k + 0.5) * spacing for k in range(-9 * count, 9 * count)]
    signs = [polynomial(count, z)[0] > 0 for z in grid]
    nodes = []
    for k in range(len(grid) - 1):
        if signs[k] != signs[k + 1]:
            z = context.mpf(grid[k] + spacing / 2)
            for _ in range(bits.bit_length() + 1):
                value, slope = polynomial(count, z)
                z -= value / slope
            weight = context.factorial(count) * context.sqrt(2 * context.pi) / slope**2
            nodes.append((z, weight * context.exp(z * z / 2)))
    return nodes


def gauss_hermite(
    arithmetic: Arithmetic, function: Callable[[Vector], Vector], dimension: int, count: int
) -> tuple[Vector, Real]:
    """The integral of a function like e^(−‖z‖²/2), and that of its largest absolute value."""
    context = arithmetic.context
    rule = [(context.mpf(z), context.mpf(w)) for z, w in _hermite(count, context.prec)]
    weights, rows = [], []
    for nodes in product(rule, repeat=dimension):
        weights.append(prod(weight for _, weight in nodes))
        rows.append(function([z for z, _ in nodes]))
    scale = context.fdot(weights, [arithmetic.plain(largest(row)) for row in rows])
    weights = [arithmetic.number(weight) for weight in weights]
    return [arithmetic.dot(weights, column) for column in zip(*rows, strict=True)], scale
