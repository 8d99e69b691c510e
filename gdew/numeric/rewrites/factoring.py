"""A matrix that grows by rank one, and is inverted, is carried as its triangular factor.

Rotations then update the factor in O(d²), and stay accurate where both a solve with the matrix and
the Sherman–Morrison formula lose every digit.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

from gdew.numeric.form.algebra import (
    Product,
    factors,
    linear_in,
    positive,
    separate,
    simplified,
    summands,
)
from gdew.numeric.form.program import Assignment, transformed
from gdew.numeric.form.recurrence import Recurrence, State
from gdew.numeric.form.terms import (
    ONE,
    TWO,
    Term,
    Variable,
    add,
    array,
    call,
    div,
    entry,
    fresh,
    is_entry,
    make,
    mul,
    neg,
    read,
    rewrite,
    row_of,
    substitute,
    tabulate,
    total,
)
from gdew.numeric.rewrites.carrying import restated
from gdew.numeric.rewrites.contraction import ordered
from gdew.numeric.rewrites.solving import outer_square


class Growth(NamedTuple):
    """A = decay · A + weight · row rowᵀ, for each member of a family if `batch` is not empty."""

    batch: tuple[Term, ...]
    column: Term
    decay: Term
    weight: Term
    row: Term
    diagonal: Term
    """A starts as this multiple of I."""


def with_factors(recurrence: Recurrence) -> Recurrence:
    for state in recurrence.states[1:]:
        value = recurrence.value_of(state.new)
        if value and (growth := _growth(state, value)):
            recurrence = _Factored(state, growth).applied(recurrence)
    return recurrence


def _square_indices(state: State) -> list[Term] | None:
    shape = state.old.shape
    square = len(shape) > 1 and shape[-1] is shape[-2] and shape == state.new.shape
    return [fresh(size) for size in shape] if square else None


def _growth(state: State, value: Term) -> Growth | None:
    if not (indices := _square_indices(state)):
        return None
    *batch, first, second = indices
    line = linear_in(value.at(*indices), read(state.old, *indices))
    square = line and outer_square(line[1], first, second)
    diagonal, identity = separate(state.first.at(*indices), first, second)
    if not line or not square or identity.op != "delta" or {first, second} & set(line[0].free):
        return None
    if not all(map(positive, (line[0], square[0], diagonal))):
        return None
    return Growth(tuple(batch), first, line[0], *square, diagonal)


def _root(term: Term) -> Term:
    """√term, a factor at a time, so that √(η²) is η."""
    negative, above, below = factors(term)

    def root(factor: Term) -> Term:
        square = factor.op == "pow" and factor.args[1] is TWO and positive(factor.body)
        return factor.body if square else make("sqrt", factor)

    return Product(negative, list(map(root, above)), list(map(root, below))).term


class _Factored:
    def __init__(self, state: State, growth: Growth) -> None:
        self.state, self.growth = state, growth
        name = f"{state.old.name}_factor"
        self.old, self.new = (Variable(name, state.old.shape, form="triangular") for _ in range(2))
        self.whitened = Variable("whitened", state.old.shape[:-1])

    def applied(self, recurrence: Recurrence) -> Recurrence:
        program = transformed(recurrence.program, lambda value: rewrite(value, self._substituted))
        if program == recurrence.program:
            return recurrence
        batch, column, decay, weight, row, diagonal = self.growth
        at = [fresh(column.size), fresh(column.size)]
        first = array([*batch, *at], mul(_root(diagonal), make("delta", *at)))
        arguments = [
            array(at, mul(_root(decay), read(self.old, *batch, *at))),
            array([column], mul(_root(weight), row)),
        ]
        result = entry(call("absorb", arguments, [column.size] * 2), *at)
        used = any(self.whitened in each.value.variables for each in program)
        whitened = self.whitened if used else replace(self.whitened, name="_whitened")
        update = Assignment(self.new, array([*batch, *at], result), whitened)
        note = f"the triangular R with RᵀR = {self.state.old.name}"
        carried = State(self.old, self.new, first)
        return restated(
            replace(recurrence, program=program), self.state, carried, update, _gram, note
        )

    def _factor(self, matrix: Term) -> tuple[Variable, tuple[Term, ...]] | None:
        """The factor of `matrix` and which member it is, if `matrix` is the state."""
        body = matrix.body
        if body.op != "read" or set(body.args[-2:]) != set(matrix.bound):
            return None
        factor = {self.state.old: self.old, self.state.new: self.new}.get(body.data)
        return (factor, body.args[:-2]) if factor else None

    def _whitened(
        self, factor: Variable, batch: tuple[Term, ...], vector: Term
    ) -> tuple[Term, Term]:
        """R⁻ᵀ times a vector, as a scale and an array. For the new row, the rotations give it."""
        members = dict(zip(self.growth.batch, batch, strict=True))
        row = array([self.growth.column], substitute(self.growth.row, members))
        if factor is self.new and vector is row:
            scale = div(ONE, substitute(_root(self.growth.weight), members))
            return scale, row_of(self.whitened, *batch)
        solved = call("forward_substitute", [row_of(factor, *batch), vector], vector.shape)
        return ONE, tabulate(vector.shape, lambda at: entry(solved, at))

    def _substituted(self, term: Term) -> Term:
        """A solve with the matrix, or its power times a vector, in terms of the factor."""
        if is_entry(term, "solve"):
            function, (matrix, vector), exponent = "back_substitute", term.body.args, []
            position = term.args[1]
        elif term.op == "sum" and term.body.op == "mul" and len(term.body.args) == 2:
            raised, other = sorted(term.body.args, key=lambda p: not is_entry(p, "matrix_power"))
            places = [place for place in raised.args[1:] if place is not term.bound[0]]
            if not is_entry(raised, "matrix_power") or len(places) != 1:
                return term
            function, (matrix, *exponent), position = "root_power", raised.body.args, places[0]
            vector = array(term.bound, other)
        else:
            return term
        if not (found := self._factor(matrix)):
            return term
        factor, batch = found
        scale, whitened = self._whitened(factor, batch, vector)
        result = call(function, [row_of(factor, *batch), whitened, *exponent], vector.shape)
        return mul(scale, entry(result, position))


def _gram(factor: Variable) -> Term:
    def coordinate(*at: Term) -> Term:
        row = fresh(factor.shape[-1])
        return total(row, mul(*(read(factor, *at[:-2], row, column) for column in at[-2:])))

    return tabulate(factor.shape, coordinate)


def with_precisions(recurrence: Recurrence) -> Recurrence:
    """A matrix that follows the Sherman–Morrison formula is carried as its inverse instead."""
    for state in recurrence.states[1:]:
        value, indices = recurrence.value_of(state.new), _square_indices(state)
        if not value or not indices:
            continue
        first, second = indices[-2:]
        diagonal, identity = separate(state.first.at(*indices), first, second)
        stated = ordered(recurrence.written_out(value).at(*indices))
        scale, body = separate(stated, first, second)
        added = _sherman_morrison(state.old, _multiplied_out(body), indices)
        if added and identity.op == "delta" and positive(diagonal) and positive(scale):
            old, new = (Variable(f"{state.old.name}_inverse", state.old.shape) for _ in range(2))
            carried = State(old, new, array(indices, div(identity, diagonal)))
            update = Assignment(new, array(indices, div(add(read(old, *indices), added), scale)))
            note = f"the inverse of {state.old.name}"
            recurrence = restated(recurrence, state, carried, update, _inverse, note)
    return recurrence


def _multiplied_out(body: Term) -> Term:
    """(I − KH) P as P − KHP, which is how a Kalman filter's update is often written."""
    if body.op != "sum":
        return body
    index = fresh(body.shape[0])
    negative, above, below = factors(body.at(index))
    products = itertools.product(*map(summands, above))
    return add(*(ordered(total(index, Product(negative, [*p], below).term)) for p in products))


