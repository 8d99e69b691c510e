"""Unrolling a linear recurrence into a sum."""

from collections.abc import Callable

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.scalars import coefficients, factored
from gdew.derive.board import Board
from gdew.derive.incremental import write_incremental_form
from gdew.derive.quadratic import as_quadratic
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.scope import Bound, Definition, Domain, Scope, substitute_indices
from gdew.notation.text import to_text
from gdew.notation.traversal import (
    depends_on,
    free_symbols,
    fresh_name,
    names_in,
    node_count,
    rewrite,
    substitute,
    walk,
)

Close = Callable[[e.Expr], e.Expr]

_WRITTEN_OUT = 4


def unroll(board: Board, member: e.Member, close: Close) -> e.Expr:
    """The value of a defined member, in terms of the inputs alone."""
    scope = board.scope
    definition = next(
        d for d in scope.definitions_of(member.family) if d.at(member.indices) is not None
    )
    value = _inlined(scope, definition.value, member.family)
    earlier = {
        n
        for n in walk(value)
        if isinstance(n, e.Member) and n.family == member.family and not scope.is_given(n)
    }
    position = build.constant_value(member.indices[0])
    if (
        not earlier
        or not definition.parameters
        or (position is not None and position <= _WRITTEN_OUT)
    ):
        own = Definition(definition.target, value).at(member.indices) or value
        result = board.algebra.tidy(close(own))
        board.write(member, result, "By the definition of ", definition.target, ".")
        if not earlier:
            write_incremental_form(board, member, result)
        return result
    return _first_order(board, member, Definition(definition.target, value), earlier, close)


def _inlined(scope: Scope, expr: e.Expr, family: e.Symbol, depth: int = 0) -> e.Expr:
    """`expr` with the other families written out, where they have no memory of their own."""

    def change(node: e.Expr) -> e.Expr:
        if (
            not isinstance(node, e.Member)
            or node.family == family
            or depth > len(scope.definitions)
        ):
            return node
        own = scope.definitions_of(node.family)
        if len(own) != 1 or depends_on(own[0].value, node.family):
            return node
        value = own[0].at(node.indices)
        return node if value is None else _inlined(scope, value, family, depth + 1)

    return rewrite(expr, change)


def _reaches(scope: Scope, expr: e.Expr, family: e.Symbol) -> bool:
    seen, pending = set(), list(free_symbols(expr))
    while pending:
        symbol = pending.pop()
        if symbol not in seen:
            seen.add(symbol)
            pending += [s for d in scope.definitions_of(symbol) for s in free_symbols(d.value)]
    return family in seen


def _first_order(
    board: Board, member: e.Member, definition: Definition, earlier: set[e.Member], close: Close
) -> e.Expr:
    family, scope = member.family, board.scope
    index, offset = build.split_offset(definition.target.indices[0])
    previous = e.Member(family, (build.shifted(index, offset - 1), *definition.target.indices[1:]))
    name = to_text(definition.target)
    if earlier != {previous} or len(member.indices) > 1:
        board.refuse(
            f"gdew finds no closed form for {name}: it unrolls recurrences that look one step back."
        )
    first = scope.first_defined(definition)
    later = Domain(lower=Bound(build.number(first), True), integer=True)
    in_use = {symbol.name for each in (member, board.problem) for symbol in free_symbols(each)}
    is_own = offset == 0 and isinstance(index, e.Symbol) and index.name not in in_use
    step = index if is_own else board.symbol("srk")
    board.scope = board.scope.with_symbol(step, later)
    state = board.symbol("zy", member.shape)
    value = substitute_indices(
        substitute(definition.value, {previous: state}), {index: build.shifted(step, -offset)}
    )
    others = [n for n in walk(value) if isinstance(n, e.Member) and n.family != family]
    if any(_reaches(scope, other, family) for other in others):
        board.refuse(
            f"gdew finds no closed form for {name}: it and another family feed each other."
        )
    value = close(value)
    rate = _rate(board.algebra, value, state)
    if rate is None or (len(rate.axes) == 2 and depends_on(rate, step)):
        board.refuse(
            f"gdew finds no closed form for {name}: the recurrence is not linear, or its matrix changes."
        )
    push = board.algebra.tidy(substitute(value, {state: build.zeros(state.shape)}))
    now, before = (e.Member(family, (build.shifted(step, back),)) for back in (0, -1))
    board.write(
        now,
        build.add(_times(rate, before), push),
        "Each step multiplies the last value by a factor and adds a term.",
    )
    start = close(e.Member(family, (build.number(first - 1),)))
    last = member.indices[0]
    _within(board, last, first - 1)
    opening = build.number(first)
    carried = _times(_carried(board, rate, step, opening, last), start)
    inner = e.Symbol(fresh_name(names_in(value, member, step, board.problem), "srk"))
    weight = _carried(board, rate, step, build.shifted(inner, 1), last)
    added = e.Reduce(
        "sum", inner, e.Span(opening, last), _times(weight, substitute_indices(push, {step: inner}))
    )
    unrolled = build.add(carried, added if not build.is_zero(push) else push)
    board.write(
        member,
        unrolled,
        "By induction, each term is multiplied by the factors of all the later steps.",
    )
    result = _geometric(
        board, rate, push, step, carried, build.shifted(last, 1 - first)
    ) or board.algebra.simplify(_telescoped(board, unrolled))
    if node_count(result) >= node_count(unrolled) and e.Reduce in map(type, walk(result)):
        return unrolled
    board.write(member, result, "Simplify the products and the sum.")
    return result


