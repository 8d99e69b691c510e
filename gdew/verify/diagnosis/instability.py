"""Telling a formula that is right but unstable from one that is different."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gdew.verify.adapters.calls import Reply
from gdew.verify.diagnosis.evidence import Evidence, JudgedCall
from gdew.verify.judging.comparison import Miss, Reference
from gdew.verify.results import Input
from gdew.verify.settings import PRECISIONS

_NUDGES = 8
_WIDESPREAD = 1 / 3
"""Above this share of failures, ordinary inputs fail too."""


def instability(reference: Reference, call: Callable[[Input], Reply], evidence: Evidence) -> str:
    """The sign that only rounding or range is at fault, or "" if there is none."""
    smallest, missed, passed = evidence
    share = len(missed) / (len(missed) + len(passed))
    miss, output = smallest.miss, smallest.reply.output
    assert miss is not None and output is not None
    if all(case.miss and case.miss.may_be_rounding for case in missed):
        return _not_a_number(miss) or "it has no right digit where the rule as written is accurate"
    if share > _WIDESPREAD and _is_single_precision(reference, missed):
        return "it is right only to the precision of float32"
    if share <= _WIDESPREAD and (reason := _not_a_number(miss)):
        return reason
    if miss.round > 1 and reference.slots[0].domain.simplex and share <= _WIDESPREAD:
        if np.any((output[miss.round - 2 : miss.round] == 0).all(axis=0)):
            return "a weight that has underflowed to 0 does not return"
    if share <= _WIDESPREAD and all(_overflows(reference, case) for case in missed):
        return f"a state of the rule is too large for {reference.precision.dtype}"
    if _right_with_more_digits(reference, call, smallest):
        return "it is right when given long doubles"
    if _is_noise(reference, call, smallest, miss):
        return "its error changes with the last digits of the input"
    return ""


def _not_a_number(miss: Miss) -> str:
    name = "NaN" if np.isnan(miss.got) else miss.got
    return "" if np.isfinite(miss.got) else f"it gives {name} where the value is finite"


def _overflows(reference: Reference, case: JudgedCall) -> bool:
    until = case.miss.round if case.miss else 0
    return reference.overflows(case.arguments, case.reply.output, until)


def _is_single_precision(reference: Reference, missed: Sequence[JudgedCall]) -> bool:
    if reference.precision.dtype != "float64":
        return False
    single = reference.in_precision(PRECISIONS["float32"])
    return not any(single.judge(case.arguments, case.reply.output).miss for case in missed)


def _right_with_more_digits(
    reference: Reference, call: Callable[[Input], Reply], case: JudgedCall
) -> bool:
    if reference.precision.dtype != "float64":
        return False
    output = call(_changed(reference, case, lambda value: np.longdouble(1) * value)).output
    return output is not None and not reference.judge(case.arguments, output).miss


def _is_noise(
    reference: Reference, call: Callable[[Input], Reply], case: JudgedCall, miss: Miss
) -> bool:
    rng, unit = np.random.default_rng(0), reference.precision.unit

    def nudged(value: Any) -> Any:
        factor = 1 - 2 * unit * rng.integers(0, 8, np.shape(value))
        return (value * factor).astype(value.dtype) if np.ndim(value) else value * float(factor)

    outputs = [call(_changed(reference, case, nudged)).output for _ in range(_NUDGES)]
    moves = [abs(output[miss.position] - miss.got) for output in outputs if output is not None]
    error = abs(miss.got - miss.expected)
    # One jump may be a threshold that shrinking has walked up to; noise takes many values.
    return len({move for move in moves if move > error / 10}) > 2


def _changed(reference: Reference, case: JudgedCall, change: Callable[[Any], Any]) -> Input:
    real = (s.name for s in reference.slots if not (s.is_whole or s.domain.values))
    return case.arguments | {name: change(case.arguments[name]) for name in real}
