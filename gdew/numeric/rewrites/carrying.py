"""Carrying a state from round to round in a better form, such as its logarithm, root or factor.

Each such pass looks only at how a state is updated and used, and declines if that does not fit.
"""

from collections.abc import Callable
from dataclasses import replace

from gdew.numeric.form.program import Assignment
from gdew.numeric.form.recurrence import Recurrence, State, appended
from gdew.numeric.form.terms import Term, Variable, array, is_entry, replace_reads, whole


def restated(
    recurrence: Recurrence,
    state: State,
    carried: State,
    update: Assignment,
    decode: Callable[[Variable], Term],
    note: str,
    *,
    also_old: bool = True,
) -> Recurrence:
    """Carry `carried` in place of `state`, whose array `decode` gives back."""
    arrays = {state.new: decode(carried.new)}
    if also_old:
        arrays[state.old] = decode(carried.old)
    program = []
    for each in recurrence.program:
        if each.target is state.new:
            program.append(update._replace(value=replace_reads(update.value, arrays)))
            program.append(Assignment(state.new, arrays[state.new]))
        else:
            program.append(each._replace(value=replace_reads(each.value, arrays)))
    states = list(recurrence.states)
    states.insert(states.index(state) + 1, carried)
    notes = {**recurrence.notes, carried.old: note}
    return replace(recurrence, states=tuple(states), program=program, notes=notes).pruned()


def each_coordinate(value: Term, change: Callable[[Term], Term]) -> Term:
    """The array `value` with each coordinate changed, in an appended row too."""
    if is_entry(value.body, "append"):
        return appended(*(each_coordinate(part, change) for part in value.body.body.args))
    return array(value.bound, change(value.body))


def coordinates(variable: Variable, change: Callable[[Term], Term]) -> Term:
    return each_coordinate(whole(variable), change)
