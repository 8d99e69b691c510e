"""Quadratic and linear objectives: free, on planes, in a half-space, or in an ellipsoid."""

from gdew.derive.differentiation import derivative
from gdew.derive.optimum.problem import Minimisation
from gdew.derive.quadratic import Quadratic, as_quadratic
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.text import to_text
from gdew.notation.traversal import depends_on, unnamed


def minimise_quadratic(problem: Minimisation, quadratic: Quadratic) -> e.Expr:
    board, constraints = problem.board, problem.constraints
    problem.write_gradient()
    slopes = [_slope(problem, constraint) for constraint in constraints]
    if len(constraints) == 1 and slopes[0] is None:
        return _in_ellipsoid(problem, quadratic, constraints[0])
    if constraints and build.is_zero(quadratic.curvature):
        board.refuse(f"a linear objective under linear constraints: {problem.unbounded}")
    inequalities = [constraint for constraint in constraints if constraint.sign == "≤"]
    if None in slopes or inequalities[1:] or any(each.left.shape for each in inequalities):
        board.refuse(
            "there is no closed form: which of these constraints bind must be searched for."
        )
    point = _free_minimiser(problem, quadratic)
    if not constraints:
        return point
    if len(problem.variable.shape) > 1:
        board.refuse("gdew knows no closed form for a matrix under constraints.")
    return _on_planes(problem, quadratic, point)


def _slope(problem: Minimisation, constraint: e.Relation) -> e.Expr | None:
    """The gradient or Jacobian of a linear constraint."""
    if len(constraint.left.axes) + len(problem.variable.axes) > 2:
        return None
    board = problem.board
    slope = derivative(board.algebra, constraint.left, problem.variable)
    return None if depends_on(slope, problem.variable) else slope


def _free_minimiser(problem: Minimisation, quadratic: Quadratic) -> e.Expr:
    board, variable, curvature = problem.board, problem.variable, quadratic.curvature
    if build.is_zero(curvature):
        board.refuse(f"the objective is linear in {to_text(variable)}, so {problem.unbounded}")
    if problem.constraints and board.algebra.definiteness(board.algebra.tidy(build.neg(curvature))):
        board.refuse(
            "the objective is concave, and gdew knows no closed form under this constraint."
        )
    convex = board.definite(curvature, problem.unbounded)
    reason = "so the objective is strictly convex, and least where its gradient vanishes."
    if len(variable.axes) < 2:
        hessian = e.Derivative(variable, problem.objective, variable, 2)
        kind = (
            "The Hessian is positive definite"
            if variable.shape
            else "The second derivative is positive"
        )
        board.write(hessian, curvature, f"{kind}, {reason}", conditions=convex)
    else:
        board.write(curvature, e.ZERO, f"This matrix is the curvature, {reason}", sign="≻")
    point, _ = quadratic.stationary(board.algebra)
    zero = build.zeros(variable.shape)
    if problem.constraints:
        return problem.free_minimiser(
            problem.objective, point, "Without the constraint, the gradient would vanish here."
        )
    stationary = problem.at(quadratic.gradient, problem.best)
    board.write(stationary, zero, "Set the gradient to zero.", given=problem.at_best)
    return problem.conclude(point, "Solve for ", problem.best, ".")


def _on_planes(problem: Minimisation, quadratic: Quadratic, point: e.Expr) -> e.Expr:
    """Impose the constraints one at a time; each leaves less room for the next to move in."""
    board, variable = problem.board, problem.variable
    room = quadratic.solved(e.Identity(variable.shape[0]) if variable.shape else e.ONE)
    ordered = sorted(problem.constraints, key=lambda constraint: constraint.sign == "≤")
    for constraint in ordered:
        algebra = board.algebra
        slope = derivative(algebra, constraint.left, variable)
        normal = build.transpose(slope) if constraint.left.shape else slope
        direction = algebra.tidy(e.Mul((room, normal)))
        stiffness = algebra.tidy(e.Mul((build.transpose(normal), direction)))
        degenerate = "the constraint does not restrict the variable, or is infeasible."
        if len(ordered) > 1 or not stiffness.shape:
            needs = (
                (board.assume(e.Relation("≻", stiffness, e.ZERO)),)
                if stiffness.shape
                else board.positive(stiffness, degenerate)
            )
        else:
            needs = board.definite(stiffness, degenerate)
        excess = build.sub(problem.at(constraint.left, point), constraint.right)
        if constraint.sign == "≤":
            excess = build.apply("max", excess, e.ZERO)
        inverse = build.inverse(stiffness) if stiffness.shape else e.Div(e.ONE, stiffness)
        multiplier = board.symbol(["nu", "lambda", "mu"], constraint.left.shape)
        value = board.algebra.tidy(e.Mul((inverse, excess)))
        given = (*problem.at_best, (multiplier, value))
        moved = board.algebra.tidy(build.sub(point, e.Mul((direction, multiplier))))
        if len(ordered) == 1:
            pull = board.algebra.tidy(e.Mul((normal, multiplier)))
            lagrangian = build.add(problem.at(quadratic.gradient, problem.best), pull)
            reason = (
                "The Lagrangian, with the multiplier ",
                multiplier,
                ", is stationary at the optimum.",
            )
            board.write(lagrangian, build.zeros(variable.shape), *reason, given=given)
            board.write(problem.best, moved, "Solve for ", problem.best, ".", given=given)
        tight = "The constraint fixes the multiplier."
        slack = "The multiplier is 0 if the constraint already holds; otherwise it makes it tight."
        board.write(
            multiplier,
            value,
            slack if constraint.sign == "≤" else tight,
            conditions=needs,
            given=given,
        )
        point = board.algebra.tidy(build.sub(point, e.Mul((direction, value))))
        if constraint is not ordered[-1]:
            point = board.abbreviate(point, "zv")
            room = build.sub(room, e.Mul((direction, inverse, build.transpose(direction))))
            room = board.abbreviate(board.algebra.tidy(room), "PM")
    return problem.conclude(point, "Put the multiplier back in.")


