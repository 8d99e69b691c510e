"""Everything about an update rule that is settled before a back end prints it."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

from gdew.notation.scope import Scope
from gdew.numeric.form.program import (
    Program,
    inlined,
    inputs_of,
    rewritten,
    sizes_shown,
    transformed,
)
from gdew.numeric.form.recurrence import Recurrence, StateField
from gdew.numeric.form.terms import Term, Variable, read
from gdew.numeric.lowering.arguments import CallableResult
from gdew.numeric.lowering.updates import UpdateLowering
from gdew.numeric.rewrites.contraction import ordered
from gdew.numeric.rewrites.exponentials import as_hyperbolic, only_overflows, with_range_shown
from gdew.numeric.rewrites.factoring import with_diagonals, with_factors, with_precisions
from gdew.numeric.rewrites.nans import with_nans_kept
from gdew.numeric.rewrites.roots import overflows_show, with_roots, with_underflows_shown
from gdew.numeric.rewrites.stability import hides_structure, optimised, stabilised
from gdew.numeric.rewrites.weights import with_centred_sums, with_logarithms
from gdew.numeric.writing.source import Names
from gdew.rules.rule import Update


def _only_scales(term: Term) -> bool:
    """Whether `term` is an array over a scalar, as m̂ is, which can join the next product's."""
    return term.op == "div" and term.body.op == "read" and not term.args[1].free and bool(term.free)


def _finished(recurrence: Recurrence, *, in_range: bool = False) -> Recurrence:
    states = tuple(
        replace(state, first=with_nans_kept(ordered(stabilised(state.first))))
        for state in recurrence.states
    )
    program = inlined(recurrence.program, recurrence.outputs, _only_scales)
    program = optimised(program, recurrence.outputs, in_range=in_range)
    recurrence = with_factors(
        with_centred_sums(replace(recurrence, states=states, program=program))
    )
    return replace(recurrence, program=transformed(recurrence.program, ordered)).pruned()


def _meanings(recurrence: Recurrence) -> list[str]:
    """The names of the states, with a root going by that of its square."""
    olds = [state.old for state in recurrence.states]
    return [old.name.removeprefix("root_") if old.form == "root" else old.name for old in olds]


def _squares(stated: Recurrence, rooted: Recurrence) -> set[Variable]:
    """The sums of squares, old and new, that `rooted` does without."""
    return {v for each in stated.program for v in each.value.variables} - {
        v for each in rooted.program for v in each.value.variables
    }


