"""Problems that split into one for each coordinate: smooth, with a kink, or between bounds."""

import sympy as sp

from gdew.derive.algebra.nodes import Form, Heaviside, Larger, Magnitude, Sign, Smaller
from gdew.derive.algebra.scalars import coefficients, factored, masked, slope_of
from gdew.derive.board import Given
from gdew.derive.optimum.scalar import Coordinate, Crossing, crossing
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.scope import Bound, Domain
from gdew.notation.text import to_text
from gdew.notation.traversal import free_symbols

NO_CLOSED_FORM = (
    "gdew finds no closed form for where this gradient vanishes; minimise it numerically."
)


def write_slope(coordinate: Coordinate) -> None:
    """Give the variable the domain on which the steps hold, and write its slope."""
    problem = coordinate.problem
    board, variable = problem.board, problem.variable
    natural = coordinate.natural
    ends = [b if b and not free_symbols(b.value) else None for b in (natural.lower, natural.upper)]
    board.scope = board.scope.with_symbol(variable, Domain(lower=ends[0], upper=ends[1]))
    gradient = e.Derivative(variable, problem.objective, variable)
    reason = (
        "Differentiate; no coordinate's slope involves another."
        if variable.shape
        else "Differentiate the objective."
    )
    board.write(
        build.entry(gradient, *coordinate.indices), coordinate.scalar(coordinate.slope), reason
    )


def minimise_separable(coordinate: Coordinate) -> e.Expr:
    problem, z = coordinate.problem, coordinate.z
    write_slope(coordinate)
    kinks = [jump for jump in coordinate.slope.atoms(Sign, Heaviside) if jump.has(z)]
    if not coordinate.slope.has(z):
        return _at_a_corner(coordinate)
    root = _past_the_kink(coordinate, kinks) if kinks else _stationary(coordinate)
    conditions: list[e.Relation] = []
    clipped = root
    for bound, natural, clip in (
        (problem.lower, coordinate.natural.lower, Larger),
        (problem.upper, coordinate.natural.upper, Smaller),
    ):
        if bound and bound.closed and not (natural and natural.value == bound.value):
            clipped = clip(clipped, coordinate.algebra.lower(bound.value, coordinate.at))
        elif bound and not (natural and natural.value == bound.value):
            conditions += _inside(coordinate, root, bound, clip.direction)
    reason = (
        "A convex function of one number is least at the feasible point nearest its free minimiser."
    )
    plain = "The same for every coordinate." if coordinate.indices else "This is the minimiser."
    return problem.conclude(
        coordinate.array(clipped),
        reason if clipped != root else plain,
        conditions=tuple(conditions),
    )


def _inside(
    coordinate: Coordinate, root: Form, bound: Bound, direction: int
) -> tuple[e.Relation, ...]:
    """The condition that the root lies strictly within an open end."""
    gap = direction * (root - coordinate.algebra.lower(bound.value, coordinate.at))
    failure = f"the slope never vanishes inside the domain, so {coordinate.problem.unbounded}"
    factors = [f for f in sp.Mul.make_args(factored(gap)) if coordinate.sign(f) != "+"]
    if not factors:
        return ()
    essential = sp.Mul(*(f.base if f.is_Pow and f.exp == -1 else f for f in factors))
    return coordinate.problem.board.positive(coordinate.array(essential), failure)


def rising_root(coordinate: Coordinate, slope: Form) -> tuple[Crossing, tuple[e.Relation, ...]]:
    """Where `slope` crosses zero from below, with the conditions that this needs."""
    problem, z = coordinate.problem, coordinate.z
    board = problem.board
    curvature = coordinate.sign(slope_of(slope, z))
    is_free = not (
        problem.lower and problem.upper or problem.on_simplex or coordinate.natural != Domain()
    )
    if curvature in ("-", "≤", "0") and is_free and not (problem.lower or problem.upper):
        board.refuse(f"the objective is concave in each coordinate, so {problem.unbounded}")
    found = crossing(coordinate, slope)
    if found is None:
        if coordinate.sign(slope) in ("+", "-") and is_free:
            board.refuse(f"the slope never vanishes, so {problem.unbounded}")
        board.refuse(NO_CLOSED_FORM)
    not_convex = "the objective is not convex, and gdew finds no closed form for its optimum."
    if not found.rising.has(z):
        rising = (
            coordinate.array(found.rising)
            if found.rising.has(*coordinate.at)
            else coordinate.scalar(found.rising)
        )
        matrix = e.ArrayFunction("diag", rising) if len(rising.shape) == 1 else rising
        return found, board.definite(matrix, not_convex) if len(
            rising.shape
        ) < 2 else board.positive(rising, not_convex)
    if coordinate.sign(found.rising) != "+":
        board.refuse(
            "gdew cannot show that the objective is convex, so it knows no closed form. Declare the signs of its parameters with --let."
        )
    return found, ()


