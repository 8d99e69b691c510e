"""A finite probability space, on which every expectation is an exact sum.

An outcome is a throw of some dice, numbered from 1. A quantity that is assumed independent has a
die of its own. A member of any other random family depends on the dice up to its round, and any
other random symbol on all of them, so that they can have any joint law.
"""

from collections.abc import Callable
from dataclasses import replace
from math import prod

from gdew.notation.expression import ONE, Expectation, Expr, Independent, Member, Number, Symbol
from gdew.notation.scope import Bound, Scope
from gdew.notation.text import to_text
from gdew.notation.traversal import children
from gdew.oracle.arrays import NumericValue, RealVector
from gdew.oracle.failures import OutOfRange, Undecided
from gdew.oracle.hidden import hidden_symbol
from gdew.oracle.point import Key, Point

OUTCOME = hidden_symbol("count", "outcome")
SIDES = hidden_symbol("count", "sides")
ROUNDS = replace(hidden_symbol("count", "rounds"), role="set")
"""The members of random families that have dice."""

_MAX_OUTCOMES = 256


class Outcomes:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.declared = scope, scope.random
        defined = {d.target.family for d in scope.definitions} if self.declared else ()
        self.random = {*self.declared, *(f for f in defined if scope.reach([f]) & {*self.declared})}
        stated = (h.statement for h in scope.hypotheses if isinstance(h.statement, Independent))
        self._independent = [variable for each in stated for variable in each.variables]
        self.apart = {v.family if isinstance(v, Member) else v for v in self._independent}
        indices = [symbol for symbol in self.declared if self._last_value(symbol)]
        self.sides = (self._last_value(indices[0]) if indices else None) or SIDES
        self.faces = {
            symbol
            for symbol in indices
            if symbol in {indices[0], *self.apart} and self._last_value(symbol) == self.sides
        }
        """The random indices, each of which is what its die shows."""
        self.apart |= self.faces
        plain = [symbol for symbol in self.declared if not symbol.arity]
        self._single = [symbol for symbol in plain if symbol in self.apart] or plain[:1]
        self.families = [symbol for symbol in self.declared if symbol.arity]
        self.chances = hidden_symbol("chances", "die", (self.sides,), arity=1)

    def _last_value(self, symbol: Symbol) -> Expr | None:
        """The n of a quantity in {1, …, n}."""
        domain = self.scope.domain(symbol)
        counts = domain.integer and domain.lower == Bound(ONE, closed=True) and not symbol.shape
        last = domain.upper.value if counts and domain.upper else None
        return last if isinstance(last, Symbol | Number) else None

    def is_random(self, expr: Expr) -> bool:
        if not self.random or (isinstance(expr, Expectation) and not expr.given):
            return False
        return expr in self.random or any(map(self.is_random, children(expr)))

    def count(self, point: Point) -> int:
        for variable in self._independent:
            symbol = variable.family if isinstance(variable, Member) else variable
            if self.is_random(variable) and symbol not in self.declared:
                raise Undecided(f"gdew cannot make {to_text(variable)} independent of the rest")
        if (count := int(self._sides(point) ** self._dice(point))) > _MAX_OUTCOMES:
            raise Undecided(f"gdew sums over at most {_MAX_OUTCOMES} outcomes")
        return count

    def _sides(self, point: Point) -> int:
        return int(
            point[self.sides, ()] if isinstance(self.sides, Symbol) else self.sides.fields[0]
        )

    def _dice(self, point: Point) -> int:
        rounds = len(point[ROUNDS, ()]) if self.families else 0
        return len(self._single) + len(self.families) * rounds

    def probabilities(self, point: Point, read: Callable[[Key], NumericValue]) -> RealVector:
        sides = self._sides(point)
        dice = [read((self.chances, (die + 1,))) for die in range(self._dice(point))]
        return [
            prod(chances[throw // sides**die % sides] for die, chances in enumerate(dice))
            for throw in range(self.count(point))
        ]

    def settled_by(self, point: Point, key: Key) -> tuple[Key, int]:
        """The key of the first outcome that gives the same value, and the face of its last die."""
        symbol, (*indices, outcome) = key
        if symbol not in self.declared:
            return (symbol, tuple(indices)), 0  # The start of a recurrence is not random.
        if indices:
            rounds = point[ROUNDS, ()]
            if indices[0] not in rounds:
                raise OutOfRange("a random member lies beyond the rounds that have dice")
            earlier = len(self._single) + len(self.families) * rounds.index(indices[0])
            die = earlier + self.families.index(symbol)
        else:
            die = self._single.index(symbol) if symbol in self.apart else self._dice(point) - 1
        sides = self._sides(point)
        face = (outcome - 1) // sides**die % sides
        if symbol in self.apart and len(indices) > 1:
            raise Undecided("gdew has dice for independent members with one index only")
        throw = face * sides**die if symbol in self.apart else (outcome - 1) % sides ** (die + 1)
        return (symbol, (*indices, throw + 1)), face + 1
