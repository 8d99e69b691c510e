"""Comparing an output with balls, and what any reference for a function provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gdew.notation.expression import Expr
from gdew.notation.scope import Scope
from gdew.verify.inputs.conditions import InputConditions
from gdew.verify.inputs.slots import Slot, values_of
from gdew.verify.inputs.stand_ins import StandIn
from gdew.verify.judging.balls import Ball, decides, in_range
from gdew.verify.results import Input
from gdew.verify.settings import Precision, VerifySettings

Output = NDArray[np.float64]

_ONE_DIGIT = 0.1


class Miss(NamedTuple):
    """An output outside its tolerance."""

    round: int
    """From 1, or 0 for a formula."""
    position: tuple[int, ...]
    """In the output array."""
    expected: float
    got: float
    tolerance: float
    may_be_rounding: bool = False
    """Whether a true but unstable formulation could have given it."""


class Comparison(NamedTuple):
    """Of one output with the reference."""

    entries: int
    undecided: int = 0
    miss: Miss | None = None


@dataclass(frozen=True)
class Reference:
    """What a function should compute, from arguments that `scope` declares."""

    slots: Sequence[Slot]
    scope: Scope
    axes: tuple[Expr, ...]
    """The sizes of the output."""
    precision: Precision

    @cached_property
    def conditions(self) -> InputConditions:
        return InputConditions(self.slots, self.scope, self.precision)

    @property
    def positional(self) -> tuple[str, ...]:
        """The arguments that the function takes by position."""
        return ()

    @property
    def callables(self) -> Mapping[str, StandIn]:
        """The functions that it is given, by keyword."""
        return {}

    @property
    def fixed_sizes(self) -> Sequence[Expr]:
        """Those that no input may change."""
        return ()

    def in_precision(self, precision: Precision) -> Self:
        return replace(self, precision=precision)

    def shape(self, arguments: Input) -> tuple[int, ...]:
        return self.conditions.lengths(self.axes, values_of(self.slots, arguments))

    def inputs(self, settings: VerifySettings) -> list[Input]:
        """What to try code on, smallest first."""
        raise NotImplementedError

    def judge(self, arguments: Input, output: Output | None) -> Comparison:
        """Compare up to the first miss. Without an output, only count what is undecided."""
        raise NotImplementedError

    def overflows(self, arguments: Input, output: Output | None, until: int) -> bool:
        """Whether something that the function must keep is too large for a float, by that round."""
        return False


class Undecidable(Exception):
    """Rounding could explain the output, and so could a fault."""


class ComparedRow:
    """One iterate, or a formula's value, and the entries of it that nothing has yet explained."""

    def __init__(
        self, balls: Sequence[Ball], got: Sequence[float], precision: Precision, scale: float = 0
    ) -> None:
        self.balls, self.got, self.precision, self.scale = balls, got, precision, scale
        self.wrong = self._outside(balls, got)
        self.doubtful: set[int] = set()
        """The entries that lie in a ball too wide to decide."""
        self.excused: set[int] = set()
        """Those of them that the rule as written could have got as wrong."""

    def holds(self, other: Sequence[float]) -> bool:
        return not self._outside(self.balls, other)

    def admit(self, balls: Sequence[Ball], *, as_written: bool = False) -> None:
        """Take another formulation into account."""
        inside = self.wrong - self._outside(balls, self.got)
        if decides(balls, self.precision, self.scale):
            self.wrong -= inside
        else:
            self.doubtful |= inside
            if as_written:
                self.excused |= inside

    def miss(self, round_: int, shape: Sequence[int]) -> Miss | None:
        """The first wrong entry. No reformulation excuses one that has no right digit."""
        if not self.wrong:
            return None
        if certain := self.wrong - self.doubtful:
            return self._at(min(certain), round_, shape)
        size = max([self.scale, *(abs(ball.centre) for ball in self.balls)])
        for at in sorted(self.wrong - self.excused):
            gap = abs(self.balls[at].centre - self.got[at])
            if gap > max(_ONE_DIGIT, 2 * self.precision.widest) * size:
                return self._at(at, round_, shape, may_be_rounding=True)
        raise Undecidable

    def not_a_number(self, round_: int, shape: Sequence[int]) -> Miss | None:
        """The first entry that is not finite, which is wrong however wide the balls are."""
        places = [at for at, value in enumerate(self.got) if not isfinite(value)]
        if places and in_range(self.balls, self.precision):
            return self._at(places[0], round_, shape, not decides(self.balls, self.precision))
        return None

    def _outside(self, balls: Sequence[Ball], got: Sequence[float]) -> set[int]:
        smallest = self.precision.smallest
        return {
            at
            for at, (ball, value) in enumerate(zip(balls, got, strict=True))
            if not isfinite(value) or abs(ball.centre - value) > ball.radius + smallest
        }

    def _at(
        self, at: int, round_: int, shape: Sequence[int], may_be_rounding: bool = False
    ) -> Miss:
        place = tuple(map(int, np.unravel_index(at, shape)))
        position, ball = (round_ - 1, *place) if round_ else place, self.balls[at]
        expected, tolerance = float(ball.centre), float(ball.radius)
        return Miss(round_, position, expected, self.got[at], tolerance, may_be_rounding)
