"""One coordinate of a separable problem: its slope as a function of one number, and its roots."""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.nodes import Element, Form, Over, Sigmoid, SumOver, new_index
from gdew.derive.algebra.reduction import over, replaced, transform
from gdew.derive.algebra.scalars import coefficients, masked, slope_of
from gdew.derive.algebra.signs import sign_of
from gdew.derive.differentiation import Differentiator
from gdew.derive.optimum.problem import Minimisation
from gdew.notation import expression as e
from gdew.notation.scope import Bound, Domain


@dataclass(frozen=True)
class Coordinate:
    """The objective's slope in a typical coordinate, whose value is the plain symbol `z`."""

    problem: Minimisation
    algebra: Algebra
    indices: tuple[e.Symbol, ...]
    z: Form
    slope: Form
    natural: Domain
    """Where the objective is defined at all."""

    @property
    def at(self) -> tuple[Form, ...]:
        return tuple(map(self.algebra.lower, self.indices))

    def scalar(self, form: Form, point: e.Expr | None = None) -> e.Expr:
        """`form` written for this coordinate of `point`, by default the variable."""
        entry = self.algebra.lower(point or self.problem.variable, self.at)
        return self.algebra.lift(replaced(form, {self.z: entry}))

    def array(self, form: Form) -> e.Expr:
        """The array whose typical coordinate is `form`."""
        axes = tuple(new_index() for _ in self.indices)
        whole = replaced(form, dict(zip(self.at, axes, strict=True))) if axes else form
        return self.algebra.shortest(whole, axes, self.problem.variable.shape)

    def sign(self, form: Form) -> str:
        return sign_of(self.algebra, form, {self.z: self.natural})


def as_coordinate(problem: Minimisation) -> Coordinate | None:
    """The problem's typical coordinate, if no coordinate's slope involves another."""
    board, variable = problem.board, problem.variable
    board.scope = board.scope.with_symbol(variable, Domain())
    indices = tuple(board.index(size) for size in variable.axes)
    algebra, z = board.algebra, sp.Dummy("z", real=True)
    at = tuple(map(algebra.lower, indices))
    objective = algebra.lower(problem.objective)
    slope = replaced(
        Differentiator(algebra, variable, at)(objective), {algebra.lower(variable, at): z}
    )
    if algebra.depends(slope, variable):
        return None
    slope = transform(slope, lambda part: _outside_sums(algebra, part, z))
    if any(part.has(z) for part in slope.atoms(Over, Element)):
        return None
    return Coordinate(
        problem, algebra, indices, z, slope, _natural_domain(algebra, objective, variable, at, z)
    )


def _outside_sums(algebra: Algebra, part: Form, z: Form) -> Form:
    if not isinstance(part, SumOver) or not part.has(z):
        return None
    body, index = part.opened()
    groups: dict[Form, list[Form]] = {}
    for term in sp.Add.make_args(algebra.normal(body)):
        data, own = term.as_independent(z, as_Add=False)
        groups.setdefault(own, []).append(data)
    return sp.Add(
        *(over(SumOver, own * sp.Add(*data), index, part.range) for own, data in groups.items())
    )


def _natural_domain(
    algebra: Algebra, objective: Form, variable: e.Symbol, at: tuple[Form, ...], z: Form
) -> Domain:
    """The interval on which the logarithms and roots of the coordinate are real."""
    domain = Domain()
    roots = (power.base for power in objective.atoms(sp.Pow) if not power.exp.is_integer)
    for inside in sorted((*(log.args[0] for log in objective.atoms(sp.log)), *roots), key=str):
        entries = [each for each in inside.atoms(Element) if each.leaf.template == variable]
        if inside.has(Over) or len(entries) > 1 or not algebra.depends(inside, variable):
            continue
        own = dict(zip(entries[0].coordinates, at, strict=True)) if entries else {}
        inside = inside.xreplace(own).xreplace({algebra.lower(variable, at): z})
        line = coefficients(inside, z)
        direction = algebra.sign_of(line[0]) if line and len(line) == 2 else ""
        edge = -line[1] / line[0] if line and direction in ("+", "-") else None
        if edge is not None and not any(s.name.startswith("#") for s in edge.free_symbols):
            bound = Bound(algebra.lift(edge), closed=False)
            domain = (
                replace(domain, lower=domain.lower or bound)
                if direction == "+"
                else replace(domain, upper=domain.upper or bound)
            )
    return domain