def _in_ellipsoid(problem: Minimisation, quadratic: Quadratic, constraint: e.Relation) -> e.Expr:
    board, variable = problem.board, problem.variable
    centre, metric, radius = _ellipsoid(problem, constraint)
    algebra = board.algebra

    def length(vector: e.Expr, matrix: e.Expr) -> e.Expr:
        inner = e.Mul((build.transpose(vector), matrix, vector))
        return algebra.tidy(
            build.apply("sqrt", e.ArrayFunction("trace", inner) if inner.shape else inner)
        )

    if build.is_zero(quadratic.curvature):
        slope = quadratic.gradient
        inverse = build.inverse(metric) if metric.shape else e.Div(e.ONE, metric)
        size = length(slope, inverse)
        change = algebra.tidy(build.sub(problem.objective, problem.at(problem.objective, centre)))
        least = algebra.tidy(build.neg(e.Mul((radius, size))))
        needs = board.positive(
            size, "the objective is constant, so every feasible point is optimal."
        )
        reason = (
            "By Cauchy–Schwarz the objective can fall from the centre by this much and no more."
        )
        board.write(problem.at(change, problem.best), least, reason, given=problem.at_best)
        point = build.sub(centre, e.Div(e.Mul((radius, inverse, slope)), size))
        return problem.conclude(
            board.algebra.tidy(point),
            "Equality needs the step to point straight against the gradient.",
            conditions=needs,
        )
    ratio = (
        algebra.simplify(e.Mul((build.inverse(metric), quadratic.curvature)))
        if metric.shape
        else e.ONE
    )
    if ratio.shape and [f for f in build.factors_of(ratio) if f.shape] != [
        e.Identity(ratio.shape[0])
    ]:
        board.refuse(
            "there is no closed form: the objective and the constraint measure distance "
            "differently, so the multiplier is the root of a nonlinear equation."
        )
    free = _free_minimiser(problem, quadratic)
    algebra = board.algebra
    offset = algebra.tidy(build.sub(free, centre))
    distance = length(offset, metric)
    if constraint.sign == "=":
        needs = board.positive(distance, "every point of the sphere is optimal.")
        reason = "The objective grows with the distance from that point, so the nearest feasible one wins."
    else:
        distance, needs = build.apply("max", distance, radius), ()
        reason = "The multiplier only shrinks the offset from the centre: not at all inside, to the edge outside."
    point = build.add(centre, e.Mul((e.Div(radius, distance), offset)))
    return problem.conclude(board.algebra.tidy(point), reason, conditions=needs)


def _ellipsoid(problem: Minimisation, constraint: e.Relation) -> tuple[e.Expr, e.Expr, e.Expr]:
    """The c, M and r of a constraint (x − c)ᵀM(x − c) ≤ r²."""
    board, variable = problem.board, problem.variable
    left, right = unnamed(constraint.left), constraint.right
    infeasible = f"the problem is infeasible: nothing satisfies {to_text(constraint)}."
    radius = None
    if left.shape:
        board.refuse(f"gdew knows no closed form under the constraint {to_text(constraint)}.")
    if isinstance(left, e.Norm) or (isinstance(left, e.Apply) and left.function == "sqrt"):
        board.positive(right, infeasible)
        radius, left, right = right, e.Power(left, e.TWO), e.Power(right, e.TWO)
    algebra = board.algebra
    shape = as_quadratic(algebra, derivative(algebra, left, variable), variable)
    if shape is None or shape.on_the_right or not algebra.definiteness(shape.curvature):
        board.refuse(f"gdew knows no closed form under the constraint {to_text(constraint)}.")
    board.definite(shape.curvature, "the feasible set is not bounded.")
    centre, _ = shape.stationary(board.algebra)
    depth = board.algebra.simplify(problem.at(left, centre))
    if radius is None or not build.is_zero(depth):
        room = board.algebra.tidy(build.sub(right, depth))
        board.positive(room, infeasible)
        radius = board.algebra.tidy(build.apply("sqrt", room))
    return centre, board.algebra.tidy(e.Mul((e.HALF, shape.curvature))), radius
