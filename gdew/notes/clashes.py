"""Shapes that disagree so plainly that the formula is wrong without a counterexample."""

import re
from collections.abc import Sequence

from gdew.errors import ShapeError
from gdew.notation.expression import (
    Add,
    Call,
    Neg,
    Optimum,
)
from gdew.notation.traversal import walk
from gdew.notes.excuses import mixes_fonts
from gdew.notes.knowledge import Premise
from gdew.notes.letters import letters_in
from gdew.notes.reading import Reading
from gdew.notes.tasks import Task


def is_sure_clash(task: Task, error: ShapeError, premises: Sequence[Premise]) -> bool:
    """Whether the clash is in this formula, among symbols whose shapes the document states."""
    if task.hedge or task.doubt or error.place is None or mixes_fonts(task.link.text):
        return False
    own = error.place.formula.startswith(task.link.left) and error.place.formula.endswith(
        task.link.right
    )
    involved = letters_in(error.place.formula[error.place.start : error.place.end])
    stated = {letter for premise in premises for letter in premise.letters}
    is_plain = re.search(
        "multiplied|added|compared|inner product|square matrix|takes a|, but .* is a", error.reason
    )
    return (
        own
        and bool(is_plain)
        and "?" not in error.reason.partition(", so")[0]
        and bool(involved & stated)
    )


def misplaced_optimiser(reading: Reading) -> str:
    """An argmin among numbers, where a min was probably meant."""
    for node in walk(reading.statement):
        terms = (
            [t.operand if isinstance(t, Neg) else t for t in node.terms]
            if isinstance(node, Add)
            else []
        )
        points = [term for term in terms if isinstance(term, Optimum) and term.shape]
        if (
            points
            and sum(bool(term.shape) for term in terms) == 1
            and any(
                isinstance(part, Call) for term in terms if not term.shape for part in walk(term)
            )
        ):
            kind = points[0].kind
            return f"an {kind} is a vector, but it is added to scalars, as a {kind[3:]} would be"
    return ""
