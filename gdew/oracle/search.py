"""Moving a point: towards the tight case of an inequality, and to a simpler counterexample."""

import random
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

from gdew.notation.traversal import free_symbols
from gdew.oracle.arrays import Value, flat, shaped, sizes_of
from gdew.oracle.draws import rounded
from gdew.oracle.failures import NoValue
from gdew.oracle.judge import Judge
from gdew.oracle.mutations import mutation
from gdew.oracle.point import Changes, Formula, Key, Point
from gdew.oracle.sampler import Sampler

VISIBLE = 1e-9
"""A rough slack below minus this is worth confirming."""

_WORK = 12_000
_SHRINK_TRIALS = 400
_SIMPLEST = tuple(map(Fraction, ("1", "0", "-1", "2", "1/2")))


class Search:
    def __init__(self, sampler: Sampler, judge: Judge) -> None:
        self.sampler, self.judge, self.space = sampler, judge, sampler.space
        self.machine = judge.evaluator.machine
        self.clock = judge.evaluator.arithmetic.clock
        self.rng = random.Random(sampler.seed)

    def _try(self, point: Point, changes: Changes) -> tuple[float, Point] | None:
        """The changed point and its slack, if it is allowed and the relation has a value there."""
        try:
            changes = {key: self.space.conformed(key[0], v) for key, v in changes.items()}
            if all(point.values[key] == value for key, value in changes.items()):
                return None
            trial = self._resized(point.changed(changes), changes)
            reshaped = [key for key, v in trial.values.items() if v is not point.values.get(key)]
            return (
                (self.judge.slack(trial), trial) if self.sampler.admits(trial, reshaped) else None
            )
        except NoValue:
            return None

    def _resized(self, point: Point, changes: Changes) -> Point:
        """`point` with its arrays cut to new sizes; those that must grow are drawn again."""
        sizes = {key[0] for key in changes} & self.space.axes
        for key, value in list(point.values.items()) if sizes else ():
            if any(sizes.intersection(free_symbols(s)) for s in self.space.axes_of(key[0])):
                del point.values[key]
                lengths = self.space.sizes(point, key[0])
                if (
                    not isinstance(value, Formula)
                    and min(map(int.__sub__, sizes_of(value), lengths)) >= 0
                ):
                    cut = [
                        row[: lengths[-1]] if lengths[1:] else row for row in value[: lengths[0]]
                    ]
                    point.values[key] = self.space.conformed(key[0], cut)
        return point

    def tighten(self, starts: list[Point], trials: int) -> Iterator[Point]:
        """Points at which the relation seems to fail, by descent from the tightest of `starts`."""
        limit, ranked = self.clock.work + _WORK * (1 + trials // 200), []
        for point in starts:
            try:
                ranked.append((self.judge.slack(point), point))
            except NoValue:
                continue
        ranked.sort(key=lambda each: each[0])
        # A point that is tight for a trivial reason leads nowhere, so some others get a turn.
        loose = [each for each in ranked if each[0] > VISIBLE]
        chosen = ranked[:1] * (len(loose) < len(ranked)) + loose[:3]
        for slack, point in chosen:
            for _ in range(trials // len(chosen)):
                if self.clock.work > limit or not point.values:
                    return
                found = self._try(point, mutation(self.space, point, self.rng))
                if found and found[0] < slack and not abs(found[0]) <= VISIBLE < slack:
                    slack, point = found
                if slack < -VISIBLE:
                    yield point
                    break

    def shrink(self, point: Point) -> Point:
        """A simpler point at which the relation still seems to fail."""
        limit, trials = self.clock.work + _WORK, 0
        try:
            floor = min(1e-3, max(VISIBLE, -self.judge.slack(point) / 10))
        except NoValue:
            return point

        def current(key: Key) -> Value:
            return point.values.get(key)

        read = list(self.machine.inputs)
        counts = [key for key in point.values if self.space.is_count(key[0])]
        values = sorted((key for key in read if key not in counts), key=lambda k: bool(k[0].shape))
        # One simplification often makes room for an earlier one.
        for key in (*counts, *counts, *values, *counts, *values):
            for value in self._simpler(partial(current, key), key, point):
                if (trials := trials + 1) > _SHRINK_TRIALS or self.clock.work > limit:
                    return point
                found = self._try(point, {key: value})
                if found and found[0] < -floor:
                    point = found[1]
        return point

    def _simpler(self, current: Callable[[], Value], key: Key, point: Point) -> Iterator[Value]:
        """Simpler values, until `current` shows that one was taken."""
        symbol, value = key[0], current()
        if value is None or symbol.role == "set":
            return
        if symbol.role == "function":
            options = (self.space.draw(point, symbol, random.Random(n), "round") for n in range(8))
        elif self.space.is_count(symbol):
            options = (Fraction(n) for n in range(1, min(int(value), 8)))
        elif self.space.domain(symbol).simplex:
            options = (self.space.draw(point, symbol, random.Random(n), "round") for n in range(4))
        else:
            yield from self._rounder(current)
            return
        for option in options:
            yield option
            if current() is not value:
                return

    def _rounder(self, current: Callable[[], Value]) -> Iterator[Value]:
        sizes = sizes_of(current())
        if len(sizes) == 2:
            yield [[Fraction(i == j) for j in range(sizes[1])] for i in range(sizes[0])]
        for at in range(len(flat(current()))):
            value = current()
            entries = flat(value)
            near = (Fraction(round(entries[at])), rounded(entries[at], 1), rounded(entries[at], 2))
            if len(sizes) == 2 and entries[at] in (0, 1):
                continue
            for option in dict.fromkeys((*_SIMPLEST, *near)):
                if option == entries[at] or current() is not value:
                    break
                yield shaped([*entries[:at], option, *entries[at + 1 :]], sizes)