@dataclass(frozen=True)
class Crossing:
    """Where a slope passes from negative to positive, the only place where it changes sign."""

    root: Form
    rising: Form
    """What must be positive for that to be so."""
    reason: str


def crossing(coordinate: Coordinate, slope: Form) -> Crossing | None:
    z = coordinate.z
    if (line := coefficients(slope, z)) and len(line) == 2:
        return Crossing(-line[1] / line[0], line[0], "Solve the linear equation.")
    plain, back = masked(slope, z)
    numerator, denominator = (part.xreplace(back) for part in sp.together(plain).as_numer_denom())
    direction = {"+": 1, "-": -1}.get(coordinate.sign(denominator))
    top = coefficients(numerator * direction, z) if direction else None
    if top and len(top) == 2:
        return Crossing(-top[1] / top[0], top[0], "Clear the denominators and solve.")
    rising = slope_of(slope, z)
    if top and len(top) == 3:
        a, b, c = top
        scale = 1 if coordinate.sign(a) != "+" else a
        a, b, c = a / scale, sp.factor_terms(b / scale), c / scale
        root = (-b + sp.sqrt(b**2 - 4 * a * c)) / (2 * a)
        if not b.is_zero:
            return Crossing(
                root,
                rising,
                "Of the quadratic's two roots, take the one where the slope rises; the other is not admissible.",
            )
    root = _isolated(coordinate, slope)
    return None if root is None else Crossing(root, rising, "Solve for the coordinate.")


def _isolated(coordinate: Coordinate, slope: Form) -> Form:
    """The root of a slope that is linear in one invertible function of z."""
    z, natural = coordinate.z, coordinate.natural
    if natural.lower and natural.lower.value == e.ZERO:
        z = sp.Dummy(positive=True)
        slope = slope.xreplace({coordinate.z: z})
    terms = sp.Add.make_args(transform(slope, lambda part: _split_log(part, z)))
    groups: dict[Form, Form] = {}
    for term in (part for each in terms for part in _distributed(each, z)):
        scale, own = term.as_independent(z, as_Add=False)
        groups[own] = groups.get(own, 0) + scale
    constant = groups.pop(sp.S.One, sp.S.Zero)
    logs = [own for own in groups if isinstance(own, sp.log)]
    if len(groups) == 2 == len(logs) and coordinate.algebra.is_zero(sum(groups.values())):
        odds = sp.exp(-constant / groups[logs[0]])
        return _linear_root(logs[0].args[0] - odds * logs[1].args[0], z)
    if len(groups) != 1:
        return None
    ((own, scale),) = groups.items()
    level = -constant / scale
    if isinstance(own, sp.log):
        return _linear_root(own.args[0] - sp.exp(level), z)
    if isinstance(own, sp.exp):
        return _linear_root(own.args[0] - sp.log(level), z)
    if isinstance(own, Sigmoid):
        return _linear_root(own.args[0] - sp.log(level / (1 - level)), z)
    if own.is_Pow and not own.exp.has(z) and own.base.is_positive:
        return _linear_root(own.base - level ** (1 / own.exp), z)
    return None


def _split_log(part: Form, z: Form) -> Form:
    if isinstance(part, sp.log) and part.args[0].is_Mul and part.has(z):
        scale, own = part.args[0].as_independent(z, as_Add=False)
        return sp.log(own) - sp.log(1 / scale) if scale.is_positive else None
    return None


def _distributed(term: Form, z: Form) -> list[Form]:
    scale, own = term.as_independent(z, as_Add=False)
    return (
        [part for each in own.args for part in _distributed(scale * each, z)]
        if own.is_Add
        else [term]
    )


def _linear_root(form: Form, z: Form) -> Form:
    line = coefficients(form, z)
    return -line[1] / line[0] if line and len(line) == 2 else None