def _within(board: Board, last: e.Expr, least: int) -> None:
    gap = board.algebra.tidy(build.shifted(last, -least))
    if board.algebra.sign(gap) in ("-",):
        board.refuse("this member comes before the start of its recurrence.")


def _rate(algebra: Algebra, value: e.Expr, state: e.Symbol) -> e.Expr | None:
    """The scalar, vector or matrix that multiplies `state`, if `value` is affine in it."""
    quadratic = as_quadratic(algebra, value, state)
    if quadratic is None or quadratic.on_the_right:
        return None
    *scale, matrix = build.factors_of(quadratic.curvature)
    if isinstance(matrix, e.Identity):
        return build.mul(*scale)
    if isinstance(matrix, e.ArrayFunction) and matrix.function == "diag" and len(state.shape) == 1:
        return build.mul(*scale, matrix.operand)
    return quadratic.curvature


def _times(rate: e.Expr, value: e.Expr) -> e.Expr:
    if len(rate.shape) == 1 and not build.is_zero(value):
        return e.Hadamard((rate, value))
    return build.mul(rate, value) if len(rate.shape) != 1 else value


def _carried(board: Board, rate: e.Expr, step: e.Symbol, first: e.Expr, last: e.Expr) -> e.Expr:
    """The product of the factors of the steps `first` to `last`."""
    if depends_on(rate, step):
        return e.Reduce("prod", step, e.Span(first, last), rate)
    steps = board.algebra.tidy(build.add(last, build.neg(first), e.ONE))
    return (
        e.MatrixPower(rate, steps)
        if len(rate.axes) == 2
        else e.ONE
        if rate == e.ONE
        else e.Power(rate, steps)
    )


def _telescoped(board: Board, expr: e.Expr) -> e.Expr:
    """`expr` with each product of (r + a)/(r + b), for a whole a − b, cancelled down to its ends."""
    algebra = board.algebra

    def change(node: e.Expr) -> e.Expr:
        if (
            not (
                isinstance(node, e.Reduce)
                and node.operation == "prod"
                and isinstance(node.over, e.Span)
            )
            or node.shape
        ):
            return node
        r, (first, last) = algebra.lower(node.variable), algebra.lower.range(node.over)
        lines = [
            coefficients(part, r) for part in factored(algebra.lower(node.body)).as_numer_denom()
        ]
        if not all(line and len(line) == 2 for line in lines):
            return node
        (top, a), (bottom, b) = lines
        gap = b / bottom - a / top
        if not gap.is_Integer or abs(gap) > _WRITTEN_OUT:
            return node
        low = min(a / top, b / bottom, key=lambda shift: shift - a / top)
        ends = sp.Mul(*((first + low + k) / (last + low + k + 1) for k in range(abs(gap))))
        return algebra.lift((top / bottom) ** (last - first + 1) * ends ** sp.sign(gap))

    return rewrite(expr, change)


def _geometric(
    board: Board, rate: e.Expr, push: e.Expr, step: e.Symbol, carried: e.Expr, steps: e.Expr
) -> e.Expr | None:
    """The closed form when neither the factor nor the added term changes, and the factor is not 1."""
    gap = build.sub(e.ONE, rate)
    if (
        depends_on(rate, step)
        or depends_on(push, step)
        or rate.shape
        or board.algebra.sign(gap) not in ("+", "-")
    ):
        return None
    return board.algebra.tidy(
        build.add(carried, e.Mul((e.Div(build.sub(e.ONE, e.Power(rate, steps)), gap), push)))
    )
