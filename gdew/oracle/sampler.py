"""Seeded points that satisfy a scope's declarations and facts."""

import random
from collections.abc import Iterable, Mapping
from functools import cached_property
from math import inf

from gdew.notation.expression import Expr, Symbol
from gdew.notation.scope import Scope
from gdew.oracle.arrays import Value
from gdew.oracle.draws import Style
from gdew.oracle.evaluator import Evaluator
from gdew.oracle.facts import Facts
from gdew.oracle.failures import NoValue, Undefined
from gdew.oracle.functions import FunctionClass
from gdew.oracle.point import Key, Point
from gdew.oracle.space import Space

_TRIES = 12
_STYLES: tuple[Style, ...] = ("plain", "round", "plain", "round", "wide")
_COSTLY_STYLES: tuple[Style, ...] = ("plain", "plain", "plain", "round")


class Sampler:
    """Draws points for `exprs`. Equations among the facts hold to at least `digits` digits."""

    def __init__(
        self,
        exprs: Iterable[Expr],
        scope: Scope,
        *,
        functions: Mapping[Symbol, FunctionClass] | None = None,
        seed: int = 0,
        digits: int = 130,
    ) -> None:
        self.space, self.seed, self.digits = Space(exprs, scope, functions or {}), seed, digits
        self.deadline = inf

    @cached_property
    def facts(self) -> Facts:
        evaluator = Evaluator(self.space.scope, digits=self.digits)
        evaluator.machine.deadline = self.deadline
        return Facts(self.space, evaluator)

    def draw(self, number: int, style: Style | None = None) -> Point:
        """Point `number`, whose values are drawn when they are first read.

        Successive points take turns at three-figure, round and wide-ranging numbers.
        """
        styles = _COSTLY_STYLES if self.space.is_costly else _STYLES
        style = style or styles[number % len(styles)]
        for attempt in range(_TRIES):
            try:
                return self._attempt(f"{self.seed} {number} {attempt}", style)
            except Undefined as error:
                failure = error
        raise failure

    def _attempt(self, seed: str, style: Style) -> Point:
        space = self.space

        def draw(point: Point, key: Key) -> Value:
            return space.draw(point, key[0], random.Random(f"{seed} {key[0].name} {key[1]}"), style)

        point = Point(draw=draw)
        counts = [symbol for symbol in space.symbols if space.is_count(symbol)]
        for symbol in sorted(counts, key=lambda symbol: symbol not in space.solved_axes):
            point[symbol, ()]
        # A symbol between two others needs room there, even if nothing reads it.
        for symbol in space.symbols:
            if not symbol.arity and space.scope.domain(symbol).upper:
                point[symbol, ()]
        return self.facts.settle(point, random.Random(seed), style) if space.facts else point

    def admits(self, point: Point, changed: Iterable[Key] = (), read: Iterable[Key] = ()) -> bool:
        """Whether the facts hold, even for the members `read`, and `changed` keeps its domain."""
        changed, facts = list(changed), self.facts
        bounding = any(key[0] in self.space.bounding for key in changed)
        indices = tuple(index for _, indices in read for index in indices)
        try:
            return facts.in_domains(point, list(point.values) if bounding else changed) and all(
                facts.meets(point, relation) for relation in facts.instances(point, indices)
            )
        except NoValue:
            return False
