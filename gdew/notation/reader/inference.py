"""The search for the most natural reading, where shapes or notation leave a choice.

A reading is tried by running the reader with a plan of guesses. Its cost adds how unusual each
guess is to how strained the formula then becomes, and a local search lowers that cost.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, islice
from math import inf
from typing import Generic, TypeVar

from gdew.errors import NotationError
from gdew.notation.expression import Expr, Symbol
from gdew.notation.names import Name
from gdew.notation.reader.context import Context, Outdone, Plan, is_unknown
from gdew.notation.scope import Scope
from gdew.notation.traversal import fresh_name

Result = TypeVar("Result")
Reader = TypeVar("Reader", bound=Context)

MAX_ATTEMPTS = 250
_RECENT = 5
_FAILED = 1e6
_SIZE_LETTERS = "dnmpq"


@dataclass(frozen=True)
class Attempt(Generic[Result]):
    context: Context
    outcome: Result | NotationError

    @property
    def cost(self) -> float:
        """Of two failures, the one that read further is closer to a reading."""
        failed = isinstance(self.outcome, NotationError)
        return self.context.cost + (_FAILED - 100 * self.context.progress) * failed


class Search(Generic[Reader, Result]):
    def __init__(
        self,
        reader: Callable[[Scope, Plan], Reader],
        action: Callable[[Reader], Result],
        scope: Scope,
    ) -> None:
        self._reader, self._action, self._scope = reader, action, scope
        self._attempts = 0

    def readings(self) -> Iterator[tuple[Result, Scope, float]]:
        """The best reading, then those one guess away or in scalars, each with its extra cost."""
        first = self._attempt(Plan())
        best = self._improved(first)
        if isinstance(best.outcome, NotationError):
            raise best.outcome
        yield (*self._finished(best), 0.0)
        others = map(self._attempt, (*self._neighbours(best, 1), Plan(first_rank=0)))
        for other in sorted(others, key=lambda attempt: attempt.cost):
            is_new = other.context.guesses != best.context.guesses
            if is_new and not isinstance(other.outcome, NotationError):
                yield (*self._finished(other), other.cost - best.cost)

    def _attempt(self, plan: Plan) -> Attempt[Result]:
        self._attempts += 1
        context = self._reader(self._scope, plan)
        outcome: Result | NotationError
        try:
            outcome = self._action(context)
        except NotationError as error:
            outcome = error
        new = context.scope.symbols.keys() - self._scope.symbols.keys()
        numbered = {name._replace(below="") for name, _ in new if name.below.isdigit()}
        families = {name for name, is_family in new if is_family} & numbered
        if families - plan.families:
            return self._attempt(replace(plan, families=plan.families | families))
        return Attempt(context, outcome)

    def _improved(self, best: Attempt[Result]) -> Attempt[Result]:
        if self._is_settled(best):
            return best
        starts = [best, self._attempt(Plan(first_rank=1))]
        if isinstance(best.outcome, NotationError):
            starts.append(self._attempt(Plan(first_rank=0)))
        for start in sorted(starts, key=lambda attempt: attempt.cost):
            best = min(best, self._descended(start), key=lambda attempt: attempt.cost)
            if self._is_settled(best):
                break
        return best

    def _is_settled(self, attempt: Attempt[Result]) -> bool:
        context = attempt.context
        least = sum(min(costs.values()) for _, costs in context.guesses.values())
        return not context.guesses or attempt.cost <= least

    def _descended(self, best: Attempt[Result]) -> Attempt[Result]:
        changes = 1
        while not self._is_settled(best) and changes <= 2:
            if changes == 2 and best.cost - best.context.cost + best.context.strain < 2:
                break
            # Only the last few guesses can have led to an error that is not about shapes.
            is_stuck = type(best.outcome) is NotationError
            if is_stuck and changes == 2:
                break
            near = self._neighbours(best, changes, _RECENT if is_stuck else 0)
            better = self._first_below(best.cost - 1e-9, near)
            best, changes = (better, 1) if better else (best, changes + 1)
        return best

    def _first_below(self, cost: float, plans: Iterator[Plan]) -> Attempt[Result] | None:
        for plan in islice(plans, max(0, MAX_ATTEMPTS - self._attempts)):
            with suppress(Outdone):
                if (attempt := self._attempt(replace(plan, ceiling=cost))).cost < cost:
                    attempt.context.plan = replace(attempt.context.plan, ceiling=inf)
                    return attempt
        return None

    def _neighbours(
        self, attempt: Attempt[Result], changes: int, recent: int = 0
    ) -> Iterator[Plan]:
        guesses = attempt.context.guesses
        chosen = {key: choice for key, (choice, _) in guesses.items()}
        moves: list[tuple[float, Hashable, Hashable]] = [
            (cost - costs[choice], key, option)
            for key, (choice, costs) in list(guesses.items())[-recent:]
            for option, cost in costs.items()
            if option != choice
        ]
        groups = [
            g for g in combinations(moves, changes) if len({move[1] for move in g}) == changes
        ]
        for group in sorted(groups, key=lambda group: sum(move[0] for move in group)):
            yield replace(attempt.context.plan, choices=chosen | {k: o for _, k, o in group})

    def _finished(self, attempt: Attempt[Result]) -> tuple[Result, Scope]:
        """Read once more, with a name for each size that is still unknown."""
        context, outcome = attempt.context, attempt.outcome
        if context.unknown_sizes:
            sizes = _named_sizes(context)
            chosen = {key: choice for key, (choice, _) in context.guesses.items()}
            invented = {size for size in sizes.values() if isinstance(size, Symbol)}
            invented -= set(context.scope.symbols.values()) - set(_loose_counts(context))
            context = self._reader(self._scope, replace(context.plan, choices=chosen, sizes=sizes))
            for size in sorted(invented, key=lambda symbol: symbol.name):
                context.add_size(size)
                context.add(size, guessed=True)
            outcome = self._action(context)
        if isinstance(outcome, NotationError):
            raise outcome
        return outcome, context.scope


def _loose_counts(context: Context) -> list[Symbol]:
    """The n of ‖Xw − y‖²/n, or in notes of (2π)ⁿ, if nothing says what it counts: it is a size."""
    scope = context.scope
    used = {*context.counted, *(size for s in scope.symbols.values() for size in s.shape)}
    return [
        symbol
        for symbol in scope.symbols.values()
        if symbol in scope.guessed | scope.sizes and symbol not in used
        if symbol == Symbol(Name(symbol.name.letter))
        if symbol.name.letter in "dnD" * context.lenient + "nmN" * (symbol in context.divisors)
    ]


def _named_sizes(context: Context) -> dict[Hashable, Expr]:
    symbols = context.scope.symbols.values()
    taken = {symbol.name for symbol in symbols} | context.letters
    vectors = [s.shape[-1] for s in symbols if s.shape]
    rows = [context.resolved(s.shape[0]) for s in symbols if len(s.axes) == 2]
    columns = [context.resolved(size) for size in vectors]
    named: dict[Expr, Expr] = {}
    for count in _loose_counts(context):
        counts_rows = count.name.letter not in "dD"
        sizes = rows * counts_rows + columns * context.lenient
        if size := next((s for s in sizes if is_unknown(s) and s not in named), None):
            named[size] = count
    for unknown in (*vectors, *context.unknown_sizes.values()):
        size = context.resolved(unknown)
        if is_unknown(size) and size not in named:
            name = fresh_name(taken, _SIZE_LETTERS if unknown in vectors else _SIZE_LETTERS[1:])
            taken.add(name)
            named[size] = Symbol(name)
    resolved = {key: context.resolved(size) for key, size in context.unknown_sizes.items()}
    return {key: named.get(size, size) for key, size in resolved.items()}
