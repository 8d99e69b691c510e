"""A program for one round, with the state that passes between rounds."""

from dataclasses import dataclass, field, replace

from gdew.numeric.form.algebra import simplified
from gdew.numeric.form.program import Program, written_out
from gdew.numeric.form.terms import ONE, Term, Variable, call, entry, tabulate


@dataclass(frozen=True)
class State:
    old: Variable
    new: Variable
    """Assigned by the round, unless it is an `old`: a start that is kept, or a longer lag."""
    first: Term
    """The array before round 1."""


@dataclass(frozen=True)
class Recurrence:
    states: tuple[State, ...]
    """The iterate comes first, and a longer lag after a shorter one."""
    program: Program
    round: Variable
    streams: tuple[Variable, ...]
    """One round's member of each stream."""
    notes: dict[Variable, str] = field(default_factory=dict)
    """How a state is stored, if not as the rule writes it."""

    @property
    def outputs(self) -> list[Variable]:
        return [state.new for state in self.states]

    def value_of(self, variable: Variable) -> Term | None:
        return next((each.value for each in self.program if each.target is variable), None)

    def written_out(self, value: Term) -> Term:
        """`value` in terms of the states and the arguments alone."""
        between = [each for each in self.program if each.target not in self.outputs]
        return written_out(value, between)

    def pruned(self) -> "Recurrence":
        """Without the states that the iterate no longer depends on."""
        live, count = {self.states[0].new}, 0
        while len(live) > count:
            count = len(live)
            live |= {state.new for state in self.states if state.old in live}
            for each in self.program:
                if each.target in live or each.extra in live:
                    live |= each.value.variables
        states = [self.states[0], *(state for state in self.states[1:] if state.old in live)]
        program = [each for each in self.program if each.target in live or each.extra in live]
        return replace(self, states=tuple(states), program=program)


def appended(rows: Term, row: Term) -> Term:
    shape = (simplified(rows.shape[0], ONE), *rows.shape[1:])
    return tabulate(shape, lambda *at: entry(call("append", [rows, row], shape), *at))
