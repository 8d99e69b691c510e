"""Roots of sums of powers, as in a p-norm, computed in units of the largest base.

With m = max b, (Σ bᵖ)^q is m^(pq) (Σ (b/m)ᵖ)^q, whose sum lies between 1 and its length. Other
powers of b in the same product take the same unit, so that m drops out of a norm's gradient.
"""

from functools import lru_cache
from typing import NamedTuple

from gdew.numeric.form.algebra import Product, factors, nonnegative, positive, simplified
from gdew.numeric.form.terms import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Term,
    bind,
    div,
    make,
    map_parts,
    mul,
    neg,
    power,
    substitute,
    total,
    value_of,
    where,
)


class PowerSum(NamedTuple):
    """scale · Σ weight · base^order, over `position`."""

    scale: Term
    position: Term
    weight: Term
    base: Term
    order: Term

    @property
    def unit(self) -> Term:
        """The largest base that counts, or 1 if that is 0."""
        peak = bind("largest", [self.position], self._counted)
        return peak if positive(self._counted) else where(make(">", peak, ZERO), peak, ONE)

    @property
    def in_units(self) -> Term:
        share = power(div(self._counted, self.unit), self.order)
        return mul(self.scale, total(self.position, mul(self.weight, share)))

    @property
    def _counted(self) -> Term:
        if positive(self.weight):
            return self.base
        return where(make("!=", self.weight, ZERO), self.base, ZERO)


def power_sum(term: Term) -> PowerSum | None:
    """`term` as a sum of powers of one order. Squares are left to the faster `norm`."""
    negative, above, below = factors(term)
    sums = [factor for factor in above if factor.op == "sum"]
    if len(sums) != 1:
        return None
    (index,), parts = sums[0].bound, factors(sums[0].body)
    powers = [f for f in parts.above if f.op == "pow" and index in f.body.free]
    if len(powers) != 1:
        return None
    base, order = powers[0].args
    if not nonnegative(base) and nonnegative(powers[0]):  # An even power.
        base = make("abs", base)
    if order is TWO or order.free or not positive(order) or not nonnegative(base):
        return None
    above.remove(sums[0])
    parts.above.remove(powers[0])
    return PowerSum(Product(negative, above, below).term, index, parts.term, base, order)


def _as_power(term: Term) -> tuple[Term, Term]:
    """A base and an exponent, with (bᵖ)^q as b^(pq) where b cannot be negative."""
    if term.op not in ("pow", "sqrt"):
        return term, ONE
    exponent = term.args[1] if term.op == "pow" else HALF
    base, inner = _as_power(term.body)
    return (base, simplified(mul(inner, exponent))) if nonnegative(base) else (term.body, exponent)


@lru_cache(maxsize=1 << 12)
def rescaled(term: Term) -> Term:
    """`term` with each root of a sum of powers in units of the largest base."""
    if term.op not in ("mul", "div", "pow", "sqrt"):
        return map_parts(term, rescaled)
    negative, above, below = factors(term)
    powers = [_as_power(factor) for factor in above]
    powers += [(base, neg(exponent)) for base, exponent in map(_as_power, below)]
    roots = (power_sum(base) for base, exponent in powers if not _is_whole(exponent))
    if not (found := next(filter(None, roots), None)):
        return map_parts(term, rescaled)
    parts, degrees = [], []
    for base, exponent in powers:
        if (same := power_sum(base)) and same.unit is found.unit:
            base, degree = same.in_units, mul(same.order, exponent)
        elif _is_coordinate(base, found) and not exponent.free:
            base, degree = div(base, found.unit), exponent
        else:
            base, degree = rescaled(base), ZERO
        parts.append(_raised(base, exponent))
        degrees.append(degree)
    product = factors(mul(_raised(found.unit, simplified(*degrees)), *parts)).term
    return neg(product) if negative else product


def _is_whole(exponent: Term) -> bool:
    value = value_of(exponent)
    return value is not None and value.denominator == 1


def _is_coordinate(term: Term, powers: PowerSum) -> bool:
    """Whether `term` is the sum's base, or its signed form, at some position."""
    signed = [powers.base.body] if powers.base.op == "abs" else []
    return any(
        substitute(base, {powers.position: index}) is term
        for base in (powers.base, *signed)
        for index in term.free
        if index.size is powers.position.size
    )


def _raised(base: Term, exponent: Term) -> Term:
    if exponent.op == "neg":
        return div(ONE, _raised(base, exponent.body))
    return ONE if exponent is ZERO else power(base, exponent)
