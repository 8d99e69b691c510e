"""What a subscript or superscript does to a value: index it, transpose it, or raise it."""

import re
from dataclasses import replace

from gdew.notation import build
from gdew.notation.expression import ONE, ZERO, Apply, ArrayFunction, Expr, Member, Power, Symbol
from gdew.notation.names import Name
from gdew.notation.reader import arithmetic
from gdew.notation.reader.context import Context
from gdew.notation.reader.indices import indexed, is_index_letter, read_index, split_indices
from gdew.notation.reader.syntax import Factor, Items, Side, items_of, side_of


def is_transpose(factor: Factor) -> bool:
    return factor.is_word("top") or (factor.name == Name("T") and factor.is_bare)


def with_scripts(context: Context, value: Expr, factor: Factor) -> Expr:
    if factor.sub:
        value = _subscripted(context, value, factor, factor.sub)
    if factor.primes:
        if factor.primes > 1 or not value.shape:
            hint = r"Write a derivative as \frac{d}{dx} or \nabla_x."
            raise context.error(f"gdew cannot tell what this prime means. {hint}", factor)
        value = build.transpose(value)
    if factor.sup:
        value = _superscripted(context, value, factor, factor.sup)
    return Apply("gamma", (build.add(value, ONE),)) if factor.factorial else value


def _subscripted(context: Context, value: Expr, factor: Factor, sub: Items) -> Expr:
    if sub.only and sub.only.text == "+":
        return Apply("max", (value, ZERO))
    indices = [read_index(context, side) for side in split_indices(sub, len(value.axes))]
    return indexed(context, value, indices, factor)


def _superscripted(context: Context, value: Expr, factor: Factor, sup: Items) -> Expr:
    only, factors = sup.only, sup.factors
    if only and only.text in ("dagger", "+"):
        if len(value.axes) == 2:
            return ArrayFunction("pinv", value)
        if only.text == "+":
            return Apply("max", (value, ZERO))
    if only and only.is_word("prime"):
        return with_scripts(context, value, replace(factor, sub=None, sup=None, primes=1))
    if factors and factors[0].kind == "MARK" and factors[0].text == "⊙" and factors[1:]:
        return Power(value, context.scalar(items_of(factors[1:]), "a power"))
    if (flipped := _transposed(context, value, factor, sup.side)) is not None:
        return flipped
    if only and len(value.shape) == 1 and only.is_bare and only.kind == "LETTER":
        costs = {"coordinate": 0.0, "power": 1.0}
        if is_index_letter(context, only) and context.either(factor, costs) == "coordinate":
            return indexed(context, value, [read_index(context, side_of([only]))], factor)
    return arithmetic.raised(context, value, context.value(sup), factor)


def _oddness_of_power(context: Context, base: Expr, mark: Factor) -> float:
    """T is seldom a power unless it also counts something, and hardly ever of a mere letter."""
    count = context.known(mark.name)
    if count and count not in context.scope.sizes | context.scope.guessed:
        return 0.0
    counts = count in context.scope.sizes or re.search(r"_\{?T\b", context.formula)
    return 1.0 if not isinstance(base, Symbol | Member) else 2.0 if counts else 3.0


def _transposed(context: Context, value: Expr, factor: Factor, side: Side | None) -> Expr | None:
    """The value of ^⊤ and ^{−⊤}. On a scalar, T is a power."""
    if side is None or len(side.terms) > 1 or len(side.terms[0].factors) > 1:
        return None
    term = side.terms[0]
    mark = term.factors[0]
    if not is_transpose(mark) or (term.signed and not term.negative):
        return None
    if not value.shape and mark.kind == "LETTER":
        context.strain += _oddness_of_power(context, value, mark)
        if context.either(factor, {"power": 0.0, "transpose": 0.5}) == "power":
            return None
    if term.negative:
        value = arithmetic.raised(context, value, build.number(-1), factor)
    return arithmetic.transposed(context, value)
