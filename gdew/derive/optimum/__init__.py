"""Argmins and minima: choosing the method that the objective and the constraints allow."""

from dataclasses import replace

import sympy as sp

from gdew.derive.algebra.nodes import ProductOver
from gdew.derive.algebra.reduction import logarithm
from gdew.derive.board import Board
from gdew.derive.optimum.problem import Minimisation, pose
from gdew.derive.optimum.scalar import as_coordinate
from gdew.derive.optimum.separable import NO_CLOSED_FORM, minimise_separable
from gdew.derive.optimum.shrinkage import shrink
from gdew.derive.optimum.simplex import minimise_on_simplex
from gdew.derive.optimum.smooth import minimise_quadratic
from gdew.derive.quadratic import as_quadratic
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.scope import Domain
from gdew.notation.traversal import substitute


def solve_optimum(board: Board, stated: e.Optimum, body: e.Expr) -> e.Expr:
    """The value of `stated`, whose objective is `body` once that is in closed form."""
    variable = stated.variable
    outside = board.scope.domain(variable)
    is_max = stated.kind.endswith("max")
    where = replace(stated, kind="argmax" if is_max else "argmin")
    problem = pose(board, where, body)
    objective = _simpler_objective(problem, body)
    objective = board.function(build.neg(objective) if is_max else objective, [variable], "FJG")
    point = _minimiser(replace(problem, objective=objective))
    if board.scope.domain(variable) == Domain():
        board.scope = board.scope.with_symbol(variable, outside)
    if stated == where:
        return point
    value = board.algebra.simplify(substitute(body, {variable: point}), margin=1)
    board.write(stated, value, "Put the optimal point into the objective.")
    return value


def _simpler_objective(problem: Minimisation, body: e.Expr) -> e.Expr:
    """The objective without an outer root or exponential, which do not move the optimum."""
    board, variable = problem.board, problem.variable
    algebra = board.algebra
    form = algebra.lower(body)
    varying = [factor for factor in sp.Mul.make_args(form) if algebra.depends(factor, variable)]
    scale = sp.Mul(*(factor for factor in sp.Mul.make_args(form) if factor not in varying))
    direction = {"+": 1, "-": -1}.get(algebra.sign_of(scale))
    if (
        direction
        and len(varying) == 1
        and varying[0].is_Pow
        and varying[0].exp == sp.S.Half
        and varying[0].base.is_nonnegative
    ):
        simpler, how = varying[0].base, "Squaring"
    elif (
        direction
        and any(
            isinstance(f, sp.exp | ProductOver) or (f.is_Pow and not f.exp.is_Number)
            for f in varying
        )
        and all(algebra.sign_of(f) in ("+", "≥") for f in varying)
    ):
        simpler, how = sp.Add(*map(logarithm, varying)), "Taking the logarithm"
    else:
        return body
    objective = algebra.lift(direction * simpler)
    board.write(
        problem.stated, replace(problem.stated, body=objective), f"{how} does not move the optimum."
    )
    return objective


def _minimiser(problem: Minimisation) -> e.Expr:
    board, variable = problem.board, problem.variable
    if not (problem.on_simplex or problem.lower or problem.upper):
        if quadratic := as_quadratic(board.algebra, problem.gradient, variable):
            return minimise_quadratic(problem, quadratic)
        if not problem.constraints and (point := shrink(problem)):
            return point
    coordinate = None if problem.constraints else as_coordinate(problem)
    if coordinate is None:
        problem.write_gradient()
        constrained = problem.on_simplex or problem.lower or problem.upper or problem.constraints
        board.refuse(
            "gdew finds no closed form for this objective under these constraints."
            if constrained
            else NO_CLOSED_FORM
        )
    if problem.on_simplex and (problem.upper or (problem.lower and problem.lower.value != e.ZERO)):
        board.refuse(
            "there is no closed form: which of these constraints bind must be searched for."
        )
    return minimise_on_simplex(coordinate) if problem.on_simplex else minimise_separable(coordinate)
