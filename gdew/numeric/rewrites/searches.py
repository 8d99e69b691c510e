"""The call that searches for a root, with its equation in stable form."""

from dataclasses import replace
from functools import lru_cache

from gdew.numeric.form.algebra import linear_in, positive, simplified, summands
from gdew.numeric.form.equations import posed
from gdew.numeric.form.terms import (
    ONE,
    ZERO,
    Term,
    Variable,
    add,
    array,
    call,
    entry,
    fresh,
    make,
    read,
)
from gdew.numeric.rewrites.stability import optimised


@lru_cache(maxsize=64)
def root_of(unknown: Variable, excess: Term, lower: Term, upper: Term) -> Term:
    """Where `excess` is 0. The cache makes a root that is used twice one term."""
    parts = summands(excess)
    varying = [part for part in parts if unknown in part.variables]
    goal = add(*(-part for part in parts if part not in varying))
    for solved in (_of_hinges, _of_length) if len(varying) == 1 and positive(goal) else ():
        if root := solved(read(unknown), varying[0], goal):
            return make("min", make("max", root, lower), upper)
    equation, arguments = posed(unknown, excess)
    program = optimised(equation.program, [equation.program[-1].target])
    ends = array([], lower), array([], upper)
    return entry(call(replace(equation, program=program), [*ends, *arguments]))


def _of_length(unknown: Term, length: Term, goal: Term) -> Term | None:
    """The λ ≥ 0 with ‖(RᵀR + λI)⁻¹Rᵀy‖ = goal, as in a trust region, for Newton's method."""
    if length.op != "norm" or not length.body.is_entry("ridge_substitute"):
        return None
    *given, ridge = length.body.body.args
    is_whole = length.body.args[1:] == length.bound and length.shape == given[1].shape
    if not is_whole or ridge.body is not unknown or unknown.data in add(*given).variables:
        return None
    return entry(call("ridge_for_length", [*given, array([], goal)]))


def _of_hinges(unknown: Term, total: Term, mass: Term) -> Term | None:
    """The λ with Σ max(aᵢ − bλ, 0) = mass for b > 0, which needs no search."""
    if total.op != "sum":
        return None
    index = fresh(total.shape[0])
    hinge = total.at(index)
    if hinge.op != "max" or hinge.args[1] is not ZERO:
        return None
    slope, values = linear_in(hinge.body, unknown) or (ZERO, ZERO)
    if index in slope.free or not positive(-slope):
        return None
    level = entry(call("level", [array([index], values), array([], mass)]))
    return simplified(ONE / -slope) * level
