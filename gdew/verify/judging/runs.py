"""Runs of an update rule on balls, each computed as far as it is asked for."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gdew.notation.build import constant_value
from gdew.notation.expression import Expr
from gdew.oracle import Point
from gdew.oracle.arrays import flat, mapped, shaped, sizes_of
from gdew.oracle.point import Lambda
from gdew.rules.rule import Update
from gdew.rules.update import offset_of
from gdew.verify.inputs.slots import Slot, values_of
from gdew.verify.judging.arithmetic import BallEvaluator
from gdew.verify.judging.balls import NOTHING, Ball, in_range
from gdew.verify.judging.comparison import Output
from gdew.verify.results import Input

_LINEAR = 1e-3
"""A relative change up to this size has an effect in proportion to it."""
_MARGIN = 16
"""How many times as far as a disturbed run's hidden state the code's may stray."""


@dataclass
class FreeRun:
    """The run that never looks at the code's output."""

    evaluator: BallEvaluator
    update: Update
    output: Output | None
    answers: dict[Expr, Lambda]
    """The formula of each callable."""
    iterates: list[list[Ball]] = field(default_factory=list)

    def begin(self, slots: Sequence[Slot], arguments: Input) -> None:
        self.family, self.offset = self.update.iterate.family, offset_of(self.update.iterate)
        values, uncertain = values_of(slots, arguments), self.evaluator.uncertain
        for slot in slots[1:]:
            if not (slot.is_family or slot.is_whole):
                size = 1 if slot.domain.lower and slot.domain.upper else 0
                values[slot.subject] = mapped(
                    partial(uncertain, at_least=size), values[slot.subject]
                )
        if slots[0].domain.simplex:
            values[self.update.start] = mapped(uncertain, values[self.update.start])
        self.evaluator.move(Point(values | self.answers))

    def __getitem__(self, t: int) -> list[Ball]:
        """What round `t` returns."""
        while len(self.iterates) < t:
            self._step(len(self.iterates) + 1)
        return self.iterates[t - 1]

    def _step(self, t: int) -> None:
        value = self.evaluator.member(self.family, t + self.offset)
        self.evaluator.arithmetic.end_round()
        self.iterates.append(flat(value))
        self.sizes = sizes_of(value)


class AnchoredRun(FreeRun):
    """Each round starts from the code's last iterate, but from the rule's own hidden state."""

    def got(self, t: int) -> list[float]:
        """The code's iterate. Without an output, the exact one stands in."""
        if self.output is None:
            return [float(ball.centre) for ball in self[t]]
        return list(np.ravel(self.output[t - 1]).tolist())

    def _step(self, t: int) -> None:
        if t > 1:
            # An entry that has underflowed says nothing.
            smallest = self.evaluator.arithmetic.precision.smallest
            taken = [
                self.evaluator.uncertain(value) if abs(value) > smallest else ball
                for ball, value in zip(self[t - 1], self.got(t - 1), strict=True)
            ]
            self.evaluator.assign(self.family, (t - 1 + self.offset,), shaped(taken, self.sizes))
        super()._step(t)


class InverseKeepingRun(AnchoredRun):
    """As code that keeps the inverse of each square matrix that the rule starts with."""

    def begin(self, slots: Sequence[Slot], arguments: Input) -> None:
        super().begin(slots, arguments)
        for target, _ in self.update.initial:
            if len(target.axes) == 2 and target.axes[0] == target.axes[1]:
                indices = (constant_value(index) for index in target.indices)
                first = (1 if index is None else int(index) for index in indices)
                self.evaluator.arithmetic.keep_inverse(self.evaluator.member(target.family, *first))


class WatchedRun(AnchoredRun):
    """Sees each hidden state as it is computed, which takes a little longer."""

    overflows = False
    """Whether a hidden state has left the range."""

    def _step(self, t: int) -> None:
        self.states: list[Ball] = []
        """Every coordinate of the last round's hidden states, in the order of computation."""
        arithmetic = self.evaluator.arithmetic
        arithmetic.keep = self._kept
        super()._step(t)
        self.overflows = self.overflows or not in_range(self.states, arithmetic.precision)

    def _kept(self, ball: Ball) -> Ball:
        self.states.append(ball)
        return ball


class DisturbedRun(WatchedRun):
    """Moves each hidden state to a point of its ball, as rounding would, and goes on from there."""

    def _step(self, t: int) -> None:
        # Half of each move is the same in every round, as the error of a rounded constant is.
        self.bias, self.noise = random.Random(0), random.Random(t)
        super()._step(t)

    def _kept(self, ball: Ball) -> Ball:
        super()._kept(ball)
        share = self.bias.random() + self.noise.random() - 1
        if ball.counted or not ball.radius <= _LINEAR * abs(ball.centre):
            return ball
        return Ball(ball.centre + share * ball.radius, NOTHING, ball.unit)


class EstimatedRun(WatchedRun):
    """Narrows each hidden state to what a disturbed run shows that rounding does to it.

    A ball forgets that its errors are related. In weights that are normalised in every round, say,
    it doubles each time, though the errors cancel.
    """

    guide: DisturbedRun

    def _step(self, t: int) -> None:
        self.guide[t]
        self.strayed = iter(self.guide.states)
        super()._step(t)

    def _kept(self, ball: Ball) -> Ball:
        strayed = next(self.strayed, ball)
        radius = 2 * strayed.radius + _MARGIN * abs(strayed.centre - ball.centre)
        return Ball(ball.centre, radius, ball.unit, ball.counted) if radius < ball.radius else ball
