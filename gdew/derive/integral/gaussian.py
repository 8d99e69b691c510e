"""Gaussian kernels, by completing the square."""

from gdew.derive.board import Board
from gdew.derive.differentiation import derivative
from gdew.derive.integral.law import Law
from gdew.derive.quadratic import Quadratic, as_quadratic
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.traversal import rewrite, substitute, unnamed, walk

_DIVERGES = "the integral diverges: the integrand does not decay in every direction."


def bowl_of(board: Board, variable: e.Symbol, exponent: e.Expr) -> Quadratic | None:
    """Minus the exponent, if that is quadratic."""
    if len(variable.axes) > 1:
        return None
    return as_quadratic(
        board.algebra, derivative(board.algebra, build.neg(exponent), variable), variable
    )


def complete_square(
    board: Board, bowl: Quadratic, exponent: e.Expr
) -> tuple[e.Expr, e.Expr, e.Expr]:
    """Write the exponent as −½(x − m)ᵀP(x − m) + c. Return m, the first term, and c."""
    variable, precision = bowl.variable, bowl.curvature
    if build.is_zero(precision):
        board.refuse(_DIVERGES)
    conditions = board.definite(precision, _DIVERGES)
    algebra = board.algebra
    mode, centre = bowl.stationary(algebra)
    slope = bowl.slope_at(algebra, centre)
    at_centre = algebra.tidy(substitute(exponent, {variable: centre}))
    gap = build.sub(variable, centre)
    expanded = build.add(
        algebra.tidy(build.neg(_form(gap, precision))),
        algebra.tidy(build.neg(e.Mul((build.transpose(slope), gap)))),
        at_centre,
    )
    board.write(
        exponent, expanded, "Sort the exponent into its quadratic, linear and constant parts."
    )
    gain = e.Mul((e.HALF, build.transpose(slope), bowl.solved(slope)))
    peak = build.add(at_centre, algebra.tidy(gain))
    mean = board.abbreviate(
        mode,
        ["mu", "m", variable.name._replace(accent="bar")],
        always=bool(build.terms_of(mode)[1:]),
    )
    square = board.algebra.tidy(build.neg(_form(build.sub(variable, mean), precision)))
    board.write(exponent, build.add(square, peak), "Complete the square.", conditions=conditions)
    return mean, square, peak


def _form(vector: e.Expr, matrix: e.Expr) -> e.Expr:
    return e.Mul((e.HALF, build.transpose(vector), matrix, vector))


def gaussian_law(board: Board, bowl: Quadratic, exponent: e.Expr) -> Law:
    mean, square, peak = complete_square(board, bowl, exponent)
    algebra, precision = board.algebra, bowl.curvature
    two_pi = e.Mul((e.TWO, e.PI))
    if precision.shape:
        half_size = e.Div(precision.shape[0], e.TWO)
        root = build.apply("sqrt", e.ArrayFunction("det", precision))
        volume: e.Expr = e.Div(e.Power(two_pi, half_size), root)
        covariance: e.Expr = e.MatrixPower(precision, build.number(-1))
    else:
        volume = build.apply("sqrt", e.Div(two_pi, precision))
        covariance = e.Div(e.ONE, precision)
    return Law(
        family="a Gaussian",
        mass=algebra.tidy(e.Mul((volume, build.apply("exp", peak)))),
        density=algebra.tidy(e.Div(build.apply("exp", square), volume)),
        mean=mean,
        covariance=algebra.tidy(covariance),
        is_gaussian=True,
    )


def truncated_mass(board: Board, bowl: Quadratic, exponent: e.Expr, region: e.Box) -> e.Expr:
    """The integral of a scalar Gaussian kernel between two points."""
    mean, _, peak = complete_square(board, bowl, exponent)
    rate = build.apply("sqrt", e.Div(bowl.curvature, e.TWO))
    ends = [
        e.ONE
        if end == e.INFINITY
        else e.Neg(e.ONE)
        if end == e.Neg(e.INFINITY)
        else build.apply(
            "erf", board.algebra.simplify(e.Mul((rate, build.sub(end, unnamed(mean)))))
        )
        for end in (region.upper, region.lower)
    ]
    scale = e.Div(build.apply("sqrt", e.PI), e.Mul((e.TWO, rate)))
    return board.algebra.tidy(e.Mul((scale, build.apply("exp", peak), build.sub(*ends))))


def rank_one_form(board: Board, value: e.Expr) -> e.Expr:
    """`value` with each (B⁻¹ + c·ggᵀ)⁻¹ written by the Sherman–Morrison formula."""

    def change(node: e.Expr) -> e.Expr:
        if not isinstance(node, e.MatrixPower) or node.exponent != build.number(-1):
            return node
        terms = build.terms_of(node.base)
        for bump, rest in (terms, terms[::-1]) if len(terms) == 2 else ():
            *scale, column, row = (e.ONE, e.ONE, *build.factors_of(bump))
            base = board.algebra.tidy(e.MatrixPower(rest, build.number(-1))) if rest.shape else node
            invertible = not any(isinstance(part, e.MatrixPower) for part in walk(base))
            if (
                row.is_row
                and row == build.transpose(column)
                and invertible
                and not any(s.shape for s in scale)
            ):
                lift = e.Add((e.ONE, e.Mul((*scale, row, base, column))))
                return board.algebra.tidy(
                    e.Add((base, e.Neg(e.Div(e.Mul((*scale, base, column, row, base)), lift))))
                )
        return node

    return rewrite(value, change)
