"""Derivatives with their steps: one line for each round of rules."""

from dataclasses import replace

import sympy as sp

from gdew.derive.algebra.nodes import Form, Over, Pending, length, new_index
from gdew.derive.board import Board
from gdew.derive.differentiation import Differentiator
from gdew.notation import expression as e
from gdew.notation.traversal import substitute, visible_size

_LONGEST_STEP = 250
_MOST_OPEN_SUMS = 3


def solve_derivative(board: Board, problem: e.Derivative, body: e.Expr) -> e.Expr:
    """The value of `problem`, whose body is `body` once that is in closed form."""
    variable = problem.variable
    place = problem.at if isinstance(problem.at, e.Member) and variable.arity else variable
    if (variable.name, variable.arity > 0) not in board.scope.symbols:
        board.declare(variable)
    for order in range(1, problem.order + 1):
        left = replace(problem, at=place, order=order)
        if order > 1:
            board.write(left, e.Derivative(variable, body, place), "Differentiate once more.")
        body = _differentiated(board, left, body, place)
    if problem.at == place:
        return body
    value = board.algebra.tidy(substitute(body, {variable: problem.at}))
    board.write(problem, value, "Evaluate this at ", e.Relation("=", variable, problem.at), ".")
    return value


def _differentiated(
    board: Board, left: e.Derivative, body: e.Expr, place: e.Symbol | e.Member
) -> e.Expr:
    algebra = board.algebra.varying(left.variable)
    form, at = algebra.lower.typical(body)
    own = tuple(new_index() for _ in place.axes)
    rules = Differentiator(algebra, place, own)

    def written(form: Form, reason: str, divisors: list[Form]) -> e.Expr:
        value = algebra.lift(form, (*at, *own), left.shape, varying=place)
        plain = (algebra.lift(each) for each in divisors if not each.atoms(sp.Dummy))
        needs = [c for each in plain for c in board.nonzero(each, "there is no derivative here.")]
        board.write(left, value, reason, conditions=needs)
        return value

    untouched, form = Pending(form, *own), rules.pending(form)
    if not form.has(Pending):
        return written(form, rules.take_notes()[0] if form != 0 else "Nothing here varies.", [])
    if form != untouched and _fits_a_board(form):
        written(form, "Sums and constant factors pass through the derivative.", [])
    while form.has(Pending):
        form = rules.advance(form)
        if not form.has(Pending) or _fits_a_board(form):
            value = written(form, *rules.take_notes())
    if algebra is board.algebra and not form.has(sp.Add):
        return value
    gathered = board.algebra.simplify(value)
    if visible_size(gathered) >= visible_size(value):
        return value
    board.write(left, gathered, "Simplify.")
    return gathered


def _fits_a_board(form: Form) -> bool:
    """Whether a step is worth showing. The rules of one that is not are named in the next."""
    open_sums = [each for each in form.atoms(Over) if each.has(Pending)]
    return length(form) <= _LONGEST_STEP and len(open_sums) <= _MOST_OPEN_SUMS
