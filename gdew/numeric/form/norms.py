"""Norms, as folds over every coordinate of an array."""

from collections.abc import Sequence

from gdew.numeric.form.terms import INFINITY, ONE, TWO, ZERO, Term, bind, div, make, power


def folded(fold: str, indices: Sequence[Term], body: Term) -> Term:
    for index in reversed(indices):
        body = bind(fold, [index], body)
    return body


def sum_of_powers(operand: Term, order: Term) -> Term:
    size = operand.body if order is TWO else make("abs", operand.body)
    return folded("sum", operand.bound, power(size, order))


def norm(operand: Term, order: Term) -> Term:
    size = make("abs", operand.body)
    if not operand.bound:
        return size
    if order is TWO:
        return folded("norm", operand.bound, operand.body)
    if order is INFINITY:
        return folded("largest", operand.bound, size)
    if order is ZERO:
        return folded("sum", operand.bound, make("step", size))
    return power(sum_of_powers(operand, order), div(ONE, order))
