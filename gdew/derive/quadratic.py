"""A quadratic function of an array, known by its gradient, and where that gradient vanishes."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.nodes import (
    Choice,
    Delta,
    Form,
    Heaviside,
    Larger,
    Magnitude,
    Sign,
    Smaller,
    new_index,
)
from gdew.derive.algebra.reduction import replaced
from gdew.derive.differentiation import Differentiator
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.traversal import depends_on, node_count, substitute, walk


@dataclass(frozen=True)
class Quadratic:
    variable: e.Symbol
    gradient: e.Expr
    curvature: e.Expr
    """The Hessian. For a matrix variable it is the factor that multiplies it in the gradient."""
    on_the_right: bool = False

    def solved(self, slope: e.Expr) -> e.Expr:
        """The move that changes the gradient by `slope`."""
        if not self.curvature.shape:
            return e.Div(slope, self.curvature)
        inverse = e.MatrixPower(self.curvature, build.number(-1))
        return e.Mul((slope, inverse) if self.on_the_right else (inverse, slope))

    def slope_at(self, algebra: Algebra, point: e.Expr) -> e.Expr:
        return algebra.tidy(substitute(self.gradient, {self.variable: point}))

    def stationary(self, algebra: Algebra) -> tuple[e.Expr, e.Expr]:
        """The stationary point, and the first centre from which a Newton step gives a short form."""
        steps = [
            (
                algebra.simplify(
                    e.Add((centre, e.Neg(self.solved(self.slope_at(algebra, centre)))))
                ),
                centre,
            )
            for centre in self._centres(algebra)
        ]
        shortest = min(node_count(point) for point, _ in steps)
        return next(
            step
            for step in steps
            if node_count(step[0]) <= shortest * (1.3 if not build.is_zero(step[1]) else 1)
        )

    def _centres(self, algebra: Algebra) -> list[e.Expr]:
        """Each c for which x − c stands in the gradient, and then the origin."""
        variable = self.variable
        found = [
            build.neg(term)
            for node in walk(self.gradient)
            if isinstance(node, e.Add) and (variable in node.terms or e.Neg(variable) in node.terms)
            for term in (node.terms if variable in node.terms else map(build.neg, node.terms))
            if term.shape == variable.shape and not depends_on(term, variable)
        ]
        return [*dict.fromkeys(found), build.zeros(variable.shape)]


def as_quadratic(algebra: Algebra, gradient: e.Expr, variable: e.Symbol) -> Quadratic | None:
    """The quadratic with this gradient, if there is one with a plain Hessian."""
    free = algebra.varying(variable)
    slope, at = free.lower.typical(gradient)
    own = tuple(new_index() for _ in at)
    if has_kinks(free, slope, variable):
        return None
    second = Differentiator(free, variable, own)(slope)
    if free.depends(second, variable):
        second = free.normal(second)
    if free.depends(second, variable):
        return None
    if len(at) < 2:
        return Quadratic(
            variable, gradient, algebra.tidy(free.lift(second, (*at, *own), variable.axes * 2))
        )
    for acting, idle in ((0, 1), (1, 0)):
        factor = replaced(second, {own[idle]: at[idle]})
        delta = Delta(at[idle], own[idle], free.lower(variable.axes[idle]))
        if not factor.has(at[idle]) and free.is_zero(second - factor * delta):
            matrix = free.lift(factor, (at[acting], own[acting]), (variable.axes[acting],) * 2)
            return Quadratic(variable, gradient, algebra.tidy(matrix), on_the_right=bool(acting))
    return None


def has_kinks(algebra: Algebra, slope: Form, variable: e.Symbol) -> bool:
    """Whether a derivative jumps somewhere, which its own derivative would not show."""
    jumps = slope.atoms(
        Sign, Heaviside, Larger, Smaller, Magnitude, Choice, sp.Abs, sp.floor, sp.ceiling
    )
    return any(algebra.depends(jump, variable) for jump in jumps)
