"""A polynomial times the exponential of a linear function, over a finite interval."""

from gdew.derive.board import Board
from gdew.derive.differentiation import derivative
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.traversal import depends_on, substitute, walk


def elementary_integral(
    board: Board, problem: e.Integral, polynomial: e.Expr, exponent: e.Expr
) -> e.Expr | None:
    """By parts, until the polynomial is used up."""
    variable, region = problem.variable, problem.region
    if variable.shape or not isinstance(region, e.Box) or e.INFINITY in walk(region):
        return None
    rate = derivative(board.algebra, exponent, variable)
    if depends_on(rate, variable):
        return None
    is_flat = build.is_zero(rate)
    conditions = () if is_flat else board.nonzero(rate, "")
    terms: list[e.Expr] = []
    while not build.is_zero(polynomial):
        order = build.number(len(terms) + 1)
        weight = (
            e.Div(e.Power(variable, order), build.apply("gamma", build.add(order, e.ONE)))
            if is_flat
            else e.Power(rate, e.Neg(order))
        )
        terms.append(e.Mul((build.number((-1) ** len(terms)), weight, polynomial)))
        polynomial = derivative(board.algebra, polynomial, variable)
    primitive = board.algebra.simplify(e.Mul((build.add(*terms), build.apply("exp", exponent))))
    board.write(
        e.Derivative(variable, primitive, variable),
        problem.body,
        "Find an antiderivative.",
        conditions=conditions,
    )
    upper, lower = (substitute(primitive, {variable: end}) for end in (region.upper, region.lower))
    value = board.algebra.simplify(build.sub(upper, lower))
    board.write(problem, value, "Take its difference between the limits.")
    return value
