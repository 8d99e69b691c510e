"""Separable problems on the simplex, by a Lagrange multiplier for the total."""

from dataclasses import replace
from typing import Literal

import sympy as sp

from gdew.derive.algebra.nodes import Form
from gdew.derive.algebra.reduction import replaced
from gdew.derive.algebra.scalars import factored, slope_of
from gdew.derive.optimum.scalar import Coordinate, crossing
from gdew.derive.optimum.separable import write_convexity, write_slope
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.scope import Bound
from gdew.notation.traversal import fresh_name, names_in

_NOT_EXPLICIT = (
    "there is no closed form: the multiplier that makes the coordinates sum to 1 is the root of "
    "an equation with one term for each of them."
)


def minimise_on_simplex(coordinate: Coordinate) -> e.Expr:
    coordinate = replace(
        coordinate, natural=replace(coordinate.natural, lower=Bound(e.ZERO, False))
    )
    problem = coordinate.problem
    board, (index,) = problem.board, coordinate.indices
    write_slope(coordinate)
    if not coordinate.slope.has(coordinate.z):
        return _at_a_vertex(coordinate)
    multiplier = board.symbol(["lambda", "nu", "mu"])
    nu = board.algebra.lower(multiplier)
    found = _root(coordinate, nu)
    weight = _weight(coordinate, found, nu)
    weights = coordinate.array(weight)
    value = board.algebra.tidy(e.Div(weights, _reduced("sum", weights)))
    first = replace(coordinate, indices=(e.ONE,))
    slope_at_first = replaced(coordinate.slope, {coordinate.at[0]: sp.S.One})
    given = (*problem.at_best, (multiplier, first.scalar(-slope_at_first, problem.best)))
    stationary = coordinate.scalar(coordinate.slope + nu, problem.best)
    reason = (
        "Add ",
        multiplier,
        " times the constraint that the coordinates sum to 1, and set the slope to zero.",
    )
    board.write(stationary, e.ZERO, *reason, given=given)
    entry = build.entry(problem.best, index)
    reason = ("Solve for ", entry, ". It is positive, so no other constraint binds.")
    board.write(entry, coordinate.scalar(found), *reason, given=given)
    share = board.algebra.tidy(build.entry(value, index))
    reason = (
        "The factor with ",
        multiplier,
        " is the same for all coordinates; it makes them sum to 1.",
    )
    board.write(entry, share, *reason, given=problem.at_best)
    return problem.conclude(value, "The same for every coordinate.")


def _root(coordinate: Coordinate, nu: Form) -> Form:
    board = coordinate.problem.board
    curvature = slope_of(coordinate.slope, coordinate.z)
    if coordinate.sign(curvature) != "+":
        doubtful = [f for f in sp.Mul.make_args(factored(curvature)) if coordinate.sign(f) != "+"]
        scale = sp.Mul(*doubtful)
        if scale.has(coordinate.z, *coordinate.at):
            board.refuse(
                "gdew cannot show that the objective is convex, so it knows no closed form. Declare the signs of its parameters with --let."
            )
        board.definite(
            coordinate.scalar(scale),
            "the objective is not convex, and gdew finds no closed form for its optimum.",
        )
    write_convexity(coordinate, "a stationary point of the Lagrangian is the minimiser")
    found = crossing(coordinate, coordinate.slope + nu)
    if found is None:
        board.refuse(_NOT_EXPLICIT)
    return found.root


def _weight(coordinate: Coordinate, root: Form, nu: Form) -> Form:
    """The part of the root that differs between coordinates, which must be free of the multiplier."""
    (at,) = coordinate.at

    def own_part(factor: Form) -> Form:
        if isinstance(factor, sp.exp):
            scale, inside = factor.args[0].as_independent(at, as_Add=False)
            terms = (scale * term for term in sp.Add.make_args(inside))
            return sp.Mul(
                *(
                    own_part(sp.exp(t)) if t.has(nu) and t != factor.args[0] else _as_power(t)
                    for t in terms
                    if t.has(at)
                )
            )
        if factor.is_Pow and factor.base.is_Mul:
            return sp.Mul(*map(own_part, factor.base.args)) ** factor.exp
        return factor if factor.has(at) else sp.S.One

    weight = sp.Mul(
        *map(own_part, sp.Mul.make_args(sp.factor_terms(root) if root.is_Add else root))
    )
    if weight.has(nu) or coordinate.sign(weight) not in ("+", "≥"):
        coordinate.problem.board.refuse(_NOT_EXPLICIT)
    return weight


def _as_power(exponent: Form) -> Form:
    """exp(c log p) as pᶜ."""
    logs = [factor for factor in sp.Mul.make_args(exponent) if isinstance(factor, sp.log)]
    return logs[0].args[0] ** (exponent / logs[0]) if len(logs) == 1 else sp.exp(exponent)


def _reduced(operation: Literal["sum", "min"], vector: e.Expr) -> e.Expr:
    index = e.Symbol(fresh_name(names_in(vector), "jki"))
    return e.Reduce(operation, index, e.Span(e.ONE, vector.shape[0]), build.entry(vector, index))


def _at_a_vertex(coordinate: Coordinate) -> e.Expr:
    problem = coordinate.problem
    slopes = coordinate.array(coordinate.slope)
    least = _reduced("min", slopes)
    chosen = build.sub(e.ONE, build.apply("step", build.sub(slopes, least)))
    reason = "A linear function is least at the vertex with the smallest slope; tied ones share the mass."
    return problem.conclude(e.Div(chosen, _reduced("sum", chosen)), reason)