def write_convexity(
    coordinate: Coordinate, consequence: str, conditions: tuple[e.Relation, ...] = ()
) -> None:
    problem, indices = coordinate.problem, coordinate.indices
    curvature = coordinate.scalar(slope_of(coordinate.slope, coordinate.z))
    reason = f"The second derivative is positive, so {consequence}."
    if len(indices) > 1:
        problem.board.write(curvature, e.ZERO, reason, sign=">", conditions=conditions)
        return
    hessian = e.Derivative(problem.variable, problem.objective, problem.variable, 2)
    positive = [e.Relation(">", curvature, e.ZERO)] if free_symbols(curvature) else []
    problem.board.write(
        build.entry(hessian, *indices * 2), curvature, reason, conditions=(*conditions, *positive)
    )


def _unknown(coordinate: Coordinate, root: Form) -> tuple[e.Symbol, Given]:
    """A symbol for the minimiser without the closed bounds, which may be the minimiser itself."""
    problem = coordinate.problem
    if not any(bound and bound.closed for bound in (problem.lower, problem.upper)):
        return problem.best, problem.at_best
    unknown = problem.board.symbol(
        [problem.variable.name._replace(accent="tilde"), "z"], problem.variable.shape
    )
    return unknown, ((unknown, coordinate.array(root)),)


def _stationary(coordinate: Coordinate) -> Form:
    problem, natural = coordinate.problem, coordinate.natural
    board = problem.board
    found, conditions = rising_root(coordinate, coordinate.slope)
    if coordinate.sign(slope_of(coordinate.slope, coordinate.z)) == "+" or not slope_of(
        coordinate.slope, coordinate.z
    ).has(coordinate.z):
        write_convexity(
            coordinate,
            "the objective is strictly convex",
            conditions if problem.board.assumptions else (),
        )
    else:
        reason = "So the slope changes sign only once, from negative to positive."
        board.write(coordinate.scalar(found.rising), e.ZERO, reason, sign=">")
    needs: list[e.Relation] = []
    for inside in sorted(_must_be_positive(found.root), key=str):
        if coordinate.sign(inside) not in ("+", "≥"):
            needs += board.positive(
                coordinate.array(inside), f"the slope never vanishes, so {problem.unbounded}"
            )
    for bound, direction in ((natural.lower, 1), (natural.upper, -1)):
        if bound and not _blows_up(coordinate, bound, direction):
            needs += _inside(coordinate, found.root, bound, direction)
    root = coordinate.scalar(found.root)
    unknown, given = _unknown(coordinate, found.root)
    board.write(
        coordinate.scalar(coordinate.slope, unknown), e.ZERO, "Set the slope to zero.", given=given
    )
    board.write(
        build.entry(unknown, *coordinate.indices), root, found.reason, conditions=needs, given=given
    )
    return found.root


def _must_be_positive(root: Form) -> set[Form]:
    roots = {power.base for power in root.atoms(sp.Pow) if not power.exp.is_integer}
    insides = roots | {log.args[0] for log in root.atoms(sp.log)}
    return {
        inside for inside in insides if not any(s.name.startswith("#") for s in inside.free_symbols)
    }


def _blows_up(coordinate: Coordinate, bound: Bound, direction: int) -> bool:
    """Whether a quadratic's rising root is sure to lie within this end of the domain."""
    numerator = sp.together(masked(coordinate.slope, coordinate.z)[0]).as_numer_denom()[0]
    if not numerator.is_polynomial(coordinate.z) or sp.degree(numerator, coordinate.z) != 2:
        return False
    edge = coordinate.algebra.lower(bound.value, coordinate.at)
    plain, back = masked(coordinate.slope * (coordinate.z - edge), coordinate.z)
    residue = sp.cancel(plain).xreplace(back).xreplace({coordinate.z: edge})
    return coordinate.sign(residue) == "-"