class RulePlan:
    def __init__(self, update: Update, scope: Scope) -> None:
        self.lowering = lowering = UpdateLowering(update, scope)
        stated = with_diagonals(with_precisions(with_logarithms(lowering.recurrence)))
        rooted = with_roots(stated)
        self.robust = _finished(rooted or stated)
        """What `State` holds and `step` computes."""
        self.plain = self.robust
        """The same with squares for roots. It is faster, and right if all it gives is finite."""
        # A second attempt would call the caller's functions again, and they may be noisy.
        if rooted and overflows_show(stated) and not update.queries:
            plain = _finished(with_underflows_shown(stated, _squares(stated, rooted)))
            self.plain = plain if _meanings(plain) == _meanings(self.robust) else self.robust
        self._stated = stated
        self.start = lowering.start
        self.streams = self.robust.streams
        self._name_everything()

    @property
    def names(self) -> Names:
        return self.lowering.arguments.names

    @cached_property
    def unscaled(self) -> Recurrence | None:
        """The rule with its exponentials as they are written, if only their range is at stake."""
        written = self.lowering.recurrence
        # A sum that is kept centred or as a factor soon needs to be, or it would not be.
        if self.answers or {s.old for s in self.robust.states} - {
            s.old for s in self._stated.states
        }:
            return None
        program = rewritten(written.program, as_hyperbolic)
        if not only_overflows(inlined(program, (), hides_structure)):
            return None
        return _finished(replace(written, program=program), in_range=True)

    @cached_property
    def fastest(self) -> Recurrence:
        """For code that cannot see the processor's flags. It is right if all it gives is finite."""
        unscaled, kept = self.unscaled, [state.old for state in self.robust.states]
        # Weights that `robust` keeps as logarithms would soon underflow, and waste the attempt.
        if unscaled and self.plain is self.robust and [s.old for s in unscaled.states] == kept:
            if program := with_range_shown(unscaled.program):
                return replace(unscaled, program=program)
        return self.plain

    @cached_property
    def positions(self) -> dict[Variable, Term]:
        """The streams that are checked to be whole numbers from 1 to a size, with that size."""
        lowering, found = self.lowering, {}
        for symbol, stream in zip(lowering.update.streams, self.streams, strict=True):
            domain = lowering.scope.domain(symbol)
            size = domain.upper and lowering.arguments.sizes.get(domain.upper.value)
            if size and domain.integer and stream.lower >= 1 and not stream.shape:
                found[stream] = read(size)
        return found

    @property
    def answers(self) -> dict[Variable, CallableResult]:
        return self.lowering.arguments.answers

    @cached_property
    def hyperparameters(self) -> list[Variable]:
        """Those of the rule, then each size that no argument's shape shows."""
        arguments = self.lowering.arguments
        own = [each for each in arguments.given.values() if each not in self.streams]
        shown = sizes_shown([self.start, *self.streams, *own])
        used = inputs_of(self.robust.program) | self._initial_inputs
        return own + [each for each in arguments.sizes.values() if each in used - shown]

    @property
    def initial_sizes(self) -> list[Variable]:
        """The sizes that `init` needs and that only a stream shows."""
        shown = sizes_shown([self.start, *self.hyperparameters]) | set(self.hyperparameters)
        missing = self._initial_inputs - shown
        return [each for each in self.lowering.arguments.sizes.values() if each in missing]

    @property
    def _initial_inputs(self) -> set[Variable]:
        return {variable for state in self.robust.states for variable in state.first.variables}

    def _name_everything(self) -> None:
        names, sizes = self.names, self.lowering.arguments.sizes.values()
        for variable in (*sizes, *(state.old for state in self.robust.states), self.robust.round):
            names.name(variable)
        for plain, robust in zip(self.plain.states, self.robust.states, strict=True):
            names.given[plain.old] = names[plain.old if robust.old.form == "root" else robust.old]

    def fields(self, recurrence: Recurrence | None = None) -> list[str]:
        recurrence = recurrence or self.robust
        return [self.names[v] for v in (*(s.old for s in recurrence.states), recurrence.round)]

    def unpacking(self, used: Collection[str]) -> str:
        """The line that names those fields of `state` that are `used`."""
        return f"{', '.join(name if name in used else '_' for name in self.fields())} = state"

    def reshaping(self, parameter: Variable) -> tuple[str, str]:
        """The suffixes that turn a loss's parameter into the iterate, and back."""
        is_flattened = len(parameter.shape) != len(self.start.shape)
        return (".ravel()", ".reshape(start.shape)") if is_flattened else ("", "")

    def returning_fit(self, parameter: Variable) -> str:
        return f"return state.{self.fields()[0]}{self.reshaping(parameter)[1]}"

    def in_range(self, fields: str) -> str:
        """The test that a plain run was right. A NaN stays in an iterate that builds on itself."""
        iterate = self.plain.states[0]
        update = self.plain.written_out(self.plain.value_of(iterate.new) or iterate.new.whole)
        tested = fields if iterate.old in update.variables else f"{fields}, iterates"
        return f"_finite({tested})"

    def squared(self) -> list[str]:
        """The lines that turn the fields of a `State` into those of the plain form."""
        pairs = zip(self.fields(self.plain), self.fields(), strict=True)
        return [f"{plain} = {root}**2" for plain, root in pairs if plain != root]


def name_successors(
    program: Program, successors: Iterable[StateField], names: Names, *, reuse: bool = True
) -> None:
    """Let each new state take its old one's name, unless the old one is read afterwards."""
    successors = list(successors)
    places = {each.target: place for place, each in enumerate(program)}
    for state in successors:
        if state.new in places:
            later = [each.value.variables for each in program[places[state.new] + 1 :]]
            later.append(frozenset(each.new for each in successors))
            free = reuse and not any(state.old in variables for variables in later)
            name = names[state.old]
            names.given[state.new] = name if free else names.claim(f"{name}_next")
