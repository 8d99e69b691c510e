"""A quadratic plus one term with a kink: a Euclidean distance, or a hinge of a linear function."""

import sympy as sp

from gdew.derive.algebra.nodes import Form, Larger, Magnitude, has_bound_index
from gdew.derive.differentiation import derivative
from gdew.derive.optimum.problem import NOT_CONVEX, Minimisation
from gdew.derive.quadratic import Quadratic, as_quadratic
from gdew.notation import build
from gdew.notation import expression as e


def shrink(problem: Minimisation) -> e.Expr | None:
    """The minimiser of Q(x) + λ·k(x), or None if the objective is not of that kind."""
    board, variable = problem.board, problem.variable
    algebra = board.algebra
    objective = algebra.lower(problem.objective)
    roots = [power for power in objective.atoms(sp.Pow) if power.exp == sp.S.Half]
    kinks = [
        k for k in (*roots, *objective.atoms(Larger, Magnitude)) if algebra.depends(k, variable)
    ]
    if len(kinks) != 1 or has_bound_index(kinks[0]) or len(variable.shape) not in (1, 2):
        return None
    (kink,) = kinks
    smooth = objective.xreplace({kink: sp.S.Zero})
    weight = objective.xreplace({kink: sp.S.One}) - smooth
    if algebra.depends(weight, variable) or not algebra.is_zero(objective - smooth - weight * kink):
        return None
    inside = kink.args[0] - kink.args[1] if isinstance(kink, Larger) else kink.args[0]
    bowl, inner = (_quadratic(problem, form) for form in (smooth, inside))
    if not bowl or not inner or bowl.is_linear or inner.is_linear == kink.is_Pow:
        return None
    if isinstance(kink, Larger):
        if algebra.depends(kink.args[0], variable) == algebra.depends(kink.args[1], variable):
            return None
        inside = inside if algebra.depends(kink.args[0], variable) else -inside
    solve = _towards_a_point if kink.is_Pow else _towards_a_plane
    return solve(
        problem, bowl, algebra.lift(smooth), algebra.lift(weight), algebra.lift(inside), kink
    )


def _quadratic(problem: Minimisation, form: Form) -> Quadratic | None:
    algebra, variable = problem.board.algebra, problem.variable
    return as_quadratic(algebra, derivative(algebra, algebra.lift(form), variable), variable)


def _free(problem: Minimisation, bowl: Quadratic, smooth: e.Expr) -> e.Expr:
    point, _ = bowl.stationary(problem.board.algebra)
    return problem.free_minimiser(smooth, point, "Minimise the quadratic part alone.")


def _towards_a_point(
    problem: Minimisation,
    bowl: Quadratic,
    smooth: e.Expr,
    weight: e.Expr,
    square: e.Expr,
    kink: Form,
) -> e.Expr | None:
    board = problem.board
    cone = _quadratic(problem, kink.base)
    if cone is None or cone.stiffness != e.TWO or bowl.stiffness is None:
        return None
    centre, _ = cone.stationary(board.algebra)
    if not board.algebra.equal(problem.at(square, centre), e.ZERO):
        return None
    conditions = board.definite(bowl.stiffness, NOT_CONVEX) + board.definite(weight, NOT_CONVEX)
    offset = build.sub(_free(problem, bowl, smooth), centre)
    offset, threshold = map(board.algebra.tidy, (offset, e.Div(weight, bowl.stiffness)))
    kept = build.sub(e.ONE, e.Div(threshold, build.apply("max", e.Norm(offset), threshold)))
    reason = (
        "The norm pulls that point straight towards its kink, by ",
        threshold,
        " or until it arrives.",
    )
    return problem.conclude(
        build.add(centre, build.mul(kept, offset)), *reason, conditions=conditions
    )


def _towards_a_plane(
    problem: Minimisation,
    bowl: Quadratic,
    smooth: e.Expr,
    weight: e.Expr,
    margin: e.Expr,
    kink: Form,
) -> e.Expr | None:
    board = problem.board
    if len(problem.variable.shape) > 1:
        return None
    conditions = board.definite(bowl.curvature, NOT_CONVEX) + board.definite(weight, NOT_CONVEX)
    free = _free(problem, bowl, smooth)
    normal = derivative(board.algebra, margin, problem.variable)
    direction = board.algebra.tidy(bowl.solved(normal))
    stiffness = board.algebra.tidy(build.dot(normal, direction))
    conditions += board.positive(stiffness, "the kink does not depend on the variable.")
    least = e.ZERO if isinstance(kink, Larger) else build.neg(weight)
    reach = e.Div(problem.at(margin, free), stiffness)
    pull = build.apply("min", weight, build.apply("max", reach, least))
    reason = (
        *("The other term has a subgradient ", normal, " times a number between ", least),
        *(" and ", weight, ". Take the number that lands on the kink, or the nearest one allowed."),
    )
    point = board.algebra.tidy(build.sub(free, build.mul(pull, direction)))
    return problem.conclude(point, *reason, conditions=conditions)
