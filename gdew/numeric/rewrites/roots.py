"""Sums of squares are carried as their roots, which leave the range of floats much later."""

from dataclasses import replace
from functools import partial, reduce

from gdew.numeric.form.algebra import Product, factors, nonnegative
from gdew.numeric.form.program import Assignment, parts_of, transformed
from gdew.numeric.form.recurrence import Recurrence, State
from gdew.numeric.form.terms import (
    TWO,
    ZERO,
    Term,
    Variable,
    array,
    bind,
    is_square,
    make,
    power,
    replace_reads,
    rewrite,
)
from gdew.numeric.rewrites.carrying import coordinates, each_coordinate, restated


def with_roots(recurrence: Recurrence) -> Recurrence | None:
    """The recurrence with a root for each sum of squares, unless no such root is ever taken."""
    rooted = recurrence
    for target in [each.target for each in recurrence.program]:
        value = rooted.value_of(target)
        state = next((state for state in rooted.states[1:] if state.new is target), None)
        if value and state:
            rooted = _root_state(rooted, state, value) or rooted
        elif value and target is not recurrence.states[0].new:
            rooted = _root_step(rooted, target, value) or rooted
    program = transformed(rooted.program, lambda value: rewrite(value, _taken_root))
    if program == rooted.program or rooted.states == recurrence.states:
        return None
    return replace(rooted, program=program).pruned()


def with_hypots(value: Term) -> Term:
    """√(a² + b²) without the squares, for a rule that takes the root in the same equation."""

    def change(term: Term) -> Term:
        summed = term.op == "sqrt" and term.body.op == "add" and _holds_square(term.body)
        return (summed and _root_of(term.body)) or term

    return rewrite(value, change)


def overflows_show(recurrence: Recurrence) -> bool:
    """Whether every square goes straight into a state, where an overflow then stays to be seen."""
    others = [each for each in recurrence.program if each.target not in recurrence.outputs[1:]]
    return not any(is_square(part) and _holds_square(part) for part in parts_of(others))


def _root_variable(like: Variable) -> Variable:
    return Variable(f"root_{like.name}", like.shape, lower=0, form="root")


def _squared(root: Variable) -> Term:
    return coordinates(root, lambda value: power(value, TWO))


def _root_state(recurrence: Recurrence, state: State, value: Term) -> Recurrence | None:
    old, new = _root_variable(state.old), _root_variable(state.new)
    root = _root_of(replace_reads(value.body, {state.old: _squared(old)}))
    if not root or not _holds_square(value.body) or not nonnegative(state.first.body):
        return None
    first = each_coordinate(state.first, lambda x: x if x is ZERO else make("sqrt", x))
    update = Assignment(new, array(value.bound, root))
    note = f"√{state.old.name}"
    return restated(recurrence, state, State(old, new, first), update, _squared, note)


def _root_step(recurrence: Recurrence, target: Variable, value: Term) -> Recurrence | None:
    if not _holds_square(value.body) or not (root := _root_of(value.body)):
        return None
    variable = _root_variable(target)
    arrays = {target: _squared(variable)}
    program = [
        Assignment(variable, array(value.bound, root))
        if each.target is target
        else each._replace(value=replace_reads(each.value, arrays))
        for each in recurrence.program
    ]
    return replace(recurrence, program=program)


def _holds_square(term: Term) -> bool:
    """Whether `term` grows like the square of some data."""
    if is_square(term):
        return any(each.kind == "data" for each in term.variables)
    parts = term.args[:1] if term.op == "div" else term.args
    return term.op in ("add", "mul", "div", "max", "sum") and any(map(_holds_square, parts))


def _root_of(term: Term, *, signed: bool = False) -> Term | None:
    """√term, without forming any square. Inside a hypot, it may have either sign."""
    if not _holds_square(term):
        return make("sqrt", term) if nonnegative(term) else None
    if is_square(term):
        return term.body if signed or nonnegative(term.body) else make("abs", term.body)
    inner = term.op in ("add", "sum") or (signed and term.op != "max")
    roots = [root for part in term.args if (root := _root_of(part, signed=inner))]
    if len(roots) < len(term.args):
        return None
    if term.op == "sum":
        return bind("norm", term.bound, roots[0])
    if term.op != "add":
        return make(term.op, *roots)
    return reduce(partial(make, "hypot"), roots)


def _taken_root(term: Term) -> Term:
    if term.op == "sqrt" and any(each.form == "root" for each in term.variables):
        negative, *sides = factors(term.body)
        roots = [[root for factor in side if (root := _root_of(factor))] for side in sides]
        if not negative and list(map(len, roots)) == list(map(len, sides)):
            return Product(False, *roots).term
    return term
