"""The nodes and weights of Gauss's rules, to any precision."""

from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from math import cos, pi

from mpmath import MPContext

from gdew.oracle.arrays import Real

Rule = list[tuple[Real, Real]]


def hermite(context: MPContext, count: int) -> Rule:
    """For ∫ f(z) dz over the whole line, where f is a polynomial times e^(−z²/2)."""
    return _converted(context, _hermite, count)


def legendre(context: MPContext, count: int) -> Rule:
    """For an interval, in the coordinate u = logit x that runs over the whole line."""
    return _converted(context, _legendre, count)


def _converted(context: MPContext, rule: Callable[[int, int], Rule], count: int) -> Rule:
    bits = 128 * (context.prec // 128 + 2)
    return [(context.mpf(node), context.mpf(weight)) for node, weight in rule(count, bits)]


@cache
def _context(bits: int) -> MPContext:
    context = MPContext()
    context.prec = bits
    return context


@lru_cache(maxsize=64)
def _hermite(count: int, bits: int) -> Rule:
    context = _context(bits)
    rule = _gauss([context.mpf(k) for k in range(count)], 2 * count**0.5, bits)
    return [(z, share * context.sqrt(2 * context.pi * context.exp(z * z))) for z, share in rule]


@lru_cache(maxsize=64)
def _legendre(count: int, bits: int) -> Rule:
    context = _context(bits)
    rule = _gauss([context.mpf(k * k) / (4 * k * k - 1) for k in range(count)], 1, bits)
    return [(2 * context.atanh(z), 4 * share / (1 - z * z)) for z, share in rule]


def _gauss(betas: list[Real], radius: float, bits: int) -> Rule:
    """The roots, within ±`radius`, of the last of pₖ₊₁ = z pₖ − βₖ pₖ₋₁, with weights of sum 1."""
    context, count, rough = _context(bits), len(betas), [float(beta) for beta in betas]
    grid = [radius * cos(pi * (k + 0.5) / (8 * count)) for k in range(4 * count)]
    signs = [_polynomial(rough, z)[0] > 0 for z in grid]
    brackets = pairwise(zip(grid, signs, strict=True))
    roots = [(a + b) / 2 for (a, left), (b, right) in brackets if left != right]
    norm, rule = context.fprod(betas[1:]), []
    for z in roots + [0.0] * (count % 2):
        z = context.mpf(_polished(rough, z, 5))
        z = _polished(betas, z, (bits // 40).bit_length())
        _, slope, previous = _polynomial(betas, z)
        rule += [(node, norm / (slope * previous)) for node in {z, -z}]
    return sorted(rule)


def _polished(betas: list[Real], z: Real, steps: int) -> Real:
    for _ in range(steps):
        value, slope, _ = _polynomial(betas, z)
        z -= value / slope
    return z


def _polynomial(betas: list[Real], z: Real) -> tuple[Real, Real, Real]:
    """The last polynomial, its derivative, and the one before it."""
    previous, value, previous_slope, slope = 0, 1, 0, 0
    for beta in betas:
        previous_slope, slope = slope, value + z * slope - beta * previous_slope
        previous, value = value, z * value - beta * previous
    return value, slope, previous
