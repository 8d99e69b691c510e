"""Which answers of callables need no copy. Any later call may write over an answer's array."""

from itertools import pairwise

from gdew.numeric.form.equations import Equation
from gdew.numeric.form.program import Program, parts_of
from gdew.numeric.form.recurrence import Recurrence
from gdew.numeric.form.terms import ZERO, Term, Variable

MAKING_ARRAYS = ("add", "mul", "div", "neg")


def fleeting_answers(recurrence: Recurrence, program: Program) -> set[Term]:
    """The calls in a loop over `program` whose answers are used up before the next call."""
    if any(p.op == "call" and isinstance(p.data[0], Equation) for p in parts_of(program)):
        return set()  # A search may make calls of its own.
    fleeting, kept = set(), set()
    for place, (target, value, _) in enumerate(program):
        calls = _calls(value)
        # Calls side by side may be made in either order.
        for each in calls if _is_chain(calls) else ():
            uses = [part for part in value.walk() if part.op == "entry" and part.body is each]
            if value.body in uses:
                is_safe = _is_used_up(target, program[place + 1 :], recurrence, program)
            else:
                is_safe = all(_only_feeds(value, use) for use in uses)
            if is_safe:
                fleeting.add(each)
                calls = [other for other in calls if other is not each]
        kept.update(calls)
    return fleeting - kept


def _calls(value: Term) -> list[Term]:
    """Outermost first."""
    return [part for part in value.walk() if part.op == "call" and part.data[0] == "given"]


def _is_chain(calls: list[Term]) -> bool:
    return all(inner in outer.walk() for outer, inner in pairwise(calls))


def _only_feeds(value: Term, use: Term) -> bool:
    """Whether `use` goes only into arithmetic, or as a copy into a call."""
    arguments = {argument for each in _calls(value) for argument in each.args}
    parents = (part for part in value.walk() if use in part.args)
    return all(part.op in MAKING_ARRAYS or part in arguments for part in parents)


def _is_used_up(answer: Variable, later: Program, recurrence: Recurrence, whole: Program) -> bool:
    olds = {state.old for state in recurrence.states if state.new is answer}
    if not olds.isdisjoint(recurrence.outputs):
        return False
    is_stale = False
    for names, program in (({answer}, later), (olds, whole)):
        for _, value, _ in program:
            calls = _calls(value)
            if uses := [part for part in value.walk() if part.op == "read" and part.data in names]:
                if is_stale or not _is_chain(calls):
                    return False
                if calls and not names.isdisjoint(_without(value, calls[-1]).variables):
                    return False
                if not all(_only_feeds(value, use) for use in uses):
                    return False
            is_stale = is_stale or bool(calls)
    return True


def _without(value: Term, call: Term) -> Term:
    return value.rewrite(lambda part: ZERO if part is call else part)
