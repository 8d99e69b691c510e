"""The smallest edit that makes a wrong formula true."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from gdew.errors import NotationError
from gdew.notation.build import add, apply, factors_of, mul, number, sub
from gdew.notation.edits import Edit, small_edits
from gdew.notation.expression import (
    Add,
    Apply,
    Array,
    Derivative,
    Div,
    Expr,
    Integral,
    Member,
    Named,
    Neg,
    Norm,
    Optimum,
    Relation,
    Symbol,
)
from gdew.notation.latex import Style, to_latex
from gdew.notation.reader.scripts import is_transpose
from gdew.notation.reader.syntax import Factor, factors_in, sides_in
from gdew.notation.slips import unsigned
from gdew.notation.traversal import free_symbols, names_in, rewrite, unnamed, walk
from gdew.notes.formulas import Link
from gdew.notes.knowledge import Premise
from gdew.notes.letters import head_of, is_index, layout
from gdew.notes.reading import Reading, link_readings
from gdew.notes.tasks import Task
from gdew.notes.testing import holds
from gdew.oracle import Evaluator, Finding, NoValue, OutOfTime

_SLIPS = ("sign", "factor", "index", "power", "constant", "complement")
_SECONDS = 4.0
_MAX_TRANSPOSITIONS = 40


class Repair(NamedTuple):
    hint: str
    latex: str
    is_telling: bool = False
    """Whether the result says something, rather than that a thing equals itself."""
    is_slip: bool = False
    """Whether it also shows the original to be a mistyped identity."""


def numerical(task: Task, reading: Reading, finding: Finding, *, only_slips: bool) -> Repair | None:
    """With `only_slips`, one that shows the formula to be a mistyped identity."""
    statement = reading.statement
    is_equation = statement.sign in "=∝"
    if only_slips and not is_equation:
        return None
    deadline = time.process_time() + _SECONDS
    mends = _screen(reading, finding)
    candidates = list(_candidates(reading))
    # Sides that are one edit apart, as in f(−x) = f(x), state a property of their symbols.
    is_property = any(edited.left == edited.right for _, edited in candidates)
    if only_slips and is_property:
        return None
    for edit, edited in candidates:
        if time.process_time() > deadline:
            break
        is_telling = not (
            is_property
            or _touches_the_unread(edit, edited, reading)
            or _is_an_example(statement)
            or _may_redefine(task, edit, edited, reading)
            or _cancels(edited) > _cancels(statement)
        )
        is_slip = is_equation and _is_slip(edit) and is_telling
        if (
            (is_slip or not only_slips)
            and mends(edited)
            and holds(replace(reading, statement=edited), task)
        ):
            if not is_equation and holds(replace(reading, statement=_with_margin(edited)), task):
                continue  # A sign that makes one side negative repairs nothing.
            style = Style(bold=bool(reading.scope.bold), raised_index=bool(reading.scope.raised))
            shown = replace(edit, before=_as_written(edit.before), after=_as_written(edit.after))
            latex = to_latex(_as_written(edited), style)
            return Repair(shown.description, latex, is_telling and is_equation, is_slip)
    return None


def _as_written(expr: Expr) -> Expr:
    """With θ for the vector that the reader made of θ₁, θ₂, …."""

    def whole(node: Expr) -> Expr:
        match node:
            case Array(index, size, Member(family, (own,))) if own == index and not family.shape:
                return Symbol(family.name, (size,))
        return node

    return rewrite(expr, whole)


def _is_slip(edit: Edit) -> bool:
    """Whether an unstated property, such as symmetry, is unlikely to make the edit unnecessary."""
    if edit.kind == "insert":
        # A lost factor; but |x| is x where x > 0, and a factor that goes may just have been 1.
        after, factors = unsigned(edit.after), factors_of(unsigned(edit.before))
        cancels = isinstance(after, Div) and after.denominator in factors
        return not (cancels or isinstance(after, Apply))
    if isinstance(edit.before, Norm) and isinstance(edit.after, Norm):
        return False  # The words may have said which norm is meant.
    if edit.kind == "symbol":
        names = (
            part.name if isinstance(part, Symbol) else None for part in (edit.before, edit.after)
        )
        return all(name is not None and is_index(name) for name in names)
    return edit.kind in _SLIPS


def _touches_the_unread(edit: Edit, edited: Relation, reading: Reading) -> bool:
    """Whether an equation that gdew could not read may make the edit unnecessary."""
    equations = (p for p in reading.unread if p.kind in ("definition", "fact") and "=" in p.text)
    unread = {letter.letter for p in equations for letter in p.subjects if not is_index(letter)}
    changed = {*walk(edited)} ^ {*walk(reading.statement)} if unread else set()
    members = (node for node in changed if isinstance(node, Member))
    return any(name.letter in unread for name in names_in(edit.before, edit.after, *members))


def _is_an_example(statement: Relation) -> bool:
    """Whether its letters all stand for numbers, among which an edit easily fits by chance."""
    has_names = any(isinstance(node, Named) and not node.standard for node in walk(statement))
    return has_names and not free_symbols(statement)


def _screen(reading: Reading, finding: Finding) -> Callable[[Relation], bool]:
    """A cheap first test of an edit: whether it mends the counterexample."""
    if finding.counterexample is None or reading.statement.sign == "∝":
        return lambda _: True
    point = finding.counterexample.point
    evaluator = Evaluator(reading.scope, point, digits=20, seconds=_SECONDS)

    def mends(edited: Relation) -> bool:
        try:
            return all(gap.is_met(1e-7) or abs(gap.value) < 1e-7 for gap in evaluator.gaps(edited))
        except (NoValue, OutOfTime):
            return False  # An edit that leaves no value there would hide the failure, not mend it.

    return mends


def _candidates(reading: Reading) -> Iterator[tuple[Edit, Relation]]:
    """Smallest first; of two alike, the one on the right, where the result usually stands."""
    statement = reading.statement
    on_right = [
        (edit, Relation(statement.sign, statement.left, edit.expr))
        for edit in small_edits(statement.right, reading.scope)
    ]
    on_either = [
        (edit, edit.expr)
        for edit in small_edits(statement, reading.scope)
        if isinstance(edit.expr, Relation)
    ]
    unique = {edited: edit for edit, edited in reversed(on_right + on_either)}
    order = list(dict.fromkeys(edited for _, edited in on_right + on_either))
    for edited in sorted(
        order, key=lambda each: unique[each].cost + 0.3 * (each.left != statement.left)
    ):
        yield unique[edited], edited


def _with_margin(inequality: Relation) -> Relation:
    """The sides differ by at least a fifth of their size."""
    left, right = inequality.left, inequality.right
    gap, size = apply("abs", sub(left, right)), add(apply("abs", left), apply("abs", right))
    return Relation("≥", mul(number(5), gap), size)


def _cancels(expr: Expr) -> bool:
    sums = (node.terms for node in walk(expr) if isinstance(node, Add))
    return any(Neg(term) in terms for terms in sums for term in terms)


def _may_redefine(task: Task, edit: Edit, edited: Relation, reading: Reading) -> bool:
    """Whether the edit only leads back to a definition, so that the original may be a new one."""
    left, right = edited.left, unnamed(edited.right)
    original = reading.statement
    is_explicit = isinstance(original.left, Named) and not any(
        isinstance(node, Optimum | Derivative | Integral) for node in walk(original.left)
    )
    if head_of(task.link.left) and not task.is_later_link:
        if left != original.left or (is_explicit and edit.before == original.right):
            return True
    definitions = reading.scope.definitions_of(left.family) if isinstance(left, Member) else []
    values = [each.at(left.indices) for each in definitions if isinstance(left, Member)]
    return any(value is not None and unnamed(value) == right for value in (left, *values))


def of_shapes(task: Task, premises: Sequence[Premise]) -> Repair | None:
    """A transpose added, removed or moved to the next factor, after which a claim holds."""
    for hint, link in list(_transpositions(task.link))[:_MAX_TRANSPOSITIONS]:
        try:
            reading = next(link_readings(link, premises))
        except NotationError:
            continue
        if holds(reading, task):
            return Repair(hint, link.text)
    return None


def _transpositions(link: Link) -> Iterator[tuple[str, Link]]:
    for field in ("right", "left"):
        text: str = getattr(link, field)
        items = layout(text)
        if items is None or items.side is None:
            continue
        sides = [
            items.side,
            *(side for f in factors_in(items) for side in sides_in(replace(f, sub=None, sup=None))),
        ]
        rows = [
            [f for f in term.factors if f.kind in ("LETTER", "Fence")]
            for side in sides
            for term in side.terms
        ]
        groups = [
            *((f,) for row in rows for f in row),
            *(pair for row in rows for pair in pairwise(row)),
        ]
        for group in groups:
            edited = text
            for factor in reversed(group):
                edited = _toggled(edited, factor)
            parts = (link.left, link.sign, edited) if field == "right" else (edited, *link[1:3])
            yield (
                "a transpose elsewhere" if group[1:] else _hint(group[0]),
                Link(*parts, link.origin),
            )


def _is_transposed(factor: Factor) -> bool:
    return bool(factor.sup and factor.sup.only and is_transpose(factor.sup.only))


def _hint(factor: Factor) -> str:
    what = factor.name.text if factor.kind == "LETTER" else "the bracket"
    return f"{'no' if _is_transposed(factor) else 'a'} transpose on {what}"


def _toggled(text: str, factor: Factor) -> str:
    if factor.sup and _is_transposed(factor):
        caret = text.rindex("^", 0, factor.sup.start + 1)
        return text[:caret] + re.sub(
            r"\^\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\\math\w+\s*(?:\{T\}|T)|\\[a-z]+|T)",
            "",
            text[caret:],
            count=1,
        )
    end = factor.end
    opened = text.count("{", factor.start, end) - text.count("}", factor.start, end)
    while text[end : end + 1] == "}" and (opened > 0 or factor.bold):
        end, opened = end + 1, opened - 1
        if opened <= 0:
            break
    return text if factor.sup else rf"{text[:end]}^\top {text[end:]}"