def _inverse(matrix: Variable) -> Term:
    def coordinate(*at: Term) -> Term:
        return entry(call("inverse", [row_of(matrix, *at[:-2])], matrix.shape[-2:]), *at[-2:])

    return tabulate(matrix.shape, coordinate)


def _sherman_morrison(matrix: Variable, body: Term, indices: list[Term]) -> Term | None:
    """c ggᵀ, if `body` is P − c (Pg)(Pg)ᵀ/(1 + c gᵀPg) for the symmetric `matrix` P."""
    first, second = indices[-2:]
    parts = summands(body)
    if len(parts) != 2 or parts[0] is not read(matrix, *indices):
        return None
    product, rows = Variable("product", matrix.shape[-1:]), set()

    def marked(term: Term) -> Term:
        """Pg and gᵀP as reads of one variable, so that the two can be compared."""
        if term.op != "sum" or term.body.op != "mul" or len(term.body.args) != 2:
            return term
        own, other = sorted(term.body.args, key=lambda part: part.data is not matrix)
        places = [place for place in own.args[-2:] if place is not term.bound[0]]
        if own.data is not matrix or {matrix, product} & other.variables or len(places) != 1:
            return term
        rows.add(array(term.bound, other))
        return read(product, *places)

    square = outer_square(rewrite(ordered(neg(parts[1])), marked), first, second)
    if not square or len(rows) != 1 or square[1] is not read(product, first):
        return None
    (row,), inner = rows, fresh(first.size)
    _, above, below = factors(square[0])
    pair = (row.at(inner), read(product, inner))
    for spread in (total(inner, mul(*pair)), total(inner, mul(*pair[::-1]))):
        rest = simplified(div(mul(*below), mul(*above)), neg(spread))
        if square[0].op != "neg" and product not in rest.variables and positive(rest):
            return div(mul(row.at(first), row.at(second)), rest)
    return None
