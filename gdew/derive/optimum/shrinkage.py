"""A round quadratic plus a multiple of a Euclidean distance: the group-lasso step."""

import sympy as sp

from gdew.derive.differentiation import derivative
from gdew.derive.optimum.problem import Minimisation
from gdew.derive.quadratic import Quadratic, as_quadratic
from gdew.notation import build
from gdew.notation import expression as e


def shrink(problem: Minimisation) -> e.Expr | None:
    """The minimiser of ½a‖x − z‖² + λ‖x − c‖, or None if the objective is not of that kind."""
    board, variable = problem.board, problem.variable
    algebra = board.algebra
    objective = algebra.lower(problem.objective)
    roots = [
        p for p in objective.atoms(sp.Pow) if p.exp == sp.S.Half and algebra.depends(p, variable)
    ]
    if len(roots) != 1 or not variable.shape:
        return None
    smooth = objective.xreplace({roots[0]: 0})
    weight = objective.xreplace({roots[0]: 1}) - smooth
    if algebra.depends(weight, variable) or not algebra.is_zero(
        objective - smooth - weight * roots[0]
    ):
        return None
    parts = [
        as_quadratic(algebra, derivative(algebra, algebra.lift(f), variable), variable)
        for f in (smooth, roots[0].base)
    ]
    bowl, cone = parts
    if not bowl or not cone or (stiffness := _round(bowl)) is None or _round(cone) != e.TWO:
        return None
    centre, _ = cone.stationary(algebra)
    if not algebra.equal(problem.at(algebra.lift(roots[0].base), centre), e.ZERO):
        return None
    not_convex = "the objective is not convex, and gdew finds no closed form for its optimum."
    conditions = (
        *board.definite(stiffness, not_convex),
        *board.definite(algebra.lift(weight), not_convex),
    )
    free = problem.free_minimiser(
        algebra.lift(smooth), bowl.stationary(algebra)[0], "Minimise the quadratic part alone."
    )
    offset = board.algebra.tidy(build.sub(free, centre))
    threshold = board.algebra.tidy(e.Div(algebra.lift(weight), stiffness))
    kept = build.sub(e.ONE, e.Div(threshold, build.apply("max", e.Norm(offset), threshold)))
    reason = (
        "The norm pulls that point straight towards its kink, by ",
        threshold,
        " or until it arrives.",
    )
    return problem.conclude(
        build.add(centre, build.mul(kept, offset)), *reason, conditions=conditions
    )


def _round(quadratic: Quadratic) -> e.Expr | None:
    """The a of a Hessian aI."""
    factors = build.factors_of(quadratic.curvature)
    return build.mul(*factors[:-1]) if isinstance(factors[-1], e.Identity) else None