def _past_the_kink(coordinate: Coordinate, kinks: list[Form]) -> Form:
    """Solve on each side of the kink; if neither root is on its own side, the kink is the minimiser."""
    problem, z = coordinate.problem, coordinate.z
    board = problem.board
    lines = [coefficients(kink.args[0], z) or [] for kink in kinks]
    places = {-line[1] / line[0] if len(line) == 2 else None for line in lines}
    signs = [coordinate.sign(line[0]) if line else "" for line in lines]
    if len(places) > 1 or None in places or not set(signs) <= {"+", "-"}:
        board.refuse(
            "the objective has several kinks, and gdew finds no closed form for its optimum."
        )
    (place,) = places

    def beside(side: int) -> Form:
        values = {
            k: k.func(side * (1 if sign == "+" else -1))
            for k, sign in zip(kinks, signs, strict=True)
        }
        return coordinate.slope.xreplace(values)

    jump = coordinate.algebra.normal(beside(1) - beside(-1))
    if jump.has(z):
        board.refuse(NO_CLOSED_FORM)
    not_convex = "the kink bends the wrong way, so the objective is not convex."
    convex = (
        board.definite(coordinate.scalar(jump), not_convex)
        if not jump.has(*coordinate.at) or not coordinate.indices
        else board.positive(coordinate.array(jump), not_convex, strict=False)
    )
    if not beside(1).has(z):
        board.refuse(
            f"the objective is piecewise linear, so it is least at its kink or {problem.unbounded}"
        )
    (right, needs), (left, _) = (
        rising_root(coordinate, beside(1)),
        rising_root(coordinate, beside(-1)),
    )
    if coordinate.natural != Domain() or _must_be_positive(right.root) - _must_be_positive(place):
        if (
            any(coordinate.sign(inside) != "+" for inside in _must_be_positive(right.root))
            or coordinate.natural != Domain()
        ):
            board.refuse(NO_CLOSED_FORM)
    board.write(
        coordinate.scalar(jump),
        e.ZERO,
        "The slope jumps up at the kink and rises elsewhere, so the objective is convex.",
        sign="≥",
        conditions=[c for c in (*convex, *needs) if c in board.assumptions],
    )
    root = Larger(right.root, place) + Smaller(left.root, place) - place
    unknown, given = _unknown(coordinate, root)
    kink = coordinate.scalar(place)
    high, low = (coordinate.scalar(factored(found.root)) for found in (right, left))
    sides = (
        e.Branch((e.Relation(sign, value, kink),), value)
        for sign, value in ((">", high), ("<", low))
    )
    reason = "Solve on each side of the kink. A root counts only on its own side; if neither does, the kink is the minimiser."
    board.write(
        build.entry(unknown, *coordinate.indices),
        e.Cases((*sides, e.Branch((), kink))),
        reason,
        given=given,
    )
    if len(coefficients(beside(1), z) or ()) != 2:
        return root
    middle, width = (
        factored(form)
        for form in ((right.root + left.root) / 2 - place, (left.root - right.root) / 2)
    )
    scale = sp.Mul(
        *(
            f
            for f in sp.Mul.make_args(middle)
            if f.is_Pow and f.exp.is_negative and coordinate.sign(f) == "+"
        )
    )
    return place + scale * Sign(middle / scale) * Larger(
        Magnitude(middle / scale) - width / scale, 0
    )


def _at_a_corner(coordinate: Coordinate) -> e.Expr:
    problem, slope = coordinate.problem, coordinate.slope
    board, algebra = problem.board, coordinate.algebra
    lower, upper = (
        algebra.lower(b.value, coordinate.at) if b and b.closed else None
        for b in (problem.lower, problem.upper)
    )
    sign = coordinate.sign(slope)
    corner = {"+": lower, "-": upper}.get(sign)
    if corner is None:
        if lower is None or upper is None:
            board.refuse(
                f"the objective is linear in {to_text(problem.variable)}, so {problem.unbounded}"
            )
        corner = (lower + upper) / 2 - (upper - lower) / 2 * Sign(slope)
    reason = "A linear function is least at the end that its slope points away from; where the slope is 0, any value is."
    return problem.conclude(coordinate.array(corner), reason)
